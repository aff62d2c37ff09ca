// Picks the page, and keeps it and the status fresh.

import { api, Refusal } from "./api.js";
import { event, incident } from "./details.js";
import { find, h, show } from "./dom.js";
import { moment, plural, sentence } from "./format.js";
import { alerts, clients, incidents } from "./lists.js";
import { model } from "./model.js";
import { overview } from "./overview.js";
import { badge } from "./parts.js";
import { sessions } from "./sessions.js";
import { timing } from "./timing.js";
import { tryIt } from "./try.js";

/** @import { Page, Status } from "./types.js" */

const pauseMS = 500;

/** @type {Map<string, (id: string) => Page>} */
const pages = new Map(Object.entries({
  "": overview, alerts, clients, sessions, timing, model, try: tryIt, events: event,
  incidents: (/** @type {string} */ id) => (id ? incident(id) : incidents()),
}));

const [main, trouble] = [find("main"), find("#trouble")];
/** @type {Page} */
let page;
/**
 * The latest pages of the tab's history, so that Back finds one as it was left.
 * @type {{key: string, page: Page, scroll: number}[]}
 */
let visits = [];
const visitsKept = 20;

function navigate() {
  const [path = ""] = location.hash.split("?");
  const [, name = "", id = ""] = path.split("/");
  if (visits[0]) visits[0].scroll = scrollY;
  const visit = visits.find(({ key }) => key === history.state) ?? {
    key: String(Math.random()),
    page: pages.get(name)?.(id) ?? { title: "No such page", content: [h("h1", {}, "No such page")] },
    scroll: 0,
  };
  history.replaceState(visit.key, "");
  visits = [visit, ...visits.filter((other) => other !== visit)].slice(0, visitsKept);
  page = visit.page;
  main.replaceChildren(...page.content);
  scrollTo(0, visit.scroll);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${name === "events" ? "alerts" : name}` ? "page" : null;
  }
}

/** @param {Status} status */
function showStatus(status) {
  document.title = `${status.status} · ${page.title} · pgmoat`;
  show(find("#status"), badge(status.status));
  const dropped = status.dropped_events > 0 && ` · the security log has dropped ${plural(status.dropped_events, "event")}`;
  show(find("#about"), `pgmoat ${status.version} · ${status.mode} mode · running since ${moment(status.started)}`, dropped);
}

/** Takes back every claim that all is well. */
function showUnknown() {
  document.title = "UNKNOWN · pgmoat";
  show(find("#status"), badge("WARNING", "UNKNOWN"));
  page.lost?.();
}

async function refresh() {
  let message = "";
  /** @type {Status | undefined} */
  let status;
  try {
    status = /** @type {Status} */ (await api("status"));
    showStatus(status);
    if (!document.hidden) await page.refresh?.(status);
  } catch (error) {
    message = error instanceof Refusal ? sentence(error.message) : "pgmoat does not answer, so this page is out of date. Trying again…";
  }
  if (!status) showUnknown();
  main.classList.toggle("stale", !status);
  trouble.hidden = message === "";
  show(trouble, message);
}

async function keepFresh() {
  await refresh();
  setTimeout(keepFresh, pauseMS);
}

addEventListener("hashchange", () => {
  navigate();
  main.focus({ preventScroll: true });
  refresh();
});
find("#skip").addEventListener("click", () => main.focus());
history.scrollRestoration = "manual";
navigate();
keepFresh();
