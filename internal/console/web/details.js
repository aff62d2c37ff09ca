// The pages of one event and of one incident.

import { api, every } from "./api.js";
import { h, show } from "./dom.js";
import { clock, duration, moment, number, plural, sentence } from "./format.js";
import { alertBadge, alertList, allowing, answer, badge, card, facts, marked, note, scoreBar, tile, verdict, who } from "./parts.js";

/** @import { Alert, EventDetail, Incident, Page } from "./types.js" */

/** @param {string | undefined} text */
const supplied = (text) => text && h("bdi", {}, text);

/** @param {EventDetail} event */
function outcome(event) {
  if (event.code) return `Stopped. The client got SQLSTATE ${event.code}.`;
  const why = event.exempt ? "the client is exempt" : "the rule is not enforced";
  const answered = answer(event.answers);
  return [event.would && `Let through, because ${why}.`, answered && `At the server it ${answered}.`].filter(Boolean).join(" ");
}

/** @param {EventDetail} event */
function why(event) {
  const reasons = [...new Set([event.reason ?? "", ...(event.reasons ?? [])])].filter(Boolean);
  const { prediction, score = 0 } = event;
  return card(
    "Why",
    h("ul", { class: "reasons" }, reasons.map((reason) => h("li", {}, sentence(reason)))),
    facts([
      ["Injection score", event.decided_by && scoreBar(score)],
      ["Decided by", event.injection && event.decided_by && `the ${event.decided_by}`],
      ["Usual statement", event.usual && h("code", {}, event.usual)],
      ["Predicted", prediction && !event.injection && `${duration(prediction.ms)}, likely ${duration(prediction.low_ms)} to ${duration(prediction.high_ms)} (${prediction.source})`],
      ["After", event.duration_ms && duration(event.duration_ms)],
      ["Rules", event.rules?.join(", ")],
      ["Shape", event.shape && h("code", {}, event.shape)],
    ]),
  );
}

/** @param {EventDetail} event */
const byWhom = (event) =>
  card(
    "By whom",
    facts([
      ["Role", supplied(event.user)],
      ["Address", event.address && `${event.address}, port ${event.port}`],
      ["Database", supplied(event.database)],
      ["Backend process", event.backend_pid],
      ["Application*", supplied(event.application)],
      ["Trace*", supplied(event.trace_id)],
      ...Object.entries(event.tags ?? {}).map(([name, value]) => /** @type {[string, HTMLElement | "" | undefined]} */ ([`${name}*`, supplied(value)])),
      ["Incident", event.incident && h("a", { href: `#/incidents/${event.incident}` }, "This client's related events")],
    ]),
    (event.application || event.trace_id || event.tags) && note("* The client supplies this, and may have made it up."),
  );

/** @param {EventDetail} event */
function whatToDo({ injection, remedy, allow_command: allow }) {
  if (!injection && !remedy && !allow) return null;
  return card(
    "What to do",
    injection && h("p", {}, h("b", {}, "If it is an attack,"), " find the code that builds this statement, and make it bind the value as a parameter."),
    remedy && h("p", {}, remedy),
    allowing(allow),
  );
}

/** @param {EventDetail} event */
const eventView = (event) => [
  h("h1", {}, sentence(event.message)),
  h(
    "section",
    { class: `banner ${event.level.toLowerCase()}` },
    alertBadge(event),
    h(
      "div",
      {},
      h("p", {}, h("b", {}, outcome(event))),
      note(moment(event.time), event.count > 1 && ` · one of ${number(event.count)} like it, the last at ${clock(event.last)}`, ` · event ${event.id}`),
    ),
  ),
  event.sql && card("Statement", h("pre", {}, marked(event)), note(event.span && "The suspect part is marked. ", event.masked && "Its values are masked. ", h("a", { href: `#/try/${event.id}` }, "Try this statement"))),
  h("div", { class: "columns" }, (event.reason || event.sql) && why(event), event.address && byWhom(event)),
  whatToDo(event),
];

/** @param {Incident & {alerts: Alert[]}} incident */
const incidentView = (incident) => [
  h("h1", {}, "Incident: ", who(incident)),
  h(
    "section",
    { class: `banner ${incident.level.toLowerCase()}` },
    badge(incident.level),
    h("div", {}, h("b", {}, verdict(incident)), note(`${incident.open ? "Open" : "Ended"} · from ${moment(incident.first)} to ${clock(incident.last)} · incident ${incident.id}`)),
  ),
  h(
    "div",
    { class: "tiles" },
    tile("Events", number(incident.events)),
    tile("Attempts", number(incident.probes), "looked like injections"),
    tile("Blocked", number(incident.blocked)),
    tile("Failed at the server", number(incident.answers.failed), incident.answers.code),
    tile("Got through", number(incident.answers.ran), plural(incident.answers.rows, "row")),
  ),
  card(
    "Timeline",
    alertList(incident.alerts, "", "time"),
    incident.alerts.reduce((sum, alert) => sum + alert.count, 0) < incident.events &&
      note("Only the first, the latest and those that got through are kept here. The security log has the others, under this incident's id."),
  ),
];

/**
 * @template Detail
 * @param {string} title
 * @param {string} path
 * @param {(detail: Detail) => import("./types.js").Child} view
 * @returns {Page}
 */
function detailPage(title, path, view) {
  const body = h("div", { class: "stack" }, h("h1", {}, title));
  return { title, content: [body], refresh: every(1, async () => show(body, view(await api(path)))) };
}

/** @param {string} id */
export const event = (id) => detailPage("Event", `events/${encodeURIComponent(id)}`, eventView);

/** @param {string} id */
export const incident = (id) => detailPage("Incident", `incidents/${encodeURIComponent(id)}`, incidentView);
