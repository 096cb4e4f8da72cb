// What surrounds every view: the header, and the notices about Fairlead itself.

import { h } from "./dom.js";
import { capitalized } from "./format.js";
import { href } from "./route.js";
import { badge, button, empty, notice } from "./widgets.js";

const TABS = [
  ["queues", "Queues"],
  ["apps", "Applications"],
  ["nodes", "Nodes"],
  ["usage", "Usage"],
];

const KEYS = {
  filter: ["/"],
  explain: ["e"],
  "leave a box": ["Esc"],
  rows: ["j", "k"],
  fold: ["←", "→"],
};

/** @typedef {import("./main.js").State} State */

function explain(event) {
  event.preventDefault();
  const box = event.target.elements.subject;
  const [namespace, ...name] = box.value.trim().split("/");
  location.hash = href("explain", { namespace, name: name.join("/") });
  box.value = "";
}

/** @param {State} state */
function status({ connection, health, summary, paused }) {
  if (connection === "lost") return badge("Unreachable", "bad");
  if (health?.apiServerError) return badge("Cut off", "bad");
  if (connection === "starting") return badge("Starting", "warn");
  if (connection === "slow") return badge("Slow", "warn");
  if (!summary) return badge("Connecting");
  if (paused) return badge("Paused");
  return summary.active ? badge("Live", "good") : badge("Standby", "warn");
}

/**
 * @param {State} state
 * @param {string} section The tab that the view belongs to.
 * @param {() => void} togglePause
 */
export function header(state, section, togglePause) {
  const tab = ([view, label]) =>
    h("a", { href: href(view), "aria-current": view === section ? "page" : null }, label);
  return h(
    "header",
    {},
    h("a.brand", { href: href("queues") }, h("img", { src: "web/icon.svg", alt: "" }), "Fairlead"),
    h("nav.tabs", { "aria-label": "Views" }, TABS.map(tab)),
    h(
      "form",
      { role: "search", onsubmit: explain },
      h("input", {
        name: "subject",
        placeholder: "Explain namespace/pod",
        "aria-label": "Explain a pod or an application",
        title: "NAMESPACE/POD or NAMESPACE/APPLICATION",
        pattern: "[^\\/]+\\/.+",
        required: "",
        autocomplete: "off",
        spellcheck: "false",
      }),
    ),
    h("span.status", { role: "status" }, status(state)),
    button("Pause", state.paused, togglePause, "pause"),
  );
}

/** @param {State} state */
function connectionNotice({ connection, summary, paused, updated }, showsData) {
  const stale = showsData ? ` What follows is from ${updated.toLocaleTimeString()}.` : "";
  const resume = "The page is paused, and will not ask again until you resume it.";
  const trying = paused ? resume : "Still trying.";
  if (connection === "slow") {
    return notice("warn", "Fairlead takes too long to answer for this view.", trying + stale);
  }
  if (connection === "lost") {
    const advice = "A port-forward ends with its pod, so you may need a new one.";
    return notice("bad", "Fairlead does not answer.", `${trying} ${advice}${stale}`);
  }
  if (connection === "starting") {
    const reading = paused ? resume : "It is still reading the cluster.";
    return notice("warn", "Fairlead is starting.", reading + stale);
  }
  return (
    summary?.active === false &&
    notice(
      "warn",
      "This replica stands by.",
      "It knows what runs, but only the active one knows whose turn it is. " +
        "The holder of Fairlead's Lease names that pod.",
    )
  );
}

/**
 * @param {State} state
 * @param {boolean} showsData Whether the view's figures follow.
 */
export function notices(state, showsData) {
  const { apiServerError, configError } = state.health ?? {};
  const cause = (error) => h("code.line", {}, error);
  return [
    apiServerError &&
      notice("bad", "Fairlead has lost the API server.", [
        "Its figures are what it last heard, and may be out of date.",
        cause(apiServerError),
      ]),
    connectionNotice(state, showsData),
    configError &&
      notice("bad", "The configuration was refused.", [
        "The previous one stays in force, but a replica that restarts now may not come up.",
        cause(configError),
      ]),
  ];
}

export const notApplied = () =>
  empty("These filters are not applied", "That takes an answer from Fairlead.");

/** @param {import("./api.js").Refusal} refusal */
export const refused = (refusal) =>
  empty(
    refusal.status === 404 ? "Not found" : "That cannot be shown",
    capitalized(refusal.message),
  );

export function footer() {
  const hint = ([meaning, keys]) =>
    h(
      "span",
      {},
      keys.map((key) => h("kbd", {}, key)),
      meaning,
    );
  return h(
    "footer",
    {},
    h("p.keys", {}, Object.entries(KEYS).map(hint)),
    h("a", { href: "api/v1/openapi.json" }, "API"),
  );
}
