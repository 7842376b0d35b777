// A table in a card, with filters, sorting, pages and the definitions of its columns. Its state is part of the address.

import { FILTER_HELP, parseFilter } from "../data/filter.js";
import { counted, formatNumber, sentences } from "../data/format.js";
import { valueAt } from "../data/table.js";
import { cell, headingOf } from "./cells.js";
import { actions, bar, button, card, fill, html, note } from "./dom.js";
import { saveTable } from "./download.js";

const SYMBOL_COLUMNS = new Map(
  Object.entries({ feature: "symbol", tf: "symbol", source: "source_symbol", target: "target_symbol" }),
);

/**
 * `options` may hold a `title` and `about` in place of the table's own, the `columns` to show, `pageSize`, `showFilters`,
 * and what to say if it is `empty`. Without that, an empty table gives no card. `isWhole` says that these rows are
 * all there, though the report has left others out.
 */
export function tableCard(view, table, options = {}) {
  if (!table.exists) return undefined;
  const { title = table.content.title, empty } = options;
  if (!table.length) return empty && card(title, undefined, note(sentences(empty, table.content.leftOut)));
  return new TableCard(view, table, { ...options, title }).element;
}

class TableCard {
  constructor(view, table, { title, about, columns, pageSize = 8, showFilters = false, isWhole = false }) {
    this.view = view;
    this.table = table;
    this.pageSize = pageSize;
    this.id = title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
    const chosen = columns ? withoutIds(table, columns).map((name) => table.column(name)) : table.content.columns;
    this.columns = chosen.filter((column) => column && hasValues(table, column));

    this.headings = this.columns.map((column) => this.#heading(column));
    this.inputs = this.columns.map((column) => this.#filterInput(column));
    this.body = html("tbody", {});
    this.status = html("span", { class: "note", role: "status" });
    this.previous = button("‹", () => this.#turn(-1), { "aria-label": "Previous page" });
    this.next = button("›", () => this.#turn(1), { "aria-label": "Next page" });

    const filters = html(
      "tr",
      { class: "filters" },
      this.inputs.map((input) => html("td", {}, input)),
    );
    const help = note(FILTER_HELP);
    const isFiltered = this.inputs.some((input) => input.value);
    const filterButton = this.#filterButton([filters, help], showFilters || isFiltered);
    const saveButton = button("Save CSV", () => saveTable(this.shown, [...view.names, title].join(" ")));
    const grid = html("table", {}, html("thead", {}, html("tr", {}, this.headings), filters), this.body);
    this.element = card(
      title,
      actions(filterButton, saveButton),
      note(sentences(about ?? table.content.about, !isWhole && table.content.leftOut)),
      help,
      html("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": `${title}: table` }, grid),
      bar(this.status, actions(this.previous, this.next)),
      this.#definitions(),
    );
    this.#select();
  }

  #get(setting) {
    return this.view.get(`${this.id}.${setting}`);
  }

  #set(setting, value) {
    this.view.set(`${this.id}.${setting}`, value);
  }

  #headingText(column) {
    return headingOf(this.table.content.name, column.name);
  }

  #heading(column) {
    const sort = () => {
      this.#set("sort", this.#get("sort") === column.name ? `-${column.name}` : column.name);
      this.#set("page", "");
      this.#select();
    };
    const sortButton = button(this.#headingText(column), sort, { title: column.definition });
    return html("th", { scope: "col", class: column.kind }, sortButton);
  }

  #filterInput(column) {
    const oninput = (event) => {
      this.#set(column.name, event.target.value);
      this.#set("page", "");
      this.#select();
    };
    return html("input", {
      "aria-label": `Filter by ${this.#headingText(column)}`,
      placeholder: { number: "<, >, =", flag: "yes, no", text: "is…" }[column.kind],
      value: this.#get(column.name),
      size: 5,
      oninput,
    });
  }

  #filterButton(parts, initially) {
    const show = (isShown) => {
      toggle.setAttribute("aria-expanded", String(isShown));
      for (const part of parts) part.hidden = !isShown;
    };
    const toggle = button("Filter", () => show(parts[0].hidden));
    show(initially);
    return toggle;
  }

  #definitions() {
    const entries = this.columns.map((column) => [
      html("dt", {}, this.#headingText(column)),
      html("dd", {}, column.definition),
    ]);
    return html("details", {}, html("summary", {}, "What the columns mean"), html("dl", {}, entries));
  }

  /** Applies the filters and the order. */
  #select() {
    this.shown = this.table;
    this.unreadFilters = [];
    for (const [index, column] of this.columns.entries()) {
      const typed = this.#get(column.name).trim();
      const test = typed && parseFilter(column, typed);
      if (test) this.shown = this.shown.where({ [column.name]: test });
      else if (typed) this.unreadFilters.push(typed);
      this.inputs[index].setAttribute("aria-invalid", String(Boolean(typed) && !test));

      const order = { [column.name]: "ascending", [`-${column.name}`]: "descending" }[this.#get("sort")];
      this.headings[index].setAttribute("aria-sort", order ?? "none");
    }
    const sort = this.#get("sort");
    this.shown = this.shown.sortedBy(sort.replace(/^-/, ""), sort.startsWith("-") ? -1 : 1);
    this.#draw();
  }

  get #nPages() {
    return Math.max(Math.ceil(this.shown.length / this.pageSize), 1);
  }

  #withinPages(page) {
    return Math.min(Math.max(page, 1), this.#nPages);
  }

  get #page() {
    return this.#withinPages(Number.parseInt(this.#get("page"), 10) || 1);
  }

  #turn(pages) {
    this.#set("page", this.#withinPages(this.#page + pages));
    this.#draw();
  }

  #draw() {
    const start = (this.#page - 1) * this.pageSize;
    const records = this.shown.slice(start, start + this.pageSize).records();
    const cellsOf = (record) =>
      this.columns.map((column) => cell(this.view.report, this.table.content.name, column, record));
    fill(
      this.body,
      records.map((record) => html("tr", {}, cellsOf(record))),
    );

    const span = this.#nPages > 1 && `${formatNumber(start + 1)}–${formatNumber(start + records.length)} of`;
    const filtered = this.shown.length < this.table.length && `(filtered from ${formatNumber(this.table.length)})`;
    const ignored = this.unreadFilters.map((typed) => `· “${typed}” is no filter for its column, and is ignored.`);
    this.status.textContent = sentences(span, counted(this.shown.length, "row"), filtered, ...ignored);
    // A button that was disabled outright would drop the keyboard's focus.
    this.previous.setAttribute("aria-disabled", String(this.#page === 1));
    this.next.setAttribute("aria-disabled", String(this.#page === this.#nPages));
    this.previous.hidden = this.#nPages === 1;
    this.next.hidden = this.#nPages === 1;
  }
}

/** Leaves out a column of gene ids where every row has a symbol, which says the same in less room. */
function withoutIds(table, names) {
  const isRedundant = (name) => {
    const symbols = SYMBOL_COLUMNS.get(name);
    return names.includes(symbols) && table.column(symbols) && table.values(symbols).every(Boolean);
  };
  return names.filter((name) => !isRedundant(name));
}

function hasValues(table, column) {
  return table.rows.some((row) => {
    const value = valueAt(column, row);
    return value !== "" && !Number.isNaN(value);
  });
}
