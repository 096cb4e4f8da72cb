// Loads the view that the route names, draws it, and does so again every two seconds.

import { client, Refusal } from "./api.js";
import { h, patch } from "./dom.js";
import { onKey } from "./keyboard.js";
import { currentRoute, isSameList, toFirstPage } from "./route.js";
import { enterEntry, restoreScroll } from "./scroll.js";
import { footer, header, notApplied, notices, refused } from "./shell.js";
import { appsView } from "./views/apps.js";
import { suspensionNotice } from "./views/budgets.js";
import { explainView } from "./views/explain.js";
import { nodeView } from "./views/node.js";
import { nodesView } from "./views/nodes.js";
import { unplacedView } from "./views/pods.js";
import { queueView } from "./views/queue.js";
import { queuesView } from "./views/queues.js";
import { usageView } from "./views/usage.js";
import { card, empty, heading } from "./widgets.js";

/**
 * @typedef {import("./route.js").Params} Params
 * @typedef {import("./dom.js").Content} Content
 *
 * @typedef {object} View
 * @property {string} section The tab that it belongs to.
 * @property {(params: Params) => string} title
 * @property {(get: import("./api.js").Get, params: Params) => Promise<any>} load
 * @property {string[]} asks The parameters that `load` uses. The others only change what is drawn.
 * @property {(data: any) => number} [lastsMs] How long what was loaded serves, if beyond a refresh.
 * @property {(params: Params, data: any) => Content} head Also drawn while `data` is null.
 * @property {(params: Params, data: any) => Content} body
 *
 * @typedef {object} State
 * @property {"open" | "slow" | "starting" | "lost"} connection
 * @property {{active: boolean, cluster: object} | null} summary
 * @property {{apiServerError: string, configError: string} | null} health
 * @property {string | null} question What `data` or `refusal` answers.
 * @property {any} data What the view last loaded. It outlasts a lost connection.
 * @property {Date | null} updated When that was.
 * @property {Refusal | null} refusal In place of `data`.
 * @property {boolean} paused
 */

const REFRESH_MS = 2000;
const LONGEST_KEPT_MS = 30_000;
const TYPING_MS = 150;

/** @type {Map<string, View>} */
const VIEWS = new Map([
  ["queues", queuesView],
  ["queue", queueView],
  ["apps", appsView],
  ["explain", explainView],
  ["nodes", nodesView],
  ["node", nodeView],
  ["unplaced", unplacedView],
  ["usage", usageView],
]);

/** @type {View} */
const unknownView = {
  section: "",
  title: () => "Not found",
  asks: [],
  load: async () => ({}),
  head: () => heading("Not found"),
  body: () => card(null, empty("There is no such view", "Choose one of the tabs above.")),
};

/** @type {State} */
const state = {
  connection: "open",
  summary: null,
  health: null,
  question: null,
  data: null,
  updated: null,
  refusal: null,
  paused: false,
};
let loading = new AbortController();
let timer;
let asked = null; // The question of the latest refresh.

function current() {
  const { view: name, params } = currentRoute();
  const view = VIEWS.get(name) ?? unknownView;
  const question = JSON.stringify([name, ...view.asks.map((param) => params[param] || null)]);
  return { view, params, question };
}

function draw() {
  const { view, params, question } = current();
  const { data, refusal, connection, health } = state;
  // The answer to other filters stays for the moment that the new one takes, and no longer.
  const outdated = Boolean(data || refusal) && state.question !== question;
  const answers = connection === "open" || connection === "slow";
  const withheld = outdated && !answers;
  const stale = connection !== "open" || health?.apiServerError;
  const body = () => (refusal ? card(null, refused(refusal)) : view.body(params, data));
  document.title = `${view.title(params)} · Fairlead`;
  patch(
    document.getElementById("page"),
    header(state, view.section, togglePause),
    h(
      "main",
      { "aria-busy": outdated || (!data && !refusal) },
      notices(state, Boolean(data) && !outdated),
      answers && suspensionNotice(state.summary?.cluster),
      view.head(params, data),
      withheld && card(null, notApplied()),
      (data || refusal) &&
        !withheld &&
        h("div.body", { class: outdated ? "outdated" : stale && "stale" }, body()),
    ),
    footer(),
  );
  if (data || refusal) restoreScroll();
}

/** @returns {Promise<Partial<State>>} */
async function load(get) {
  const { view, params, question } = current();
  const lasts =
    state.data &&
    state.connection === "open" &&
    state.question === question &&
    Date.now() - state.updated < Math.min(view.lastsMs?.(state.data) ?? 0, LONGEST_KEPT_MS);
  const loaded = { connection: "open", question, data: null, refusal: null, updated: new Date() };
  try {
    if (lasts) Object.assign(loaded, { data: state.data, updated: state.updated });
    else loaded.data = await view.load(get, params);
  } catch (error) {
    // With a 502, Fairlead says what it could not ask the API server.
    if (!(error instanceof Refusal) || (error.status >= 500 && error.status !== 502)) throw error;
    loaded.refusal = error;
  }
  const hasSummary = !lasts && loaded.data?.cluster;
  const summary = hasSummary ? loaded.data : await get("queues", { limit: "1" });
  return { ...loaded, summary };
}

/** @returns {State["connection"]} */
function connectionAfter(error) {
  // A proxy's own 503 is no word from Fairlead.
  if (error instanceof Refusal) return error.status === 503 ? "starting" : "lost";
  // Some browsers give the second name to a timeout in the middle of a body.
  return ["TimeoutError", "AbortError"].includes(error.name) ? "slow" : "lost";
}

async function refresh() {
  stopRefreshing();
  asked = current().question;
  const { signal } = (loading = new AbortController());
  const get = client(signal);
  const [news, health] = await Promise.all([
    load(get).catch((error) => ({ connection: connectionAfter(error) })),
    get("status").catch(() => null),
  ]);
  if (signal.aborted) return;
  Object.assign(state, news, { health }, !health && { connection: "lost" });
  if (!state.paused && !document.hidden) timer = setTimeout(refresh, REFRESH_MS);
  draw();
}

function stopRefreshing() {
  clearTimeout(timer);
  loading.abort();
}

function togglePause() {
  state.paused = !state.paused;
  if (!state.paused) refresh();
  else if (state.question === current().question || state.connection !== "open") stopRefreshing();
  draw();
}

function navigate({ oldURL }) {
  enterEntry(isSameList(oldURL));
  state.data = state.refusal = state.question = null;
  draw();
  scrollTo(0, 0);
  document.querySelector("h1").focus();
  refresh();
}

addEventListener("hashchange", navigate);
addEventListener("paramschange", ({ detail: changed }) => {
  // A page belongs to one question. What only changes the drawing keeps it.
  if (changed.some((param) => current().view.asks.includes(param))) toFirstPage();
  if (current().question !== asked) {
    stopRefreshing();
    asked = null;
    timer = setTimeout(refresh, TYPING_MS);
  }
  draw();
});
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !state.paused) refresh();
});

enterEntry();
draw();
refresh();
