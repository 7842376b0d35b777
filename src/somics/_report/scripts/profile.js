// The mean of some units' features in each group of cells, as bars.

/** `choice.profile` remembers the grouping from one selection to the next. */
function profileCard(som, units, name, choice) {
  if (!som.groupings.length || !units.some((unit) => som.density[unit])) return undefined;
  const tools = html("div", { class: "actions" });
  const bars = html("div", { class: "profile" });

  function render() {
    const grouping = som.grouping(choice.profile) ?? som.groupings[0];
    const means = grouping.groups.map((_, index) => som.meanOver(units, som.row(grouping.means, index)));
    const [low, high, colors] = [Math.min(0, ...means), Math.max(0, ...means), groupColors(grouping)];
    const percent = (value) => `${(100 * value) / (high - low || 1)}%`;
    const rows = means.map((mean, index) => {
      const style = {
        marginLeft: percent(Math.min(mean, 0) - low),
        width: percent(Math.abs(mean)),
        background: colors[index],
      };
      return [
        html(
          "span",
          { title: joined(grouping.groups[index], counted(grouping.sizes[index], "cell")) },
          grouping.groups[index],
        ),
        html("div", { class: "track" }, html("div", { style })),
        html("span", { class: "number" }, formatNumber(mean)),
      ];
    });
    fill(bars, rows);
    const choose = (chosen) => render((choice.profile = chosen));
    refill(
      tools,
      menu("by", named(som.groupings.map((own) => own.name)), grouping.name, choose),
      saveButton("CSV", () => saveTable(profileTable(grouping, means), `${name} profile`)),
    );
  }

  render();
  return card(joined("Profile", name), [muted(som.valueLabel), tools], bars);
}

function profileTable({ name, groups, sizes }, means) {
  const columns = [
    { name: "groupby", kind: "text", values: groups.map(() => 0), levels: [name] },
    { name: "group", kind: "text", values: range(groups.length), levels: groups },
    { name: "n_cells", kind: "number", values: sizes },
    { name: "mean", kind: "number", values: means },
  ];
  return Table.from({ columns });
}
