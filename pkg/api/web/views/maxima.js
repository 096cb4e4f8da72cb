// Badges for the maxima that a queue has reached, where its bar does not show them.

import { amount, resourceName } from "../format.js";
import { badge } from "../widgets.js";

// What is left above this is often too little for the next pod.
const NEAR = 0.9;

function badgesOf({ used, pending, max }, where, shownResource) {
  return Object.entries(max).map(([resource, most]) => {
    const taken = used[resource] ?? 0;
    const matters = most > 0 ? taken >= most * NEAR : taken > 0 || pending[resource] > 0;
    if (!matters || resource === shownResource) return false;
    return badge(
      `${taken >= most ? "at" : "near"} maximum: ${resourceName(resource)}${where}`,
      "warn",
      `${amount(resource, taken)} of ${amount(resource, most)}`,
    );
  });
}

/**
 * @param {object} queue With the figures of the pool that is shown, if one is.
 * @param {string} resource That is shown.
 * @param {string} [pool]
 */
export function maximumBadges(queue, resource, pool) {
  if (pool) return [badgesOf(queue, "", resource), badgesOf(queue.inCluster, " in all")];
  return [
    badgesOf(queue, "", resource),
    queue.pools.map((part) => badgesOf(part, ` in ${part.name}`)),
  ];
}
