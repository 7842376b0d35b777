// The data's size, each step's parameters, the versions, and what the report leaves out.

class RunTab {
  constructor(app) {
    const { modalities, steps, versions } = app.run;
    const parameter = ([name, value]) => html("span", { class: "parameter" }, muted(`${name} `), value);
    const stepRows = steps.map(({ step, mod, parameters }) => [`tl.${step}`, mod, parameters.map(parameter)]);
    const sizes = modalities.map(({ name, cells, features }) => [name, formatNumber(cells), formatNumber(features)]);
    const limits = [
      ...app.tables.map(({ info }) => [info.title, info.note]),
      ...app.soms.flatMap((som) => som.overlays.map((overlay) => [som.title, overlay.note])),
      ["Tensor", app.tensor?.note],
      ["Groups of cells", app.groupingsNote],
    ].filter(([, text]) => text);
    const side = [
      card("Data", null, plainTable(["modality", "cells", "features"], sizes)),
      card("Versions that wrote this report", null, plainTable(["package", "version"], versions)),
      limits.length && card("Left out to keep the file small", null, plainTable(["part", "limit"], limits)),
    ];
    const ran = card("Steps", null, plainTable(["step", "modality", "parameters"], stepRows));
    this.element = html("div", { class: "stack" }, ran, html("div", { class: "maps" }, side));
  }
}

/** Only the last column wraps. */
function plainTable(headings, rows) {
  const line = (cells) =>
    html(
      "tr",
      {},
      cells.map((cell, i) => html("td", { class: i === cells.length - 1 && "wrap" }, cell)),
    );
  const head = html(
    "thead",
    {},
    html(
      "tr",
      {},
      headings.map((heading) => html("th", {}, heading)),
    ),
  );
  return html("table", {}, head, html("tbody", {}, rows.map(line)));
}
