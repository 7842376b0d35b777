// Profiles: the means of some items, such as genes or programs, in each group of cells.
//
// `profiles` has a `label` and `groupings`. A grouping has `groups`, their `sizes`, and `means` as items × groups.

/** An item's mean in each group, or undefined if the report had no room for it. */
export function meansOf(grouping, item) {
  const nGroups = grouping.groups.length;
  const means = grouping.means.subarray(item * nGroups, (item + 1) * nGroups);
  return item >= 0 && means.length === nGroups ? Array.from(means) : undefined;
}

export const groupingNamed = (profiles, name) => profiles?.groupings.find((grouping) => grouping.name === name);

/** An item's `{ group, mean }` in a grouping, the highest first. */
export function rankedGroups(grouping, item) {
  const groups = (meansOf(grouping, item) ?? []).map((mean, index) => ({ group: grouping.groups[index], mean }));
  return groups.filter(({ mean }) => !Number.isNaN(mean)).sort((a, b) => b.mean - a.mean);
}
