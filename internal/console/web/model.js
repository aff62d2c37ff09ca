import { api, every } from "./api.js";
import { h, show } from "./dom.js";
import { sentence } from "./format.js";
import { card, note, table } from "./parts.js";

/** @import { Model, Page } from "./types.js" */

/** @param {Model["tables"][number]} measured */
function figures({ title, method, rows }) {
  const compared = rows.some((row) => row.paper);
  const cells = rows.map((row) => [sentence(row.name), h("b", {}, row.text), ...(compared ? [row.paper ?? "–"] : [])]);
  return card(title, table(["Figure", "#pgmoat", ...(compared ? ["#The paper"] : [])], cells, ""), note(method));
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
