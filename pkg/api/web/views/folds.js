// Which branches of a tree the reader has opened or closed. They are in the route, so that a link
// brings them back, and only those that differ from how the tree starts are named.

import { setParams } from "../route.js";

const listed = (text) => new Set(text ? text.split(",") : []);

/** A search has a parameter to itself, so that branches closed before it hide no match. */
const closedParam = (params) => (params.search ? "folded" : "closed");

/** @returns {(path: string, startsOpen: boolean) => boolean} */
export function openness(params) {
  const [open, closed] = [listed(params.open), listed(params[closedParam(params)])];
  return (path, startsOpen) => {
    const name = encodeURIComponent(path);
    return !closed.has(name) && (startsOpen || open.has(name));
  };
}

export function setOpen(params, path, startsOpen, isOpen) {
  const name = encodeURIComponent(path);
  const changed = (param, isListed) => {
    const names = listed(params[param]);
    if (isListed) names.add(name);
    else names.delete(name);
    return { [param]: [...names].join(",") };
  };
  setParams({
    ...(!params.search && changed("open", isOpen && !startsOpen)),
    ...changed(closedParam(params), !isOpen && startsOpen),
  });
}
