// The replies are described in api/v1/openapi.json.

import { queryString } from "./route.js";

const TIMEOUT_MS = 10_000;

/** Fairlead's own refusal, as opposed to a failure to reach it. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @callback Get
 * @param {string} path Below api/v1/.
 * @param {import("./route.js").Params} [params]
 * @returns {Promise<any>}
 */

/**
 * @param {AbortSignal} signal Ends every call.
 * @returns {Get}
 */
export function client(signal) {
  return async (path, params = {}) => {
    // Relative, so that it works below a proxy's prefix.
    const response = await fetch(`api/v1/${path}${queryString(params)}`, {
      signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
    });
    if (response.ok) return response.json();
    const body = await response.json().catch(() => null);
    throw body?.error
      ? new Refusal(response.status, body.error)
      : new Error(`status ${response.status}`);
  };
}
