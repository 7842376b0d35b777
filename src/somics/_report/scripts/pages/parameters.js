// The script that repeats the analysis, each step's settings, and the versions.

import { joined } from "../data/format.js";
import { actions, button, card, html, note, paragraph } from "../ui/dom.js";
import { save } from "../ui/download.js";

export function parametersPage(view) {
  const { report } = view;
  const settings = report.settings.map(({ step, mod, settings: pairs }) => [
    html("dt", {}, joined(step, mod)),
    html("dd", {}, pairs.map(([name, value]) => `${name}: ${value}`).join(" · ")),
  ]);
  const limits = report.tables
    .filter(({ content }) => content.leftOut)
    .map(({ content }) => [html("dt", {}, content.title), html("dd", {}, content.leftOut)]);
  return {
    title: "Parameters",
    lead: paragraph("The script runs the same steps again, in their order and with their inputs."),
    content: [
      scriptCard(report.script),
      card(
        "Settings",
        undefined,
        note("What each step made of its arguments and defaults. These are a record, not arguments to pass."),
        html("dl", {}, settings),
      ),
      limits.length > 0 && card("Left out of this report", undefined, html("dl", {}, limits)),
      card("Versions", undefined, paragraph(report.versions.map((pair) => pair.join(" ")).join(" · "))),
    ],
  };
}

function scriptCard(script) {
  const text = html("pre", { tabindex: 0, role: "group", "aria-label": "Python script" }, script);
  const status = html("span", { class: "note", role: "status" });
  const copy = async () => {
    getSelection().selectAllChildren(text);
    status.textContent = (await copyToClipboard(script)) ? "Copied." : "Selected. Press Ctrl+C to copy it.";
  };
  const tools = actions(
    status,
    button("Copy", copy),
    button("Save script", () => save(new Blob([script], { type: "text/x-python" }), "analysis", "py")),
  );
  return card("Script", tools, note("Paths are as they were given, so run it in the folder of the analysis."), text);
}

/** A notebook's frame may not use the clipboard, but may copy its selection. */
async function copyToClipboard(text) {
  if (window !== window.top) return document.execCommand("copy");
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return document.execCommand("copy");
  }
}
