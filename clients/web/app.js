// The web app: who is signed in, and so which screen shows.

import { FeedlineError } from "../js/index.js";
import { find } from "./dom.js";
import { showHome } from "./home.js";
import { nameOf } from "./people.js";
import { open, showSignIn } from "./sign-in.js";

// Kept for this tab alone: a reload stays signed in, and another tab can be someone else.
const STORAGE_KEY = "feedline.credentials";
const STATES = {
  idle: "Connecting…",
  connecting: "Connecting…",
  live: "Live",
  reconnecting: "Reconnecting…",
  closed: "Disconnected",
};
const TOKEN_FAULTS = ["unauthorized", "invalid_token", "token_expired"];

/** @type {(() => void) | null} */
let leave = null;

/** @param {import("./sign-in.js").Credentials} credentials */
async function signIn(credentials) {
  const { client, user } = open(credentials);
  const me = await client.user(user);
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(credentials));
  leave?.();

  const badge = find("#connection");
  client.connection.subscribe(({ state, error }) => {
    if (badge.dataset.state !== state) badge.textContent = STATES[state];
    badge.dataset.state = state;
    badge.title = error?.message ?? "";
  });
  showAccount(nameOf(me));
  const leaveHome = showHome(client, (error) => {
    if (TOKEN_FAULTS.includes(error.code)) signOut(`Signed out: ${error.message}.`);
  });
  leave = () => {
    leaveHome();
    client.close();
  };
}

function signOut(notice = "") {
  leave?.();
  leave = null;
  sessionStorage.removeItem(STORAGE_KEY);
  showAccount(null);
  showSignIn(signIn, notice);
}

/** @param {string | null} name */
function showAccount(name) {
  find("#me").textContent = name;
  find("#connection").hidden = find("#sign-out").hidden = name === null;
}

find("#sign-out").onclick = () => signOut();
const stored = sessionStorage.getItem(STORAGE_KEY);
if (stored) {
  signIn(JSON.parse(stored)).catch((error) => {
    // An outage is no reason to forget the token: the next reload tries it again.
    if (error instanceof FeedlineError && error.transient) showSignIn(signIn, error.message);
    else signOut(`Signed out: ${error.message}.`);
  });
} else {
  signOut();
}
