// Keeps a container's children in step with a list.

/**
 * @template Item
 * @typedef {{node: HTMLElement, update: (item: Item) => void}} Row
 */

/**
 * Gives a function that makes the container show a list of items. It leaves alone the rows that have not
 * changed, so that the reader's place, selection and focus survive.
 * @template {{id: string}} Item
 * @param {HTMLElement} container
 * @param {(item: Item) => Row<Item>} makeRow
 */
export function rows(container, makeRow) {
  /** @type {Map<string, {item: Item, row: Row<Item>}>} */
  let shown = new Map();

  return (/** @type {Item[]} */ items) => {
    const before = shown;
    shown = new Map();
    for (const item of items) {
      const known = before.get(item.id);
      const row = known?.row ?? makeRow(item);
      if (known?.item !== item) row.update(item);
      shown.set(item.id, { item, row });
    }

    for (const [id, { row }] of before) if (!shown.has(id)) row.node.remove();
    const focused = /** @type {HTMLElement | null} */ (document.activeElement);
    let next = container.firstElementChild;
    for (const { row } of shown.values()) {
      if (row.node === next) next = row.node.nextElementSibling;
      else container.insertBefore(row.node, next);
    }
    // A row that is moved loses it.
    if (focused !== document.activeElement) focused?.focus();
  };
}
