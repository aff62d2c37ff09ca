import { api, every } from "./api.js";
import { h, show } from "./dom.js";
import { duration, number, percent } from "./format.js";
import { badge, card, chart, legend, note, table } from "./parts.js";

/** @import { Page, Queue, SlowShape, Timing } from "./types.js" */

/** @param {Queue} queue */
const queueRow = (queue) => [
  h("b", {}, queue.rule),
  h("code", {}, queue.conditions),
  number(queue.running),
  queue.concurrency > 0 ? `${queue.concurrency}${queue.per === "rule" ? "" : ` per ${queue.per}`}` : "none",
  queue.waiting > 0 ? badge("WARNING", number(queue.waiting)) : "0",
  duration(queue.max_wait_ms),
];

/**
 * @param {SlowShape} shape
 * @param {number} place
 */
const shapeRow = (shape, place) => [
  place + 1,
  [h("code", { class: "sql" }, shape.text), note(h("bdi", {}, shape.user), " in ", h("bdi", {}, shape.database))],
  number(shape.runs),
  duration(shape.typical_ms),
  duration(Math.max(shape.peak_ms, shape.actual_ms)),
  shape.source ? [duration(shape.predicted_ms), note(shape.source)] : "none",
  [duration(shape.actual_ms), shape.cut_short && note("cut short")],
];

/** @param {Timing["accuracy"][number]} source */
const accuracyRow = (source) => [
  [source.source, !source.trusted && [" ", badge("WARNING", "DISTRUSTED")]],
  number(source.count),
  percent(source.within_25),
  `×${number(source.median_q_error)}`,
  `×${number(source.p90_q_error)}`,
];

/** @returns {Page} */
export function timing() {
  const [queues, shapes, accuracy] = [h("div", {}), h("div", {}), h("div", {})];
  const bars = chart("slowest");
  const key = legend([["log", "predicted, on the left"], ["pass", "actual, on the right"], ["", "the last run of each of the first ten, in ms"]]);
  const loadShapes = every(3, async () => {
    /** @type {Timing} */
    const times = await api("timing");
    bars.redraw("Predicted and actual times of the first ten shapes in the table");
    show(shapes, table(["Rank", "Shape", "#Runs", "#Typical", "#Slowest", "#Last predicted", "#Last run"], times.slowest.map(shapeRow), "No statement has been timed so far."));
    show(accuracy, table(["Source", "#Predictions", "#Within 25%", "#Median error", "#90th percentile"], times.accuracy.map(accuracyRow), "No prediction of a slow statement has been checked so far."));
  });
  return {
    title: "Run times",
    content: [h("h1", {}, "Run times"), card("Throttle queues", queues), card("Slowest shapes", bars.frame, key, shapes), card("Recent predictions", accuracy)],
    async refresh() {
      /** @type {[Queue[], void]} */
      const [found] = await Promise.all([api("throttles"), loadShapes()]);
      show(queues, table(["Rule", "Conditions", "#Running", "#Limit", "#Waiting", "#Wait limit"], found.map(queueRow), "The policy has no throttle."));
    },
  };
}
