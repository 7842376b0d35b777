// The maps side by side. A chosen unit is described in a strip that stays in sight.

import { address } from "../data/addresses.js";
import { clearPartners } from "../data/findings.js";
import { counted, joined } from "../data/format.js";
import { MapFigure } from "../parts/map_figure.js";
import { withMapMenus } from "../parts/map_menus.js";
import { missingStep } from "../parts/missing.js";
import { programOutlines } from "../parts/program_highlights.js";
import { plainLayer } from "../pictures/map_layers.js";
import { controlled, withCheckbox } from "../ui/controls.js";
import { button, cards, fill, html, link, paragraph, separated } from "../ui/dom.js";

export function mapsPage(view) {
  const { report } = view;
  const strip = html("aside", { class: "selection", "aria-label": "Selection", "aria-live": "polite" });
  let figures = [];

  function select(selection) {
    view.set("unit", selection, { isStep: true });
    for (const figure of figures) figure.redraw();
    showSelection();
  }

  function showSelection() {
    const selection = selectionOf(view);
    strip.hidden = !selection;
    fill(strip, selection && [describe(report, selection), button("Clear", () => select(""))]);
  }

  function drawMaps(layerOf, showsBorders) {
    figures = report.maps.map((som) => {
      const layer = layerOf(som);
      const figure = new MapFigure(view, som, layer ?? plainLayer(som), {
        highlights: () => highlightsOf(view, som),
        onChoose: (unit) => select(`${unit}:${som.mod}`),
        howToRead: !layer && "The chosen view does not apply to this map.",
        canShift: true,
        showsBorders,
      });
      figure.element.append(...som.advice.map((text) => html("p", { class: "caution" }, text)));
      return figure;
    });
    return cards(figures.map((figure) => figure.element));
  }

  function withBorders(layerOf) {
    if (!report.maps.some((som) => som.programs)) return drawMaps(layerOf, false);
    const borders = { key: "borders", label: "Programs' borders", initially: true };
    return withCheckbox(view, borders, (showsBorders) => drawMaps(layerOf, showsBorders));
  }

  showSelection();
  return {
    title: "Maps",
    lead: paragraph(
      "A map lays out genes or regions, not cells: neighbours vary alike. Choose a hexagon with a click, or with the ",
      "arrow keys and Enter.",
    ),
    content: missingStep(report, "train") ?? [controlled(withMapMenus(view, withBorders)), strip],
  };
}

/** The chosen `som` and `unit`, which the address holds as `unit:modality`. */
function selectionOf(view) {
  const chosen = /^(?<unit>\d+):(?<mod>.*)$/s.exec(view.get("unit"))?.groups;
  const som = chosen && view.report.map(chosen.mod);
  return som && Number(chosen.unit) < som.units.length ? { som, unit: Number(chosen.unit) } : undefined;
}

function highlightsOf(view, som) {
  const selection = selectionOf(view);
  if (!selection) return {};
  const { unit } = selection;
  return {
    outlines: programOutlines(view.report, som, selection.som.programOf(unit)),
    rings: selection.som === som ? [{ units: [unit], text: `unit ${unit}` }] : [],
  };
}

function describe(report, { som, unit }) {
  const program = report.program(som.programOf(unit));
  const programLink = (name) => link(name, address("program", [name]));
  const partners = program ? clearPartners(report, program.metacluster) : [];
  const size = som.density[unit] ? counted(som.density[unit], report.modality(som.mod).kind) : "empty";
  return html(
    "div",
    {},
    program && paragraph(html("strong", {}, programLink(program.metacluster)), " ", program.label),
    paragraph(
      link(joined(`Unit ${unit}`, size), address("unit", [unit, som.mod])),
      partners.length > 0 && [". The program is most linked to ", separated(partners.map(programLink)), "."],
    ),
  );
}
