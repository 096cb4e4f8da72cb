// The nodes: their speed, their use and their reservations.

import { legend, nodeBar } from "../bars.js";
import { h } from "../dom.js";
import { amount, counted, number, resourceName } from "../format.js";
import {
  aside,
  badge,
  card,
  empty,
  filterBox,
  heading,
  nodeLink,
  PAGE_SIZE,
  pager,
  podLink,
  poolLink,
  table,
  toggle,
  toolbar,
} from "../widgets.js";
import { poolMenu } from "./pools.js";

const SPEED_SOURCES = {
  unrated: "unrated",
  override: "set on the node",
  measured: "measured",
  class: "by class",
};

const taken = (node, resource) => (node.used[resource] ?? 0) + (node.foreign[resource] ?? 0);

const takenOf = (node, resource) =>
  `${amount(resource, taken(node, resource))} of ${amount(resource, node.allocatable[resource])}`;

export function useCell(node, resource) {
  const nominated = node.nominated[resource];
  return [
    nodeBar(node, resource),
    aside(takenOf(node, resource), nominated > 0 && `, ${amount(resource, nominated)} nominated`),
  ];
}

export const unusableBadge = (node) =>
  !node.usable && badge("unusable", "warn", "Cordoned, not ready or unreachable");

const nameCell = (node) => [nodeLink(node.name), unusableBadge(node), aside(node.rack)];

export function speedCell({ speed, speedSource }) {
  const title = Object.entries(speed).map(([profile, ratio]) => `${profile} ${number(ratio)}`);
  return [
    h("span", { title: title.join(", ") }, `${number(speed.integer)}×`),
    aside(SPEED_SOURCES[speedSource]),
  ];
}

export function reservationsCell(node) {
  const link = (pod) => h("span.line", {}, podLink(pod));
  return node.reservedFor.length > 0 ? node.reservedFor.map(link) : h("span.faint", {}, "–");
}

export const nodeLegend = () =>
  legend({
    used: "Fairlead's pods",
    foreign: "Other schedulers' pods",
    nominated: "Nominated by other schedulers",
    reserved: "Reserved",
  });

/** The totals are over every page, so the columns are the same on each. */
function useColumns(totals, sortable) {
  const devices = Object.keys(totals.allocatable).filter((resource) => resource.includes("/"));
  const sort = (key) => sortable && { key };
  const figure = (key, read) => ({
    title: resourceName(key),
    class: "number",
    sort: sort(key),
    cell: (node) => number(read(node)),
  });
  return [
    ...["cpu", "memory", ...devices.sort()].map((resource) => ({
      title: resourceName(resource),
      class: "chart",
      sort: sort(resource),
      cell: (node) => node.allocatable[resource] > 0 && useCell(node, resource),
    })),
    figure("vcores", (node) => node.usedVcores),
    figure("pods", (node) => taken(node, "pods")),
  ];
}

function totalsTable(totals) {
  const count = () => [
    counted(totals.nodes, "node"),
    aside(`${number(totals.usableNodes)} usable`),
  ];
  const columns = [{ title: "In all", cell: count }, ...useColumns(totals, false)];
  return table("totals", columns, [totals], () => "totals");
}

function nodeTable({ nodes, totals }) {
  const byText = (title, key, cell) => ({ title, sort: { key, ascends: true }, cell });
  const columns = [
    byText("Node", "name", nameCell),
    ...(nodes[0].pool ? [byText("Pool", "pool", (node) => poolLink(node.pool))] : []),
    { title: "Speed", sort: { key: "speed" }, cell: speedCell },
    ...useColumns(totals, true),
    { title: "Reserved for", cell: reservationsCell },
  ];
  return [table("nodes", columns, nodes, (node) => node.name), nodeLegend()];
}

const ASKS = ["search", "selector", "pool", "reserved", "sort", "reverse", "continue"];

/** @type {import("../main.js").View} */
export const nodesView = {
  section: "nodes",
  title: () => "Nodes",
  asks: ASKS,
  async load(get, params) {
    const asked = Object.fromEntries(ASKS.map((name) => [name, params[name]]));
    const [{ active, cluster }, page] = await Promise.all([
      get("queues", { limit: "1" }),
      get("nodes", { ...asked, ignoreCase: "true", totals: "true", limit: PAGE_SIZE }),
    ]);
    return { ...page, active, cluster };
  },
  head: (params, page) => [
    heading("Nodes"),
    toolbar(
      filterBox("search", "Filter by name"),
      filterBox("selector", "Labels, such as pool=gpu"),
      page && poolMenu(page.cluster),
      toggle("reserved", "Only reserved"),
    ),
  ],
  body: (params, page) => [
    page.totals.nodes > 0 && h("section.card", { key: "totals" }, totalsTable(page.totals)),
    card(
      null,
      page.nodes.length > 0
        ? nodeTable(page)
        : empty("No nodes", "The cluster has none, or none matches the filters."),
      pager(page),
    ),
  ],
};
