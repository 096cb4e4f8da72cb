// Brings back the scroll position on Back, Forward and Reload. The browser's own attempt comes too
// early, while the view is still empty.

/** @type {Map<number, number>} By entry of the history. */
const positions = new Map();
let entry = null;
/** @type {number | null} Where to go once there is something to scroll. */
let wanted = null;

history.scrollRestoration = "manual";

const position = () => wanted ?? scrollY;

/** Call it at each new entry of the history, while the page still shows the one before. */
export function enterEntry() {
  if (entry !== null) positions.set(entry, position());
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  entry = history.state.entry;
  wanted = positions.get(entry) ?? history.state.position ?? 0;
}

/** Call it whenever a view has been drawn in full. Only the first call for an entry scrolls. */
export function restoreScroll() {
  if (wanted > 0) scrollTo(0, wanted);
  wanted = null;
}

// The positions above end with the document. By pagehide, the entry can no longer be changed.
addEventListener("beforeunload", () => history.replaceState({ entry, position: position() }, ""));
