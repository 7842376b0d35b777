// A tensor factor: the groups that it separates, and the features at both of its ends.

import { groupAddress } from "../data/addresses.js";
import { rankedGroups } from "../data/profiles.js";
import { missingStep, notFound } from "../parts/missing.js";
import { profileFigure } from "../parts/profile_figure.js";
import { tensorFigure } from "../parts/tensor_figure.js";
import { card, cards, link, note, paragraph, separated } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function factorPage(view) {
  const { report } = view;
  const number = Number(view.names[0]);
  const factor = report.table("tensor_factors").where({ factor: number }).first();
  if (!factor || !report.tensor) return notFound("Tensor factor", view.names[0]);
  const title = `Factor ${number}`;
  const { profiles, axes } = report.tensor;
  const howToRead = "Groups to the right of 0 are at the factor's high end, and those to the left at its low end.";
  return {
    kind: "Tensor factor",
    title,
    lead: [describeGroups(report, factor), describeVariance(factor)],
    content: cards(
      profileFigure(view, profiles, number, { name: title, howToRead }),
      number < axes.length
        ? tensorFigure(view, number)
        : card("Cells", undefined, note(`The report holds the cells in the first ${axes.length} factors only.`)),
      featureCards(view, factor),
      missingStep(report, "tensor_select") ??
        tableCard(view, report.table("tensor_tests").where({ factor: number }), {
          title: "Tests",
          about: "The factor against each trait.",
          columns: ["trait", "r2", "padj", "selected"],
        }),
    ),
  };
}

function describeGroups(report, factor) {
  if (factor.high_in === undefined) return undefined;
  const grouping = report.tensor.profiles.groupings[0];
  const ranked = rankedGroups(grouping, factor.factor).map(({ group }) => group);
  const linksTo = (groups, list) =>
    groups
      .filter((group) => `, ${list}, `.includes(`, ${group}, `))
      .map((group) => link(group, groupAddress(report, grouping.name, group)));
  const high = linksTo(ranked, factor.high_in);
  const low = linksTo(ranked.toReversed(), factor.low_in);
  if (!high.length && !low.length) return paragraph(`It separates no group of ${grouping.name} from the others.`);
  const side = (groups) => (groups.length ? separated(groups) : "the other cells");
  return paragraph("It separates ", side(high), " (high end) from ", side(low), " (low end).");
}

function describeVariance(factor) {
  const shares = Object.entries(factor)
    .filter(([name]) => name.startsWith("r2_"))
    .map(([name, r2]) => `${Number((100 * r2).toPrecision(2))} % of the variance of ${name.slice(3)}`);
  return shares.length > 0 && paragraph(`It explains ${shares.join(" and ")}, noise included.`);
}

function featureCards(view, factor) {
  const loadings = view.report.table("tensor_loadings");
  if (!loadings.exists) {
    return card(
      "Features",
      undefined,
      note("The loadings were not stored. They need som.tl.tensor with loadings=True."),
    );
  }
  const end = (direction, side, groups) =>
    tableCard(view, loadings.where({ factor: factor.factor, direction }), {
      title: `Features of the ${side} end`,
      about: `They are higher in the cells at that end${groups ? ` (${groups})` : ""}. Largest loading first.`,
      columns: ["feature", "symbol", "mod", "direction", "loading"],
      pageSize: 10,
    });
  return [end("rises", "high", factor.high_in), end("falls", "low", factor.low_in)];
}
