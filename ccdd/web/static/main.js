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

function askForToken() {
  if (main.querySelector(".sign-in")) return;
  const token = h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
  const signIn = (values) => api("/v1/session", "POST", values).then(() => location.reload());
  const fields = form({}, signIn, field("Token", token), h("button", { class: "primary" }, "Sign in"));
  const advice = h("p", {}, muted("Whoever runs this daemon makes tokens with ", h("code", {}, "ccdd token add"), "."));
  fill(main, h("div", { class: "sign-in" }, card(null, heading("Sign in"), fields, advice)));
  fill(document.querySelector("#who"));
  token.focus();
}

async function start() {
  const [, section, ...rest] = location.pathname.split("/");
  document.querySelector(`nav [href="/${section}"]`).ariaCurrent = "page";
  Object.assign(session, await api("/v1/session"));
  if (!session.scopes.length) return askForToken();
  if (session.name) {
    const onclick = () => api("/v1/session", "DELETE").then(() => location.reload());
    fill(document.querySelector("#who"), muted(named(session.name)), h("button", { onclick }, "Sign out"));
  }
  const [list, one] = SECTIONS[section];
  const [id, query] = [rest.join("/"), Object.fromEntries(new URLSearchParams(location.search))];
  fill(main, await (id ? one(id) : list(query)));
}

addEventListener("signedout", askForToken);
start().catch((problem) => {
  if (problem.status !== 401) fill(main, heading("This page cannot be shown"), complaint(problem));
});
