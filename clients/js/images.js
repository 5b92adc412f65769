// Images that open only with a token, which an <img> does not send.

const UPLOAD = /\/v1\/media\/[0-9a-f]{32}\.[a-z]+$/;

/**
 * Tries the URL as it is first, so that a public image is cached and loaded lazily like any other.
 * @param {import("./http.js").Http} http
 * @param {HTMLImageElement} image
 * @param {string} url
 * @returns {Promise<boolean>}
 */
export async function showImage(http, image, url) {
  if (await load(image, url)) return true;
  // Only the path is taken from the URL, so the token goes to no host but the client's own server.
  const path = UPLOAD.exec(url)?.[0];
  const isWanted = () => image.getAttribute("src") === url;
  if (!path || !isWanted()) return false;

  const file = await withToken(http, path).catch(() => null);
  if (!file || !isWanted()) return false;
  const local = URL.createObjectURL(file);
  // The element keeps what it has loaded.
  return load(image, local).finally(() => URL.revokeObjectURL(local));
}

/**
 * @param {import("./http.js").Http} http
 * @param {string} path
 * @returns {Promise<Blob | null>}
 */
async function withToken(http, path) {
  return (await http.tokens.current()) ? http.request("GET", path, { asBlob: true }) : null;
}

/**
 * @param {HTMLImageElement} image
 * @param {string} source
 * @returns {Promise<boolean>} Whether it is this source that has loaded.
 */
function load(image, source) {
  return new Promise((resolve) => {
    const settle = (/** @type {Event} */ { type }) => {
      for (const each of ["load", "error"]) image.removeEventListener(each, settle);
      resolve(type === "load" && image.getAttribute("src") === source);
    };
    for (const each of ["load", "error"]) image.addEventListener(each, settle);
    image.src = source;
  });
}
