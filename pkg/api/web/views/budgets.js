// How much of their budgets queues have spent.

import { gauge } from "../bars.js";
import { h } from "../dom.js";
import { hoursName, hoursText, inUnits } from "../hours.js";
import { aside, badge, notice, queueLink, table } from "../widgets.js";

const NEARLY_SPENT = 0.8;

const SPENT = { text: "spent", tone: "bad", effect: "New work waits until it renews" };
const NEARLY = { text: "nearly spent", tone: "warn", effect: "At 100%, new work waits" };

function levelOf(spent, limit) {
  if (spent >= limit) return SPENT;
  return spent >= limit * NEARLY_SPENT ? NEARLY : null;
}

/** One for each resource in its own budget. While budgets are suspended none has a level. */
function linesOf({ path, budget }, { budgetsSuspended }) {
  return Object.entries(budget?.hours ?? {}).map(([resource, limit]) => {
    const spent = budget.spentHours[resource] ?? 0;
    const level = budgetsSuspended ? null : levelOf(spent, limit);
    return { path, budget, resource, spent, limit, level };
  });
}

/** For the most spent resource of any of these queues. */
export function budgetBadge(queues, cluster) {
  const levels = queues.flatMap((queue) => linesOf(queue, cluster)).map((line) => line.level);
  const level = [SPENT, NEARLY].find((each) => levels.includes(each));
  return level && badge(`budget ${level.text}`, level.tone, level.effect);
}

function stateCell({ level }, { budgetsSuspended }) {
  if (budgetsSuspended) return badge("suspended");
  return level ? [badge(level.text, level.tone), aside(level.effect)] : badge("in credit", "good");
}

/** False if none of the queues has a budget. */
export function budgetTable(queues, cluster) {
  const lines = queues.flatMap((queue) => linesOf(queue, cluster));
  const spentCell = ({ resource, spent, limit, level }) => {
    const show = (hours) => hoursText(inUnits(resource, hours));
    return h(
      "div",
      { class: level?.tone },
      gauge(spent, limit),
      aside(`${show(spent)} of ${show(limit)}`),
    );
  };
  const columns = [
    {
      title: "Budget",
      cell: (line) => [hoursName(line.resource), aside(`for each ${line.budget.period}`)],
    },
    { title: "Spent", class: "chart", cell: spentCell },
    { title: "State", cell: (line) => stateCell(line, cluster) },
    { title: "Of queue", cell: (line) => queueLink(line.path) },
    {
      title: "Renews",
      class: "number",
      cell: ({ budget }) => `${budget.renews.slice(0, 10)} ${budget.renews.slice(11, 16)} UTC`,
    },
  ];
  return (
    lines.length > 0 && table("budgets", columns, lines, (line) => `${line.path} ${line.resource}`)
  );
}

export const suspensionNotice = (cluster) =>
  cluster?.budgetsSuspended &&
  notice(
    "warn",
    "Budgets are suspended.",
    "The stored usage cannot be read, so no budget holds work back. " +
      "Fairlead's log has the cause, under “stored state unreadable”.",
  );
