// The menus above the maps. They hold a `choice`, which layers.js turns into colours.

const OVERLAY_VIEWS = [
  ["property", "Feature property"],
  ["motif", "Motif"],
  ["gene set", "Gene set"],
];

function mapViews(app) {
  const any = (test) => app.soms.some(test);
  const grouped = any((som) => som.groupings.length);
  return [
    any((som) => som.metaclusterOf) && ["metaclusters", "Metaclusters"],
    ["mean", "All cells"],
    grouped && ["group", "One group"],
    grouped && ["difference", "Difference of groups"],
    app.table("associations").length && ["effect", "Trait effect"],
    ["uMatrix", "U-matrix"],
    ["density", "Density"],
    ...OVERLAY_VIEWS.filter(([kind]) => any((som) => som.overlay(kind))),
  ].filter(Boolean);
}

/** Returns the controls of the present view. A choice that its menu does not offer is reset to the first option. */
function mapControls(app, choice, change) {
  const control = (label, field, options) => {
    if (!options.some(([value]) => value === choice[field])) choice[field] = options[0][0];
    return menu(label, options, choice[field], (value) => change({ [field]: value }));
  };
  const toggle = (label, field, title) => checkbox(label, title, choice[field], (on) => change({ [field]: on }));
  const onAnyMap = (names) => distinct(app.soms.flatMap((som) => names(som) ?? []));
  const controls = [control("Show", "view", mapViews(app))];

  if (choice.view === "group" || choice.view === "difference") {
    controls.push(control("Cells by", "grouping", named(onAnyMap((som) => som.groupings.map(({ name }) => name)))));
    const groups = onAnyMap((som) => som.grouping(choice.grouping)?.groups);
    controls.push(control("Group", "group", named(groups)));
    const references = [[ALL_OTHERS, ALL_OTHERS.description], ...named(groups.filter((name) => name !== choice.group))];
    if (choice.view === "difference") controls.push(control("minus", "reference", references));
    if (groups.length >= MIN_GROUPS_FOR_ZSCORES) {
      const field = choice.view === "group" ? "zscore" : "zscoreDifference";
      controls.push(toggle("z-score", field, "Scale each unit across the groups, so that weak features show too"));
    }
  } else if (choice.view === "effect") {
    const tests = app.table("associations");
    controls.push(control("Trait", "trait", named(distinct(tests.values("trait")).sort(naturalOrder))));
    const contrasts = distinct(tests.where({ trait: choice.trait }).values("group"));
    const order = onAnyMap((som) => som.grouping(choice.trait)?.groups);
    contrasts.sort((a, b) => order.indexOf(a) - order.indexOf(b) || naturalOrder(a, b));
    controls.push(control("Group", "contrast", named(contrasts)));
  } else if (OVERLAY_VIEWS.some(([kind]) => kind === choice.view)) {
    controls.push(control("Which", "overlay", named(onAnyMap((som) => som.overlay(choice.view)?.names))));
    controls.push(toggle("Smooth", "smooth", "Pool each unit's features with those of its six neighbours"));
    controls.push(onAnyMap((som) => som.overlay(choice.view)?.note).map(note));
  }
  if (choice.view !== "metaclusters" && app.soms.some((som) => som.metaclusterOf)) {
    controls.push(toggle("Borders", "borders", "Draw the metaclusters' borders and numbers"));
  }
  return controls;
}
