// A view of some rows of a table that is stored by column. A text column holds codes into its `levels`.

import { distinctBy, naturalOrder, range } from "./lists.js";

export class Table {
  #rows;

  /** `content` is what tables.py wrote. Without `rows`, the view has all of them. */
  constructor(content, rows) {
    this.content = content;
    this.#rows = rows;
  }

  /** Stands for the table of a step that did not run. */
  static absent(name) {
    return new Table({ name, columns: [], nRows: 0, leftOut: "" });
  }

  get exists() {
    return this.content.columns.length > 0;
  }

  get rows() {
    this.#rows ??= range(this.content.nRows);
    return this.#rows;
  }

  get length() {
    return this.#rows?.length ?? this.content.nRows;
  }

  column(name) {
    return this.content.columns.find((column) => column.name === name);
  }

  values(name) {
    const column = this.column(name);
    return column ? this.rows.map((row) => valueAt(column, row)) : [];
  }

  record(row) {
    return Object.fromEntries([["row", row], ...this.content.columns.map((own) => [own.name, valueAt(own, row)])]);
  }

  records() {
    return this.rows.map((row) => this.record(row));
  }

  first() {
    return this.length ? this.record(this.rows[0]) : undefined;
  }

  withRows(rows) {
    return new Table(this.content, rows);
  }

  slice(start, end) {
    return this.withRows(this.rows.slice(start, end));
  }

  /** `conditions` holds for each column a value or a test. No row passes on a column that the table lacks. */
  where(conditions) {
    let rows = this.rows;
    for (const [name, condition] of Object.entries(conditions)) {
      const column = this.column(name);
      const test = typeof condition === "function" ? condition : (value) => value === condition;
      rows = column ? rowsThatPass(column, rows, test) : [];
    }
    return this.withRows(rows);
  }

  /** The rows of both views, in the table's order. */
  or(other) {
    return this.withRows([...new Set([...this.rows, ...other.rows])].sort((a, b) => a - b));
  }

  /** The first row for each value of a column. */
  firstOfEach(name) {
    const column = this.column(name);
    return this.withRows(column ? distinctBy(this.rows, (row) => column.values[row]) : []);
  }

  /** `direction` is 1 for ascending and -1 for descending. Missing values come last either way. */
  sortedBy(name, direction) {
    const column = this.column(name);
    if (!column) return this;
    const keys = column.kind === "text" ? textRanks(column) : column.values;
    const isMissing = (row) => Number.isNaN(keys[row]);
    const order = (a, b) => isMissing(a) - isMissing(b) || direction * (keys[a] - keys[b]);
    return this.withRows(this.rows.toSorted(order));
  }
}

export const valueAt = (column, row) =>
  column.kind === "text" ? column.levels[column.values[row]] : column.values[row];

function rowsThatPass(column, rows, test) {
  const { values } = column;
  if (column.kind !== "text") return rows.filter((row) => test(values[row]));
  const { levels } = column;
  if (rows.length < levels.length) return rows.filter((row) => test(levels[values[row]]));
  const passes = levels.map((level) => test(level));
  return rows.filter((row) => passes[values[row]]);
}

/** Each row's place in the alphabet, or NaN for an empty text. */
function textRanks(column) {
  const { levels } = column;
  const ranks = new Float64Array(levels.length);
  const sorted = range(levels.length).sort((a, b) => naturalOrder(levels[a], levels[b]));
  for (const [rank, level] of sorted.entries()) ranks[level] = levels[level] ? rank : Number.NaN;
  return Float64Array.from(column.values, (level) => ranks[level]);
}
