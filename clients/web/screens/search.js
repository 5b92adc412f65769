// Finding posts.

import { element } from "../dom.js";
import { links } from "../links.js";
import { directory } from "../parts/directory.js";
import { postResult } from "../parts/post.js";

/** @type {import("../screen.js").Draw} */
export async function search(screen) {
  const { client, query } = screen;
  const text = query.get("q") ?? "";
  const field = element("input", {
    type: "search",
    ariaLabel: "Search for",
    placeholder: "Words, or a pasted error",
    value: text,
    dir: "auto",
    required: true,
  });
  const form = element("form", { className: "row", role: "search" }, field, element("button", {}, "Search"));
  form.onsubmit = (event) => {
    event.preventDefault();
    const wanted = field.value.trim();
    if (wanted === text) void screen.redraw();
    else location.hash = links.search(wanted);
  };

  const results =
    text !== "" &&
    (await directory(screen, (paging) => client.search(text, paging), postResult, "Nothing was found."));
  screen.show(element("div", { className: "heading" }, element("h1", {}, "Search")), form, results);
  if (!text) queueMicrotask(() => field.focus());
}
