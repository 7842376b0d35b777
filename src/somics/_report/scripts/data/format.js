// Numbers and names for people to read.

export function formatNumber(value) {
  if (Number.isNaN(value)) return "";
  if (Number.isInteger(value)) return value.toLocaleString("en-US");
  const size = Math.abs(value);
  if (size < 0.001) return value.toExponential(1);
  return size < 999.5 ? value.toPrecision(3) : Math.round(value).toLocaleString("en-US");
}

export const counted = (n, noun) => `${formatNumber(n)} ${noun}${n === 1 ? "" : "s"}`;

export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export const sentences = (...parts) => parts.filter(Boolean).join(" ");

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const withoutTermId = (term) => term.replace(/\s*\(GO:\d+\)$/, "");
