// One modality's map: where its units lie, and what they hold.

const ROW_HEIGHT = Math.sqrt(3) / 2;

class Som {
  constructor(content, features) {
    Object.assign(this, content);
    this.units = range(this.rows * this.cols);
    this.features = features.where({ mod: this.mod });
    this.shift = { cols: 0, rows: 0 };
  }

  get title() {
    return this.mod || "Map";
  }

  /** A unit's centre after the shift, in units, with y upwards. */
  position(unit) {
    const wrap = (value, period) => ((value % period) + period) % period;
    const row = Math.floor(unit / this.cols);
    const x = wrap((unit % this.cols) + (row % 2) / 2 + this.shift.cols, this.cols);
    return [x, wrap(row + this.shift.rows, this.rows) * ROW_HEIGHT];
  }

  /** The six units around one, anticlockwise from the right; -1 where the map ends. */
  around(unit) {
    return this.neighbors.subarray(6 * unit, 6 * unit + 6);
  }

  unitsOf(metacluster) {
    return this.units.filter((unit) => this.metaclusterOf[unit] === metacluster);
  }

  /** A metacluster's name without its modality. */
  shortName(metacluster) {
    return this.metaclusters[metacluster].split("_").at(-1);
  }

  grouping(name) {
    return this.groupings.find((grouping) => grouping.name === name);
  }

  overlay(kind) {
    return this.overlays.find((overlay) => overlay.kind === kind);
  }

  /** One row of a flat matrix whose columns are the units. */
  row(matrix, index) {
    return matrix.subarray(index * this.units.length, (index + 1) * this.units.length);
  }

  /** The mean over the features of some units. */
  meanOver(units, values) {
    const n = sum(units.map((unit) => this.density[unit]));
    return sum(units.map((unit) => values[unit] * (this.density[unit] / n)));
  }

  /** Each metacluster's unit that is farthest from its edges as drawn, which is where its label goes. */
  labelUnits() {
    const positions = this.units.map((unit) => this.position(unit));
    const touches = (a, b) => Math.hypot(positions[a][0] - positions[b][0], positions[a][1] - positions[b][1]) < 1.1;
    const joins = (a, b) => b >= 0 && this.metaclusterOf[a] === this.metaclusterOf[b] && touches(a, b);
    const inner = this.units.map((unit) => this.around(unit).filter((other) => joins(unit, other)));
    const edge = this.units.filter((unit) => inner[unit].length < 6);
    // A set visits what is added to it during the loop, so this walks inwards from the edges.
    const reached = new Set(edge.sort((a, b) => inner[a].length - inner[b].length));
    const deepest = [];
    for (const unit of reached) {
      deepest[this.metaclusterOf[unit]] = unit;
      for (const other of inner[unit]) reached.add(other);
    }
    return deepest;
  }

  /** Nobody tells a hundred colours apart, so only those that touch differ. Noise is grey. */
  metaclusterColor(metacluster) {
    return this.noise[metacluster] ? GREY : PASTELS[this.shades[metacluster]];
  }
}
