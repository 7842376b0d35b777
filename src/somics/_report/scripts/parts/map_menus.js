// The menus that choose what colours the maps.

import { contrastsOf } from "../data/findings.js";
import { distinct, naturalOrder } from "../data/lists.js";
import { groupingNamed } from "../data/profiles.js";
import {
  densityLayer,
  differenceLayer,
  effectLayer,
  groupLayer,
  MIN_GROUPS_FOR_ZSCORES,
  meanLayer,
  overlayLayer,
  programLayer,
  uMatrixLayer,
} from "../pictures/map_layers.js";
import { named, withCheckbox, withMenu } from "../ui/controls.js";
import { note } from "../ui/dom.js";

/** Returns the menus, and what `draw(layerOf)` makes of their choice. `layerOf(som)` gives a map's layer. */
export function withMapMenus(view, draw) {
  const { report } = view;
  const anyMap = (test) => report.maps.some(test);
  const hasGroups = anyMap((som) => som.profiles.groupings.length);
  const overlay = (kind, text) =>
    anyMap((som) => som.overlay(kind)) && { value: kind, text, menus: () => overlayMenus(view, kind, draw) };
  const options = [
    anyMap((som) => som.programs) && { value: "programs", text: "Programs", menus: () => draw(programLayer) },
    { value: "mean", text: "All cells", menus: () => draw(meanLayer) },
    hasGroups && { value: "group", text: "One group", menus: () => groupMenus(view, draw) },
    hasGroups && { value: "difference", text: "Difference of groups", menus: () => differenceMenus(view, draw) },
    report.table("associations").exists && {
      value: "effect",
      text: "Trait effect",
      menus: () => effectMenus(view, draw),
    },
    { value: "u-matrix", text: "U-matrix", menus: () => draw(uMatrixLayer) },
    { value: "density", text: "Density", menus: () => draw(densityLayer) },
    overlay("property", "Feature property"),
    overlay("motif", "Motif"),
    overlay("gene set", "Gene set"),
  ].filter(Boolean);
  const menusOf = (chosen) => options.find(({ value }) => value === chosen).menus();
  return withMenu(view, { key: "show", label: "Show", options }, menusOf);
}

const onAnyMap = (view, namesOf) => distinct(view.report.maps.flatMap((som) => namesOf(som) ?? []));

const groupsOf = (view, trait) => onAnyMap(view, (som) => groupingNamed(som.profiles, trait)?.groups);

/** Calls `draw(trait, group)`. */
function withGroup(view, draw) {
  const traits = onAnyMap(view, (som) => som.profiles.groupings.map(({ name }) => name));
  return withMenu(view, { key: "by", label: "Cells by", options: named(traits) }, (trait) =>
    withMenu(view, { key: "group", label: "Group", options: named(groupsOf(view, trait)) }, (group) =>
      draw(trait, group),
    ),
  );
}

function withZscores(view, trait, draw) {
  if (groupsOf(view, trait).length < MIN_GROUPS_FOR_ZSCORES) return draw(false);
  return withCheckbox(view, { key: "z", label: "Scale each unit across the groups", initially: true }, draw);
}

const groupMenus = (view, draw) =>
  withGroup(view, (trait, group) =>
    withZscores(view, trait, (isScaled) => draw((som) => groupLayer(som, trait, group, isScaled))),
  );

const differenceMenus = (view, draw) =>
  withGroup(view, (trait, group) => {
    const others = groupsOf(view, trait).filter((other) => other !== group);
    const options = [{ value: "", text: "all other cells" }, ...named(others)];
    return withMenu(view, { key: "minus", label: "minus", options }, (reference) =>
      withZscores(view, trait, (isScaled) => draw((som) => differenceLayer(som, trait, group, reference, isScaled))),
    );
  });

function effectMenus(view, draw) {
  const tests = view.report.table("associations");
  const traits = distinct(tests.values("trait")).sort(naturalOrder);
  return withMenu(view, { key: "by", label: "Trait", options: named(traits) }, (trait) => {
    const order = groupsOf(view, trait);
    const contrasts = contrastsOf(tests.where({ trait }));
    contrasts.sort((a, b) => order.indexOf(a) - order.indexOf(b) || naturalOrder(a, b));
    return withMenu(view, { key: "group", label: "Group", options: named(contrasts) }, (contrast) =>
      draw((som) => effectLayer(view.report, som, trait, contrast)),
    );
  });
}

function overlayMenus(view, kind, draw) {
  const names = onAnyMap(view, (som) => som.overlay(kind)?.names);
  const smoothing = { key: "smooth", label: "Pool each unit with its neighbours", initially: true };
  return [
    withMenu(view, { key: "which", label: "Which", options: named(names) }, (name) =>
      withCheckbox(view, smoothing, (isSmoothed) => draw((som) => overlayLayer(som, kind, name, isSmoothed))),
    ),
    onAnyMap(view, (som) => som.overlay(kind)?.note).map(note),
  ];
}
