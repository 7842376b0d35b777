// How a table's columns are headed, and how their values are shown and where they lead.

import { address, featureAddress, groupAddress, testedGroupAddress } from "../data/addresses.js";
import { counted, formatNumber } from "../data/format.js";
import { html, link } from "./dom.js";

const LONG_TEXT = 110;
const NETWORK_TABLES = ["network", "network_sites", "group_network", "validation"];
const ENRICHMENT_TABLES = ["gene_set_enrichment", "motif_enrichment", "region_enrichment"];
const PROSE = ["label", "term", "terms", "genes", "linked_genes", "groups", "high_in", "low_in", "tfs", "why_unknown"];

const HEADINGS = new Map(
  Object.entries({
    mod: "modality",
    metacluster: "program",
    linked_metacluster: "pair of programs",
    source_metacluster: "source program",
    target_metacluster: "target program",
    source_mod: "source modality",
    target_mod: "target modality",
    gene_mod: "gene modality",
    n_features: "features",
    n_links: "links",
    n_regions: "regions",
    n_cres: "evidence",
    source_symbol: "TF symbol",
    tf: "TF",
    tfs: "TFs",
    pval: "p-value",
    r2: "R²",
  }),
);

export function headingOf(tableName, name) {
  if (name === "source" && NETWORK_TABLES.includes(tableName)) return "TF";
  if (tableName === "links" && name === "source") return "from";
  if (tableName === "links" && name === "target") return "to gene";
  if (name === "group" && ENRICHMENT_TABLES.includes(tableName)) return "enriched in";
  return HEADINGS.get(name) ?? name.replace(/^r2_/, "R² ").replaceAll("_", " ");
}

export function cell(report, tableName, column, record) {
  const value = record[column.name];
  const text = textOf(column, value);
  if (text.length > LONG_TEXT && column.name === "genes") return html("td", { class: "prose" }, folded(text));
  const href = text && destination(report, tableName, column.name, record);
  const kind = PROSE.includes(column.name) ? "prose" : column.kind;
  return html("td", { class: kind }, link(text, href));
}

function textOf(column, value) {
  if (column.kind === "text") return value;
  if (Number.isNaN(value)) return "";
  if (column.kind === "flag") return value ? "yes" : "no";
  if (column.name === "n_cres") return counted(value, "region");
  if (column.name === "factor") return `Factor ${value}`;
  if (column.name === "unit") return String(value);
  // A p-value of 0 is one that was too small for a computer's numbers.
  return value === 0 && /^p(val|adj)/.test(column.name) ? "<1e-300" : formatNumber(value);
}

/** A long list, of which the start is shown until it is opened. */
function folded(list) {
  const names = list.split(", ");
  const summary = `${names.slice(0, 6).join(", ")} and ${formatNumber(names.length - 6)} more`;
  return names.length > 6 ? html("details", {}, html("summary", {}, summary), names.slice(6).join(", ")) : list;
}

function destination(report, tableName, name, record) {
  const isNetwork = NETWORK_TABLES.includes(tableName);
  switch (name) {
    case "feature":
      return featureAddress(report, record.feature, record.mod);
    case "symbol":
      return destination(report, tableName, "tf" in record ? "tf" : "feature", record);
    case "source":
    case "source_symbol":
      if (!isNetwork) return featureAddress(report, record.source, record.source_mod);
      return tableName === "validation" && record.source === "all" ? undefined : address("tf", [record.source]);
    case "target":
    case "target_symbol":
      return isNetwork ? address("gene", [record.target]) : featureAddress(report, record.target, record.target_mod);
    case "region":
      return featureAddress(report, record.region, record.mod);
    case "n_cres":
      return address("edge", [record.source, record.target]);
    case "score":
      return tableName === "network_sites" ? address("edge", [record.source, record.target]) : undefined;
    case "tf":
    case "family":
      return address("tf", [record[name]]);
    case "metacluster":
    case "source_metacluster":
    case "target_metacluster":
      return address("program", [record[name]]);
    case "linked_metacluster":
      return address("pair", [record[name]]);
    case "unit":
      return address("unit", [record.unit, record.mod]);
    case "motif":
    case "similar":
      return address("motif", [record[name]]);
    case "term":
    case "factor":
      return address(name, [record[name]]);
    case "highest_in":
      return groupAddress(report, report.modality(record.mod).profiles.groupings[0].name, record.highest_in);
    case "group":
      if (ENRICHMENT_TABLES.includes(tableName)) return testedGroupAddress(report, record);
      return groupAddress(report, record.trait, record.group);
    default:
      return undefined;
  }
}
