// Brings back the scroll position on Back, Forward and Reload. The browser's own attempt comes too
// early, while the view is still empty.

/** @type {Map<number, number>} By entry of the history. */
const positions = new Map();
let entry = null;
/** @type {number | null} Where to go once there is something to scroll. */
let wanted = null;
/** Whether to go to the list that has pages instead. */
let listWanted = false;

history.scrollRestoration = "manual";

const position = () => wanted ?? scrollY;

/**
 * Call it at each new entry of the history, while the page still shows the one before.
 * @param {boolean} [turnsPage] It is another page of the same list.
 */
export function enterEntry(turnsPage = false) {
  listWanted = turnsPage && !history.state?.entry;
  if (entry !== null) positions.set(entry, position());
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  entry = history.state.entry;
  wanted = positions.get(entry) ?? history.state.position ?? 0;
}

/** A list that starts high in the window stays there, below its filters. */
function showList() {
  const card = document.querySelector(".card:has(nav.pager)");
  if (!card) return;
  if (card.getBoundingClientRect().top > innerHeight / 2) card.scrollIntoView();
  card.querySelector(".scroller")?.focus({ preventScroll: true });
}

/** Call it whenever a view has been drawn in full. Only the first call for an entry scrolls. */
export function restoreScroll() {
  if (listWanted) showList();
  else if (wanted > 0) scrollTo(0, wanted);
  wanted = null;
  listWanted = false;
}

// The positions above end with the document. By pagehide, the entry can no longer be changed.
addEventListener("beforeunload", () => history.replaceState({ entry, position: position() }, ""));
