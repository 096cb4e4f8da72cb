// Loads the view that the route names, draws it, and does so again every two seconds.

import { client, Refusal } from "./api.js";
import { h, patch } from "./dom.js";
import { onKey } from "./keyboard.js";
import { currentRoute } from "./route.js";
import { connectionNotice, footer, header, refused } from "./shell.js";
import { appsView } from "./views/apps.js";
import { suspensionNotice } from "./views/budgets.js";
import { explainView } from "./views/explain.js";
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
 * @property {(params: Params, data: any) => Content} head Also drawn while `data` is null.
 * @property {(params: Params, data: any) => Content} body
 *
 * @typedef {object} State
 * @property {"open" | "starting" | "lost"} connection
 * @property {{active: boolean, cluster: object} | null} summary
 * @property {any} data What the view last loaded. It outlasts a lost connection.
 * @property {Date | null} updated When that was.
 * @property {Refusal | null} refusal In place of `data`.
 * @property {boolean} paused
 */

const REFRESH_MS = 2000;
const TYPING_MS = 150;

/** @type {Map<string, View>} */
const VIEWS = new Map([
  ["queues", queuesView],
  ["queue", queueView],
  ["apps", appsView],
  ["explain", explainView],
  ["nodes", nodesView],
  ["unplaced", unplacedView],
  ["usage", usageView],
]);

/** @type {View} */
const unknownView = {
  section: "",
  title: () => "Not found",
  load: async () => ({}),
  head: () => heading("Not found"),
  body: () => card(null, empty("There is no such view", "Choose one of the tabs above.")),
};

/** @type {State} */
const state = {
  connection: "open",
  summary: null,
  data: null,
  updated: null,
  refusal: null,
  paused: false,
};
let loading = new AbortController();
let timer;

function current() {
  const { view, params } = currentRoute();
  return { view: VIEWS.get(view) ?? unknownView, params };
}

function draw() {
  const { view, params } = current();
  const { data, refusal, connection } = state;
  document.title = `${view.title(params)} · Fairlead`;
  patch(
    document.getElementById("page"),
    header(state, view.section, togglePause),
    h(
      "main",
      { "aria-busy": !data && !refusal },
      connectionNotice(state),
      connection === "open" && suspensionNotice(state.summary?.cluster),
      view.head(params, data),
      refusal && card(null, refused(refusal)),
      data && h("div.body", { class: connection !== "open" && "stale" }, view.body(params, data)),
    ),
    footer(),
  );
}

/** @returns {Promise<Partial<State>>} */
async function load(get) {
  const { view, params } = current();
  const loaded = { connection: "open", data: null, refusal: null, updated: new Date() };
  try {
    loaded.data = await view.load(get, params);
  } catch (error) {
    if (!(error instanceof Refusal) || error.status >= 500) throw error;
    loaded.refusal = error;
  }
  const summary = loaded.data?.cluster ? loaded.data : await get("queues", { limit: "1" });
  return { ...loaded, summary };
}

async function refresh() {
  stopRefreshing();
  const { signal } = (loading = new AbortController());
  const news = await load(client(signal)).catch((error) => ({
    connection: error.status === 503 ? "starting" : "lost",
  }));
  if (signal.aborted) return;
  Object.assign(state, news);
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
  else if (state.data) stopRefreshing();
  draw();
}

function navigate() {
  state.data = state.refusal = null;
  draw();
  scrollTo(0, 0);
  document.querySelector("h1").focus();
  refresh();
}

addEventListener("hashchange", navigate);
addEventListener("redraw", draw);
addEventListener("paramschange", () => {
  stopRefreshing();
  timer = setTimeout(refresh, TYPING_MS);
  draw();
});
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !state.paused) refresh();
});

draw();
refresh();
