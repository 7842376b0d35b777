// A picture in a card, with a sentence on how to read it. A saved picture carries its title and that sentence too.

import { sentences } from "../data/format.js";
import { FONT, label, MUTED, wrapped } from "../pictures/drawing.js";
import { actions, button, card, fill, note, svg } from "./dom.js";
import { savePng, saveSvg } from "./download.js";

const WIDTH = 560;
const SAVED_WIDTH = 700;
const PAGE_MARGINS = 58;
const MARGIN = 16;
const LINE_HEIGHT = 17;

export class Figure {
  #description;

  /**
   * `description` has the `title`, `howToRead`, what is `leftOut` if anything, and more `tools`. Its `draw(width)`
   * returns the `shapes`, legend included, and their `height`.
   */
  constructor(description) {
    this.#description = description;
    const { title, howToRead, leftOut, tools } = description;
    this.width = Math.min(WIDTH, Math.max(document.documentElement.clientWidth - PAGE_MARGINS, 260));
    this.picture = svg("svg", { role: "group", "aria-label": title, width: this.width, "font-family": FONT });
    const saveButtons = [
      button("Save PNG", () => savePng(this.#forSaving(), title)),
      button("Save SVG", () => saveSvg(this.#forSaving(), title)),
    ];
    this.element = card(title, actions(tools, saveButtons), this.picture, note(sentences(howToRead, leftOut)));
    this.redraw();
  }

  redraw() {
    const { shapes, height } = this.#description.draw(this.width);
    this.picture.setAttribute("viewBox", `0 0 ${this.width} ${height}`);
    fill(this.picture, shapes);
  }

  #forSaving() {
    const { title, howToRead, leftOut, draw } = this.#description;
    const drawing = draw(SAVED_WIDTH);
    const titleLines = wrapped(title, SAVED_WIDTH * 0.9, 15);
    const captionLines = wrapped(sentences(howToRead, leftOut, `From the report “${reportTitle()}”.`), SAVED_WIDTH, 12);
    const top = MARGIN + LINE_HEIGHT * (titleLines.length + 0.5);
    const bottom = top + drawing.height + LINE_HEIGHT;
    const width = SAVED_WIDTH + 2 * MARGIN;
    const height = Math.ceil(bottom + LINE_HEIGHT * captionLines.length + MARGIN / 2);
    const lines = (texts, y, style) => texts.map((text, index) => label(text, MARGIN, y + index * LINE_HEIGHT, style));
    const picture = svg(
      "svg",
      { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT },
      svg("rect", { width, height, fill: "white" }),
      lines(titleLines, MARGIN + LINE_HEIGHT / 2, { size: 15, bold: true }),
      svg("g", { transform: `translate(${MARGIN} ${top})` }, drawing.shapes),
      lines(captionLines, bottom, { color: MUTED }),
    );
    for (const link of picture.querySelectorAll("a")) link.removeAttribute("href");
    return picture;
  }
}

const reportTitle = () => document.getElementById("title").textContent;
