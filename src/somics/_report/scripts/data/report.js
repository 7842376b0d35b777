// The results that whole.py wrote, with the look-ups that all pages share.

import { Som } from "./som.js";
import { Table } from "./table.js";

export class Report {
  #symbols;

  constructor(content) {
    Object.assign(this, content);
    this.tables = content.tables.map((table) => new Table(table));
    this.maps = content.maps.map((map) => new Som(map));
  }

  table(name) {
    return this.tables.find((table) => table.content.name === name) ?? Table.absent(name);
  }

  modality(name) {
    return this.modalities.find((modality) => modality.name === name);
  }

  /** `kind` is "gene" or "region". */
  modalitiesOf(kind) {
    return this.modalities.filter((modality) => modality.kind === kind);
  }

  map(mod) {
    return this.maps.find((map) => map.mod === mod);
  }

  grouping(name) {
    return this.groupings.find((grouping) => grouping.name === name);
  }

  hasGroup(trait, group) {
    return Boolean(this.grouping(trait)?.groups.includes(group));
  }

  /** What a step would give and what it needs, if it has not run. */
  missing(step) {
    return this.missingSteps.find((missing) => missing.step === step);
  }

  /** A program's row in the table of programs. */
  program(name) {
    return this.table("metaclusters").where({ metacluster: name }).first();
  }

  /** The name to show for a gene: its symbol if it has one. */
  label(name) {
    if (!this.#symbols) {
      const withSymbols = this.table("features").where({ symbol: Boolean });
      const symbols = withSymbols.values("symbol");
      this.#symbols = new Map(withSymbols.values("feature").map((feature, index) => [feature, symbols[index]]));
    }
    return this.#symbols.get(name) ?? name;
  }
}
