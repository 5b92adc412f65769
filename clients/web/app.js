// The web app: who is signed in.

import { Client, FeedlineError } from "../js/index.js";
import { find } from "./dom.js";
import { showFrame } from "./frame.js";
import { runRouter } from "./router.js";
import { isPublic, open, showSignIn } from "./sign-in.js";
import { Visit } from "./visit.js";

// Kept for this tab alone: a reload stays signed in, and another tab can be someone else.
const STORAGE_KEY = "feedline.credentials";

/** @type {Visit | null} */
let visit = null;

/** @param {import("./sign-in.js").Credentials} credentials */
async function signIn(credentials) {
  const { client, user } = open(credentials);
  const me = await client.user(user);
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(credentials));
  begin(client, me);
}

/**
 * @param {Client} client
 * @param {import("../js/index.js").User | null} me
 */
function begin(client, me) {
  visit?.end();
  visit = new Visit(client, me, (error) => signOut(`Signed out: ${error.message}.`));
  showFrame(visit);
  runRouter(visit);
}

function justRead() {
  begin(new Client("."), null);
}

function signOut(notice = "") {
  visit?.end();
  visit = null;
  sessionStorage.removeItem(STORAGE_KEY);
  showSignIn(signIn, justRead, notice);
}

find("#sign-out").onclick = find("#to-sign-in").onclick = () => signOut();
const stored = sessionStorage.getItem(STORAGE_KEY);
if (stored) {
  signIn(JSON.parse(stored)).catch((error) => {
    // An outage is no reason to forget the token: the next reload tries it again.
    if (error instanceof FeedlineError && error.transient) showSignIn(signIn, justRead, error.message);
    else signOut(`Signed out: ${error.message}.`);
  });
} else {
  isPublic().then((mayRead) => (mayRead ? justRead() : signOut()));
}
