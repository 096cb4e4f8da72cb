// Shortcuts. Everything is also a link or a button, and so in reach of the Tab key.

export function focusRow(row) {
  const link = row?.querySelector("a");
  if (row && !link) row.tabIndex = -1;
  (link ?? row)?.focus();
}

const allRows = () => [...document.querySelectorAll("main tbody tr")];

const firstRowAfter = (box) =>
  allRows().find((row) => box.compareDocumentPosition(row) & Node.DOCUMENT_POSITION_FOLLOWING);

/** Moves to the next row in that direction. */
function step(direction) {
  const rows = allRows();
  const at = rows.indexOf(document.activeElement.closest("tr"));
  focusRow(rows[at < 0 ? 0 : at + direction]);
}

function fold(row, open) {
  row.querySelector(`button[aria-expanded="${!open}"]`)?.click();
}

function onKeyInBox(event) {
  if (event.key === "Escape") {
    event.preventDefault(); // Or a filter would be cleared.
    event.target.blur();
  } else if (event.key === "ArrowDown" && !event.target.matches("select, [type=date]")) {
    event.preventDefault();
    focusRow(firstRowAfter(event.target));
  }
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    onKeyInBox(event);
    return;
  }
  const row = event.target.closest("tbody tr");
  const action = {
    "/": () => document.querySelector("main input.filter")?.focus(),
    e: () => document.querySelector("header input").focus(),
    j: () => step(1),
    k: () => step(-1),
    // Outside a table the arrows go on scrolling.
    ...(row && {
      ArrowDown: () => step(1),
      ArrowUp: () => step(-1),
    }),
    // In a row that does not fold, these scroll its table.
    ...(row?.querySelector("button.fold") && {
      ArrowRight: () => fold(row, true),
      ArrowLeft: () => fold(row, false),
    }),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}
