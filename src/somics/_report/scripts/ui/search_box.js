// The search box and its list of matches.

import { search } from "../data/search.js";
import { fill, html } from "./dom.js";

/** `go(address)` opens a match. */
export function connectSearch(report, go) {
  const input = document.querySelector("#search input");
  const popup = document.getElementById("found");
  const list = document.getElementById("matches");
  let matches = [];
  let active = 0;

  function setOpen(isOpen) {
    popup.hidden = !isOpen;
    input.setAttribute("aria-expanded", String(isOpen));
  }

  function activate(index) {
    active = (index + matches.length) % matches.length;
    for (const [position, option] of [...list.children].entries()) {
      option.setAttribute("aria-selected", String(position === active));
    }
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function open(match) {
    input.value = "";
    setOpen(false);
    go(match.address);
  }

  function update() {
    const query = input.value.trim();
    setOpen(Boolean(query));
    if (!query) return;
    const found = search(report, query);
    matches = found.matches;
    fill(document.getElementById("remark"), found.remark);
    fill(list, matches.map(optionFor));
    activate(0);
  }

  function optionFor(match, index) {
    const attributes = { role: "option", id: `match-${index}`, onclick: () => open(match) };
    return html("li", attributes, html("span", {}, match.name), html("span", { class: "note" }, match.kind));
  }

  input.addEventListener("input", update);
  input.addEventListener("focus", update);
  input.addEventListener("blur", () => setOpen(false));
  // The box keeps the focus, or the list would close before the click lands.
  popup.addEventListener("mousedown", (event) => event.preventDefault());
  input.addEventListener("keydown", (event) => {
    if (popup.hidden) return;
    if (event.key === "ArrowDown") activate(active + 1);
    else if (event.key === "ArrowUp") activate(active - 1);
    else if (event.key === "Enter" && matches.length) open(matches[active]);
    else if (event.key === "Escape") setOpen(false);
    else return;
    event.preventDefault();
  });
  input.disabled = false;
}
