// A gene's or a region's own mean in each group of cells.

import { profileFigure } from "./profile_figure.js";

/** `feature` is a row of the table of features, and `name` is what the title calls it. */
export function featureProfile(view, feature, name) {
  const { report } = view;
  // A modality's profiles are in the order of its rows in that table.
  const item = report.table("features").where({ mod: feature.mod }).rows.indexOf(feature.row);
  const howToRead = `Each bar is the mean of this one ${report.modality(feature.mod).kind} over the cells of a group.`;
  return profileFigure(view, report.modality(feature.mod).profiles, item, { name, howToRead });
}
