// One pod or application, and why it waits.

import { legend, limitBar } from "../bars.js";
import { h } from "../dom.js";
import {
  amounts,
  capitalized,
  causeName,
  consumption,
  counted,
  exactAmount,
  number,
  resourceName,
  timeBetween,
} from "../format.js";
import {
  ancestry,
  appLink,
  badge,
  card,
  facts,
  heading,
  nodeLink,
  podHref,
  podLink,
  poolLink,
  queueLink,
  toneOf,
} from "../widgets.js";
import { waitingPods } from "./apps.js";
import { POD_PAGE_ASKS, podBadges, podPage, podTable } from "./pods.js";

const sentence = (text) => text && `${capitalized(text)}.`;

function limit(figures, cause) {
  const show = (value) => exactAmount(figures.resource, value);
  const [used, asked, most] =
    cause === "gang"
      ? ["Pods present", "Missing", "Gang size"]
      : [`${resourceName(figures.resource)} used`, "Asked for", "Limit"];
  return h(
    "div.limit",
    {},
    limitBar(figures),
    legend({
      used: `${used}: ${show(figures.used)}`,
      pending: `${asked}: ${show(figures.asked)}`,
      max: `${most}: ${show(figures.limit)}`,
    }),
  );
}

function obstacleFacts({ pod, node, hostPort, topologyKey, domain, volumeClaim, resourceClaim }) {
  return [
    pod && ["Pod in the way", podLink(pod)],
    node && ["Node", nodeLink(node)],
    hostPort && ["Host port", hostPort],
    topologyKey && ["Topology", domain ? `${topologyKey}=${domain}` : topologyKey],
    volumeClaim && ["Volume claim", volumeClaim],
    resourceClaim && ["Resource claim", resourceClaim],
  ];
}

function whyItWaits({ time, app, pod, explanation }) {
  const { cause, message, detail, remedy, queue, pool, figures, obstacle, podsAhead, until } =
    explanation;
  return h(
    "section.verdict",
    { class: toneOf(cause) },
    h("h2", {}, causeName(cause)),
    h("p.message", {}, sentence(message)),
    detail && h("p.detail", {}, sentence(detail)),
    figures && limit(figures, cause),
    remedy && h("p.remedy", {}, h("strong", {}, "What would lift it"), sentence(remedy)),
    facts([
      app && ["Next pod", h("a", { href: podHref(pod) }, pod.name)],
      queue && ["Limit of queue", queueLink(queue)],
      pool && ["In pool", poolLink(pool)],
      ...(obstacle ? obstacleFacts(obstacle) : []),
      podsAhead !== null && ["Ahead in its queue", counted(podsAhead, "pod")],
      until && [cause === "budget" ? "Renews in" : "Ends in", timeBetween(time, until)],
    ]),
  );
}

/** The tone, title and message for a reply that has no explanation. */
function briefVerdict({ app, pod }) {
  // The pod is read after its application, and may have started or gone by then.
  if (app?.why) return [toneOf(app.why.cause), causeName(app.why.cause), sentence(app.why.message)];
  if (app) return ["good", "Running", "None of its pods waits."];
  if (pod.state === "foreign") {
    return ["plain", "Not Fairlead's", "Another scheduler is in charge of this pod."];
  }
  return ["good", capitalized(pod.state), ["It has room on ", nodeLink(pod.node), "."]];
}

function verdict(data) {
  if (data.explanation) return whyItWaits(data);
  const [tone, title, message] = briefVerdict(data);
  return h("section.verdict", { class: tone }, h("h2", {}, title), h("p.message", {}, message));
}

function gangFacts({ state, size, placedPods, domains }) {
  const line = ({ topologyKey, domain, pods }) =>
    h("div", { title: topologyKey }, `${domain} · ${counted(pods, "pod")}`);
  return [
    ["Gang", `${capitalized(state)} · ${number(placedPods)} of ${number(size)} pods placed`],
    domains.length > 0 && ["Domains", domains.map(line)],
  ];
}

function appFacts(app, now) {
  return facts([
    app.displayName && ["Application", app.name],
    ["Queue", queueLink(app.queue)],
    app.movedFrom.length > 0 && ["Moved from", app.movedFrom.join(", ")],
    ["User", app.user],
    ["Priority", number(app.priority)],
    ["Age", timeBetween(app.started, now)],
    ["Used", amounts(app.used)],
    ["Pending", amounts(app.pending)],
    ["Headroom", amounts(app.headroom)],
    ["Consumed", consumption(app).join(" · ")],
    ["Pods", `${number(app.livePods)} granted or running · ${number(waitingPods(app))} waiting`],
    ["Completed pods", number(app.completedPods)],
    ...(app.gang ? gangFacts(app.gang) : []),
    ["Locality level", app.locality ?? "No preference"],
    [
      "Reservations",
      app.reservedNodes.length ? app.reservedNodes.map((node) => [nodeLink(node), " "]) : "–",
    ],
  ]);
}

function podFacts(pod, now) {
  return facts([
    ["Application", pod.app ? appLink({ ...pod, name: pod.app }) : "–"],
    ["Queue", pod.queue ? queueLink(pod.queue) : "–"],
    ["State", capitalized(pod.state)],
    [pod.state === "waiting" ? "Reservation" : "Node", pod.node ? nodeLink(pod.node) : "–"],
    pod.pool && ["Pool", poolLink(pod.pool)],
    ["Request", amounts(pod.request)],
    ["Charge", amounts(pod.charge)],
    ["Priority", number(pod.priority)],
    ["Age", timeBetween(pod.created, now)],
  ]);
}

/** @type {import("../main.js").View} */
export const explainView = {
  section: "apps",
  title: ({ namespace = "", name = "" }) => `${namespace}/${name}`,
  asks: ["kind", "queue", "namespace", "name", ...POD_PAGE_ASKS],

  async load(get, params) {
    const { kind, queue, namespace, name } = params;
    const reply = await get("explain", { kind, queue, namespace, name });
    if (!reply.app) return reply;
    const owner = { queue: reply.app.queue, namespace, app: reply.app.name };
    return { ...reply, page: await get("pods", { ...owner, ...podPage(params) }) };
  },

  head(params, data) {
    const { app, pod } = data ?? {};
    const owner = !app && pod?.app ? [appLink({ ...pod, name: pod.app })] : [];
    const named = app?.displayName ? { ...params, name: app.displayName } : params;
    return heading(this.title(named), {
      crumbs: [...ancestry((app ?? pod)?.queue), ...owner],
      badges: data && (app ? badge("application") : [badge("pod"), podBadges(pod)]),
    });
  },

  body: (params, data) => [
    verdict(data),
    card(null, data.app ? appFacts(data.app, data.time) : podFacts(data.pod, data.time)),
    data.page && card("Pods", podTable(data.page)),
  ],
};
