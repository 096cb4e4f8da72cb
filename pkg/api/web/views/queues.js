// The first view: the cluster's totals, its pools and the whole tree.

import { gauge } from "../bars.js";
import { h } from "../dom.js";
import { amount, capitalized, counted, number, resourceName } from "../format.js";
import { href } from "../route.js";
import { card, empty, heading, notice } from "../widgets.js";
import { poolTable } from "./pools.js";
import { queueTree, treeLastsMs } from "./tree.js";

const tile = (title, figure, unit, more) =>
  h(
    "section.tile",
    {},
    h("h2", {}, title),
    h("p.figure", {}, h("strong", {}, figure), " ", h("span", {}, unit)),
    h("p.more", {}, more),
  );

const MOST_WARNINGS = 5;

function warnings({ warnings: all }) {
  const more = all.length - MOST_WARNINGS;
  const lines = all.slice(0, MOST_WARNINGS).map(({ message }) => capitalized(message));
  if (more > 0) lines.push(`And ${number(more)} more, which fairlead queues lists.`);
  return (
    all.length > 0 &&
    notice(
      "warn",
      "The nodes cannot honour all of the configuration.",
      lines.map((line) => h("span.line", {}, line)),
    )
  );
}

function tiles({ cluster, queues: [root] }) {
  const use = (resource) =>
    tile(
      resourceName(resource),
      amount(resource, root.used[resource]),
      `of ${amount(resource, cluster.capacity[resource])}`,
      gauge(root.used[resource], cluster.capacity[resource]),
    );
  const link = (count, text, view, params) =>
    count > 0 && h("a", { href: href(view, params) }, `${number(count)} ${text}`);
  const waiting = root.pendingPods + root.grantedPods;
  return h(
    "div.tiles",
    {},
    use("vcores"),
    use("memory"),
    cluster.accelerators.map(({ resource, free, stranded }) =>
      tile(
        resourceName(resource),
        number(free),
        `free of ${amount(resource, cluster.capacity[resource])}`,
        stranded > 0 ? `${number(stranded)} stranded: no waiting pod can use them` : "None stranded",
      ),
    ),
    tile("Pods", number(root.runningPods), "running", [
      link(waiting, "waiting", "apps", { waiting: "true" }) ||
        h("span", {}, "No queue has any waiting"),
      link(cluster.unplacedPods, "in no queue", "unplaced"),
    ]),
    tile("Nodes", number(cluster.usableNodes), `usable of ${number(cluster.nodes)}`, [
      h("span", {}, counted(cluster.capacityCpus, "CPU")),
      cluster.unratedNodes > 0 && h("span", {}, `${number(cluster.unratedNodes)} unrated`),
      link(cluster.reservedNodes, "reserved", "nodes", { reserved: "true" }),
    ]),
  );
}

/** @type {import("../main.js").View} */
export const queuesView = {
  section: "queues",
  title: () => "Queues",
  asks: [],
  load: (get) => get("queues"),
  lastsMs: treeLastsMs,
  head: () => heading("Queues"),
  body: (params, reply) => [
    warnings(reply.cluster),
    tiles(reply),
    reply.cluster.pools.length > 0 && card("Node pools", poolTable(reply.cluster.pools)),
    card(
      null,
      reply.queues.length > 1
        ? queueTree(reply, params)
        : empty(
            "No queues yet",
            "None is declared. One that is made on demand comes with its first pod.",
          ),
    ),
  ],
};
