// The two arrows, and the score between them.

import { element } from "../dom.js";
import { button, icon } from "./controls.js";
import { compact } from "./text.js";

/** @import { Counts, VoteValue } from "../../js/index.js" */

const CALM = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * @param {import("../screen.js").Screen} screen
 * @param {string} id
 * @returns {import("./rows.js").Row<{vote: VoteValue, counts: Counts}>}
 */
export function voteControl(screen, id) {
  let chosen = 0;
  /** @type {number | null} */
  let shown = null;

  const arrow = (/** @type {1 | -1} */ value, /** @type {string} */ way) => {
    const cast = () =>
      screen.attempt(async () => {
        screen.visit.requireUser("vote");
        await screen.client.vote(id, chosen === value ? 0 : value);
      });
    return Object.assign(button(icon(way), cast, `plain ${way}`), { ariaLabel: `Vote ${way}` });
  };
  const [up, down] = [arrow(1, "up"), arrow(-1, "down")];
  const figure = element("span", { className: "score" });

  return {
    node: element("div", { className: "votes", role: "group", ariaLabel: "Score" }, up, figure, down),
    update({ vote, counts: { score } }) {
      chosen = vote;
      up.ariaPressed = String(vote === 1);
      down.ariaPressed = String(vote === -1);
      if (score === shown) return;
      figure.textContent = compact(score);
      if (shown !== null && !CALM.matches) {
        const from = { translate: `0 ${score > shown ? 0.5 : -0.5}em`, opacity: 0.2, offset: 0 };
        figure.animate([from], { duration: 300, easing: "ease-out" });
      }
      shown = score;
    },
  };
}
