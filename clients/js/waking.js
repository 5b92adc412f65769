/**
 * Calls back when the page is shown or thawed, or the network returns: timers may have stood still until then.
 * @param {() => void} callback
 * @returns {() => void} Stops it.
 */
export function onWaking(callback) {
  const listening = new AbortController();
  const options = { signal: listening.signal };
  const page = globalThis.document;
  page?.addEventListener("visibilitychange", () => page.hidden || callback(), options);
  page?.addEventListener("resume", callback, options);
  globalThis.addEventListener?.("online", callback, options);
  return () => listening.abort();
}
