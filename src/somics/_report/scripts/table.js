// Tables, held by column. Filtering and sorting make a new list of rows over the same columns.

class Column {
  /** `kind` is "number", "flag" or "text". The values of text are positions in `levels`. */
  constructor({ name, kind, values, levels }) {
    Object.assign(this, { name, kind, values, levels });
  }

  at(row) {
    return this.levels ? this.levels[this.values[row]] : this.values[row];
  }

  shown(row) {
    const value = this.at(row);
    if (this.kind === "flag") return Number.isNaN(value) ? "" : value ? "yes" : "no";
    if (this.kind === "text") return value;
    if (value === 0 && /^p(val|adj)/.test(this.name)) return "< 1e-300";
    return this.name === "unit" && value >= 0 ? String(value) : formatNumber(value);
  }

  /** Turns a test of values into a test of rows. Each distinct text is tested once. */
  rowTest(test) {
    if (!this.levels) return (row) => test(this.values[row]);
    const passes = new Array(this.levels.length);
    return (row) => (passes[this.values[row]] ??= test(this.at(row)));
  }
}

class Table {
  /** `info` holds `name`, `title`, `about` and `note`. */
  constructor(info, columns, rows) {
    Object.assign(this, { info, columns, rows });
  }

  static from({ columns = [], ...info }) {
    const byName = new Map(columns.map((column) => [column.name, new Column(column)]));
    return new Table(info, byName, range(columns[0]?.values.length ?? 0));
  }

  /** Whether the step that makes this table has run. */
  get exists() {
    return this.columns.size > 0;
  }

  get length() {
    return this.rows.length;
  }

  at(name, row) {
    return this.columns.get(name)?.at(row);
  }

  values(name) {
    return this.rows.map((row) => this.at(name, row));
  }

  record(row) {
    return Object.fromEntries([...this.columns.values()].map((column) => [column.name, column.at(row)]));
  }

  records() {
    return this.rows.map((row) => this.record(row));
  }

  first() {
    return this.length ? this.record(this.rows[0]) : undefined;
  }

  withRows(rows) {
    return new Table(this.info, this.columns, rows);
  }

  head(n) {
    return this.withRows(this.rows.slice(0, n));
  }

  /** Keeps the rows in which each named column equals a value, or passes a test. An absent column keeps none. */
  where(conditions) {
    let rows = this.rows;
    for (const [name, wanted] of Object.entries(conditions)) {
      const test = typeof wanted === "function" ? wanted : (value) => value === wanted;
      rows = rows.length && this.columns.has(name) ? rows.filter(this.columns.get(name).rowTest(test)) : [];
    }
    return this.withRows(rows);
  }

  /** Keeps the rows with the text, in any case, in one of the named columns. */
  containing(text, names = [...this.columns.keys()]) {
    const wanted = text.toLowerCase();
    const tests = names
      .map((name) => this.columns.get(name))
      .filter((column) => column?.kind === "text")
      .map((column) => column.rowTest((value) => value.toLowerCase().includes(wanted)));
    return this.withRows(this.rows.filter((row) => tests.some((test) => test(row))));
  }

  /** `direction` is 1 or -1. Missing numbers come last either way. */
  sortedBy(name, direction) {
    const { values, levels } = this.columns.get(name);
    let key = (row) => direction * values[row];
    if (levels) {
      const rank = new Map(
        distinct(this.rows.map((row) => values[row]))
          .sort((a, b) => naturalOrder(levels[a], levels[b]))
          .map((code, position) => [code, position]),
      );
      key = (row) => direction * rank.get(values[row]);
    }
    const missing = (row) => Number.isNaN(values[row]);
    return this.withRows(this.rows.toSorted((a, b) => missing(a) - missing(b) || key(a) - key(b) || 0));
  }
}
