// Builds elements. Strings only ever become text nodes or attribute values: no script here writes markup.

const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** Replaces an element's children. Lists are flattened, and what is empty is left out. */
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const button = (label, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, label);

const smallButton = (label, title, onclick) => button(label, onclick, { class: "small", title, "aria-label": title });

const muted = (text) => html("span", { class: "muted" }, text);

const note = (text) => text && html("p", { class: "note" }, text);

const bar = (...children) => html("div", { class: "bar" }, children);

const actions = (...children) => html("div", { class: "actions" }, children);

const card = (title, tools, ...children) =>
  html("section", { class: "card", "aria-label": title }, bar(html("h3", {}, title), tools), children);

/** A labelled menu of [value, text] pairs. The values need not be strings. */
function menu(label, options, chosen, onChoose) {
  const onchange = (event) => onChoose(options[event.target.selectedIndex][0]);
  const items = options.map(([value, text]) => html("option", { selected: value === chosen }, text));
  return html("label", {}, label, html("select", { "aria-label": label, onchange }, items));
}

function checkbox(label, title, checked, onToggle) {
  const onchange = (event) => onToggle(event.target.checked);
  return html("label", { title }, html("input", { type: "checkbox", checked, onchange }), label);
}

const saveButton = (format, onclick) => smallButton(`Save ${format}`, `Save ${format}`, onclick);

const named = (names) => names.map((name) => [name, name]);

/** Replaces a bar's controls, and keeps the keyboard's focus on the one at the same place. */
function refill(element, ...children) {
  const controls = () => [...element.querySelectorAll("select, input, button")];
  const focused = controls().indexOf(document.activeElement);
  fill(element, children);
  controls()[focused]?.focus({ preventScroll: true });
}

function showTooltip(event, lines) {
  const tooltip = document.getElementById("tooltip");
  fill(
    tooltip,
    lines.filter(Boolean).map((line) => html("div", {}, line)),
  ).hidden = false;
  const place = (at, size, room) => `${Math.max(0, at + 14 + size < room ? at + 14 : at - 14 - size)}px`;
  tooltip.style.left = place(event.clientX, tooltip.offsetWidth, innerWidth);
  tooltip.style.top = place(event.clientY, tooltip.offsetHeight, innerHeight);
}

function hideTooltip() {
  document.getElementById("tooltip").hidden = true;
}

/** Sizes a canvas in CSS pixels, with `scale` real pixels to each, and returns its blank context. */
function blankContext(canvas, width, height, scale) {
  Object.assign(canvas, { width: Math.round(width * scale), height: Math.round(height * scale) });
  canvas.style.width = `${width}px`;
  const context = canvas.getContext("2d");
  context.scale(scale, scale);
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  context.textBaseline = "middle";
  return context;
}

function drawText(context, text, x, y, { align = "left", size = 12, bold = false, color = INK, halo, width } = {}) {
  Object.assign(context, { font: `${bold ? 600 : 400} ${size}px system-ui, sans-serif`, textAlign: align });
  let shown = text;
  for (let n = text.length; n > 1 && context.measureText(shown).width > width; n--) shown = shorten(text, n);
  if (halo) {
    Object.assign(context, { strokeStyle: halo, lineWidth: 3, lineJoin: "round" });
    context.strokeText(shown, x, y);
  }
  context.fillStyle = color;
  context.fillText(shown, x, y);
}

/** Calls back whenever an element is shown with a new width. */
function onWidth(element, callback) {
  let width = 0;
  new ResizeObserver(() => {
    if (!element.clientWidth || element.clientWidth === width) return;
    width = element.clientWidth;
    requestAnimationFrame(callback);
  }).observe(element);
}
