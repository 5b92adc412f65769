// A table that changes only the cells that differ, so a click, the focus and a selection survive updates.

import { element } from "../dom.js";

/**
 * A cell with `onclick` is a button.
 * @typedef {string | {text: string, className?: string, onclick?: () => unknown}} Cell
 */

/**
 * @template Item
 * @param {HTMLElement} within
 * @param {string} empty What to say when there are no rows.
 * @param {[heading: string, cell: (item: Item) => Cell, className?: string][]} columns
 * @returns {(items: Item[]) => void} Shows these rows.
 */
export function table(within, empty, columns) {
  const body = /** @type {HTMLTableSectionElement} */ (element("tbody", {}));
  const headings = columns.map(([heading, , className = ""]) => element("th", { className }, heading));
  const whole = element("table", { hidden: true }, element("thead", {}, element("tr", {}, ...headings)), body);
  const nothing = element("p", { className: "hint" }, "…");
  within.append(whole, nothing);

  return (items) => {
    whole.hidden = !items.length;
    nothing.textContent = items.length ? "" : empty;
    while (body.rows.length > items.length) body.deleteRow(-1);
    items.forEach((item, index) => {
      const row = body.rows[index] ?? body.insertRow();
      columns.forEach(([, cell, className = ""], place) => {
        fill(row.cells[place] ?? Object.assign(row.insertCell(), { className }), cell(item));
      });
    });
  };
}

/**
 * @param {HTMLElement} cell
 * @param {Cell} content
 */
function fill(cell, content) {
  const { text, className = "", onclick = null } = typeof content === "string" ? { text: content } : content;
  const tag = onclick ? "BUTTON" : "SPAN";
  if (cell.firstElementChild?.tagName !== tag) cell.replaceChildren(element(tag, {}));
  const inner = Object.assign(/** @type {HTMLElement} */ (cell.firstElementChild), { className, onclick });
  if (inner.textContent !== text) inner.textContent = text;
}
