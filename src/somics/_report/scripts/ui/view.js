// One visit to a page: what its address names, and the settings of its menus and tables.

import { address, parseAddress } from "../data/addresses.js";

export class View {
  #settings;
  #onChange;

  /** `onChange(address, isStep)` is called whenever a setting changes, and `go(address)` opens another page. */
  constructor(report, hash, { onChange, go }) {
    const { page, names, query } = parseAddress(hash);
    this.report = report;
    this.go = go;
    this.page = page;
    this.names = names;
    this.#settings = new URLSearchParams(query);
    this.#onChange = onChange;
  }

  /** The address without the settings. */
  get path() {
    return address(this.page, this.names);
  }

  get address() {
    return address(this.page, this.names, this.#settings);
  }

  /** An empty text for a setting that was not made. */
  get(key) {
    return this.#settings.get(key) ?? "";
  }

  /** With `isStep`, Back undoes the change. An empty value removes the setting. */
  set(key, value, { isStep = false } = {}) {
    if (this.get(key) === String(value)) return;
    if (value === "") this.#settings.delete(key);
    else this.#settings.set(key, value);
    this.#onChange(this.address, isStep);
  }
}
