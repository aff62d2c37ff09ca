// The live sessions, and the two things that an operator can do to one.

import { api } from "./api.js";
import { h, show } from "./dom.js";
import { duration, sentence } from "./format.js";
import { liveList } from "./lists.js";
import { badge, note, table, who } from "./parts.js";

/** @import { Intervention, Page, Session } from "./types.js" */

/** An open transaction or a statement of this age is marked. */
const longMS = 10_000;

/** @param {Session} session */
const isRunning = ({ state }) => state === "active" || state === "queued";

/**
 * @param {number} ms
 * @param {boolean} matters
 */
const age = (ms, matters) => (matters && ms >= longMS ? badge("WARNING", duration(ms)) : ms > 0 ? duration(ms) : "–");

/**
 * @param {Session} session
 * @param {"cancel" | "close"} action
 * @param {string} what
 */
const control = (session, action, what) =>
  h("button", { type: "button", "data-path": `sessions/${session.id}/${action}`, "aria-label": `${what} session ${session.id} of ${session.user}` }, sentence(action));

/**
 * @param {Session} session
 * @param {boolean} canControl
 */
const sessionRow = (session, canControl) => [
  [session.id, note(`pid\u00a0${session.backend_pid}`)],
  [who(session), note(h("bdi", {}, session.database), session.application && [" · ", h("bdi", {}, session.application)])],
  [session.state, session.throttles && note(session.state === "queued" ? "waits for " : "holds ", session.throttles.join(", "))],
  [h("code", { class: "sql" }, session.statement), session.prediction && note(`predicted ${duration(session.prediction.ms)}`)],
  age(session.state_ms, session.state !== "idle"),
  age(session.transaction_ms, true),
  ...(canControl ? [h("div", { class: "buttons" }, isRunning(session) && control(session, "cancel", "Cancel the statement of"), control(session, "close", "Close"))] : []),
];

/** @returns {Page} */
export function sessions() {
  let canControl = false;
  const token = h("input", { type: "password", id: "control-token", autocomplete: "off" });
  const [tokenField, outcome] = [h("label", { hidden: "" }, h("span", {}, "Control token"), token), h("p", { id: "outcome", role: "status" })];
  /** @type {(found: Session[], empty: string) => import("./types.js").Child} */
  const render = (found, empty) => [
    note("Old open transactions and long statements come first.", !canControl && " To cancel or close one from here, set control_token_file."),
    table(["Session", "Client", "State", "Statement", "#For", "#Transaction", ...(canControl ? ["#End"] : [])], found.map((one) => sessionRow(one, canControl)), empty),
  ];
  const list = liveList("Sessions", render, "Role, address, application, state or SQL");
  const [heading, filters, rows] = list.content;
  const body = h("div", { class: "stack" }, heading, filters, h("div", { class: "filters" }, tokenField, outcome), rows);

  body.addEventListener("click", async ({ target }) => {
    if (!(target instanceof HTMLElement) || !target.dataset["path"]) return;
    const { path } = target.dataset;
    if (!token.value) {
      show(outcome, h("span", { class: "through" }, "Give the control token first."));
      token.focus();
      return;
    }
    // The rows move, so the question names the session.
    if (!confirm(`${target.ariaLabel}?`)) return;
    try {
      /** @type {Intervention} */
      const { event, session } = await api(path, {}, token.value.trim());
      show(outcome, h("a", { href: `#/events/${event}` }, `Done: session ${session.id} was ${session.state}.`));
    } catch (error) {
      show(outcome, h("span", { class: "through" }, sentence(/** @type {Error} */ (error).message)));
    }
  });
  return {
    title: list.title,
    content: [body],
    refresh(status) {
      canControl = status.control;
      tokenField.hidden = !canControl;
      return Promise.resolve(list.refresh?.(status));
    },
  };
}
