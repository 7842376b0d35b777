// Where on the maps a gene set's genes, or a motif's regions, lie.

import { overlayLayer } from "../pictures/map_layers.js";
import { MapFigure } from "./map_figure.js";

/** `nameIn(overlay)` gives the name that an overlay of this `kind` has for the set or the motif. */
export function overlayFigures(view, kind, nameIn) {
  return view.report.maps.map((som) => {
    const overlay = som.overlay(kind);
    const layer = overlay && overlayLayer(som, kind, nameIn(overlay), true);
    return layer && new MapFigure(view, som, layer).element;
  });
}
