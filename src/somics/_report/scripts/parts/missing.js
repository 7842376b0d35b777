// What to say in place of results that are not there.

import { card, html, note, paragraph } from "../ui/dom.js";

export const describeMissing = ({ step, needs }) => [
  html("code", {}, `som.tl.${step}`),
  ` has not run${needs ? `. It needs ${needs}.` : ", and needs nothing more."}`,
];

/** A card that names a step and what it needs, if it has not run. */
export function missingStep(report, step) {
  const missing = report.missing(step);
  return missing && card(missing.gives, undefined, html("p", { class: "note" }, describeMissing(missing)));
}

/** The page for an address that names nothing in this report. */
export const notFound = (kind, name, reason) => ({
  kind,
  title: name ?? "",
  lead: paragraph(reason ?? `This report has no such ${kind.toLowerCase()}.`),
  content: note("The search box finds groups, genes, regions, TFs, programs, terms and motifs."),
});
