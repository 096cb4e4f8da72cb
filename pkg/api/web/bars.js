// Amounts drawn to scale.

import { h } from "./dom.js";
import { amount, exactAmount, resourceName } from "./format.js";

const percent = (value, whole) => `${whole > 0 ? Math.min(100, (100 * value) / whole) : 0}%`;

function bar(label, whole, spans, marks = []) {
  const span = ([name, from, to]) =>
    to > from &&
    h(`i.${name}`, {
      style: { left: percent(from, whole), right: percent(whole - Math.min(to, whole), whole) },
    });
  const mark = ([name, at]) => h(`i.${name}`, { style: { left: percent(at, whole) } });
  return h(
    "span.bar",
    { role: "img", "aria-label": label, title: label },
    spans.map(span),
    marks.map(mark),
  );
}

/** A queue's figures in one resource. A limit is undefined if there is none. */
export function sharesOf(queue, resource) {
  const [used, pending, guaranteed, fairShare] = ["used", "pending", "guaranteed", "fairShare"].map(
    (field) => queue[field][resource] ?? 0,
  );
  const [max, lendingLimit] = [queue.max[resource], queue.lendingLimit[resource]];
  return { used, pending, guaranteed, fairShare, max, lendingLimit };
}

/**
 * @param {object} queue
 * @param {string} resource
 * @param {number} [whole] What the full width stands for; by default, the queue's largest figure.
 */
export function shareBar(queue, resource, whole = undefined) {
  const { used, pending, guaranteed, fairShare, max } = sharesOf(queue, resource);
  const show = (value) => amount(resource, value);
  const label =
    `${resourceName(resource)}: ${show(used)} used, ${show(pending)} pending, ` +
    `${show(guaranteed)} guaranteed, fair share ${show(fairShare)}, ` +
    (max === undefined ? "no maximum" : `maximum ${show(max)}`);
  const width = whole ?? Math.max(used + pending, guaranteed, fairShare, max ?? 0);
  const withinShare = Math.min(used, fairShare);
  return bar(
    label,
    width,
    [
      ["pending", used, used + pending],
      ["used", 0, withinShare],
      ["borrowed", withinShare, used],
      ["guaranteed", 0, guaranteed],
    ],
    [fairShare > 0 && ["share", fairShare], max <= width && ["max", max]].filter(Boolean),
  );
}

/** What is taken of one resource of a node. */
export function nodeBar(node, resource) {
  const fields = ["used", "foreign", "nominated", "reserved", "allocatable"];
  const [used, foreign, nominated, reserved, whole] = fields.map(
    (field) => node[field][resource] ?? 0,
  );
  const show = (value) => amount(resource, value);
  const label =
    `${resourceName(resource)}: ${show(used)} used, ${show(foreign)} by other schedulers, ` +
    `${show(nominated)} for their nominated pods, ${show(reserved)} reserved, of ${show(whole)}`;
  const taken = used + foreign;
  return bar(label, whole, [
    ["used", 0, used],
    ["foreign", used, taken],
    ["nominated", taken, taken + nominated],
    ["reserved", taken + nominated, taken + nominated + reserved],
  ]);
}

/** How a pod's request stands against the limit that holds it back. */
export function limitBar({ resource, used, asked, limit }) {
  const show = (value) => exactAmount(resource, value);
  return bar(
    `${show(used)} used and ${show(asked)} asked for, against a limit of ${show(limit)}`,
    Math.max(used + asked, limit),
    [
      ["used", 0, used],
      ["pending", used, used + asked],
    ],
    [["max", limit]],
  );
}

export const gauge = (used, whole) =>
  bar(`${Math.round(parseFloat(percent(used, whole)))}% used`, whole, [["used", 0, used]]);

/** @param {Record<string, string>} entries The meaning of each class of span or mark. */
export function legend(entries) {
  const entry = ([name, meaning]) => h("li", {}, h("span.swatch", {}, h(`i.${name}`)), meaning);
  return h("ul.legend", { "aria-label": "Legend" }, Object.entries(entries).map(entry));
}

export const shareLegend = () =>
  legend({
    used: "Used",
    borrowed: "Used above its share",
    pending: "Pending",
    guaranteed: "Guaranteed",
    share: "Fair share",
    max: "Maximum",
  });
