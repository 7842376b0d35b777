// A program's mean in each group of cells.

import { profileFigure } from "./profile_figure.js";

/** `program` is a row of the table of programs. */
export function programProfile(view, { metacluster: name, mod }) {
  const profiles = view.report.map(mod)?.programs.profiles;
  const howToRead = `Each bar is the mean of the program's ${view.report.modality(mod).kind}s over the cells of a group.`;
  return profileFigure(view, profiles, profiles?.names.indexOf(name), { name, howToRead, key: `${mod}.by` });
}
