// Keeps the page and the browser's address in step, so that Back, reload and bookmarks work.

import { View } from "./view.js";

/** Calls `show(view)` now and on each change of page. Returns a function that goes to an address. */
export function startRouter(report, show) {
  const lastVisits = new Map(); // the full address of each path, so that a page is found as it was left

  function write(hash, isStep) {
    // In a notebook's frame, a bare "#…" would be read as an address within the notebook.
    const url = location.href.split("#")[0] + hash;
    if (isStep) history.pushState(null, "", url);
    else history.replaceState(null, "", url);
  }

  function open(hash) {
    const onChange = (changed, isStep) => {
      lastVisits.set(view.path, changed);
      write(changed, isStep);
    };
    const view = new View(report, hash, { onChange, go });
    lastVisits.set(view.path, view.address);
    show(view);
  }

  function go(hash) {
    const target = lastVisits.get(hash) ?? hash;
    write(target, target !== location.hash);
    open(target);
    scrollTo(0, 0);
    document.querySelector("h1").focus({ preventScroll: true });
  }

  addEventListener("popstate", () => open(location.hash));
  addEventListener("click", (event) => {
    const href = event.target.closest("a")?.getAttribute("href");
    const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!href?.startsWith("#") || opensElsewhere) return;
    event.preventDefault();
    go(href);
  });
  open(location.hash);
  return go;
}
