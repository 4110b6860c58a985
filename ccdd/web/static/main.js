// Signs in where that is needed, and shows the page that the address names.

import { alertPage, alertsPage } from "./alerts.js";
import { api, session } from "./api.js";
import { claimPage, claimsPage } from "./claims.js";
import { card, fill, h, muted, named } from "./dom.js";
import { feedsPage } from "./feeds.js";
import { complaint, field, form, heading } from "./parts.js";
import { referencePage } from "./reference.js";
import { referencesPage } from "./references.js";
import { scanPage, scansPage } from "./scans.js";

// Each section's list, and its page of one item.
const SECTIONS = {
  "": [feedsPage],
  alerts: [alertsPage, alertPage],
  scans: [scansPage, scanPage],
  claims: [claimsPage, claimPage],
  references: [referencesPage, referencePage],
};
const main = document.querySelector("main");

function signInCard(onSignedIn) {
  const token = h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
  const signIn = (values) => api("/v1/session", "POST", values).then(onSignedIn);
  const fields = form({}, signIn, field("Token", token), h("button", { class: "primary" }, "Sign in"));
  const advice = muted("Whoever runs this daemon makes tokens with ", h("code", {}, "ccdd token add"), ".");
  return card(null, h("h1", {}, "Sign in"), fields, h("p", {}, advice));
}

/** Over the page, so that a note that was being written outlasts the end of a session. */
function signInAgain() {
  const dialog = h("dialog", { class: "sign-in", "aria-label": "Sign in", onclose: () => dialog.remove() });
  fill(dialog, signInCard((caller) => (showCaller(caller), dialog.close())));
  document.body.append(dialog);
  dialog.showModal();
}

function showCaller(caller) {
  Object.assign(session, caller);
  const onclick = () => api("/v1/session", "DELETE").then(() => location.reload());
  const signedIn = session.name && [muted(named(session.name)), h("button", { onclick }, "Sign out")];
  fill(document.querySelector("#who"), signedIn);
}

async function start() {
  const [, section, ...rest] = location.pathname.split("/");
  document.querySelector(`nav [href="/${section}"]`).ariaCurrent = "page";
  showCaller(await api("/v1/session"));
  if (!session.scopes.length) {
    fill(main, h("div", { class: "sign-in" }, signInCard(() => location.reload())));
    return main.querySelector("input").focus();
  }
  const [list, one] = SECTIONS[section];
  const [id, query] = [rest.join("/"), Object.fromEntries(new URLSearchParams(location.search))];
  fill(main, await (id ? one(id) : list(query)));
}

addEventListener("signedout", signInAgain);
start().catch((problem) => fill(main, heading("This page cannot be shown"), complaint(problem)));
