// Numbers and names as people read them.

/** @typedef {Record<string, number>} Amounts By resource, in vcores, CPUs, bytes or units. */

// One precision for any size, so that an amount reads the same wherever it is shown.
const USUAL = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const EXACT = new Intl.NumberFormat("en", { maximumFractionDigits: 6 });
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

const RESOURCES = new Map([
  ["vcores", "Vcores"],
  ["cpu", "CPUs"],
  ["memory", "Memory"],
  ["pods", "Pods"],
  ["applications", "Applications"],
]);

const CAUSES = new Map([
  ["not_active", "Not ready"],
  ["invalid", "Invalid key"],
  ["no_queue", "No queue"],
  ["too_large", "Too large"],
  ["held_elsewhere", "Held elsewhere"],
  ["fits_no_node", "Fits no node"],
  ["app_limit", "Application limit"],
  ["master_share", "Master share"],
  ["master_first", "Master first"],
  ["user_limit", "User limit"],
  ["queue_max", "Queue maximum"],
  ["lending_limit", "Lending limit"],
  ["no_room", "No room"],
  ["host_port", "Host port"],
  ["pod_affinity", "Pod affinity"],
  ["pod_anti_affinity", "Pod anti-affinity"],
  ["topology_spread", "Topology spread"],
  ["resource_claim", "Resource claim"],
  ["budget", "Budget spent"],
  ["in_line", "In line"],
  ["node_not_offered", "Node not offered"],
]);

/** @param {number} value */
export const number = (value) => USUAL.format(value);

/** A little is never shown as nothing. */
export const percentText = (part) => (part > 0 && part < 0.001 ? "<0.1%" : PERCENT.format(part));

/**
 * A name such as root.etl or kube-scheduler keeps its case.
 * @param {string} text
 */
export const capitalized = (text) =>
  text.replace(/^[a-z](?=[a-z]*([ ,:]|$))/, (first) => first.toUpperCase());

/** @param {string} resource */
export const resourceName = (resource) => RESOURCES.get(resource) ?? resource;

/** @param {string} resource */
export const isInBytes = (resource) => /^(memory$|ephemeral-storage$|hugepages-)/.test(resource);

/** @param {string} cause */
export const causeName = (cause) => CAUSES.get(cause) ?? capitalized(cause);

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @param {string} resource
 * @param {number} [value]
 */
export function amount(resource, value = 0) {
  if (value === 0 || !isInBytes(resource)) return number(value);
  const power = Math.min(Math.floor(Math.log2(Math.abs(value)) / 10), BYTE_UNITS.length - 1);
  return `${number(value / 1024 ** power)}\u00a0${BYTE_UNITS[power]}`;
}

/** For beside one of Fairlead's own sentences, in which vcores are not rounded. */
export const exactAmount = (resource, value) =>
  isInBytes(resource) ? amount(resource, value) : EXACT.format(value);

/**
 * Such as "2 vcores · 4 GiB". Pods are counted elsewhere.
 * @param {Amounts} all
 */
export function amounts(all) {
  if (!Object.values(all).some(Boolean)) return "–";
  const parts = Object.entries(all)
    .filter(([resource, value]) => resource !== "pods" && (resource !== "memory" || value !== 0))
    .map(([resource, value]) => {
      if (resource === "vcores") return counted(value, "vcore");
      if (resource === "cpu") return counted(value, "CPU");
      return amount(resource, value) + (resource === "memory" ? "" : ` ${resource}`);
    });
  return parts.join(" · ");
}

/**
 * From one of the server's times to another.
 * @param {string} from
 * @param {string} to
 */
export function timeBetween(from, to) {
  return duration(Math.max(0, Math.round((Date.parse(to) - Date.parse(from)) / 1000)));
}

/** @param {number} seconds */
export function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  if (hours < 24) return `${hours}h ${minutes % 60}m`;
  return `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** @param {{vcoreSeconds: number, memoryByteSeconds: number}} app */
export function consumption(app) {
  return [
    `${number(Math.round(app.vcoreSeconds))} vcore-s`,
    `${number(Math.round(app.memoryByteSeconds / 2 ** 30))} GiB-s`,
  ];
}
