// The box in which to try a statement and flip its features.

import { api } from "./api.js";
import { h, show } from "./dom.js";
import { sentence } from "./format.js";
import { allowing, badge, card, note, scoreBar } from "./parts.js";

/** @import { Child, EventDetail, Explanation, Feature, Flip, Level, Page, Span } from "./types.js" */

const examples = {
  "An honest login": "SELECT * FROM users WHERE name = 'O''Brien' AND password = 'secret'",
  "A tautology": "SELECT * FROM users WHERE name = 'ann' AND password = '' OR '1'='1'",
  "A UNION": "SELECT title, price FROM books WHERE title = 'x' UNION SELECT usename, passwd FROM pg_shadow --'",
};

/** @type {Record<string, Level>} */
const levels = { allow: "NORMAL", log: "WARNING", throttle: "WARNING", block: "CRITICAL" };

/** @param {string} action */
const actionBadge = (action) => badge(levels[action] ?? "WARNING", action.toUpperCase());

/**
 * Wraps spans of a statement, which count its bytes.
 * @template {Span} S
 * @param {string} sql
 * @param {S[]} spans
 * @param {(text: string, span: S) => Child} wrap
 */
function wrapped(sql, spans, wrap) {
  const bytes = new TextEncoder().encode(sql);
  /** @type {(from?: number, to?: number) => string} */
  const text = (from, to) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(from, to));
  const parts = spans.map((span, i) => [text(spans[i - 1]?.end, span.start), wrap(text(span.start, span.end), span)]);
  return h("pre", {}, parts, text(spans.at(-1)?.end));
}

/**
 * @param {string} sql
 * @param {Explanation} found
 */
function verdictView(sql, { action, would, score, rule, reason, spans, invalid, undecided = [] }) {
  const isOpen = !rule && (invalid || undecided.some((open) => open.action !== "log"));
  const unmatched = invalid ? "this is not a statement" : undecided.length > 0 ? "no rule matches its text" : "no rule matches";
  return [
    h(
      "section",
      { class: `banner ${isOpen ? "warning" : levels[would ?? action]?.toLowerCase()}` },
      isOpen ? badge("WARNING", invalid ? "NOT SQL" : "IT DEPENDS") : actionBadge(action),
      h(
        "div",
        {},
        h("p", {}, h("b", {}, sentence(reason ?? unmatched))),
        note(`Score ${score.toFixed(2)}`, rule && ` · rule ${rule}`, would && ` · would ${would} if enforced`),
        invalid && note("It does not parse. pgmoat judges whole statements, so paste this input into the statement that the application sends."),
        !invalid && undecided.map(({ rule, action, conditions }) => note("When it runs, rule ", h("b", {}, rule), ` may ${action} it: `, h("code", {}, conditions))),
      ),
    ),
    spans.length > 0 && card("The suspect part", wrapped(sql, spans, (text) => h("mark", {}, text))),
  ];
}

/** @param {Flip} flip */
const flipRow = ({ changes, action, score }) =>
  h("li", {}, changes.map(({ on, meaning }, i) => [i > 0 && " and ", h("b", {}, on ? "with " : "without "), `“${meaning}”`]), ": ", actionBadge(action), ` ${score.toFixed(2)}`);

/**
 * @param {string} sql
 * @param {Explanation} found
 */
function alternativesView(sql, { counterfactual: passing, note: whyNone, flips, flips_found: count, nearest_case: nearest, allow_command: allow }) {
  return [
    passing &&
      card(
        "The smallest edit found that passes",
        wrapped(sql, passing.edits, (text, edit) => [text && h("del", {}, text), edit.with && h("ins", {}, edit.with)]),
        note(`That leaves this, which parses, and scores ${passing.score.toFixed(2)}:`),
        h("pre", { id: "passing", class: "whole" }, passing.sql),
      ),
    whyNone && card("No edit was found", note(sentence(whyNone))),
    flips.length > 0 &&
      card("Flips that change the verdict", h("ul", { class: "features" }, flips.map(flipRow)), count > flips.length && note(`These are ${flips.length} of ${count}.`)),
    nearest &&
      card(
        "The nearest known case",
        h("pre", {}, nearest.sql),
        note(nearest.attack ? `An attack (${nearest.technique})` : "An honest statement", `, generated, which scores ${nearest.score.toFixed(2)}.`),
      ),
    allow && card("Allowing it", allowing(allow)),
  ];
}

/** @param {Feature} feature */
const featureRow = ({ name, meaning, on, alone }) =>
  h(
    "li",
    {},
    h("label", {}, h("input", { type: "checkbox", name, ...(on && { checked: "" }) }), h("span", {}, sentence(meaning)), h("span", { class: "muted" }, `${alone.toFixed(2)} alone`)),
  );

/**
 * @param {Explanation} found
 * @param {(flip: string[]) => Promise<Explanation | undefined>} explain
 */
function featuresView(found, explain) {
  const outcome = h("p", { id: "flipped", role: "status" });
  /** @type {(label: string, action: string, score: number) => void} */
  const say = (label, action, score) => show(outcome, h("b", {}, label), " ", actionBadge(action), " ", scoreBar(score));
  const [on, off] = [found.features.filter((feature) => feature.on), found.features.filter((feature) => !feature.on)];
  const view = card(
    "Features",
    note("Tick or clear one to see what the model would make of that."),
    outcome,
    on.length > 0 ? h("ul", { class: "features" }, on.map(featureRow)) : h("p", {}, "The statement has none of the model's features."),
    h("details", {}, h("summary", {}, `${off.length} that it lacks`), h("ul", { class: "features" }, off.map(featureRow))),
  );
  view.addEventListener("change", async () => {
    const flip = [...view.querySelectorAll("input")].filter((box) => box.checked !== box.defaultChecked).map((box) => box.name);
    const again = await explain(flip);
    if (again?.flipped) say(`With ${flip.length} flipped:`, again.flipped.action, again.flipped.score);
    else if (again) say("As written:", again.would ?? again.action, again.score);
  });
  say("As written:", found.would ?? found.action, found.score);
  return view;
}

/** @param {EventDetail} event */
const maskedView = ({ id, message, score = 0 }) =>
  card(
    "This is not yet the statement that was sent",
    h("p", {}, "The event's values are masked, and values decide the verdict. Put a value in place of each ?, then press Explain."),
    note("As it was sent, it scored ", score.toFixed(2), ": ", h("a", { href: `#/events/${id}` }, message), "."),
  );

/**
 * @param {string} eventID An event whose statement is filled in, or "".
 * @returns {Page}
 */
export function tryIt(eventID) {
  const box = h("textarea", { rows: "4", required: "", spellcheck: "false", "aria-label": "Statement", placeholder: "SELECT …" });
  const [user, database] = [h("input", { size: "12" }), h("input", { size: "12" })];
  const [results, fault] = [h("div", { class: "stack" }), h("p", { class: "through", role: "alert" })];
  const buttons = Object.entries(examples).map(([label, sql]) => {
    const button = h("button", {}, label);
    button.addEventListener("click", () => {
      box.value = sql;
      forget();
    });
    return button;
  });
  const form = h(
    "form",
    { class: "card" },
    box,
    h(
      "div",
      { class: "filters" },
      h("button", { type: "submit" }, "Explain"),
      h("label", {}, h("span", {}, "Role"), user),
      h("label", {}, h("span", {}, "Database"), database),
      h("div", { class: "buttons" }, buttons),
    ),
    note("The policy in force judges it. It is not run, logged or learned.", fault),
  );

  let latest = 0;
  /**
   * Gives nothing if it fails, or if a later question has been asked.
   * @param {object} question
   * @returns {Promise<Explanation | undefined>}
   */
  async function ask(question) {
    const turn = ++latest;
    show(fault);
    const found = await api("explain", question).catch(complain);
    return turn === latest ? found : undefined;
  }

  /** @param {Error} error */
  const complain = (error) => show(fault, sentence(error.message));

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const question = { sql: box.value, user: user.value, database: database.value };
    const found = await ask(question);
    if (!found) return;
    results.replaceChildren();
    const isFragment = found.invalid && !found.rule;
    const features = featuresView(found, (flip) => ask({ ...question, flip }));
    show(results, verdictView(question.sql, found), !isFragment && h("div", { class: "figures" }, features, h("div", { class: "stack" }, alternativesView(question.sql, found))));
  });
  // A verdict belongs to the text that was judged.
  function forget() {
    latest++;
    results.replaceChildren();
  }
  form.addEventListener("input", forget);
  box.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit());

  if (eventID) {
    api(`events/${encodeURIComponent(eventID)}`).then((/** @type {EventDetail} */ event) => {
      [box.value, user.value, database.value] = [event.sql ?? "", event.user ?? "", event.database ?? ""];
      if (event.masked) show(results, maskedView(event));
      else form.requestSubmit();
    }, complain);
  }
  return { title: "Try", content: [h("h1", {}, "Try a statement"), form, results] };
}
