// Lists of pods.

import { h } from "../dom.js";
import { amounts, capitalized, timeBetween } from "../format.js";
import {
  aside,
  badge,
  card,
  causeBadge,
  empty,
  heading,
  nodeLink,
  PAGE_SIZE,
  pager,
  podHref,
  queueLink,
  table,
} from "../widgets.js";

export const podBadges = (pod) => [
  pod.master && badge("master"),
  pod.gated && badge("gated", "plain", "It waits behind Fairlead's scheduling gate"),
];

const queueCell = ({ queue }) => (queue ? queueLink(queue) : "–");

const nodeCell = ({ node, pool }) => (node ? [nodeLink(node), pool && aside(`pool ${pool}`)] : "–");

const stateBadge = ({ state }) =>
  state === "foreign" ? badge("Another scheduler's") : badge(capitalized(state), "good");

/**
 * @param {{pods: object[], time: string, continue: string | null}} page
 * @param {boolean} [ofNode] They share a node, rather than an application.
 */
export function podTable(page, ofNode = false) {
  const nameOf = (pod) => (pod.queue && !ofNode ? pod.name : `${pod.namespace}/${pod.name}`);
  const columns = [
    {
      title: "Pod",
      cell: (pod) => [h("a", { href: podHref(pod) }, nameOf(pod)), podBadges(pod)],
    },
    {
      title: "State",
      cell: (pod) =>
        pod.why ? [causeBadge(pod.why), !pod.queue && aside(pod.why.message)] : stateBadge(pod),
    },
    ofNode ? { title: "Queue", cell: queueCell } : { title: "Node", cell: nodeCell },
    { title: "Request", class: "number", cell: (pod) => amounts(pod.request) },
    { title: "Charge", class: "number", cell: (pod) => amounts(pod.charge) },
    { title: "Age", class: "number", cell: (pod) => timeBetween(pod.created, page.time) },
  ];
  return [
    page.pods.length > 0
      ? table("pods", columns, page.pods, (pod) => pod.uid)
      : empty("No pods", "There is nothing to show here now."),
    pager(page),
  ];
}

/** @type {import("../main.js").View} */
export const unplacedView = {
  section: "queues",
  title: () => "Pods in no queue",
  asks: ["continue"],
  load: (get, params) => get("unplaced", { limit: PAGE_SIZE, continue: params.continue }),
  head: () => heading("Pods in no queue"),
  body: (params, page) => card(null, podTable(page)),
};
