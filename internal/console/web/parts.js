// What several pages share.

import { h } from "./dom.js";
import { clock, duration, number, plural, sentence } from "./format.js";

/** @import { Alert, Answers, Child, Incident, Level } from "./types.js" */

const shapes = { NORMAL: "●", WARNING: "▲", CRITICAL: "◆" };

/**
 * A level has its own word and shape, so that colour is never needed.
 * @param {Level} level
 * @param {string} word
 */
export const badge = (level, word = level) =>
  h("span", { class: `badge ${level.toLowerCase()}` }, h("span", { "aria-hidden": "true" }, shapes[level], " "), word);

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const card = (title, ...children) => h("section", { class: "card" }, h("h2", {}, title), children);

/** @param {Child[]} children */
export const note = (...children) => h("p", { class: "note" }, children);

/**
 * @param {string} label
 * @param {Child} value
 * @param {Child} [detail]
 */
export const tile = (label, value, detail) =>
  h("div", { class: "tile" }, h("span", {}, label), h("strong", {}, value), h("small", {}, detail));

/**
 * Lists the facts that have a value.
 * @param {[string, Child][]} pairs
 */
export const facts = (pairs) =>
  h("dl", {}, pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

/**
 * A heading that starts with # is that of a column of numbers. On a narrow screen each row becomes a list.
 * @param {string[]} headings
 * @param {Child[][]} rows
 * @param {string} empty
 */
export function table(headings, rows, empty) {
  if (rows.length === 0) return note(empty);
  const columns = headings.map((heading) => ({ "data-label": heading.replace(/^#/, ""), class: heading.startsWith("#") ? "number" : "" }));
  return h(
    "table",
    {},
    h("thead", {}, h("tr", {}, columns.map((column) => h("th", { scope: "col", class: column.class }, column["data-label"])))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, i) => h("td", columns[i] ?? {}, h("div", {}, cell)))))),
  );
}

/**
 * Marks the suspect span in an event's statement. If its place is not known, the span stands after it.
 * @param {{sql?: string, span?: string, span_ordinal?: number}} event
 * @returns {Child}
 */
export function marked({ sql = "", span = "", span_ordinal: given }) {
  if (span === "") return sql;
  const between = sql.split(span);
  const nth = given ?? (between.length === 2 ? 1 : between.length);
  if (nth >= between.length) return [sql, "\n", h("mark", {}, span)];
  return [between.slice(0, nth).join(span), h("mark", {}, span), between.slice(nth).join(span)];
}

/** @param {number} score */
export const scoreBar = (score) => [h("meter", { value: `${score}`, high: "0.8", low: "0.5", optimum: "0", "aria-hidden": "true" }), " ", score.toFixed(2)];

/** @param {string | undefined} command */
export const allowing = (command) =>
  command && [
    h("p", {}, h("b", {}, "If it is honest,"), " run this where the policy is. It allows this shape, and keeps the other exceptions."),
    h("pre", { class: "whole" }, command),
  ];

/** @param {number} n */
const times = (n) => (n === 1 ? "once" : plural(n, "time"));

/** @param {Answers} answers */
export function answer(answers) {
  const ran = answers.ran > 0 && `ran ${times(answers.ran)}, ${plural(answers.rows, "row")}`;
  const failed = answers.failed > 0 && `failed ${times(answers.failed)}${answers.code ? ` with ${answers.code}` : ""}`;
  const slow = answers.longest_ms >= 1000 && `took up to ${duration(answers.longest_ms)}`;
  return [ran, failed, slow].filter(Boolean).join("; ");
}

/** @param {{user?: string, address?: string}} client */
export const who = ({ user, address }) => [user && h("bdi", {}, user), user && address && " from ", address];

/** @param {Alert} alert */
export const alertBadge = (alert) => badge(alert.level, alert.level === "NORMAL" ? "INFO" : alert.level);

/**
 * @param {Alert} alert
 * @param {string} time That by which the list is ordered.
 */
function alertRow(alert, time) {
  const answered = answer(alert.answers);
  return h(
    "li",
    { "data-key": alert.id },
    h("div", { class: "when" }, alertBadge(alert), h("time", { datetime: time }, clock(time))),
    h(
      "div",
      { class: "what" },
      h(
        "p",
        {},
        h("a", { href: `#/events/${alert.id}` }, sentence(alert.message)),
        alert.count > 1 && [" ", h("span", { class: "count" }, `×${number(alert.count)}`)],
        " ",
        h("span", { class: "muted" }, who(alert), alert.application && [" · ", h("bdi", {}, alert.application)]),
      ),
      alert.sql && h("code", { class: "sql" }, marked(alert)),
      (alert.reason || answered) && note(sentence(alert.reason ?? ""), answered && h("b", { class: alert.span && alert.answers.ran > 0 ? "through" : "" }, ` · Server: ${answered}`)),
    ),
  );
}

/**
 * @param {Alert[]} alerts
 * @param {string} empty
 * @param {"last" | "time"} order Whether they are in the order of their last events, or of their first.
 */
export const alertList = (alerts, empty, order = "last") =>
  alerts.length > 0 ? h("ol", { class: "rows" }, alerts.map((alert) => alertRow(alert, alert[order]))) : note(empty);

/** @param {Incident} incident */
export const verdict = (incident) => h("p", { class: incident.answers.ran > 0 ? "through" : "" }, incident.verdict);

/** @param {Incident} incident */
const incidentRow = (incident) =>
  h(
    "li",
    { "data-key": incident.id },
    h("div", { class: "when" }, badge(incident.level), h("time", { datetime: incident.last }, clock(incident.last))),
    h(
      "div",
      { class: "what" },
      h("p", {}, h("a", { href: `#/incidents/${incident.id}` }, who(incident))),
      verdict(incident),
      note([incident.open ? "Open" : "Ended", plural(incident.events, "event"), incident.rules.join(", ")].filter(Boolean).join(" · ")),
    ),
  );

/**
 * @param {Incident[]} incidents
 * @param {string} empty
 */
export const incidentList = (incidents, empty) =>
  incidents.length > 0 ? h("ol", { class: "rows" }, incidents.map(incidentRow)) : note(empty);

/**
 * @param {string} name
 * @param {string} label
 * @param {Record<string, string>} choices Labels by value.
 */
export const choice = (name, label, choices) =>
  h("label", {}, h("span", {}, label), h("select", { name }, Object.entries(choices).map(([value, text]) => h("option", { value }, text))));

/**
 * A form whose fields are kept in the page's address, so that a view can be shared.
 * @param {() => unknown} changed
 * @param {Child[]} fields
 */
export function filters(changed, ...fields) {
  const form = h("form", { class: "filters" }, fields);
  const [path = "", given] = location.hash.split("?");
  const inputs = /** @type {HTMLInputElement[]} */ ([...form.elements]);
  for (const input of inputs) input.value = new URLSearchParams(given).get(input.name) ?? input.value;
  const query = () => new URLSearchParams(inputs.filter((input) => input.value).map((input) => [input.name, input.value])).toString();
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    history.replaceState(history.state, "", new URL(`${path || "#/"}?${query()}`, document.URL));
    changed();
  });
  return { form, query };
}

/**
 * A chart that the server draws at the width that it has on the page.
 * @param {string} name
 */
export function chart(name) {
  const image = h("img", { class: "chart", alt: "", height: "170" });
  /**
   * @param {string} description
   * @param {string} query
   */
  function redraw(description, query = "") {
    const width = Math.min(Math.max(image.parentElement?.clientWidth ?? 0, 200), 2000);
    image.alt = description;
    image.src = `charts/${name}.svg?width=${width}&${query}&at=${Date.now()}`;
  }
  return { frame: h("div", {}, image), redraw };
}

/** @param {[string, string][]} series Each has a class of colour and a text. */
export const legend = (series) => h("ul", { class: "legend" }, series.map(([colour, text]) => h("li", { class: colour }, text)));
