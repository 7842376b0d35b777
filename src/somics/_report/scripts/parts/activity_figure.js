// The activity of a motif, or of a TF's targets, in each group of cells.

import { joined } from "../data/format.js";
import { card, note } from "../ui/dom.js";
import { profileFigure } from "./profile_figure.js";

const HOW_TO_READ = {
  motif:
    "A bar to the right of 0 means that regions with this motif are more open in those cells than matched regions.",
  regulon: "A bar to the right of 0 means that those cells express the TF's targets more than matched genes.",
};

/** `kind` is "motif" or "regulon", `item` the motif's id or the TF, and `name` what the title calls its activity. */
export function activityFigures(view, kind, item, name) {
  const activities = view.report.activities.filter((activity) => activity.kind === kind);
  return activities.map(({ mod, profiles, whyNone }) => {
    const title = joined(name, activities.length > 1 && mod);
    if (whyNone) return card(title, undefined, note(whyNone));
    const index = profiles?.names.indexOf(item) ?? -1;
    const wording = { name: title, howToRead: HOW_TO_READ[kind], key: `${kind}.by` };
    return index >= 0 && profileFigure(view, profiles, index, wording);
  });
}
