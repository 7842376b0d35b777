// Draws a map with its title and colour bar, the same for the screen and for a download.

const TITLE_HEIGHT = 22;
const LEGEND_HEIGHT = 56;
const N_OUTLINED_LINKS = 3;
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
  const onDark = layer.scale?.stops === VIRIDIS;
  // Fading would change what the colours of numbers mean.
  const fades = brightness && !layer.scale;
  const faded = (unit) =>
    interpolate(["#ffffff", layer.colors[unit]], 0.15 + 0.85 * brightness[som.metaclusterOf[unit]]);
  fillUnits(context, layout, fades ? som.units.map(faded) : layer.colors);

  const bordered = som.metaclusterOf && (borders || !layer.scale);
  const borderColor = layer.scale?.stops === BLUE_RED ? "#8a95a1" : "white";
  if (bordered) stroke(context, edges(som, layout, som.units), borderColor, layer.scale ? 0.7 : 1.5);
  for (const code of [...mostLinked(highlighted), ...outlined]) {
    const width = outlined.includes(code) ? 3 : 1 + 2 * brightness[code] ** 2;
    stroke(context, edges(som, layout, som.unitsOf(code)), onDark ? PINK : INK, width);
  }
  if (bordered)
    drawLabels(
      context,
      som,
      layout,
      onDark ? { color: "white", halo: INK } : { halo: layer.scale && "white" },
      brightness,
    );
  for (const mark of marks) drawMark(context, layout, mark);

  const centred = { align: "center", width: layout.width };
  drawText(context, joined(som.mod, layer.title), layout.width / 2, 9, { ...centred, size: 13, bold: true });
  if (layer.scale) drawColorBar(context, layout, layer);
  drawText(
    context,
    caption(som, layer, highlighted),
    layout.width / 2,
    layout.height - (layer.scale ? 7 : 40),
    centred,
  );
}

function mostLinked({ links = [], brightness }) {
  const strong = range(links.length).filter((code) => brightness[code] > 0.5);
  return strong.sort((a, b) => brightness[b] - brightness[a]).slice(0, N_OUTLINED_LINKS);
}

function caption(som, { scale, values }, { linkedWith, ringsOf }) {
  const grey = scale ? values.some(Number.isNaN) && "grey: no value" : som.noise.some(Boolean) && "grey: mostly noise";
  if (linkedWith && !scale) return `the stronger the colour, the larger its share of links with ${linkedWith}`;
  return joined(grey, linkedWith && `outlined: most linked to ${linkedWith}`, ringsOf && `rings: linked to ${ringsOf}`);
}

function fillUnits(context, { centres, step }, colors) {
  const size = step + 0.8; // the overlap closes the hairlines between neighbours
  centres.forEach(([x, y], unit) => {
    context.beginPath();
    for (const [dx, dy] of CORNERS) context.lineTo(x + size * dx, y + size * dy);
    context.fillStyle = colors[unit];
    context.fill();
  });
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

function drawLabels(context, som, { centres, step }, style, brightness) {
  const size = Math.min(13, Math.max(11, step));
  som.labelUnits().forEach((unit, code) => {
    context.globalAlpha = brightness?.[code] === 0 ? 0.3 : 1;
    drawText(context, som.shortName(code), ...centres[unit], { align: "center", size, ...style });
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
  const style = {
    align: side > 0 ? "left" : "right",
    size: 13,
    bold: true,
    halo: "white",
    width: layout.width / 2 - 20,
  };
  drawText(context, label, x + side * (radius + 5), y, style);
}

function drawColorBar(context, { width, height }, { scale, label }) {
  const y = height - 25;
  const barWidth = Math.min(200, width / 3);
  const left = (width - barWidth) / 2;
  const gradient = context.createLinearGradient(left, 0, left + barWidth, 0);
  scale.stops.forEach((color, i) => gradient.addColorStop(i / (scale.stops.length - 1), color));
  context.fillStyle = gradient;
  context.fillRect(left, y - 5, barWidth, 10);
  const low = (scale.clipsLow ? "≤ " : "") + formatNumber(scale.low);
  drawText(context, (scale.clipsHigh ? "≥ " : "") + formatNumber(scale.high), left + barWidth + 5, y);
  drawText(context, low, left - 5, y, { align: "right" });
  drawText(context, label, width / 2, y - 17, { align: "center", bold: true, width });
}
