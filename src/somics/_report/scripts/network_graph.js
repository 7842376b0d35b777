// Draws a factor in the middle of a ring of its regulators and its best targets.

const GRAPH = { ring: 195, root: 34, node: 7, letter: 9.8, maxLetters: 16, maxRegulators: 8, maxTargets: 42 };
const EDGE_STYLES = new Map([
  [1, { color: "#1b7837", name: "activates", tip: "M-9 -4.5L0 0L-9 4.5z" }],
  [-1, { color: "#762a83", name: "represses", tip: "M-2.5 -6H0V6H-2.5z" }],
  [0, { color: "#8a95a1", name: "sign unknown", tip: "M-5 -2.5H0V2.5H-5z" }],
]);

/** `regulators` and `targets` are rows of the network, best first. */
function networkGraph(app, root, regulators, targets) {
  const isFactor = (name) => app.factors.has(name);
  // Factors come first, as they lead on through the network.
  const others = (edges, end, n) =>
    edges
      .filter((edge) => edge[end] !== root)
      .sort((a, b) => isFactor(b[end]) - isFactor(a[end]))
      .slice(0, n);
  const inward = others(regulators, "source", GRAPH.maxRegulators);
  const outward = others(targets, "target", GRAPH.maxTargets).sort((a, b) => b.sign - a.sign);
  const spokes = [...inward.map((edge) => [edge, "source"]), ...outward.map((edge) => [edge, "target"])];
  // The regulators are centred on the left, and the targets follow clockwise.
  const angle = (i) => 180 + (360 * (i - Math.max(inward.length - 1, 0) / 2)) / spokes.length;
  const own = targets.find((edge) => edge.target === root);
  const letters = Math.max(7, ...spokes.map(([edge, end]) => nodeLabel(edge, end).length));
  const radius = GRAPH.ring + 2 * GRAPH.node + GRAPH.letter * letters;
  const frame = { viewBox: `${-radius} ${-radius} ${2 * radius} ${2 * radius + 30}`, class: "graph" };
  const label = shorten(app.factors.get(root).label, 14);
  return svg(
    "svg",
    { ...frame, "font-family": "system-ui, sans-serif", "font-size": 14, "dominant-baseline": "central" },
    spokes.map(([edge, end], i) => spoke(app, edge, end, angle(i) % 360)),
    svg("circle", { r: GRAPH.root, fill: INK, stroke: own && EDGE_STYLES.get(own.sign).color, "stroke-width": 5 }),
    svg("text", { fill: "white", "text-anchor": "middle", "font-size": Math.min(15, 100 / label.length) }, label),
    graphLegend(radius + 16),
  );
}

const nodeLabel = (edge, end) => shorten(edge[`${end}_symbol`] ?? edge[end], GRAPH.maxLetters);

function spoke(app, edge, end, angle) {
  const [name, label] = [edge[end], nodeLabel(edge, end)];
  const isFactor = app.factors.has(name);
  const ends = [GRAPH.root + 5, GRAPH.ring - GRAPH.node - 3];
  const [from, to] = end === "target" ? ends : ends.reverse();
  const flipped = angle > 90 && angle < 270;
  const follow = isFactor ? () => app.showFactor(name) : featureAction(app, name);
  const lines = [
    `${edge.source_symbol ?? edge.source} → ${edge.target_symbol ?? edge.target}`,
    joined(EDGE_STYLES.get(edge.sign).name, `score ${formatNumber(edge.score)}`, counted(edge.n_cres, "region")),
  ];
  const text = {
    transform: `translate(${GRAPH.ring + GRAPH.node + 5}) rotate(${flipped ? 180 : 0})`,
    "text-anchor": flipped ? "end" : "start",
    "font-weight": isFactor ? 600 : 400,
    fill: INK,
  };
  const behaviour = {
    onclick: follow,
    onpointermove: (event) => showTooltip(event, lines),
    onpointerleave: hideTooltip,
  };
  return svg(
    "g",
    { transform: `rotate(${angle})`, role: "button", "aria-label": label, ...behaviour },
    arrow(from, to, edge.sign, 0.6 + 1.8 * edge.score),
    nodeCircle(GRAPH.ring, isFactor),
    svg("text", text, label),
  );
}

function arrow(from, to, sign, width) {
  const { color, tip } = EDGE_STYLES.get(sign);
  const direction = Math.sign(to - from);
  return [
    svg("line", { x1: from, x2: to - 2 * direction, stroke: color, "stroke-width": width, opacity: 0.65 }),
    svg("path", { d: tip, fill: color, transform: `translate(${to}) scale(${direction} 1)` }),
  ];
}

const nodeCircle = (cx, isFactor) =>
  svg("circle", { cx, r: GRAPH.node, fill: isFactor ? INK : "white", stroke: INK, "stroke-width": 1.2 });

function graphLegend(y) {
  const entries = [
    ...[...EDGE_STYLES].map(([sign, { name }]) => [arrow(-18, 8, sign, 2), name]),
    [nodeCircle(0, true), "TF"],
    [nodeCircle(0, false), "other gene"],
  ];
  return entries.map(([symbol, name], i) =>
    svg(
      "g",
      { transform: `translate(${[-245, -135, -20, 110, 170][i]} ${y})` },
      symbol,
      svg("text", { x: 14, fill: INK }, name),
    ),
  );
}
