// Node pools: their capacities, and the queues as they stand in one of them.

import { gauge } from "../bars.js";
import { h } from "../dom.js";
import { amount, number, resourceName } from "../format.js";
import { href } from "../route.js";
import { aside, badge, menu, poolLink, table } from "../widgets.js";

const NO_PART = {
  used: {},
  pending: {},
  guaranteed: {},
  max: {},
  lendingLimit: {},
  fairShare: {},
  starved: false,
};

export const partOf = (queue, pool) => queue.pools.find(({ name }) => name === pool);

/** The queue with its figures in a pool, in place of those in the cluster. */
export const inPool = (queue, pool) => ({
  ...queue,
  ...(partOf(queue, pool) ?? NO_PART),
  inCluster: queue,
});

export const poolMenu = ({ pools }) =>
  pools.length > 0 &&
  menu("pool", [["", "All pools"], ...pools.map(({ name }) => [name, `Pool ${name}`])]);

function nameCell({ name, exclusive, counted }) {
  return [
    poolLink(name),
    exclusive && badge("exclusive", "plain", "It takes only the pods and queues that name it"),
    !counted && badge("uncounted", "plain", "Its nodes are usable, but part of no capacity"),
  ];
}

function useCell({ used, capacity }, resource) {
  const show = (amounts) => amount(resource, amounts[resource]);
  if (!capacity[resource]) return used[resource] ? aside(show(used)) : h("span.faint", {}, "–");
  return [
    gauge(used[resource] ?? 0, capacity[resource]),
    aside(`${show(used)} of ${show(capacity)}`),
  ];
}

const nodesCell = ({ name, nodes, usableNodes }) =>
  h("a", { href: href("nodes", { pool: name }) }, `${number(usableNodes)} of ${number(nodes)}`);

export function poolTable(pools) {
  const named = new Set(pools.flatMap((pool) => Object.keys({ ...pool.capacity, ...pool.used })));
  const devices = [...named].filter((resource) => resource.includes("/")).sort();
  const useColumn = (resource) => ({
    title: resourceName(resource),
    class: "chart",
    cell: (pool) => useCell(pool, resource),
  });
  const columns = [
    { title: "Pool", cell: nameCell },
    ...["vcores", "memory", ...devices].map(useColumn),
    { title: "Usable nodes", class: "number", cell: nodesCell },
  ];
  return table("pools", columns, pools, (pool) => pool.name);
}
