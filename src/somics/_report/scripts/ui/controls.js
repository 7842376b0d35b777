// Menus and checkboxes whose state is part of the address.
//
// Each redraws only what depends on it, and never itself: a menu that was rebuilt would forget the letters typed so far.

import { fill, html } from "./dom.js";

/** The options of a menu whose values are their own texts. */
export const named = (names) => names.map((name) => ({ value: name, text: name }));

/** Holds controls and what they draw: the controls in a row, and the rest below. */
export const controlled = (...children) => html("div", { class: "controlled" }, children);

/** A menu, and what `draw(value)` makes of its choice. With only one option, the menu is left out. */
export function withMenu(view, { key, label, options }, draw) {
  const chosen = options.find(({ value }) => value === view.get(key)) ?? options[0];
  if (options.length < 2) return chosen && draw(chosen.value);
  const dependent = html("div", { class: "dependent" }, draw(chosen.value));
  const onchange = (event) => {
    const { value } = options[event.target.selectedIndex];
    view.set(key, value);
    fill(dependent, draw(value));
  };
  const items = options.map((option) => html("option", { selected: option === chosen }, option.text));
  return [html("label", {}, label, html("select", { "aria-label": label, onchange }, items)), dependent];
}

/** A checkbox, and what `draw(isChecked)` makes of it. */
export function withCheckbox(view, { key, label, initially }, draw) {
  const checked = view.get(key) ? view.get(key) === "yes" : initially;
  const dependent = html("div", { class: "dependent" }, draw(checked));
  const onchange = (event) => {
    view.set(key, event.target.checked ? "yes" : "no");
    fill(dependent, draw(event.target.checked));
  };
  return [html("label", {}, html("input", { type: "checkbox", checked, onchange }), label), dependent];
}
