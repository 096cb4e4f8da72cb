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
export function currentRoute() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)(.*)$/s);
  return { view: view || "queues", params: Object.fromEntries(new URLSearchParams(query)) };
}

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

/**
 * Goes there without adding to the history, as a filter should.
 * @param {Params} changes
 */
export function setParams(changes) {
  history.replaceState(history.state, "", hrefWith(changes));
  dispatchEvent(new Event("paramschange"));
}

/** A switch is on only if it says so. */
export const isOn = (value) => value === "true";
