// One queue: its shares, the queues below it, and its applications.

import { shareBar, shareLegend } from "../bars.js";
import { h } from "../dom.js";
import { amounts, duration, number, percentText, resourceName } from "../format.js";
import { href } from "../route.js";
import { ancestry, badge, card, facts, heading, poolLink, table, toolbar } from "../widgets.js";
import { APP_LIST_ASKS, appList, appListControls, loadAppList } from "./apps.js";
import { budgetBadge, budgetTable } from "./budgets.js";
import { inPool } from "./pools.js";
import { figureColumns, queueBadges, queueTree, resourcesOf, treeLastsMs } from "./tree.js";

function shares(queue) {
  const columns = [
    { title: "Resource", cell: resourceName },
    { title: "Share", class: "chart", cell: (resource) => shareBar(queue, resource) },
    ...figureColumns([queue], (resource) => ({ queue, resource })),
  ];
  return [table("shares", columns, resourcesOf([queue]), String), queue.leaf && shareLegend()];
}

/** A row for each resource in each pool that the queue has a part of. */
function poolShares(queue) {
  const parts = queue.pools.map(({ name }) => inPool(queue, name));
  const rows = parts.flatMap((part) =>
    resourcesOf([part]).map((resource, i) => ({ queue: part, resource, first: i === 0 })),
  );
  const poolCell = ({ queue: part, first }) =>
    first && [poolLink(part.name), part.starved && badge("starved", "bad")];
  const columns = [
    { title: "Pool", cell: poolCell },
    { title: "Resource", cell: (row) => resourceName(row.resource) },
    { title: "Share", class: "chart", cell: (row) => shareBar(row.queue, row.resource) },
    ...figureColumns(parts, (row) => row),
  ];
  return table("parts", columns, rows, (row) => `${row.queue.name} ${row.resource}`);
}

/** Such as "3 running · 1 waiting", without the counts that are zero. */
function tally(counts) {
  const parts = Object.entries(counts).filter(([, count]) => count > 0);
  return parts.map(([name, count]) => `${number(count)}\u00a0${name}`).join(" · ") || "–";
}

function details(queue) {
  return facts([
    ["Policy", `${queue.policy}, weight ${number(queue.weight)}`],
    ["Origin", queue.created ? "Made on demand" : "Declared"],
    ["Headroom", amounts(queue.headroom)],
    ["Steady share", amounts(queue.steadyFairShare)],
    ["Real CPUs in use", number(queue.usedCpus)],
    queue.recentShare !== null && [
      "Recent share",
      `${percentText(queue.recentShare)} of the cluster`,
    ],
    queue.maxRuntimeSeconds !== null && ["Maximum runtime", duration(queue.maxRuntimeSeconds)],
    ["Usage", h("a", { href: href("usage", { queue: queue.path }) }, "By day")],
    [
      "Applications",
      tally({
        running: queue.runningApps,
        waiting: queue.waitingApps,
        completed: queue.completedApps,
      }),
    ],
    [
      "Pods",
      tally({
        running: queue.runningPods,
        granted: queue.grantedPods,
        waiting: queue.pendingPods,
        reserving: queue.reservingPods,
        completed: queue.completedPods,
      }),
    ],
    Object.keys(queue.gangs).length > 0 && ["Gangs", tally(queue.gangs)],
    [
      "Locality so far",
      tally({
        "on node": queue.nodeLocalPods,
        "in rack": queue.rackLocalPods,
        "off rack": queue.offRackPods,
      }),
    ],
    [
      "Setbacks so far",
      tally({
        preempted: queue.preemptedPods,
        "in dry runs": queue.dryRunVictims,
        parked: queue.parkedPods,
        overran: queue.overrunPods,
      }),
    ],
  ]);
}

/** From its parent up to root. Their budgets hold it back too. */
function ancestorsOf(queue, get) {
  const names = queue.path.split(".");
  const paths = names.slice(1).map((_, i) => names.slice(0, -1 - i).join("."));
  return Promise.all(
    paths.map(async (path) => (await get("queues", { queue: path, limit: "1" })).queues[0]),
  );
}

function budgets({ queues: [queue], ancestors, cluster }) {
  const lines = budgetTable([queue, ...ancestors], cluster);
  return lines && card("Budgets", lines);
}

/** @type {import("../main.js").View} */
export const queueView = {
  section: "queues",
  title: ({ path = "root" }) => path,
  asks: ["path", ...APP_LIST_ASKS],
  lastsMs: treeLastsMs,

  async load(get, params) {
    const [tree, page] = await Promise.all([
      get("queues", { queue: params.path }),
      loadAppList(get, params, { queue: params.path }),
    ]);
    return { ...tree, page, ancestors: await ancestorsOf(tree.queues[0], get) };
  },

  head({ path = "root" }, data) {
    const queue = data?.queues[0];
    return heading(queue?.path ?? path, {
      crumbs: ancestry(queue?.parent ?? path.split(".").slice(0, -1).join(".")),
      badges: queue && [queueBadges(queue), budgetBadge([queue, ...data.ancestors], data.cluster)],
    });
  },

  body: (params, data) => [
    card(null, details(data.queues[0]), shares(data.queues[0])),
    budgets(data),
    data.queues[0].pools.length > 0 && card("In each pool", poolShares(data.queues[0])),
    data.queues.length > 1 && card("Queues", queueTree(data, params)),
    card("Applications", toolbar(appListControls(data.page)), appList(data.page)),
  ],
};
