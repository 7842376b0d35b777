// Saves tables and pictures as files.

function save(blob, name, extension) {
  const stem = name.replace(/[^\p{L}\p{N}]+/gu, "_").slice(0, 100);
  const link = html("a", { href: URL.createObjectURL(blob), download: `${stem}.${extension}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function saveTable(table, name) {
  const columns = [...table.columns.values()];
  const header = columns.map((column) => csvText(column.name));
  const rows = table.rows.map((row) => columns.map((column) => csvValue(column, row)));
  const lines = [header, ...rows].map((fields) => `${fields.join(",")}\r\n`);
  // Without the byte order mark, Excel misreads accents.
  save(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }), name, "csv");
}

function csvValue(column, row) {
  const value = column.at(row);
  if (column.kind === "text") return csvText(value);
  if (Number.isNaN(value)) return "";
  if (column.kind === "flag") return value ? "True" : "False";
  return Number.isInteger(value) ? value : Number(value.toPrecision(7));
}

/**
 * Quotes text, with an apostrophe before anything that a spreadsheet would run as a formula. Where the list separator is
 * a semicolon, a spreadsheet starts a new cell there in spite of the quotes.
 */
function csvText(text) {
  const inert = text.replace(/(^|[;\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${inert.replaceAll('"', '""')}"`;
}

const IMAGE_SCALE = 3;

const saveCanvas = (canvas, name) => canvas.toBlob((blob) => save(blob, name, "png"));

const saveSvg = (element, name) =>
  save(new Blob([new XMLSerializer().serializeToString(element)], { type: "image/svg+xml" }), name, "svg");
