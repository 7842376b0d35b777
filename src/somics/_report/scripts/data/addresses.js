// The address of each page: `#page/name/name?key=value`. The path says what is shown, and the query how.

export function address(page, names = [], settings = {}) {
  const path = [page, ...names].map((name) => encodeURIComponent(name).replaceAll("%3A", ":")).join("/");
  const query = new URLSearchParams(settings).toString();
  return query ? `#${path}?${query}` : `#${path}`;
}

export function parseAddress(hash) {
  const [path, query = ""] = hash.replace(/^#/, "").split("?");
  const [page, ...names] = path.split("/").map(decode);
  return { page: page || "findings", names, query };
}

function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // typed by hand, with a stray %
  }
}

/** The modality is part of the address only where several hold features of that kind. */
export function featureAddress(report, name, mod) {
  const { kind } = report.modality(mod);
  return address(kind, report.modalitiesOf(kind).length > 1 ? [name, mod] : [name]);
}

export const groupAddress = (report, trait, group) =>
  report.hasGroup(trait, group) ? address("group", [trait, group]) : undefined;

/** The page of a group of features that was tested for enrichment, if it has one. */
export function testedGroupAddress(report, { group, groupby, mod }) {
  if (groupby === "unit") return address("unit", [group, mod]);
  if (namesPrograms(groupby) && report.program(group)) return address("program", [group]);
  const isPair = report.table("linked_metaclusters").where({ linked_metacluster: group }).length > 0;
  return isPair ? address("pair", [group]) : undefined;
}

/** Whether the groups of an enrichment can be programs. Without a modality, units and others have the same numbers. */
export function namesPrograms(groupby) {
  return groupby === "metacluster" || groupby === "linked";
}
