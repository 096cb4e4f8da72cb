// One node: what is taken of it, its pods and its labels.

import { h } from "../dom.js";
import { number, resourceName } from "../format.js";
import { href } from "../route.js";
import { card, empty, facts, heading, poolLink, table } from "../widgets.js";
import { nodeLegend, reservationsCell, speedCell, unusableBadge, useCell } from "./nodes.js";
import { POD_PAGE_ASKS, podPage, podTable } from "./pods.js";

function details(node) {
  const offered = Object.keys(node.allocatable).filter((name) => node.allocatable[name] > 0);
  return [
    facts([
      node.pool && ["Pool", poolLink(node.pool)],
      node.rack && ["Rack", node.rack],
      ["Speed", speedCell(node)],
      ["Vcores charged", number(node.usedVcores)],
      ["Reserved for", reservationsCell(node)],
      ...offered.map((resource) => [resourceName(resource), useCell(node, resource)]),
    ]),
    nodeLegend(),
  ];
}

function labelTable(labels) {
  const alike = ([key, value]) => href("nodes", { selector: `${key}=${value}` });
  const columns = [
    {
      title: "Key",
      cell: (label) => h("a", { href: alike(label), title: "Nodes with this label" }, label[0]),
    },
    { title: "Value", cell: ([, value]) => value },
  ];
  const entries = Object.entries(labels);
  return entries.length > 0
    ? table("labels", columns, entries, ([key]) => key)
    : empty("No labels", "The node has none.");
}

/** @type {import("../main.js").View} */
export const nodeView = {
  section: "nodes",
  title: ({ name = "" }) => name,
  asks: ["name", ...POD_PAGE_ASKS],
  load: (get, params) => get("node", { name: params.name, ...podPage(params) }),
  head: ({ name = "" }, reply) =>
    heading(name, {
      crumbs: [h("a", { href: href("nodes") }, "Nodes")],
      badges: reply && unusableBadge(reply.node),
    }),
  body: (params, reply) => [
    card(null, details(reply.node)),
    card("Pods", podTable(reply, true)),
    card("Labels", labelTable(reply.labels)),
  ],
};
