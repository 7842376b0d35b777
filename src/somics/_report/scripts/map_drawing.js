// Draws a map with its title and colour bar, the same for the screen and for a download.

const TITLE_HEIGHT = 22;
const LEGEND_HEIGHT = 26;
const HEXAGON_RADIUS = 1 / Math.sqrt(3);
// Side i lies between corners i and i + 1, and faces neighbour i. On a canvas, y runs downwards.
const CORNERS = range(7).map((i) => [Math.cos, Math.sin].map((f) => HEXAGON_RADIUS * f(((1 - 2 * i) * Math.PI) / 6)));

/** Fits a map into a width and a height. `step` is the distance between units in pixels. */
function layOutMap(som, width, maxHeight) {
  const [across, up] = [som.cols + 0.5, (som.rows - 1) * ROW_HEIGHT + 2 * HEXAGON_RADIUS];
  const step = Math.min((width - 4) / across, maxHeight / up);
  const [left, bottom] = [(width - step * across) / 2, TITLE_HEIGHT + step * up];
  const centres = som.units.map((unit) => {
    const [x, y] = som.position(unit);
    return [left + step * (x + 0.5), bottom - step * (y + HEXAGON_RADIUS)];
  });
  return { width, height: bottom + LEGEND_HEIGHT, step, centres };
}

function unitAt({ centres, step }, x, y) {
  const distances = centres.map(([cx, cy]) => Math.hypot(cx - x, cy - y));
  const nearest = distances.reduce((best, distance, unit) => (distance < distances[best] ? unit : best), 0);
  return distances[nearest] <= step * HEXAGON_RADIUS ? nearest : undefined;
}

function drawMap(canvas, som, layout, { layer, highlighted, borders, scale }) {
  const context = blankContext(canvas, layout.width, layout.height, scale);
  const { brightness, outlined, marks } = highlighted;
  const of = som.metaclusterOf;
  fillUnits(context, layout, som.units, (unit) => layer.colors[unit]);
  // A veil would change what a colour means, so numbers keep theirs and the linked are outlined instead.
  if (brightness && !layer.scale) {
    context.fillStyle = "white";
    brightness.forEach((level, code) => {
      context.globalAlpha = 0.9 * (1 - level);
      context.fill(hexagons(layout, som.unitsOf(code)));
    });
    context.globalAlpha = 1;
  }
  if (of && (borders || !layer.scale)) {
    const color = layer.scale?.stops === BLUE_RED ? "#6b7785" : "white";
    stroke(context, edges(som, layout, som.units), color, layer.scale ? 0.8 : 1.5);
  }
  const lit = (brightness ?? []).flatMap((level, code) => (level > 0.5 ? [[code, 1.2 * level]] : []));
  for (const [code, width] of [...lit, ...outlined.map((code) => [code, 2.5])]) {
    const outline = edges(som, layout, som.unitsOf(code));
    if (layer.scale) stroke(context, outline, "white", width + 2);
    stroke(context, outline, INK, width);
  }
  if (of && (borders || !layer.scale)) drawLabels(context, som, layout, Boolean(layer.scale), brightness);
  for (const mark of marks) drawMark(context, layout, mark);
  const title = joined(som.mod, layer.title);
  drawText(context, title, layout.width / 2, 9, { align: "center", size: 13, bold: true, width: layout.width });
  drawLegend(context, som, layout, layer, highlighted);
}

function hexagons({ centres, step }, units) {
  const path = new Path2D();
  for (const [x, y] of units.map((unit) => centres[unit])) {
    CORNERS.forEach(([dx, dy], i) => path[i ? "lineTo" : "moveTo"](x + step * dx, y + step * dy));
  }
  return path;
}

function fillUnits(context, layout, units, color) {
  for (const unit of units) {
    const path = hexagons(layout, [unit]);
    context.fillStyle = color(unit);
    context.fill(path);
    stroke(context, path, color(unit), 0.7); // closes the hairlines between neighbours
  }
}

/** The sides of some units that face another metacluster. Across a seam, a side is a border only if it is one. */
function edges(som, { centres, step }, units) {
  const path = new Path2D();
  for (const unit of units) {
    const [x, y] = centres[unit];
    som.around(unit).forEach((other, side) => {
      if (som.metaclusterOf[other] === som.metaclusterOf[unit]) return;
      path.moveTo(x + step * CORNERS[side][0], y + step * CORNERS[side][1]);
      path.lineTo(x + step * CORNERS[side + 1][0], y + step * CORNERS[side + 1][1]);
    });
  }
  return path;
}

function stroke(context, path, strokeStyle, lineWidth) {
  Object.assign(context, { strokeStyle, lineWidth, lineCap: "round", lineJoin: "round" }).stroke(path);
}

function drawLabels(context, som, { centres, step }, halo, brightness) {
  const size = Math.min(13, Math.max(10, step));
  som.labelUnits().forEach((unit, code) => {
    context.globalAlpha = brightness?.[code] === 0 ? 0.3 : 1;
    drawText(context, som.shortName(code), ...centres[unit], { align: "center", size, halo });
  });
  context.globalAlpha = 1;
}

function drawMark(context, layout, { unit, label }) {
  const [x, y] = layout.centres[unit];
  const radius = Math.min(9, Math.max(4, layout.step * 0.45));
  const ring = new Path2D();
  ring.arc(x, y, radius, 0, 2 * Math.PI);
  stroke(context, ring, "white", 4.5);
  stroke(context, ring, RED, 2.5);
  if (!label) return;
  const side = x > layout.width / 2 ? -1 : 1;
  const style = { align: side > 0 ? "left" : "right", size: 13, bold: true, halo: true, width: layout.width / 2 - 20 };
  drawText(context, label, x + side * (radius + 5), y, style);
}

function drawLegend(context, som, { width, height }, { scale, label }, { linkedWith }) {
  const y = height - 9;
  if (!scale) {
    const noise = som.noise.some(Boolean) && "grey: mostly noise";
    const text = linkedWith ? `the stronger the colour, the larger its share of links to ${linkedWith}` : noise;
    drawText(context, text || "", width / 2, y, { align: "center", width });
    return;
  }
  const barWidth = Math.min(160, width / 5);
  const left = width / 2 + 60;
  const gradient = context.createLinearGradient(left, 0, left + barWidth, 0);
  scale.stops.forEach((color, i) => gradient.addColorStop(i / (scale.stops.length - 1), color));
  context.fillStyle = gradient;
  context.fillRect(left, y - 5, barWidth, 10);
  const low = (scale.clipsLow ? "≤ " : "") + formatNumber(scale.low);
  drawText(context, (scale.clipsHigh ? "≥ " : "") + formatNumber(scale.high), left + barWidth + 5, y);
  drawText(context, low, left - 5, y, { align: "right" });
  const end = left - 20 - context.measureText(low).width;
  drawText(context, label, end, y, { align: "right", bold: true, width: end });
}
