// Holds the results and the tabs, and lets one part of the page open another.

class App {
  #tabs = new Map();

  constructor({ tables, maps, tensor, run, groupingsNote }) {
    Object.assign(this, { tensor, run, groupingsNote, tables: tables.map(Table.from) });
    this.soms = maps.map((map) => new Som(map, this.table("features")));
    this.factors = listFactors(this.table("network"));
    const tabs = [
      ["Maps", MapsTab, this.soms.length],
      ["Network", NetworkTab, this.table("network").exists],
      ["Tensor", TensorTab, tensor],
      ["Tables", TablesTab, tables.length],
      ["Parameters", RunTab, true],
    ];
    for (const [name, Tab] of tabs.filter(([, , present]) => present)) {
      this.#tabs.set(name, { Tab, button: button(name, () => this.#open(name), { role: "tab" }) });
    }
    fill(
      document.getElementById("tabs"),
      [...this.#tabs.values()].map((tab) => tab.button),
    );
    this.#open(this.#tabs.keys().next().value);
  }

  /** The table of a step that has not run has no rows and no columns. */
  table(name) {
    return this.tables.find((table) => table.info.name === name) ?? Table.from({ name });
  }

  som(mod) {
    return this.soms.find((som) => som.mod === mod);
  }

  select(selection) {
    this.#open("Maps").select(selection);
  }

  showOverlay(kind, name) {
    this.#open("Maps").choose({ view: kind, overlay: name });
  }

  showFactor(name) {
    this.#open("Network").show(name);
  }

  showSelected(feature) {
    this.#open("Tensor").show(feature);
  }

  showTable(name, filterText) {
    this.#open("Tables").show(this.table(name), filterText);
  }

  /** A tab is built when it is first opened. */
  #open(name) {
    const tab = this.#tabs.get(name);
    tab.view ??= new tab.Tab(this);
    for (const other of this.#tabs.values()) other.button.setAttribute("aria-selected", other === tab);
    if (!tab.view.element.isConnected) fill(document.querySelector("main"), tab.view.element);
    hideTooltip();
    scrollTo(0, 0);
    return tab.view;
  }
}

const content = await unpack(document.getElementById("content").textContent);
const sizes = content.run.modalities.map(({ name, cells, features }) =>
  `${name} ${counted(cells, "cell")} × ${counted(features, "feature")}`.trim(),
);
Object.assign(document.getElementById("summary"), { textContent: joined(...sizes), title: joined(...sizes) });
connectSearch(new App(content));
