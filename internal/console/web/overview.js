import { api, every } from "./api.js";
import { h, show } from "./dom.js";
import { clock, moment, number, plural, sentence } from "./format.js";
import { alertList, badge, card, chart, choice, filters, incidentList, legend, note, table, tile, who } from "./parts.js";

/** @import { Alert, ByVerdict, Incident, Injectable, Page, Status, Traffic } from "./types.js" */

/** @param {ByVerdict} counts */
const all = (counts) => counts.allow + counts.log + counts.throttle + counts.block;

/** @param {Status} status */
function headline({ status, cause, until, mode }) {
  const monitoring = mode === "monitor" && "Monitor mode: pgmoat logs what it would do, and stops nothing.";
  if (!cause || !until) return [badge(status), h("div", {}, h("p", {}, h("b", {}, "Nothing needs attention.")), note(monitoring))];
  return [
    badge(status),
    h(
      "div",
      {},
      h("p", {}, h("a", { href: `#/events/${cause.id}` }, sentence(cause.message)), cause.address && [" by ", who(cause)]),
      note(cause.reason && `${sentence(cause.reason)}. `, `Falls to ${status === "CRITICAL" ? "WARNING" : "NORMAL"} at ${clock(until)} if all stays quiet. `, monitoring),
    ),
  ];
}

/** @param {Status} status */
const tiles = ({ per_second: rate, total, connections, waiting }) => [
  tile("Statements a second", number(all(rate)), `${number(all(total))} in all`),
  tile("Blocked", number(total.block), `${number(rate.block)} a second`),
  tile("Logged", number(total.log), `${number(rate.log)} a second`),
  tile("Throttled", number(total.throttle), `${number(waiting)} waiting`),
  tile("Connections", number(connections)),
];

/** @param {Injectable[]} places */
const injectableCard = (places) =>
  card(
    "Injectable statements",
    note("Input has left the marked place. Bind it as a parameter. Until then pgmoat guards the place."),
    table(
      ["Statement", "Role", "Database", "#Proofs", "Guarded until"],
      places.map(({ statement, user, database, proofs, guarded_until: until }) => [
        h("code", {}, statement.split(/[«»]/).map((part, i) => (i % 2 ? h("mark", {}, part) : part))),
        h("bdi", {}, user),
        h("bdi", {}, database),
        number(proofs),
        moment(until),
      ]),
      "",
    ),
  );

/** @returns {Page} */
export function overview() {
  const injectable = h("div", { id: "injectable", hidden: "" });
  const [banner, figures] = [h("section", { "aria-label": "Status" }), h("div", { class: "tiles" })];
  const [alerts, incidents, trafficKey, verdictKey] = [h("div", {}), h("div", {}), h("div", {}), h("div", {})];
  const [traffic, verdicts] = [chart("traffic"), chart("verdicts")];
  const { form, query } = filters(
    draw,
    choice("period", "Last", { "2m": "2 minutes", "10m": "10 minutes", "1h": "hour", "24h": "24 hours" }),
  );

  async function draw() {
    /** @type {Traffic} */
    const { total, points } = await api(`traffic?${query()}`);
    const peak = `${plural(all(total), "statement")}, at most ${number(Math.max(...points.map(all)))} a second`;
    traffic.redraw(peak, query());
    verdicts.redraw("Statements blocked, throttled and logged over time", query());
    show(trafficKey, legend([["pass", peak]]));
    show(verdictKey, legend([
      ["block", `${number(total.block)} blocked`],
      ["throttle", `${number(total.throttle)} throttled`],
      ["log", `${number(total.log)} logged`],
    ]));
  }
  const drawWhenDue = every(2, draw);

  return {
    title: "Overview",
    content: [
      h("div", { class: "heading" }, h("h1", {}, "Overview"), form),
      banner,
      figures,
      h("div", { class: "columns" }, card("Statements a second", traffic.frame, trafficKey), card("Verdicts", verdicts.frame, verdictKey)),
      h("div", { class: "columns wide-first" }, card("Latest alerts", alerts), card("Incidents", incidents)),
      injectable,
    ],
    lost() {
      banner.className = "banner warning";
      show(banner, badge("WARNING", "UNKNOWN"), h("div", {}, h("p", {}, h("b", {}, "The status cannot be read. What follows is out of date."))));
    },
    async refresh(status) {
      banner.className = `banner ${status.status.toLowerCase()}`;
      show(banner, headline(status));
      show(figures, tiles(status));
      /** @type {[Alert[], Incident[], Injectable[], void]} */
      const [latest, open, places] = await Promise.all([api("alerts?level=warning&limit=6"), api("incidents?limit=5"), api("injectable"), drawWhenDue()]);
      show(alerts, alertList(latest, "No alerts so far."));
      show(incidents, incidentList(open, "No incidents so far."));
      injectable.hidden = places.length === 0;
      show(injectable, injectableCard(places));
    },
  };
}
