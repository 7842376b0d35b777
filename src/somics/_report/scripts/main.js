// Opens the report, and shows the page that the address names.

import { joined } from "./data/format.js";
import { Report } from "./data/report.js";
import { unpack } from "./data/unpack.js";
import { edgePage } from "./pages/edge.js";
import { factorPage } from "./pages/factor.js";
import { featurePage } from "./pages/feature.js";
import { findingsPage } from "./pages/findings.js";
import { groupPage } from "./pages/group.js";
import { mapsPage } from "./pages/maps.js";
import { motifPage } from "./pages/motif.js";
import { networkPage } from "./pages/network.js";
import { pairPage } from "./pages/pair.js";
import { parametersPage } from "./pages/parameters.js";
import { programPage } from "./pages/program.js";
import { programsPage } from "./pages/programs.js";
import { tablesPage } from "./pages/tables.js";
import { tensorPage } from "./pages/tensor.js";
import { termPage } from "./pages/term.js";
import { tfPage } from "./pages/tf.js";
import { unitPage } from "./pages/unit.js";
import { notFound } from "./parts/missing.js";
import { fill, html } from "./ui/dom.js";
import { startRouter } from "./ui/router.js";
import { connectSearch } from "./ui/search_box.js";
import { hideTooltip } from "./ui/tooltip.js";

// Each takes a view, and returns a `title` and `content`, and perhaps the `kind` of thing and a `lead`.
const PAGES = new Map(
  Object.entries({
    findings: findingsPage,
    programs: programsPage,
    maps: mapsPage,
    network: networkPage,
    tensor: tensorPage,
    tables: tablesPage,
    parameters: parametersPage,
    group: groupPage,
    gene: featurePage,
    region: featurePage,
    tf: tfPage,
    edge: edgePage,
    program: programPage,
    pair: pairPage,
    unit: unitPage,
    term: termPage,
    motif: motifPage,
    factor: factorPage,
  }),
);

function show(view) {
  const { kind, title, lead, content } = PAGES.get(view.page)?.(view) ?? notFound("Page", view.page);
  const heading = [kind && html("p", { class: "kind" }, kind), html("h1", { tabindex: -1 }, title)];
  fill(document.querySelector("main"), html("div", { class: "lead" }, heading, lead), content);
  document.title = joined(view.page !== "findings" && title, document.getElementById("title").textContent);
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.getAttribute("href") === `#${view.page}` ? "page" : "false");
  }
  hideTooltip();
}

async function start() {
  const report = new Report(await unpack(document.getElementById("content").textContent));
  connectSearch(report, startRouter(report, show));
  document.querySelector("nav").hidden = false;
}

start().catch((error) => {
  fill(document.querySelector("main"), `The report cannot be opened (${error.message}). Is the file whole?`);
  throw error;
});
