// The sign-in screen. Only `feedline demo` has sample people to offer.

import { Client } from "../js/index.js";
import { attempt, element, find, onSubmit, showScreen } from "./dom.js";
import { avatar, nameOf } from "./parts/people.js";

/**
 * A pasted token, or the id of a sample person.
 * @typedef {{token: string} | {sample: string}} Credentials
 */

const signedOut = new Client(".");

/** Whether the server lets the signed-out read. */
export function isPublic() {
  return signedOut.communities({ limit: 1 }).then(Boolean, () => false);
}

/**
 * @param {(credentials: Credentials) => Promise<void>} signIn
 * @param {() => void} justRead
 * @param {string} notice Why the user is here, if not by choice.
 */
export async function showSignIn(signIn, justRead, notice) {
  showScreen("sign-in");
  document.title = "Sign in · Feedline";
  const problem = find("main > .problem");
  const samples = find(".samples");
  problem.textContent = notice;
  // A token copied from a terminal may be broken over lines, and one from a header has its scheme.
  const pasted = () => find("#token").value.replace(/^\s*bearer\s|[\s"']/gi, "");
  onSubmit(find("main form"), () => signIn({ token: pasted() }), problem);
  const wayBack = Object.assign(find("#just-read"), { onclick: justRead });
  isPublic().then((mayRead) => (wayBack.hidden = !mayRead));

  for (const person of await signedOut.request("GET", "/demo/people").catch(() => [])) {
    const onclick = () => attempt(() => signIn({ sample: person.id }), problem);
    const label = element("span", {}, element("b", {}, nameOf(person)), element("small", {}, person.bio));
    find(".people", samples).append(
      element("button", { className: "quiet", onclick }, avatar(person), label),
    );
    samples.hidden = false;
  }
}

/**
 * A client for these credentials, and the id of their user.
 * @param {Credentials} credentials
 */
export function open(credentials) {
  if ("token" in credentials)
    return { user: userOf(credentials.token), client: new Client(".", credentials.token) };

  const path = `/demo/people/${encodeURIComponent(credentials.sample)}/token`;
  const token = async () => (await signedOut.request("POST", path)).token;
  return { user: credentials.sample, client: new Client(".", token) };
}

/**
 * Whom the token claims to be for. The server decides whether that is true.
 * @param {string} token
 * @returns {string}
 */
function userOf(token) {
  try {
    const [, claims] = /^[\w-]+\.([\w-]+)\.[\w-]*$/.exec(token) ?? [];
    const bytes = Uint8Array.from(atob(claims.replaceAll("-", "+").replaceAll("_", "/")), (c) =>
      c.charCodeAt(0),
    );
    return JSON.parse(new TextDecoder().decode(bytes)).sub;
  } catch {
    throw new Error("That is not a token. A token is one long word in three parts, joined by dots.");
  }
}
