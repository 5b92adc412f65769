// The home screen: the composer, and the live timeline.

import { find, onSubmit, showScreen } from "./dom.js";
import { postRows } from "./posts.js";

/** @import { Client } from "../js/index.js" */

/**
 * @param {Client} client
 * @param {(error: import("../js/index.js").FeedlineError) => void} onError
 * @returns {() => void} Leaves the screen.
 */
export function showHome(client, onError) {
  showScreen("home");
  runComposer(client, find(".composer"));
  onSubmit(find(".follow"), () =>
    client.follow("user", find(".follow input").value.trim().replace(/^@/, "")),
  );

  const timeline = client.homeTimeline();
  const showPosts = postRows(find(".posts"));
  const older = find("footer button");
  older.onclick = timeline.loadMore;
  // A screen ahead, so that the reader seldom waits.
  const nearEnd = new IntersectionObserver(
    (entries) => entries.some((entry) => entry.isIntersecting) && timeline.loadMore(),
    { rootMargin: "100% 0px" },
  );

  const stopWatching = timeline.subscribe(({ items, hasMore, loading, error }) => {
    showPosts(items);
    older.hidden = !hasMore;
    older.disabled = loading;
    const end = items.length ? "That is everything." : "Nothing here yet. Write a post, or follow someone.";
    find("footer .hint").textContent = hasMore || error ? "" : loading ? "Loading…" : end;
    find("footer .problem").textContent = error?.message ?? "";

    // Observing anew reports again, in case the end is still near. After a failure the button retries.
    nearEnd.disconnect();
    if (error) onError(error);
    else if (hasMore && !loading) nearEnd.observe(older);
  });

  return () => {
    stopWatching();
    nearEnd.disconnect();
  };
}

/**
 * @param {Client} client
 * @param {HTMLFormElement} form
 */
function runComposer(client, form) {
  /** @type {HTMLTextAreaElement} */
  const draft = find("textarea", form);
  // One key for each draft: sending it again after a lost answer does not post it twice.
  let idempotencyKey = "";
  draft.oninput = () => (idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-"));
  draft.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  onSubmit(form, () => client.createPost({ body: draft.value.trim() }, { idempotencyKey }));
}
