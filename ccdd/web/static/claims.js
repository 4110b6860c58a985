// The queue of claims, and the page on which one is judged.

import { api, awaited, request, withQuery } from "./api.js";
import { badge, card, facts, fill, h, muted, named } from "./dom.js";
import { evidence } from "./evidence.js";
import { duration, moment, percent } from "./format.js";
import { choice, field, filtered, heading, link, pagedTable, periodFields, referenceLink } from "./parts.js";
import { REVIEW_STATES, reviewCard } from "./review.js";

export function claimTable(filters, options) {
  const cells = (claim) => [
    link(`/claims/${claim.id}`, named(claim.query)),
    named(claim.reference_version?.title || claim.reference),
    duration(claim.seconds),
    percent(claim.upload_share),
    badge(claim.decision),
    badge(claim.status),
    muted(moment(claim.time)),
  ];
  const titles = ["Upload", "Reference", "Matched", "Of the upload", "Decision", "Review", "Found"];
  return pagedTable("/v1/claims", filters, { titles, cells, ...options });
}

export function claimsPage({ status = "pending", decision = "", reference, from, to }) {
  const controls = [
    field("Review", choice("status", REVIEW_STATES, status)),
    field("Decision", choice("decision", { "": "All", block: "Block", review: "Review", allow: "Allow" }, decision)),
    field("Reference id", h("input", { name: "reference", type: "search", value: reference })),
    periodFields(from, to),
  ];
  const list = (filters) => card(null, claimTable(filters, { nothing: "There is no such claim." }));
  return [heading("Claims"), filtered(controls, list)];
}

export function sidesOf(claim) {
  // The reference may have been removed during the scan, and a token that only scans is not told of it.
  const { title, seconds = Math.max(...claim.copies.map((copy) => copy.reference_end)) } = claim.reference_version ?? {};
  return [
    { role: "Upload", name: claim.query, seconds: claim.upload_seconds },
    { role: "Reference", name: title || claim.reference, seconds },
  ];
}

async function showClip(view, address) {
  view.explain("The clip is being made…");
  try {
    const made = (await awaited(address, (claim) => claim.evidence.status !== "pending")).evidence;
    if (!made.clip) return view.explain(`There is no clip: ${made.error}.`);
    view.showClip(await (await request(made.clip)).blob(), made.exhibit);
    if (!matchMedia("(prefers-reduced-motion)").matches) view.querySelector(".play").click();
  } catch (problem) {
    view.explain(problem.message);
  }
}

function particulars(claim) {
  const version = claim.reference_version ?? {};
  const upload = facts({
    File: link(`/scans/${claim.scan}`, named(claim.query)),
    Uploader: claim.uploader && named(claim.uploader),
    "Caller's id": claim.external_id && named(claim.external_id),
    Received: [moment(claim.received), claim.back_search && muted(" (before the reference was added)")],
    "SHA-256": h("code", {}, claim.sha256),
    Rule: [named(claim.rule), " ", h("code", { title: "The rule's version" }, claim.rule_version)],
  });
  const reference = facts({
    Id: referenceLink(claim.reference),
    Title: version.title && named(version.title),
    Owner: version.owner && named(version.owner),
    Collection: version.collection && named(version.collection),
    Revision: version.revision?.toString(),
    "SHA-256": version.sha256 && h("code", {}, version.sha256),
  });
  return [card("Upload", upload), card("Reference, as it was then", reference)];
}

export async function claimPage(id) {
  const address = `/v1/claims/${id}`;
  const claim = await api(address);
  const [standing, next] = [h("span", { class: "standing" }), h("p", { class: "next" })];
  const showStanding = ({ status, decision }) =>
    fill(standing, muted("Review"), badge(status), muted("Decision"), badge(decision));
  async function onReviewed(reviewed) {
    showStanding(reviewed);
    const [waiting] = (await api(withQuery("/v1/claims", { status: "pending", limit: 1 }))).claims;
    fill(next, waiting ? link(`/claims/${waiting.id}`, "Next pending claim →") : muted("No claim is pending."));
    next.querySelector("a")?.focus();
  }
  const view = evidence(claim.copies, ...sidesOf(claim));
  showClip(view, address);
  const shares = `${percent(claim.upload_share)} of the upload, ${percent(claim.reference_share)} of the reference`;
  const review = reviewCard(address, claim, onReviewed, next);
  return [
    heading(claim.query, showStanding(claim)),
    h("p", { class: "lead" }, `${duration(claim.seconds)} found of `, named(sidesOf(claim)[1].name), `: ${shares}.`),
    h("div", { class: "judging" }, card(null, view), h("div", {}, review, particulars(claim))),
  ];
}
