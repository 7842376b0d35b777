// Numbers and names for people to read.

function formatNumber(value) {
  if (Number.isNaN(value)) return "";
  const size = Math.abs(value);
  if (Number.isInteger(value)) return value.toLocaleString("en-US");
  if (size < 0.001) return value.toExponential(1);
  return size < 1000 ? value.toPrecision(3) : value.toFixed(0);
}

const counted = (n, noun) => `${n.toLocaleString("en-US")} ${noun}${n === 1 ? "" : "s"}`;

const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

const joined = (...parts) => parts.filter(Boolean).join(" · ");

const distinct = (values) => [...new Set(values)];

const range = (n) => new Array(n).fill(0).map((_, i) => i);

const sum = (values) => values.reduce((total, value) => total + value, 0);

const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;
