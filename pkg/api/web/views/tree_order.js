// The order of siblings in a tree of queues. The page has the whole tree, so it sorts that itself.

import { sharesOf } from "../bars.js";
import { isOn } from "../route.js";

/**
 * A queue's view has its applications too, so the tree has parameters of its own.
 * @returns {import("../widgets.js").Sort}
 */
export const treeSort = (key) => ({
  key,
  ascends: key === "name",
  params: ["treeSort", "treeReverse"],
});

function figureOf(queue, key, resource) {
  if (key === "pods") return queue.runningPods;
  // A limit that is not set is above any that is.
  return sharesOf(queue, resource)[key] ?? Number.MAX_VALUE;
}

/**
 * Each queue is still followed by its descendants, and ties stay by name.
 * @param {object[]} queues Depth first, siblings by name.
 * @param {import("../route.js").Params} params
 * @param {string} resource
 */
export function inChosenOrder(queues, { treeSort: key = "name", treeReverse }, resource) {
  const reversed = isOn(treeReverse);
  if (key === "name" && !reversed) return queues;
  const children = new Map(queues.map((queue) => [queue.path, []]));
  for (const queue of queues) children.get(queue.parent)?.push(queue);
  const compare = (a, b) => figureOf(b, key, resource) - figureOf(a, key, resource);
  const sorted = (siblings) =>
    key === "name"
      ? siblings.toReversed()
      : siblings.toSorted((a, b) => (reversed ? compare(b, a) : compare(a, b)));
  const subtree = (queue) => [queue, ...sorted(children.get(queue.path)).flatMap(subtree)];
  return subtree(queues[0]);
}
