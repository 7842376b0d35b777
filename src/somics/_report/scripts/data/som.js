// One modality's map: where its units lie, and which programs they belong to.

import { range } from "./lists.js";

export const ROW_HEIGHT = Math.sqrt(3) / 2;

export class Som {
  /** `content` is what maps.py wrote. */
  constructor(content) {
    Object.assign(this, content);
    this.units = range(this.rows * this.cols);
  }

  get title() {
    return this.mod ? `Map of ${this.mod}` : "Map";
  }

  /** A unit's centre after the torus was shifted by `{ cols, rows }`, in units, with y upwards. */
  position(unit, shift) {
    const row = Math.floor(unit / this.cols);
    const x = wrap((unit % this.cols) + (row % 2) / 2 + shift.cols, this.cols);
    const y = wrap(row + shift.rows, this.rows) * ROW_HEIGHT;
    return { x, y };
  }

  /** The unit some columns and rows away from another. */
  step(unit, cols, rows) {
    const row = wrap(Math.floor(unit / this.cols) + rows, this.rows);
    return row * this.cols + wrap((unit % this.cols) + cols, this.cols);
  }

  /** The six units around one, anticlockwise from the right; -1 where the map ends. */
  around(unit) {
    return Array.from(this.neighbors.subarray(6 * unit, 6 * unit + 6));
  }

  /** The name of a unit's program, if the map has programs. */
  programOf(unit) {
    return this.programs?.names[this.programs.ofUnit[unit]];
  }

  overlay(kind) {
    return this.overlays.find((overlay) => overlay.kind === kind);
  }
}

const wrap = (value, period) => ((value % period) + period) % period;
