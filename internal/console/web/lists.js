// The pages that list alerts, incidents and clients.

import { api } from "./api.js";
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
export function liveList(title, render, hint, ...fields) {
  const limit = 100;
  const list = h("section", { class: "card" });
  const hold = h("input", { type: "checkbox" });
  const search = h("label", { class: "grow" }, h("span", {}, "Search"), h("input", { type: "search", name: "q", placeholder: hint }));
  // A client's link names it exactly. These fields show only then.
  const given = new URLSearchParams(location.hash.split("?")[1]);
  const exact = Object.entries({ user: "Role", address: "Address" }).map(
    ([name, label]) => given.has(name) && h("label", {}, h("span", {}, label), h("input", { name, size: "14" })),
  );
  const { form, query } = filters(load, fields, exact, search);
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
  liveList("Alerts", alertList, "Role, address, rule, SQL, or a client's error", level(), choice("action", "What", {
    "": "Anything",
    "query-blocked": "Blocked",
    "query-logged": "Logged",
    "query-throttled": "Throttled",
    "query-timed-out": "Timed out",
    "behaviour-noticed": "Odd behaviour",
    "connection-refused": "Connection refused",
    "query-cancelled": "Cancelled by an operator",
    "connection-closed": "Closed by an operator",
  }));

export const incidents = () =>
  liveList("Incidents", incidentList, "Role, address or rule", level(), choice("state", "State", {
    "": "Any",
    open: "Open",
    closed: "Ended",
    through: "An attempt got through",
  }));

/** @param {Client} client */
const clientRow = (client) => [
  [
    h("a", { href: `#/alerts?${new URLSearchParams({ user: client.user, address: client.address })}` }, h("bdi", {}, client.user)),
    client.level !== "NORMAL" && [" ", badge(client.level)],
  ],
  [client.address, client.new_address && [" ", badge("WARNING", "NEW")]],
  number(client.connections),
  number(client.rate),
  client.norm > 0 ? number(client.norm) : "learning",
  number(client.syntax_errors),
  number(client.suspicious),
  [clock(client.last_seen), client.unusual_hour && [" ", badge("WARNING", "UNUSUAL HOUR")]],
];

/**
 * @param {Client[]} found
 * @param {string} empty
 */
const clientTable = (found, empty) => [
  note("Those with an open incident come first, then the busiest. Rates are statements a second. Counts are for the last minute."),
  table(["Role", "Address", "#Connections", "#Rate", "#Usual rate", "#Syntax errors", "#Suspicious", "Last active"], found.map(clientRow), empty),
];

export const clients = () => liveList("Clients", clientTable, "Role or address", level());
