// Shows a table a page at a time, with sorting, an optional filter and a download of all its rows and columns.

// These give way when a table is too wide.
const LONG_COLUMNS = ["term", "genes", "top_features", "linked_genes"];

/** `columns` names those to show (by default all), and `file` the download. `empty` is said in place of no rows. */
function tableCard(app, table, options) {
  const { title, columns, file, about, empty = "No rows.", pageSize = 8, filter = false, filterText = "" } = options;
  const state = { page: 0, text: filterText, sortBy: null, direction: 1 };
  const body = html("div", { class: "scroll" });
  const pager = html("div", { class: "actions" });
  const shown = (columns ?? [...table.columns.keys()])
    .map((name) => table.columns.get(name))
    .filter((column) => column && table.rows.some((row) => !["", NaN].includes(column.at(row))));
  let view = table;

  function rearrange(change) {
    Object.assign(state, change, { page: 0 });
    view = state.text ? table.containing(state.text) : table;
    if (state.sortBy) view = view.sortedBy(state.sortBy, state.direction);
    render();
  }

  function heading({ name, kind }) {
    const sorted = state.sortBy === name;
    const sort = () => rearrange({ sortBy: name, direction: sorted ? -state.direction : 1 });
    const order = sorted && (state.direction > 0 ? "ascending" : "descending");
    return html("th", { class: kind, "aria-sort": order }, button(name.replaceAll("_", " "), sort, { title: "Sort" }));
  }

  function cell(column, row) {
    const [text, follow] = [column.shown(row), cellAction(app, table, column.name, row)];
    const content = follow && text ? button(text, follow, { class: "link" }) : text;
    return html(
      "td",
      { class: LONG_COLUMNS.includes(column.name) ? "long" : column.kind, title: text.length > 20 && text },
      content,
    );
  }

  function turn(label, name, step, possible) {
    const control = smallButton(label, name, () => render((state.page += step)));
    return Object.assign(control, { disabled: !possible });
  }

  function render() {
    const start = state.page * pageSize;
    const rows = view.rows.slice(start, start + pageSize);
    const lines = rows.map((row) =>
      html(
        "tr",
        {},
        shown.map((column) => cell(column, row)),
      ),
    );
    const grid = html("table", {}, html("thead", {}, html("tr", {}, shown.map(heading))), html("tbody", {}, lines));
    refill(body, rows.length ? grid : html("p", { class: "empty" }, state.text ? "No row matches." : empty));
    const pages = view.length > pageSize && [
      muted(`${start + 1}–${start + rows.length} of ${view.length.toLocaleString("en-US")}`),
      turn("‹", "Previous page", -1, start > 0),
      turn("›", "Next page", 1, start + pageSize < view.length),
    ];
    const download = saveButton("CSV", () => saveTable(view, file ?? table.info.name));
    refill(pager, view.length > 0 && [pages, download]);
  }

  rearrange({});
  const oninput = (event) => rearrange({ text: event.target.value.trim() });
  const filterBox =
    filter &&
    html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", value: filterText, oninput });
  return card(title ?? table.info.title, [filterBox, pager], note(about), body, note(table.info.note));
}
