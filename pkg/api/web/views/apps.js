// Lists of applications.

import { h } from "../dom.js";
import { amounts, consumption, counted, number, timeBetween } from "../format.js";
import {
  appLink,
  aside,
  badge,
  card,
  causeBadge,
  empty,
  filterBox,
  heading,
  PAGE_SIZE,
  pager,
  queueLink,
  table,
  toggle,
  toolbar,
} from "../widgets.js";

function gangNote({ state, size, domains }) {
  const where = domains.length > 1 ? counted(domains.length, "domain") : domains[0]?.domain;
  return `gang of ${number(size)}, ${state}${where ? ` in ${where}` : ""}`;
}

function stateCell(app) {
  const notes = [
    app.gang && gangNote(app.gang),
    app.reservedNodes.length > 0 && `${counted(app.reservedNodes.length, "node")} reserved`,
    app.locality && `locality: ${app.locality}`,
  ].filter(Boolean);
  return [app.why ? causeBadge(app.why) : badge("Running", "good"), aside(notes.join(" · "))];
}

export const waitingPods = (app) => app.pendingPods + app.unplacedPods;

function podsCell(app) {
  const waiting = waitingPods(app);
  return [
    h("span", { title: "Granted or running" }, number(app.livePods)),
    waiting > 0 && h("span.waiting", { title: "Waiting" }, ` +${number(waiting)}`),
  ];
}

/** @param {{apps: object[], time: string, continue: string | null}} page */
export function appTable(page) {
  const columns = [
    { title: "Application", cell: (app) => [appLink(app), aside(app.namespace)] },
    { title: "State", cell: stateCell },
    { title: "Queue", cell: (app) => queueLink(app.queue) },
    { title: "Pods +waiting", class: "number", cell: podsCell },
    { title: "Used", class: "number", cell: (app) => amounts(app.used) },
    { title: "Headroom", class: "number", cell: (app) => amounts(app.headroom) },
    {
      title: "Consumed",
      class: "number",
      cell: (app) => [consumption(app)[0], aside(consumption(app)[1])],
    },
    { title: "Age", class: "number", cell: (app) => timeBetween(app.started, page.time) },
  ];
  return [
    page.apps.length > 0
      ? table(
          "applications",
          columns,
          page.apps,
          (app) => `${app.queue} ${app.namespace} ${app.name}`,
        )
      : empty("No applications", "They show here while they have pods that run or wait."),
    pager(page),
  ];
}

/** @type {import("../main.js").View} */
export const appsView = {
  section: "apps",
  title: () => "Applications",
  asks: ["queue", "namespace", "user", "waiting", "continue"],
  load: (get, { queue, namespace, user, waiting, continue: from }) =>
    get("apps", {
      queue,
      namespace,
      user,
      waiting,
      ignoreCase: "true",
      limit: PAGE_SIZE,
      continue: from,
    }),
  head: () => [
    heading("Applications"),
    toolbar(
      filterBox("namespace", "Namespace"),
      filterBox("queue", "Queue"),
      filterBox("user", "User"),
      toggle("waiting", "Only waiting"),
    ),
  ],
  body: (params, page) => card(null, appTable(page)),
};
