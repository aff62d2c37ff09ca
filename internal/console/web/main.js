// Picks the page, and keeps it and the status fresh.

import { api, Refusal } from "./api.js";
import { event, incident } from "./details.js";
import { find, h, show } from "./dom.js";
import { moment, plural, sentence } from "./format.js";
import { alerts, clients, incidents } from "./lists.js";
import { model } from "./model.js";
import { overview } from "./overview.js";
import { badge } from "./parts.js";
import { timing } from "./timing.js";
import { tryIt } from "./try.js";

/** @import { Page, Status } from "./types.js" */

const pauseMS = 500;

/** @type {Map<string, (id: string) => Page>} */
const pages = new Map(Object.entries({
  "": overview, alerts, clients, timing, model, try: tryIt, events: event,
  incidents: (/** @type {string} */ id) => (id ? incident(id) : incidents()),
}));

const [main, trouble] = [find("main"), find("#trouble")];
/** @type {Page} */
let page;
let shownPath = "";

function navigate() {
  const [path = ""] = location.hash.split("?");
  const [, name = "", id = ""] = path.split("/");
  page = pages.get(name)?.(id) ?? { title: "No such page", content: [h("h1", {}, "No such page")] };
  shownPath = path || "#/";
  main.replaceChildren(...page.content);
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

async function refresh() {
  let message = "";
  try {
    /** @type {Status} */
    const status = await api("status");
    showStatus(status);
    if (!document.hidden) await page.refresh?.(status);
  } catch (error) {
    message = error instanceof Refusal ? sentence(error.message) : "pgmoat does not answer, so this page is out of date. Trying again…";
    if (!(error instanceof Refusal)) {
      document.title = "UNKNOWN · pgmoat";
      show(find("#status"), badge("WARNING", "UNKNOWN"));
    }
  }
  trouble.hidden = message === "";
  show(trouble, message);
}

async function keepFresh() {
  await refresh();
  setTimeout(keepFresh, pauseMS);
}

addEventListener("hashchange", () => {
  const filtering = location.hash.startsWith(`${shownPath}?`) && document.activeElement?.closest(".filters");
  if (filtering) return;
  navigate();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
  refresh();
});
find("#skip").addEventListener("click", () => main.focus());
navigate();
keepFresh();
