import { api, every } from "./api.js";
import { h, show } from "./dom.js";
import { sentence } from "./format.js";
import { card, note, table } from "./parts.js";

/** @import { Model, Page } from "./types.js" */

/** @type {Record<string, string>} */
const meanings = {
  "attacks blocked": "Those that reach the injection rule's default score.",
  "honest statements blocked": "The false alarms at that score.",
  accuracy: "Of all statements, those that it flags or passes rightly.",
  precision: "Of the statements that it flags, those that are attacks.",
  recall: "Of the attacks, those that it flags.",
  F1: "The harmonic mean of precision and recall.",
  "ROC-AUC": "How often an attack scores above an honest statement.",
  "PR-AUC": "Precision, averaged over every threshold.",
  "log loss": "How far the scores are from the truth. Lower is better.",
  "passed, changed by one flip": "A flip turns one of the model's features on or off, as on the Try page.",
  "counterfactual parses and passes": "A counterfactual is the statement without its suspect part.",
};

/** @param {Model["tables"][number]} measured */
function figures({ title, method, rows }) {
  const compared = rows.some((row) => row.paper);
  const cells = rows.map((row) => [[sentence(row.name), meanings[row.name] && note(meanings[row.name])], h("b", {}, row.text), ...(compared ? [row.paper ?? "–"] : [])]);
  return card(title, note(method), table(["Figure", "#pgmoat", ...(compared ? ["#The paper"] : [])], cells, ""));
}

/** @returns {Page} */
export function model() {
  const body = h("div", { class: "stack" });
  return {
    title: "Model",
    content: [h("h1", {}, "Injection model"), body],
    refresh: every(5, async () => {
      /** @type {Model} */
      const { kind, hash, tables } = await api("model");
      show(
        body,
        note(`A ${kind} model, `, h("code", {}, hash), ". ", tables.length > 0 && "Its figures were measured when it was built, and not on your traffic."),
        tables.length > 0
          ? h("div", { class: "figures" }, tables.map(figures))
          : card("No figures", h("p", {}, "None are stored for this model. Measure it with ", h("code", {}, "pgmoat-lab detector eval --model FILE"), ".")),
      );
    }),
  };
}
