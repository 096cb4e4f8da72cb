// Resources times hours, as usage and budgets count them.

import { isInBytes } from "./format.js";

const HOURS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

const UNITS = new Map([
  ["vcores", "Vcore-hours"],
  ["memory", "GiB-hours"],
  ["pods", "Pod-hours"],
]);

/** From the API's hours, which are of bytes, to those of hoursName(). */
export const inUnits = (resource, hours) => (isInBytes(resource) ? hours / 2 ** 30 : hours);

export const hoursName = (resource) =>
  UNITS.get(resource) ?? `${isInBytes(resource) ? "GiB-hours" : "Hours"} of ${resource}`;

/** A little is never shown as nothing. */
export const hoursText = (hours) => (hours > 0 && hours < 0.01 ? "<0.01" : HOURS.format(hours));
