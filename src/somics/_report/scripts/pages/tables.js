// Every table, with all of its columns.

import { address } from "../data/addresses.js";
import { counted } from "../data/format.js";
import { notFound } from "../parts/missing.js";
import { card, html, link, paragraph } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function tablesPage(view) {
  const { report } = view;
  const [name] = view.names;
  if (name === undefined) return listOfTables(report);
  const table = report.table(name);
  if (!table.exists) return notFound("Table", name);
  return {
    kind: "Table",
    title: table.content.title,
    content: tableCard(view, table, { title: "Rows", pageSize: 25, showFilters: true, empty: "It has no rows." }),
  };
}

function listOfTables(report) {
  const entries = report.tables.map(({ content }) => [
    html("dt", {}, link(content.title, address("tables", [content.name]))),
    html("dd", {}, `${counted(content.nRows, "row")}. ${content.about}`),
  ]);
  return {
    title: "Tables",
    lead: paragraph("Each table can be filtered by column, sorted, and saved with all of its columns."),
    content: card("All tables", undefined, html("dl", {}, entries)),
  };
}
