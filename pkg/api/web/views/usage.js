// What has been used: a plot by day, and the totals.

import { h } from "../dom.js";
import { counted, number, resourceName } from "../format.js";
import { hoursName, hoursText, inUnits, percentText } from "../hours.js";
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
  table,
  toolbar,
} from "../widgets.js";

const PLOTTED = 6; // As many as usage.css has colours.
const LISTED = 20;
const LONGEST_KEPT_MS = 30_000;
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
  return Array.from({ length: count }, (_, i) =>
    new Date(first + i * DAY_MS).toISOString().slice(0, 10),
  );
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
  const showAll = () => setParams({ all: "true" });
  return [
    table("usage", columns, lines, (line) => line.key),
    rest.length > 0 &&
      h("div.pager", {}, button(`Show all ${number(rows.length)} rows`, null, showAll, "all")),
  ];
}

function dayBox(param, label, day) {
  return h("input", {
    key: param,
    type: "date",
    name: param,
    "aria-label": label,
    title: label,
    value: day ?? "",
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
  lastsMs: ({ rows }) => Math.min(rows.flatMap((row) => row.days).length, LONGEST_KEPT_MS),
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
      dayBox("since", "First day, in UTC", reply?.since),
      dayBox("until", "Last day, in UTC", reply?.until),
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
          ? plot(reply, rows, resource)
          : empty("No usage", "No pod ran on these days, or none that matches the filters."),
      ),
      rows.length > 0 &&
        card("Totals", totals(GROUPS[reply.by], rows, resources, resource, listed)),
    ];
  },
};
