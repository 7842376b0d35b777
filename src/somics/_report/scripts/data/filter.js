// Turns what is typed above a column into a test of its values.

import { formatNumber } from "./format.js";

export const FILTER_HELP =
  "Text must match whole: 0h finds 0h, not 20h. Use * for any letters, as in Gad*. In a list or a phrase, whole words " +
  "match. For numbers, type 5, <0.05, >=1 or 1..3; for flags, yes or no.";

// Their cells hold several names, or a phrase.
const LISTS = ["genes", "linked_genes", "tfs", "terms", "groups", "linked", "high_in", "low_in", "label"];
const PHRASES = ["term", "why_unknown"];
// The accessors' numbers for the signs.
const SIGN_WORDS = new Map([
  ["1", "activates"],
  ["+1", "activates"],
  ["-1", "represses"],
  ["0", "unknown"],
]);
const FLAGS = new Map([
  ["yes", 1],
  ["true", 1],
  ["no", 0],
  ["false", 0],
]);
const COMPARISONS = new Map([
  ["<=", (value, limit) => value <= limit],
  [">=", (value, limit) => value >= limit],
  ["<", (value, limit) => value < limit],
  [">", (value, limit) => value > limit],
]);

/** Returns undefined if the text makes no sense for such a column. */
export function parseFilter(column, typed) {
  const text = typed.trim().toLowerCase();
  if (column.kind === "number") return numberTest(text);
  if (column.kind === "flag") return FLAGS.has(text) ? (value) => value === FLAGS.get(text) : undefined;
  const word = column.name === "sign" && SIGN_WORDS.get(text.replace("−", "-"));
  return textTest(column, word || text);
}

function textTest(column, text) {
  const escaped = text.replace(/[.+?^${}()|[\]\\*]/g, "\\$&");
  const equals = (value) => value.toLowerCase() === text;
  const isList = LISTS.includes(column.name);
  if (!isList && column.levels.some(equals)) return equals;
  const pattern = escaped.replaceAll("\\*", ".*");
  const hasWords = isList || PHRASES.includes(column.name);
  const wanted = hasWords ? `(?<![\\p{L}\\p{N}_])${pattern}(?![\\p{L}\\p{N}_])` : `^${pattern}$`;
  const expression = new RegExp(wanted, "iu");
  return (value) => expression.test(value);
}

function numberTest(typed) {
  const text = typed.replaceAll("−", "-").replace("≤", "<=").replace("≥", ">=").replaceAll(" ", "");
  for (const [operator, compare] of COMPARISONS) {
    if (!text.startsWith(operator)) continue;
    const limit = parseNumber(text.slice(operator.length));
    return Number.isNaN(limit) ? undefined : (value) => compare(asWritten(value), limit);
  }
  const ends = text.replace(/^=/, "").split("..").map(parseNumber);
  if (ends.length > 2 || ends.some(Number.isNaN)) return undefined;
  if (ends.length === 2) return (value) => ends[0] <= asWritten(value) && asWritten(value) <= ends[1];
  // A fraction is typed as it is shown, which is rounded.
  const isShownAs = (value) => !Number.isInteger(value) && parseNumber(formatNumber(value)) === ends[0];
  return (value) => asWritten(value) === ends[0] || isShownAs(value);
}

/** Numbers are stored to seven digits, so that a stored 0.05 is a little more than 0.05. */
export const asWritten = (value) => (Number.isInteger(value) ? value : Number(value.toPrecision(7)));

/** A comma is taken only where it separates thousands, so that 0,05 is refused rather than read as 5. */
function parseNumber(text) {
  const plain = /^-?[1-9]\d{0,2}(,\d{3})+$/.test(text) ? text.replaceAll(",", "") : text;
  return plain === "" ? Number.NaN : Number(plain);
}
