// The dashboard's sign-in. Only `feedline demo` hands out a token by itself.

import { Client } from "../../js/index.js";
import { find, onSubmit, showScreen } from "../dom.js";
import { showDashboard } from "./dashboard.js";

// Kept for this tab alone, so that a reload stays signed in.
const STORAGE_KEY = "feedline.ops-token";

const signedOut = new Client(".");
const demoToken = async () => (await signedOut.request("POST", "/demo/ops/token")).token;

/** @param {string | (() => Promise<string>)} token */
async function signIn(token) {
  const client = new Client(".", token);
  const stats = await client.request("GET", "/v1/ops/stats");
  const button = find("#sign-out");
  if (typeof token === "string") {
    sessionStorage.setItem(STORAGE_KEY, token);
    button.hidden = false;
  }

  const signOut = (notice = "") => {
    leave();
    client.close();
    sessionStorage.removeItem(STORAGE_KEY);
    showSignIn(notice);
  };
  const leave = showDashboard(client, stats, (error) => signOut(`Signed out: ${error.message}.`));
  button.onclick = () => signOut();
}

function showSignIn(notice = "") {
  showScreen("sign-in");
  find("#connection").hidden = find("#sign-out").hidden = true;
  find(".problem").textContent = notice;
  // A token copied from a terminal may be broken over lines, and one from a header has its scheme.
  onSubmit(find("form"), () => signIn(find("#token").value.replace(/^\s*bearer\s|[\s"']/gi, "")));
}

const stored = sessionStorage.getItem(STORAGE_KEY);
signIn(stored ?? demoToken).catch((error) => showSignIn(stored ? error.message : ""));
