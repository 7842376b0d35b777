// Small operations on lists.

export const distinct = (values) => [...new Set(values)];

export const range = (n) => new Array(n).fill(0).map((_, index) => index);

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** Keeps the first of the items that have the same key. */
export function distinctBy(items, keyOf) {
  const seen = new Set();
  return items.filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)));
}
