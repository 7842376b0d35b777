// The tensor's factors, and the features that it selected.

import { missingStep } from "../parts/missing.js";
import { tensorFigure } from "../parts/tensor_figure.js";
import { cards, paragraph } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function tensorPage(view) {
  const { report } = view;
  const factors = report.table("tensor_factors");
  const shares = factors.content.columns.map(({ name }) => name).filter((name) => name.startsWith("r2_"));
  const columns = ["factor", "high_in", "low_in", ...(shares.length ? shares : ["variance_ratio"])];
  return {
    title: "Tensor factors",
    lead: paragraph(
      "The tensor sums up all modalities in a few factors. Each factor gives every cell a number, and so sets some ",
      "cells against others.",
    ),
    content: missingStep(report, "tensor") ?? [
      cards(tableCard(view, factors, { title: "Factors", columns, pageSize: 10 }), report.tensor && tensorFigure(view)),
      missingStep(report, "tensor_select") ??
        tableCard(view, report.table("tensor_features"), { empty: "No feature was selected.", pageSize: 12 }),
    ],
  };
}
