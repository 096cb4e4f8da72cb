// What has been used: a plot by day, and the totals.

import { h } from "../dom.js";
import { counted, percentText, resourceName } from "../format.js";
import { hoursName, hoursText, inUnits } from "../hours.js";
import { plotByDay, swatch } from "../plot.js";
import { href, hrefWith, isOn, setParams } from "../route.js";
import {
  button,
  card,
  choice,
  empty,
  filterBox,
  heading,
  notice,
  queueLink,
  showAll,
  table,
  toolbar,
} from "../widgets.js";

const PLOTTED = 6; // As many as usage.css has colours.
const LISTED = 20;
const DAY_MS = 86_400_000;
const MOST_DAYS = 430; // More than is kept.

// `since` counts back from today, which is the last day.
const SPANS = [
  ["6d", "7 days"],
  ["29d", "30 days"],
  ["89d", "90 days"],
  ["364d", "A year"],
];
const USUAL_SPAN = "29d";

const GROUPS = {
  queue: { title: "Queue", link: (path) => href("queue", { path }) },
  user: { title: "User", link: (user) => href("apps", { user }) },
  namespace: { title: "Namespace", link: (namespace) => href("apps", { namespace }) },
  pool: { title: "Pool", link: (pool) => href("queues", { pool }) },
};

const hoursOf = ({ resourceSeconds }, resource) =>
  inUnits(resource, (resourceSeconds[resource] ?? 0) / 3600);

const dayText = (ms) => new Date(ms).toISOString().slice(0, 10);

const nameOf = (row) => row.key || "(none)";

function resourcesOf(rows) {
  const named = rows.flatMap((row) => Object.keys(row.resourceSeconds));
  return [...new Set(["vcores", "memory", ...named.sort()])];
}

/** The reply's days, without those that are yet to come or too old to be kept. */
function daysOf({ since, until, time }) {
  const today = Date.parse(time.slice(0, 10));
  const first = Math.max(Date.parse(since), today - MOST_DAYS * DAY_MS);
  const count = (Math.min(Date.parse(until), today) - first) / DAY_MS + 1;
  return Array.from({ length: count }, (_, i) => dayText(first + i * DAY_MS));
}

function seriesOf(name, colour, rows, resource) {
  const byDay = new Map();
  for (const row of rows) {
    for (const each of row.days) {
      byDay.set(each.day, (byDay.get(each.day) ?? 0) + hoursOf(each, resource));
    }
  }
  return { name, colour, byDay };
}

function plot(reply, rows, resource) {
  const rest = rows.slice(PLOTTED);
  const series = rows
    .slice(0, PLOTTED)
    .map((row, i) => seriesOf(nameOf(row), `series${i}`, [row], resource));
  if (rest.length > 0) {
    series.push(seriesOf(counted(rest.length, "other"), "others", rest, resource));
  }
  return plotByDay(daysOf(reply), series, hoursName(resource));
}

/** @type {WeakMap<object, {key: string, content: import("../dom.js").Content}>} By reply. */
const lastPlots = new WeakMap();

/** A reply outlasts many draws, and a large one is slow to sum. `rows` match `search`. */
function keptPlot(reply, rows, resource, search) {
  const key = JSON.stringify([resource, search]);
  if (lastPlots.get(reply)?.key !== key) {
    lastPlots.set(reply, { key, content: plot(reply, rows, resource) });
  }
  return lastPlots.get(reply).content;
}

function totals(group, rows, resources, resource, listed) {
  const sum = (some, of) => some.reduce((hours, row) => hours + hoursOf(row, of), 0);
  const whole = sum(rows, resource);
  const named = (row, i) => ({
    key: `row ${row.key}`,
    name: [
      swatch(i < PLOTTED ? `series${i}` : "others"),
      row.key ? h("a", { href: group.link(row.key) }, row.key) : nameOf(row),
    ],
    rows: [row],
  });
  const rest = rows.slice(listed);
  const lines = [
    ...rows.slice(0, listed).map(named),
    rest.length > 0 && {
      key: "others",
      name: [swatch("others"), counted(rest.length, "other")],
      rows: rest,
    },
    { key: "total", name: "Total", rows },
  ].filter(Boolean);
  const hoursColumn = (of) => ({
    title: hoursName(of),
    class: "number",
    cell: (line) => hoursText(sum(line.rows, of)),
  });
  const columns = [
    { title: group.title, cell: (line) => line.name },
    hoursColumn(resource),
    {
      title: "Part",
      class: "number",
      cell: (line) => (whole > 0 ? percentText(sum(line.rows, resource) / whole) : "–"),
    },
    ...resources.filter((other) => other !== resource).map(hoursColumn),
  ];
  return [table("usage", columns, lines, (line) => line.key), showAll(listed, rows.length)];
}

/** The day that `since` or `until` names, for when no reply says so. */
function dayNamed(text) {
  const [, back] = text.match(/^(\d{1,4})d$/) ?? [];
  return back ? dayText(Date.now() - back * DAY_MS) : text;
}

function dayBox(param, label, day) {
  return h("input", {
    key: param,
    type: "date",
    name: param,
    "aria-label": label,
    title: label,
    value: day,
    onchange: (event) => setParams({ [param]: event.target.value }),
  });
}

function spanChoice({ since = USUAL_SPAN, until }) {
  const option = ([value, label]) =>
    button(label, value === since && !until, () => setParams({ since: value, until: null }), value);
  return h("div.choice", { role: "group", "aria-label": "span" }, SPANS.map(option));
}

/** @type {import("../main.js").View} */
export const usageView = {
  section: "usage",
  title: () => "Usage",
  asks: ["since", "until", "by", "queue"],
  // A large reply is dear to make, so it serves a millisecond for each figure of a day in it.
  lastsMs: ({ rows }) => rows.reduce((count, row) => count + row.days.length, 0),
  load: (get, { since, until, by, queue }) =>
    get("usage", { since: since || USUAL_SPAN, until, by, queue, daily: "true" }),

  head: (params, reply) => [
    heading("Usage"),
    toolbar(
      choice(
        "by",
        Object.entries(GROUPS).map(([by, { title }]) => [by, title]),
        params.by || "queue",
      ),
      spanChoice(params),
      dayBox("since", "First day, in UTC", reply?.since ?? dayNamed(params.since || USUAL_SPAN)),
      dayBox("until", "Last day, in UTC", reply?.until ?? dayNamed(params.until || "0d")),
      params.queue && [
        h("span.scope", {}, "In ", queueLink(params.queue)),
        h("a.button", { href: hrefWith({ queue: null }) }, "All queues"),
      ],
    ),
  ],

  body(params, reply) {
    const resources = resourcesOf(reply.rows);
    const resource = resources.includes(params.resource) ? params.resource : "vcores";
    const search = (params.search ?? "").toLowerCase();
    const rows = reply.rows
      .filter((row) => row.key.toLowerCase().includes(search))
      .sort((a, b) => hoursOf(b, resource) - hoursOf(a, resource));
    const listed = isOn(params.all) ? rows.length : LISTED;
    return [
      !reply.complete &&
        notice(
          "warn",
          "These figures are incomplete.",
          "They lack the stored usage, which cannot be read. Do not bill from them.",
        ),
      card(
        "By day",
        toolbar(
          filterBox("search", `Filter ${reply.by}s`),
          choice(
            "resource",
            resources.map((name) => [name, resourceName(name)]),
            resource,
          ),
        ),
        rows.length > 0
          ? keptPlot(reply, rows, resource, search)
          : empty("No usage", "No pod ran on these days, or none that matches the filters."),
      ),
      rows.length > 0 &&
        card("Totals", totals(GROUPS[reply.by], rows, resources, resource, listed)),
    ];
  },
};
