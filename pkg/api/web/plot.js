// Stacked columns, one for each day.

import { h } from "./dom.js";
import { hoursText } from "./hours.js";

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} colour A class of usage.css.
 * @property {Map<string, number>} byDay
 */

/** The least round number that is no less than `value`, and whose half is round too. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

export const swatch = (colour) => h("span.dot", { class: colour });

/**
 * @param {string[]} days
 * @param {Series[]} series From the bottom up.
 * @param {string} unit
 */
export function plotByDay(days, series, unit) {
  const totalOn = (day) => series.reduce((sum, { byDay }) => sum + (byDay.get(day) ?? 0), 0);
  const top = roundUp(Math.max(0.02, ...days.map(totalOn)));
  const column = (day) => {
    const present = series.filter(({ byDay }) => byDay.get(day) > 0);
    const label = [
      `${day}: ${hoursText(totalOn(day))}`,
      ...present.map(({ name, byDay }) => `${name}: ${hoursText(byDay.get(day))}`),
    ].join("\n");
    const piece = ({ colour, byDay }) =>
      h(`span.${colour}`, { style: { height: `${(100 * byDay.get(day)) / top}%` } });
    return h(
      "div.day",
      { key: day, role: "img", "aria-label": label, title: label },
      present.map(piece),
    );
  };
  const marks = (texts) => texts.map((text) => h("span", {}, text));
  const entry = ({ name, colour }) => h("li", {}, swatch(colour), name);
  return [
    h(
      "figure.plot",
      {},
      h("figcaption", {}, `${unit} a day`),
      h("div.levels", {}, marks([top, top / 2, 0].map(hoursText))),
      h("div.days", { class: days.length > 60 && "dense" }, days.map(column)),
      h("div.dates", {}, marks([...new Set([days[0], days.at(-1)])])),
    ),
    h("ul.legend", { "aria-label": "Legend" }, series.map(entry)),
  ];
}
