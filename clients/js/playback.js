// A player's heartbeats.

const HEARTBEAT_SECONDS = 5;
// Players stop a little short of a video's length.
const SLACK_SECONDS = 1;

/**
 * @param {import("./types.js").Post} post
 * @param {HTMLMediaElement} player
 * @param {(seconds: number) => Promise<boolean>} ping Tells whether that was enough.
 */
export function trackPlayback(post, player, ping) {
  const life = new AbortController();
  const stop = () => life.abort();
  const statedSeconds = post.media.find((each) => each.duration_seconds)?.duration_seconds ?? 0;
  let told = 0;

  const beat = () => {
    const played = secondsPlayed(player);
    const isWhole = player.ended && played > player.duration - SLACK_SECONDS;
    const seconds = isWhole ? Math.max(played, statedSeconds) : played;
    if (seconds <= told || (!player.paused && seconds < told + HEARTBEAT_SECONDS)) return;
    told = seconds;
    // Each is a total, so the next makes up for one that is lost.
    ping(seconds).then(
      (qualifies) => qualifies && stop(),
      () => {},
    );
  };
  for (const type of ["timeupdate", "pause", "ended"])
    player.addEventListener(type, beat, { signal: life.signal });
  return stop;
}

/** @param {HTMLMediaElement} player What was skipped does not count. */
function secondsPlayed({ played }) {
  let seconds = 0;
  for (let range = 0; range < played.length; range++) seconds += played.end(range) - played.start(range);
  return seconds;
}
