// Saves text, tables and pictures as files.

import { asWritten } from "../data/filter.js";
import { valueAt } from "../data/table.js";
import { html } from "./dom.js";

const PNG_SCALE = 3;
const MAX_PNG_SIDE = 16_000; // browsers refuse larger canvases

export function save(blob, name, extension) {
  const stem = name.replace(/[^\p{L}\p{N}]+/gu, "_").slice(0, 100);
  const link = html("a", { href: URL.createObjectURL(blob), download: `${stem}.${extension}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Saves all columns of a view's rows. */
export function saveTable(table, name) {
  const { columns } = table.content;
  const header = columns.map((column) => column.name);
  const rows = table.rows.map((row) => columns.map((column) => fieldOf(column, row)));
  saveCsv([header, ...rows], name);
}

/** `rows` are lists of texts and numbers. */
export function saveCsv(rows, name) {
  const lines = rows.map((fields) => `${fields.map(csvField).join(",")}\r\n`);
  // Without the byte order mark, Excel misreads accents.
  save(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }), name, "csv");
}

function fieldOf(column, row) {
  const value = valueAt(column, row);
  if (column.kind !== "flag" || Number.isNaN(value)) return value;
  return value ? "True" : "False";
}

/**
 * Quotes text, with an apostrophe before anything that a spreadsheet would run as a formula. Where the list separator is
 * a semicolon, a spreadsheet starts a new cell there in spite of the quotes. A bare strand is no formula.
 */
function csvField(value) {
  if (typeof value === "number") return Number.isNaN(value) ? "" : asWritten(value);
  const isStrand = value === "+" || value === "-";
  const inert = isStrand ? value : value.replace(/(^|[;\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${inert.replaceAll('"', '""')}"`;
}

const sourceOf = (picture) => new XMLSerializer().serializeToString(picture);

export const saveSvg = (picture, name) => save(new Blob([sourceOf(picture)], { type: "image/svg+xml" }), name, "svg");

export async function savePng(picture, name) {
  const image = new Image();
  image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(sourceOf(picture))}`;
  await image.decode();
  const scale = Math.min(PNG_SCALE, MAX_PNG_SIDE / image.height);
  const canvas = html("canvas", { width: Math.floor(image.width * scale), height: Math.floor(image.height * scale) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => save(blob, name, "png"));
}
