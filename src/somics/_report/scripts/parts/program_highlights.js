// How a chosen program shows on the maps: outlined on its own, and its clearest partners on the others.

import { clearPartners } from "../data/findings.js";

export function programOutlines(report, som, program) {
  if (!som.programs || program === undefined) return [];
  const { names } = som.programs;
  if (names.includes(program)) return [{ programs: [program], text: program }];
  const partners = clearPartners(report, program).filter((partner) => names.includes(partner));
  return partners.length ? [{ programs: partners, text: `most linked to ${program}: ${partners.join(", ")}` }] : [];
}
