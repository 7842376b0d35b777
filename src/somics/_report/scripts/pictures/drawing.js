// Text in pictures. All styles are attributes, so that a saved picture looks the same.

import { shorten } from "../data/format.js";
import { svg } from "../ui/dom.js";

export const INK = "#1d2733";
export const MUTED = "#56636f";
export const LINK = "#1663b0";
export const FONT = "system-ui, sans-serif";

const ruler = document.createElement("canvas").getContext("2d");

export function textWidth(text, size = 12) {
  ruler.font = `${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

/** Text that is centred on `y`. It is cut to `maxWidth`, and is a link if it has an `href`. */
export function label(text, x, y, { anchor = "start", size = 12, bold, color, halo, maxWidth, href } = {}) {
  let shown = text;
  while (shown.length > 2 && textWidth(shown, size) > maxWidth) shown = shorten(text, shown.length - 1);
  const attributes = {
    x,
    y,
    dy: "0.35em",
    "text-anchor": anchor,
    "font-size": size,
    "font-weight": bold && 600,
    fill: color ?? (href ? LINK : INK),
    ...(halo && { stroke: halo, "stroke-width": 3, "stroke-linejoin": "round", "paint-order": "stroke" }),
  };
  const element = svg("text", attributes, shown, shown !== text && svg("title", {}, text));
  return href ? svg("a", { href }, element) : element;
}

/** Breaks text into lines between its words. */
export function wrapped(text, width, size) {
  const lines = [];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && textWidth(longer, size) <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}
