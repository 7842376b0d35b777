// The search box and its list of matches.

function connectSearch(app) {
  const input = document.querySelector("#search input");
  const list = document.getElementById("matches");
  let [matches, active] = [[], 0];

  function setOpen(open) {
    list.hidden = !open;
    input.setAttribute("aria-expanded", open);
  }

  function open(match) {
    setOpen(false);
    match.open();
  }

  function render() {
    const items = matches.map((match, i) => {
      const attributes = { role: "option", "aria-selected": String(i === active), onclick: () => open(match) };
      return html("li", attributes, html("span", {}, match.name), muted(match.kind));
    });
    const remark = matches.length
      ? matches.length >= MAX_MATCHES / 2 && "There may be more; narrow the search."
      : "Nothing found.";
    fill(list, items, remark && html("li", { class: "muted" }, remark));
    items[active]?.scrollIntoView({ block: "nearest" });
  }

  function search() {
    const query = input.value.trim();
    [matches, active] = [query ? findMatches(app, query) : [], 0];
    setOpen(query !== "");
    render();
  }

  input.addEventListener("input", search);
  input.addEventListener("click", search);
  input.addEventListener("blur", () => setOpen(false));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && matches.length) open(matches[active]);
    if (!step || !matches.length) return;
    event.preventDefault();
    active = (active + step + matches.length) % matches.length;
    setOpen(true);
    render();
  });
  // The input keeps the focus, or the list would close before a click on it counts.
  list.addEventListener("mousedown", (event) => event.preventDefault());
}
