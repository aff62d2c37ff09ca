const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** @param {number} n */
export const number = (n) => (n < 100 ? threeDigits : whole).format(n);

/** @param {number} share */
export const percent = (share) => `${threeDigits.format(100 * share)}%`;

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${number(ms)} ms`;
  return ms < 120_000 ? `${number(ms / 1000)} s` : `${number(Math.round(ms / 60_000))} min`;
}

/**
 * Gives the time of day, with the date unless that is today.
 * @param {string} time
 */
export function clock(time) {
  const then = new Date(time);
  const today = then.toDateString() === new Date().toDateString();
  return (today ? "" : `${day.format(then)} `) + timeOfDay.format(then);
}

/** @param {string} time */
export const moment = (time) => dateAndTime.format(new Date(time));

/** @param {string} text */
export const sentence = (text) => (text.startsWith("pgmoat") ? text : text.charAt(0).toUpperCase() + text.slice(1));
