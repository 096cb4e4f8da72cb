// The parts that several views are made of.

import { h, stamped } from "./dom.js";
import { causeName, number } from "./format.js";
import { focusRow } from "./keyboard.js";
import { currentRoute, href, hrefWith, isOn, setParams } from "./route.js";

/** @typedef {import("./dom.js").Content} Content */

// The first kind ends by itself, and the second only when somebody changes something.
const PASSING = new Set(["granted", "binding", "in_line", "locality", "node_not_offered"]);
const LASTING = new Set(["invalid", "no_queue", "too_large", "fits_no_node"]);

/** @param {string} cause */
export const toneOf = (cause) =>
  LASTING.has(cause) ? "bad" : PASSING.has(cause) ? "info" : "warn";

/**
 * @param {string} text
 * @param {"plain" | "good" | "info" | "warn" | "bad"} [tone]
 * @param {string} [title]
 */
export const badge = (text, tone = "plain", title = undefined) =>
  h("span.badge", { class: tone, title }, text);

/** @param {{cause: string, message: string}} why */
export const causeBadge = (why) => badge(causeName(why.cause), toneOf(why.cause), why.message);

/** A second line in a cell. */
export const aside = (...content) => h("span.aside", {}, content);

/** For the column "Pods +waiting". */
export const podsCell = (pods, waiting) => [
  h("span", { class: !pods && "faint" }, number(pods)),
  waiting > 0 && h("span.waiting", { title: "Waiting" }, ` +${number(waiting)}`),
];

export const queueLink = (path, text = path, pool = undefined) =>
  h("a", { href: href("queue", { path, pool }) }, text);

export const nodeLink = (name) => h("a", { href: href("node", { name }) }, name);

export const poolLink = (pool) => h("a", { href: href("queues", { pool }) }, pool);

export const appLink = ({ queue, namespace, name, displayName }) =>
  h("a", { href: href("explain", { kind: "app", queue, namespace, name }) }, displayName || name);

export const podHref = ({ namespace, name }) => href("explain", { kind: "pod", namespace, name });

export const podLink = (pod) => h("a", { href: podHref(pod) }, `${pod.namespace}/${pod.name}`);

/** A link to each queue from root down to `path`. */
export function ancestry(path) {
  const names = path ? path.split(".") : [];
  return names.map((name, i) => queueLink(names.slice(0, i + 1).join("."), name));
}

/**
 * @param {Content} title
 * @param {{crumbs?: Content[], badges?: Content}} [more]
 */
export function heading(title, { crumbs = [], badges } = {}) {
  return h(
    "div.heading",
    {},
    crumbs.length > 0 && h("nav.crumbs", { "aria-label": "Breadcrumb" }, crumbs),
    h("h1", { tabindex: -1 }, title),
    badges,
  );
}

/**
 * @param {string | null} title
 * @param {...Content} content
 */
export const card = (title, ...content) =>
  h("section.card", { key: title }, title && h("h2", {}, title), content);

/** @param {"warn" | "bad"} tone */
export const notice = (tone, title, text) =>
  h("p.notice", { class: tone, role: "alert" }, h("strong", {}, title), " ", text);

export const toolbar = (...content) => h("div.toolbar", {}, content);

export const empty = (title, advice) =>
  h("div.empty", {}, h("strong", {}, title), h("p", {}, advice));

/** @param {([string, Content] | false)[]} pairs */
export function facts(pairs) {
  const fact = ([name, value]) => h("div", { key: name }, h("dt", {}, name), h("dd", {}, value));
  return h("dl.facts", {}, pairs.filter(Boolean).map(fact));
}

/** A text box that is bound to a parameter of the route. Typing in it also sets `resets`. */
export function filterBox(param, label, resets = {}) {
  return h("input.filter", {
    key: param,
    type: "search",
    name: param,
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
    spellcheck: "false",
    value: currentRoute().params[param] ?? "",
    oninput: (event) => setParams({ ...resets, [param]: event.target.value.trim() }),
  });
}

export const button = (label, pressed, onclick, key = label) =>
  h("button.button", { key, type: "button", name: key, "aria-pressed": pressed, onclick }, label);

/** Sets a parameter of the route to "true", or clears it. Either also sets `resets`. */
export function toggle(param, label, resets = {}) {
  const on = isOn(currentRoute().params[param]);
  return button(label, on, () => setParams({ ...resets, [param]: on ? null : "true" }), param);
}

/**
 * Sets a parameter of the route to one of a few values.
 * @param {string} param
 * @param {[value: string, label: string][]} options
 * @param {string} chosen
 */
export function choice(param, options, chosen) {
  const option = ([value, label]) =>
    button(label, value === chosen, () => setParams({ [param]: value }), value);
  return h("div.choice", { key: param, role: "group", "aria-label": param }, options.map(option));
}

/**
 * Like choice(), for any number of values. The empty one clears the parameter.
 * @param {string} param
 * @param {[value: string, label: string][]} options
 * @param {import("./route.js").Params} [resets] What a choice also sets.
 */
export function menu(param, options, resets = {}) {
  const chosen = currentRoute().params[param] ?? "";
  const option = ([value, label]) =>
    h("option", { key: value, value, selected: value === chosen ? "" : null }, label);
  return h(
    "select.button",
    {
      key: param,
      name: param,
      "aria-label": param,
      value: chosen,
      onchange: (event) => setParams({ ...resets, [param]: event.target.value }),
    },
    options.map(option),
  );
}

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => Content} cell
 * @property {string} [class] Such as "number".
 * @property {Sort} [sort] If the list can be sorted by it.
 */

/**
 * @typedef {object} Sort
 * @property {string} key For the parameter `sort`.
 * @property {boolean} [ascends] Unless it is reversed.
 * @property {boolean} [usual] It gives the order when none is chosen. By default the first does.
 * @property {[string, string]} [params] In place of `sort` and `reverse`, for a view's second list.
 */

function headCell({ title, class: kind, sort }, usualKey) {
  if (!sort) return h("th", { scope: "col", class: kind }, title);
  const { params } = currentRoute();
  const [by, reverse] = sort.params ?? ["sort", "reverse"];
  const [chosen, reversed] = [(params[by] || usualKey) === sort.key, isOn(params[reverse])];
  const direction = Boolean(sort.ascends) === reversed ? "descending" : "ascending";
  const onclick = () =>
    setParams({ [by]: sort.key, [reverse]: chosen && !reversed ? "true" : null });
  return h(
    "th",
    { scope: "col", class: kind, "aria-sort": chosen ? direction : null },
    h("button.sort", { type: "button", name: sort.key, onclick }, title),
  );
}

/**
 * The first column names the row.
 * @template T
 * @param {string} name
 * @param {Column<T>[]} columns
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => string} [stampOf] All that a row depends on, to spare a long table work.
 */
export function table(name, columns, items, keyOf, stampOf = undefined) {
  const usual = columns.find(({ sort }) => sort?.usual) ?? columns[0];
  const head = (column) => headCell(column, usual.sort?.key);
  const row = (item) =>
    stamped("tr", keyOf(item), stampOf?.(item), () =>
      columns.map((column, i) =>
        h(i ? "td" : "th", { scope: i ? null : "row", class: column.class }, column.cell(item)),
      ),
    );
  return h(
    "div.scroller",
    // So that the keyboard can scroll it too.
    { tabindex: 0, role: "group", "aria-label": name },
    h(
      "table",
      { class: name, "aria-label": name },
      h("thead", {}, h("tr", {}, columns.map(head))),
      h("tbody", {}, items.map(row)),
    ),
  );
}

/** Below a table that is cut short. The button goes, so the first new row takes its focus. */
export function showAll(shown, total) {
  const onclick = (event) => {
    const section = event.target.closest(".card");
    setParams({ all: "true" });
    focusRow(section.querySelectorAll("tbody tr")[shown]);
  };
  return (
    shown < total &&
    h("div.pager", {}, button(`Show all ${number(total)} rows`, null, onclick, "all"))
  );
}

export const PAGE_SIZE = "100";

/** @param {{continue: string | null}} page */
export function pager(page) {
  const links = [
    currentRoute().params.continue && h("a.button", { key: 1, href: hrefWith({}) }, "First page"),
    page.continue &&
      h("a.button", { rel: "next", href: hrefWith({ continue: page.continue }) }, "Next page"),
  ];
  return links.some(Boolean) && h("nav.pager", { "aria-label": "Pages" }, links);
}
