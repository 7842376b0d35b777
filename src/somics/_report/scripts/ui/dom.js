// Builds elements. Strings only ever become text nodes or attribute values: no script here writes markup.

export const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** Replaces an element's children. Lists are flattened, and what is empty is left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Number.POSITIVE_INFINITY).filter(Boolean));
  return element;
}

export const button = (label, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, label);

/** Plain text where there is no address. */
export const link = (text, href) => (href ? html("a", { href }, text) : text);

export const separated = (items, separator = ", ") => items.map((item, index) => [index > 0 && separator, item]);

/** As in "a, b and c". */
export const listed = (items) => [separated(items.slice(0, -1)), items.length > 1 && " and ", items.at(-1)];

export const paragraph = (...children) => html("p", {}, children);

export const note = (text) => text && html("p", { class: "note" }, text);

export const bar = (...children) => html("div", { class: "bar" }, children);

export const actions = (...children) => html("div", { class: "actions" }, children);

export const card = (title, tools, ...children) =>
  html("section", { class: "card", "aria-label": title }, bar(html("h2", {}, title), tools), children);

/** Cards side by side, where the window is wide enough. */
export const cards = (...children) => html("div", { class: "cards" }, children);
