// Draws cells on two axes, coloured by group, with a legend.

const SCATTER = { left: 26, bottom: 26, legendRow: 18, legendWidth: 130 };

/** `x` and `y` have a `name` and `values`. Returns each cell's place in pixels. */
function drawScatter(canvas, { x, y, grouping, width, height, scale }) {
  const context = blankContext(canvas, width, height, scale);
  const groups = grouping?.groups ?? [];
  const perColumn = Math.floor((height - 30) / SCATTER.legendRow);
  const legendColumns = Math.min(2, Math.ceil(groups.length / perColumn));
  const box = {
    left: SCATTER.left,
    right: width - 1 - legendColumns * SCATTER.legendWidth,
    bottom: height - SCATTER.bottom,
  };
  const colors = grouping ? groupColors(grouping) : [];
  const [xs, ys] = [spread(x.values, box.left + 8, box.right - 8), spread(y.values, box.bottom - 8, 8)];

  const radius = Math.min(6, Math.max(1.4, 100 / Math.sqrt(xs.length)));
  context.globalAlpha = 0.8;
  xs.forEach((_, cell) =>
    dot(context, xs[cell], ys[cell], radius, grouping ? (colors[grouping.codes[cell]] ?? GREY) : BLUE),
  );
  context.globalAlpha = 1;

  Object.assign(context, { strokeStyle: "#c4ccd5", lineWidth: 1 });
  context.strokeRect(box.left, 0.5, box.right - box.left, box.bottom);
  drawText(context, x.name, (box.left + box.right) / 2, height - 11, { align: "center" });
  context.save();
  context.rotate(-Math.PI / 2);
  drawText(context, y.name, -box.bottom / 2, 11, { align: "center" });
  context.restore();

  if (grouping) drawText(context, grouping.name, box.right + 10, 10, { bold: true, width: SCATTER.legendWidth - 12 });
  const room = legendColumns * perColumn;
  groups.slice(0, room).forEach((group, i) => {
    const left = box.right + 15 + Math.floor(i / perColumn) * SCATTER.legendWidth;
    const top = 30 + (i % perColumn) * SCATTER.legendRow;
    const overflows = i === room - 1 && groups.length > room;
    if (!overflows) dot(context, left, top, 5, colors[i]);
    drawText(context, overflows ? `and ${groups.length - i} more` : group, left + 10, top, {
      width: SCATTER.legendWidth - 28,
    });
  });
  return { xs, ys };
}

function spread(values, from, to) {
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  return Array.from(values, (value) => from + (to - from) * (high > low ? (value - low) / (high - low) : 0.5));
}

function dot(context, x, y, radius, color) {
  context.fillStyle = color;
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}
