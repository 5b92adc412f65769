// The end of a list, which fetches more before the reader gets there.

import { element } from "../dom.js";
import { button } from "./controls.js";
import { setText } from "./text.js";

/** @typedef {{hasMore: boolean, loading: boolean, error: Error | null}} Progress */

/**
 * @param {import("../screen.js").Screen} screen
 * @param {string} label Of the button, which serves after a failure, and for those who do not scroll.
 * @param {() => unknown} loadMore
 */
export function listEnd(screen, label, loadMore) {
  const more = button(label, loadMore, "quiet");
  const hint = element("p", { className: "hint" });
  const problem = element("p", { className: "problem", role: "alert" });
  const nearness = new IntersectionObserver(
    (entries) => entries.some((entry) => entry.isIntersecting) && loadMore(),
    { rootMargin: "150% 0px" },
  );
  screen.onEnd(() => nearness.disconnect());
  // What failed in an outage is worth another try after it.
  let mayRetry = false;
  screen.onEnd(
    screen.client.connection.subscribe(({ state }) => {
      mayRetry = state === "live" && !!problem.textContent && !more.hidden;
      if (mayRetry) nearness.observe(more);
    }),
  );

  return {
    node: element("div", { className: "list-end" }, hint, problem, more),
    /**
     * @param {Progress} progress
     * @param {string} last What to say when there is no more.
     */
    update({ hasMore, loading, error }, last) {
      more.hidden = !hasMore;
      setText(hint, hasMore || error ? "" : loading ? "Loading…" : last);
      setText(problem, error?.message ?? "");
      // Observing anew reports again, in case the end is still near.
      nearness.disconnect();
      if (loading) mayRetry = false;
      if (hasMore && !loading && (!error || mayRetry)) nearness.observe(more);
    },
  };
}
