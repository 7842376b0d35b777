// Where a map's hexagons, borders and labels lie in a picture.

import { range } from "../data/lists.js";
import { ROW_HEIGHT } from "../data/som.js";

const RADIUS = 1 / Math.sqrt(3);
const MARGIN = 3;
const MAX_HEIGHT = 420;
// Side i lies between corners i and i + 1, and faces neighbour i. In a picture, y runs downwards.
const CORNERS = range(7).map((corner) => {
  const angle = ((1 - 2 * corner) * Math.PI) / 6;
  return { x: RADIUS * Math.cos(angle), y: RADIUS * Math.sin(angle) };
});

export class MapLayout {
  constructor(som, shift, width) {
    const across = som.cols + 0.5;
    const up = (som.rows - 1) * ROW_HEIGHT + 2 * RADIUS;
    this.som = som;
    this.step = Math.min((width - 2 * MARGIN) / across, MAX_HEIGHT / up); // between units, in pixels
    this.bottom = MARGIN + this.step * up;
    const left = (width - this.step * across) / 2;
    this.centers = som.units.map((unit) => {
      const { x, y } = som.position(unit, shift);
      return { x: left + this.step * (x + 0.5), y: this.bottom - this.step * (y + RADIUS) };
    });
  }

  /** The unit at a point, or -1. */
  unitAt(point) {
    const distances = this.centers.map((center) => distance(center, point));
    const nearest = distances.reduce((best, own, unit) => (own < distances[best] ? unit : best), 0);
    return distances[nearest] <= this.step * RADIUS ? nearest : -1;
  }

  #corner(unit, corner) {
    const { x, y } = this.centers[unit];
    return `${(x + this.step * CORNERS[corner].x).toFixed(1)} ${(y + this.step * CORNERS[corner].y).toFixed(1)}`;
  }

  hexagon(unit) {
    const corners = range(6).map((corner) => this.#corner(unit, corner));
    return `M${corners.join("L")}z`;
  }

  /** The path of those sides of some units that face another program. */
  borders(units) {
    const { ofUnit } = this.som.programs;
    const sidesOf = (unit) =>
      this.som
        .around(unit)
        .map((other, side) =>
          ofUnit[other] === ofUnit[unit] ? "" : `M${this.#corner(unit, side)}L${this.#corner(unit, side + 1)}`,
        );
    return units.flatMap(sidesOf).join("");
  }

  /** Each program's unit that is farthest from its edges as drawn, which is where its number goes. */
  labelUnits() {
    const { ofUnit } = this.som.programs;
    const touches = (a, b) => distance(this.centers[a], this.centers[b]) < 1.1 * this.step;
    const joins = (a, b) => b >= 0 && ofUnit[a] === ofUnit[b] && touches(a, b);
    const inner = this.som.units.map((unit) => this.som.around(unit).filter((other) => joins(unit, other)));
    const edge = this.som.units.filter((unit) => inner[unit].length < 6);
    // A set visits what is added to it during the loop, so this walks inwards from the edges.
    const reached = new Set(edge.sort((a, b) => inner[a].length - inner[b].length));
    const deepest = [];
    for (const unit of reached) {
      deepest[ofUnit[unit]] = unit;
      for (const other of inner[unit]) reached.add(other);
    }
    return deepest;
  }
}

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
