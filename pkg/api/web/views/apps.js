// Lists of applications, and their totals by user.

import { h } from "../dom.js";
import { amounts, consumption, counted, number, resourceName, timeBetween } from "../format.js";
import { currentRoute, hrefWith, isOn } from "../route.js";
import {
  appLink,
  aside,
  badge,
  card,
  causeBadge,
  empty,
  filterBox,
  heading,
  menu,
  PAGE_SIZE,
  pager,
  podsCell,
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

const noApps = () =>
  empty("No applications", "They show here while they have pods that run or wait.");

const podsColumn = {
  title: "Pods +waiting",
  class: "number",
  sort: { key: "pods" },
  cell: (row) => podsCell(row.livePods, waitingPods(row)),
};

const usedColumn = {
  title: "Used",
  class: "number",
  sort: { key: "vcores" },
  cell: (row) => amounts(row.used),
};

const nameCell = (app) => [appLink(app), aside(app.namespace, app.displayName && ` · ${app.name}`)];

/** @param {{apps: object[], time: string, continue: string | null}} page */
function appTable(page) {
  const columns = [
    { title: "Application", sort: { key: "name", ascends: true }, cell: nameCell },
    { title: "State", cell: stateCell },
    {
      title: "Queue",
      sort: { key: "queue", ascends: true, usual: true },
      cell: (app) => queueLink(app.queue),
    },
    podsColumn,
    usedColumn,
    { title: "Headroom", class: "number", cell: (app) => amounts(app.headroom) },
    {
      title: "Consumed",
      class: "number",
      sort: { key: "consumed" },
      cell: (app) => [consumption(app)[0], aside(consumption(app)[1])],
    },
    {
      title: "Age",
      class: "number",
      sort: { key: "age" },
      cell: (app) => timeBetween(app.started, page.time),
    },
  ];
  return [
    page.apps.length > 0
      ? table(
          "applications",
          columns,
          page.apps,
          (app) => `${app.queue} ${app.namespace} ${app.name}`,
        )
      : noApps(),
    pager(page),
  ];
}

const NO_ORDER = { sort: null, reverse: null };

/** @param {{users: object[], totals: object, continue: string | null}} page */
function userTable(page) {
  const userCell = ({ user }) =>
    user ? h("a", { href: hrefWith({ ...NO_ORDER, byUser: null, user }) }, user) : "All users";
  const columns = [
    { title: "User", sort: { key: "user", ascends: true }, cell: userCell },
    {
      title: "Applications",
      class: "number",
      sort: { key: "apps" },
      cell: (row) => number(row.apps),
    },
    podsColumn,
    usedColumn,
    { title: "Pending", class: "number", cell: (row) => amounts(row.pending) },
  ];
  return [
    page.users.length > 0
      ? table("users", columns, [...page.users, page.totals], (row) => `user ${row.user}`)
      : noApps(),
    pager(page),
  ];
}

/** For the orders that no column stands for. */
function orderMenu(page) {
  const { sort } = currentRoute().params;
  const rows = page?.users ?? page?.apps ?? [];
  const names = [...rows.flatMap((row) => Object.keys(row.used)), sort ?? ""];
  const devices = [...new Set(names.filter((name) => name.includes("/")))].sort();
  const options = [
    ["waiting", "By waiting pods"],
    ...["memory", ...devices].map((name) => [name, `By ${resourceName(name)} used`]),
    ...(page?.users ? [] : ["namespace", "user", "priority"].map((key) => [key, `By ${key}`])),
  ];
  // A column's order shows in its heading.
  const other = options.some(([key]) => key === sort) ? "" : (sort ?? "");
  return menu("sort", [[other, "Sort by…"], ...options], { reverse: null });
}

/** The parameters of the route that the next three go by, beside any filters of the view's. */
export const APP_LIST_ASKS = ["user", "waiting", "byUser", "sort", "reverse", "continue"];

/**
 * @param {import("../api.js").Get} get
 * @param {import("../route.js").Params} params
 * @param {import("../route.js").Params} filters
 */
export function loadAppList(get, params, filters) {
  const { user, waiting, byUser, sort, reverse, continue: from } = params;
  return get(isOn(byUser) ? "users" : "apps", {
    ...filters,
    user,
    waiting,
    sort,
    reverse,
    ignoreCase: "true",
    limit: PAGE_SIZE,
    continue: from,
  });
}

export const appListControls = (page) => [
  filterBox("user", "User"),
  toggle("waiting", "Only waiting"),
  toggle("byUser", "By user", NO_ORDER),
  orderMenu(page),
];

export const appList = (page) => (page.users ? userTable(page) : appTable(page));

/** @type {import("../main.js").View} */
export const appsView = {
  section: "apps",
  title: () => "Applications",
  asks: ["queue", "namespace", "name", ...APP_LIST_ASKS],
  load(get, params) {
    const { queue, namespace, name } = params;
    return loadAppList(get, params, { queue, namespace, name });
  },
  head: (params, page) => [
    heading("Applications"),
    toolbar(
      filterBox("namespace", "Namespace"),
      filterBox("queue", "Queue"),
      filterBox("name", "Name"),
      appListControls(page),
    ),
  ],
  body: (params, page) => card(null, appList(page)),
};
