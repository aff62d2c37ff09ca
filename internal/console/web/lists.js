// The pages that list alerts, incidents and clients.

import { api, every } from "./api.js";
import { h, show } from "./dom.js";
import { clock, number } from "./format.js";
import { alertList, badge, choice, filters, incidentList, note, table } from "./parts.js";

/** @import { Child, Client, Page } from "./types.js" */

/**
 * A live list with filters, which can be held still to be read.
 * @template Item
 * @param {string} title
 * @param {(items: Item[], empty: string) => Child} render
 * @param {string} hint
 * @param {Child[]} fields
 * @returns {Page}
 */
function liveList(title, render, hint, ...fields) {
  const limit = 100;
  const list = h("section", { class: "card" });
  const hold = h("input", { type: "checkbox" });
  const search = h("label", { class: "grow" }, h("span", {}, "Search"), h("input", { type: "search", name: "q", placeholder: hint }));
  const { form, query } = filters(load, fields, search);
  form.append(h("label", {}, hold, "Pause"));

  async function load() {
    const asked = query();
    /** @type {Item[]} */
    const items = await api(`${title.toLowerCase()}?limit=${limit}&${asked}`);
    if (asked !== query()) return;
    show(list, render(items, asked ? "Nothing matches these filters." : "None so far."), items.length === limit && note(`These are the first ${limit}. Filter to see others.`));
  }
  return { title, content: [h("h1", {}, title), form, list], refresh: async () => hold.checked || load() };
}

const level = () => choice("level", "Level", { "": "Any", warning: "Warning or critical", critical: "Critical" });

export const alerts = () =>
  liveList("Alerts", alertList, "Role, address, rule, SQL or event id", level(), choice("action", "What", {
    "": "Anything",
    "query-blocked": "Blocked",
    "query-logged": "Logged",
    "query-throttled": "Throttled",
    "query-timed-out": "Timed out",
    "behaviour-noticed": "Odd behaviour",
    "connection-refused": "Connection refused",
  }));

export const incidents = () =>
  liveList("Incidents", incidentList, "Role, address or rule", level(), choice("state", "State", {
    "": "Any",
    open: "Open",
    closed: "Ended",
    through: "A probe got through",
  }));

/** @param {Client} client */
const clientRow = (client) => [
  h("a", { href: `#/alerts?${new URLSearchParams({ q: `${client.user} ${client.address}` })}` }, h("bdi", {}, client.user)),
  [client.address, client.new_address && [" ", badge("WARNING", "NEW")]],
  number(client.connections),
  number(client.rate),
  client.norm > 0 ? number(client.norm) : "learning",
  number(client.syntax_errors),
  number(client.suspicious),
  [clock(client.last_seen), client.unusual_hour && [" ", badge("WARNING", "UNUSUAL HOUR")]],
];

/** @returns {Page} */
export function clients() {
  const list = h("section", { class: "card" });
  const headings = ["Role", "Address", "#Connections", "#Rate", "#Usual rate", "#Syntax errors", "#Suspicious", "Last active"];
  return {
    title: "Clients",
    content: [h("h1", {}, "Clients"), note("The busiest 100 roles and addresses. Rates are statements a second. Counts are for the last minute."), list],
    refresh: every(1, async () => {
      /** @type {Client[]} */
      const found = await api("clients");
      show(list, table(headings, found.map(clientRow), "No client has logged in so far."));
    }),
  };
}
