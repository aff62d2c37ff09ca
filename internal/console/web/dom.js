// Builds the page. A string only ever becomes a text node or an attribute's value.

/** @import { Child } from "./types.js" */

// Controls, and marks that hide or reorder text, are shown by their numbers.
const invisible = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** @param {string} text */
const visible = (text) => text.replace(invisible, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === false || child === null || child === undefined) return [];
  return [child instanceof Node ? child : visible(String(child))];
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...nodes(children));
  return element;
}

/**
 * Makes parent hold children. It changes only what differs, so that focus,
 * selections and a screen reader's place outlive a refresh.
 * @param {Node} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  reconcile(parent, [...h("div", {}, children).childNodes]);
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof HTMLElement ? node.dataset["key"] : undefined);

/**
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function reconcile(parent, wanted) {
  const keys = new Set(wanted.map(keyOf));
  /** @type {Map<string | undefined, ChildNode>} */
  const keyed = new Map();
  for (const old of [...parent.childNodes]) {
    if (keyOf(old) && keys.has(keyOf(old))) keyed.set(keyOf(old), old);
    else if (keyOf(old)) old.remove();
  }
  let place = parent.firstChild;
  for (const fresh of wanted) {
    const fits = place && !keyOf(place) && !keyOf(fresh) && place.nodeName === fresh.nodeName;
    const old = fits ? place : keyed.get(keyOf(fresh));
    if (old === place) place = place?.nextSibling ?? null;
    else parent.insertBefore(old ?? fresh, place);
    if (old && !old.isEqualNode(fresh)) update(old, fresh);
  }
  while (place) {
    const next = place.nextSibling;
    place.remove();
    place = next;
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  reconcile(old, [...fresh.childNodes]);
}

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}
