// Every table in full, to filter, sort and download.

// These come last, so that the results are in view without scrolling.
const BACKGROUND_COLUMNS = /^(.*_size|.*mod|pval.*|groupby|level|library|method)$/;

class TablesTab {
  constructor(app) {
    this.app = app;
    this.list = html("div", { class: "list" });
    this.body = html("div", { class: "stack" });
    this.element = html("div", { class: "with-list" }, card("Tables", actions(muted("rows")), this.list), this.body);
    this.show(app.tables[0]);
  }

  show(chosen, filterText) {
    const entries = this.app.tables.map((table) =>
      button([html("span", {}, table.info.title), muted(formatNumber(table.length))], () => this.show(table), {
        "aria-pressed": String(table === chosen),
      }),
    );
    refill(this.list, entries);
    const columns = [...chosen.columns.keys()].sort((a, b) => BACKGROUND_COLUMNS.test(a) - BACKGROUND_COLUMNS.test(b));
    const options = { columns, about: chosen.info.about, filter: true, filterText, pageSize: 20 };
    fill(this.body, tableCard(this.app, chosen, options));
  }
}
