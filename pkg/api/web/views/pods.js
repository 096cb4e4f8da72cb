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

/** The parameters of the route that choose a page of pods. */
export const POD_PAGE_ASKS = ["sort", "reverse", "continue"];

/** @param {import("../route.js").Params} params */
export const podPage = ({ sort, reverse, continue: from }) => ({
  sort,
  reverse,
  limit: PAGE_SIZE,
  continue: from,
});

/**
 * @param {{pods: object[], time: string, continue: string | null}} page
 * @param {boolean} [ofNode] They share a node, rather than an application.
 */
export function podTable(page, ofNode = false) {
  const nameOf = (pod) => (pod.queue && !ofNode ? pod.name : `${pod.namespace}/${pod.name}`);
  const columns = [
    {
      title: "Pod",
      sort: { key: "name", ascends: true },
      cell: (pod) => [h("a", { href: podHref(pod) }, nameOf(pod)), podBadges(pod)],
    },
    {
      title: "State",
      sort: { key: "state", ascends: true, usual: true },
      cell: (pod) =>
        pod.why ? [causeBadge(pod.why), !pod.queue && aside(pod.why.message)] : stateBadge(pod),
    },
    ofNode ? { title: "Queue", cell: queueCell } : { title: "Node", cell: nodeCell },
    {
      title: "Request",
      class: "number",
      sort: { key: "cpu" },
      cell: (pod) => amounts(pod.request),
    },
    { title: "Charge", class: "number", cell: (pod) => amounts(pod.charge) },
    {
      title: "Age",
      class: "number",
      sort: { key: "age" },
      cell: (pod) => timeBetween(pod.created, page.time),
    },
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
  asks: POD_PAGE_ASKS,
  load: (get, params) => get("unplaced", podPage(params)),
  head: () => heading("Pods in no queue"),
  body: (params, page) => card(null, podTable(page)),
};
