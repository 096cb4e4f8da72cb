// All that a link should bring back is in the fragment: #/VIEW?NAME=VALUE.

/**
 * @typedef {Record<string, string | null | undefined>} Params Empty ones are left out.
 * @typedef {{view: string, params: Params}} Route
 */

/** @param {Params} params */
export function queryString(params) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  return query.size ? `?${query}` : "";
}

/** @returns {Route} */
function routeOf(hash) {
  const [, view, query] = hash.match(/^#?\/?([^?]*)(.*)$/s);
  return { view: view || "queues", params: Object.fromEntries(new URLSearchParams(query)) };
}

export const currentRoute = () => routeOf(location.hash);

/**
 * @param {string} view
 * @param {Params} [params]
 */
export function href(view, params = {}) {
  return `#/${view}${queryString(params)}`;
}

/**
 * The present view with some parameters changed. It starts at its first page again.
 * @param {Params} changes
 */
export function hrefWith(changes) {
  const { view, params } = currentRoute();
  return href(view, { ...params, continue: null, ...changes });
}

/** Whether `url` and the present address differ in nothing but the page of a list. */
export function isSameList(url) {
  const { view, params } = routeOf(new URL(url).hash);
  return href(view, { ...params, continue: null }) === hrefWith({});
}

const replaceWith = (changes) => history.replaceState(history.state, "", hrefWith(changes));

/**
 * Changes parameters without adding to the history, as a filter should. The event has their names.
 * @param {Params} changes
 */
export function setParams(changes) {
  replaceWith({ continue: currentRoute().params.continue, ...changes });
  dispatchEvent(new CustomEvent("paramschange", { detail: Object.keys(changes) }));
}

export function toFirstPage() {
  if (currentRoute().params.continue) replaceWith({});
}

/** A switch is on only if it says so. */
export const isOn = (value) => value === "true";
