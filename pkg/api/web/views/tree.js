// A tree of queues, with a bar for each.

import { shareBar, shareLegend, sharesOf } from "../bars.js";
import { h } from "../dom.js";
import { amount, resourceName } from "../format.js";
import { currentRoute, isOn } from "../route.js";
import {
  badge,
  choice,
  empty,
  filterBox,
  podsCell,
  queueLink,
  showAll,
  table,
  toggle,
  toolbar,
} from "../widgets.js";
import { budgetBadge } from "./budgets.js";
import { openness, setOpen } from "./folds.js";
import { maximumBadges } from "./maxima.js";
import { inPool, partOf, poolMenu } from "./pools.js";
import { inChosenOrder, treeSort } from "./tree_order.js";

const FIRST_ROWS = 200;
// In a larger tree, most queues would be too small to see on the cluster's scale.
const SMALL_TREE = 40;
// Up to 1,000 queues are loaded at every refresh.
const LASTS_MS_A_QUEUE = 2;

const depthOf = (queue) => queue.path.split(".").length;
const podsOf = (queue) => queue.runningPods + queue.grantedPods + queue.pendingPods;

/** Vcores, memory, and whatever else one of the queues uses, asks for, or has a rule about. */
export function resourcesOf(queues) {
  const resources = new Set(["vcores", "memory"]);
  for (const queue of queues) {
    const ruled = { ...queue.max, ...queue.lendingLimit, ...(queue.parent && queue.guaranteed) };
    for (const resource of Object.keys({ ...queue.used, ...queue.pending, ...ruled })) {
      if (resource !== "pods" || resource in queue.max) resources.add(resource);
    }
  }
  return [...resources];
}

export function queueBadges(queue) {
  return [
    queue.state !== "running" && badge(queue.state, "warn"),
    queue.starved && badge("starved", "bad", "It has less than it is due, and pods that no limit holds back"),
  ];
}

/** The queues that match the filters, and their ancestors. */
function matching(queues, { search = "", busy, pool }) {
  const kept = new Set();
  for (const queue of queues.toReversed()) {
    const matches =
      queue.path.toLowerCase().includes(search.toLowerCase()) &&
      (!isOn(busy) || podsOf(queue) > 0) &&
      (!pool || partOf(queue, pool));
    if (matches || kept.has(queue.path)) kept.add(queue.path).add(queue.parent);
  }
  return queues.filter((queue) => kept.has(queue.path));
}

/** The rows that no closed parent hides. A large tree starts closed, unless it is filtered. */
function rowsOf(queues, params) {
  const shown = matching(queues, params);
  const parents = new Set(shown.map((queue) => queue.parent));
  const allOpen = Boolean(params.search) || isOn(params.busy) || shown.length <= SMALL_TREE;
  const isOpen = openness(params);
  const hidden = new Set();
  const rows = [];
  for (const queue of shown) {
    const depth = depthOf(queue) - depthOf(shown[0]);
    const startsOpen = allOpen || depth === 0;
    const open = isOpen(queue.path, startsOpen);
    if (!hidden.has(queue.parent))
      rows.push({ queue, depth, startsOpen, open, folds: parents.has(queue.path) });
    if (hidden.has(queue.parent) || !open) hidden.add(queue.path);
  }
  return rows;
}

function nameCell({ queue, depth, startsOpen, open, folds }, resource, pool, cluster) {
  const flip = () => setOpen(currentRoute().params, queue.path, startsOpen, !open);
  return h(
    "span.branch",
    { title: queue.path, style: { paddingLeft: `${depth * 1.1}rem` } },
    folds
      ? h("button.fold", {
          "aria-expanded": open,
          "aria-label": `Queues in ${queue.path}`,
          onclick: flip,
        })
      : h("span.fold"),
    h(
      "span.name",
      {},
      queueLink(queue.path, queue.path.split(".").at(-1), pool),
      queueBadges(queue),
      budgetBadge([queue], cluster),
      maximumBadges(queue, resource, pool),
    ),
  );
}

/** A column for each figure that the queues have. `read` gives a row's queue and resource. */
export function figureColumns(queues, read, sortable = false) {
  const lends = queues.some((queue) => Object.keys(queue.lendingLimit).length > 0);
  const column = (title, field) => ({
    title,
    class: "number",
    sort: sortable && treeSort(field),
    cell: (row) => {
      const { queue, resource } = read(row);
      const value = sharesOf(queue, resource)[field];
      return h(
        "span",
        { class: !value && "faint" },
        value === undefined ? "–" : amount(resource, value),
      );
    },
  });
  return [
    column("Used", "used"),
    column("Fair share", "fairShare"),
    column("Guaranteed", "guaranteed"),
    ...(lends ? [column("Lending limit", "lendingLimit")] : []),
    column("Maximum", "max"),
    column("Pending", "pending"),
  ];
}

const podsColumn = {
  title: "Pods +waiting",
  class: "number pods",
  sort: treeSort("pods"),
  cell: ({ queue }) => podsCell(queue.runningPods, queue.pendingPods + queue.grantedPods),
};

/** A large tree is dear to make and to send, so it serves for a time in proportion. */
export const treeLastsMs = ({ queues }) => queues.length * LASTS_MS_A_QUEUE;

/**
 * @param {{queues: object[], cluster: object}} reply
 * @param {import("../route.js").Params} params
 */
export function queueTree({ queues: inCluster, cluster }, params) {
  const pool = cluster.pools.find(({ name }) => name === params.pool);
  const queues = pool ? inCluster.map((queue) => inPool(queue, pool.name)) : inCluster;
  const resources = resourcesOf(queues);
  const resource = resources.includes(params.resource) ? params.resource : "vcores";
  const scale = params.scale ?? (queues.length <= SMALL_TREE ? "cluster" : "queue");
  // A pool that is not counted has no capacity to scale by.
  const scaled = scale === "cluster" && pool?.counted !== false;
  const whole = scaled ? ((pool ?? cluster).capacity[resource] ?? 0) : undefined;
  const figures = figureColumns(queues, ({ queue }) => ({ queue, resource }), true);
  const columns = [
    {
      title: "Queue",
      sort: treeSort("name"),
      cell: (row) => nameCell(row, resource, pool?.name, cluster),
    },
    {
      title: resourceName(resource),
      class: "chart",
      cell: ({ queue }) => shareBar(queue, resource, whole),
    },
    ...figures,
    // Pods are not counted by pool.
    ...(pool ? [] : [podsColumn]),
  ];
  const rows = rowsOf(inChosenOrder(queues, params, resource), { ...params, pool: pool?.name });
  const shown = isOn(params.all) ? rows : rows.slice(0, FIRST_ROWS);
  const common = [resource, whole, pool?.name, figures.length, cluster.budgetsSuspended];
  const stampOf = (row) => JSON.stringify([row, common]);
  return [
    toolbar(
      filterBox("search", "Filter queues", { folded: null }),
      toggle("busy", "With pods"),
      poolMenu(cluster),
      choice(
        "resource",
        resources.map((name) => [name, resourceName(name)]),
        resource,
      ),
      choice(
        "scale",
        [
          ["cluster", pool ? "Pool scale" : "Cluster scale"],
          ["queue", "Own scale"],
        ],
        scale,
      ),
    ),
    rows.length > 0
      ? table("queues", columns, shown, ({ queue }) => queue.path, stampOf)
      : empty("No queue matches", "Change or clear the filters."),
    showAll(shown.length, rows.length),
    shareLegend(),
  ];
}
