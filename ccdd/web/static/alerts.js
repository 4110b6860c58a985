// Airings on the feeds: their list, and the page on which one is judged.

import { api, withQuery } from "./api.js";
import { along, badge, card, facts, fill, h, muted, named } from "./dom.js";
import { sideLabel } from "./evidence.js";
import { clock, duration, edits, moment, percent, span } from "./format.js";
import { choice, field, filtered, heading, link, pagedTable, periodFields, referenceLink } from "./parts.js";
import { REVIEW_STATES, reviewCard } from "./review.js";

const airedSeconds = (alert) => alert.query_end - alert.query_start;

const statusBadge = ({ status }) => status !== "ended" && badge(status === "open" ? "on air" : status);

export function alertTable(filters, options) {
  const cells = (alert) => [
    link(`/alerts/${alert.alert}`, moment(alert.start)),
    named(alert.feed),
    named(alert.reference),
    duration(airedSeconds(alert)),
    percent(alert.share),
    [badge(alert.review), " ", statusBadge(alert)],
  ];
  const titles = ["Start", "Feed", "Reference", "Length", "Of the reference", "Review"];
  return pagedTable("/v1/alerts", filters, { titles, cells, ...options });
}

export function alertsPage({ feed, reference, review = "", from, to }) {
  const controls = [
    field("Review", choice("review", REVIEW_STATES, review)),
    field("Feed", h("input", { name: "feed", type: "search", value: feed })),
    field("Reference id", h("input", { name: "reference", type: "search", value: reference })),
    periodFields(from, to),
  ];
  const list = (filters) => card(null, alertTable(filters, { nothing: "There is no such airing." }));
  return [heading("Airings"), filtered(controls, list)];
}

function shownPart(alert) {
  const part = (kind, { reference_start: start, reference_end: end }, title) =>
    h("span", { class: kind, title, style: along(start, end, alert.reference_seconds) });
  const faults = alert.faults.map((fault) => part("bar fault", fault, fault.kind));
  return h(
    "div",
    { class: "bars", role: "img", "aria-label": "What was shown of the reference" },
    h("div", { class: "lane reference" }, part("bar", alert), faults),
    h("div", { class: "legend" }, muted("What was shown of the reference"), muted(clock(alert.reference_seconds))),
  );
}

function picture(alert) {
  if (!alert.evidence) return h("p", { class: "no-clip" }, "There is no picture: the airing runs on, or is old.");
  const labels = [sideLabel("Feed", alert.feed), sideLabel("Reference", alert.reference)];
  return h(
    "figure",
    { class: "player" },
    h("div", { class: "sides" }, labels.map((label) => h("div", {}, h("span", {}, label)))),
    h("div", { class: "screen" }, h("img", { src: alert.evidence, alt: "The feed beside the reference" })),
  );
}

export async function alertPage(id) {
  const address = `/v1/alerts/${id}`;
  const alert = await api(address);
  const standing = h("span", { class: "standing" });
  const showStanding = ({ review }) => fill(standing, statusBadge(alert), muted("Review"), badge(review));
  const particulars = facts({
    Feed: link(withQuery("/alerts", { feed: alert.feed }), named(alert.feed)),
    Start: [moment(alert.start), muted(` by the ${alert.clock}'s clock`)],
    Length: duration(airedSeconds(alert)),
    Reference: referenceLink(alert.reference),
    Shown: `${span(alert.reference_start, alert.reference_end)}, ${percent(alert.share)} of it`,
    Faults: alert.faults.map((each) => `${each.kind} ${span(each.reference_start, each.reference_end)}`).join(", "),
    "Fits as well": alert.ambiguous && alert.ambiguous_with.map((other) => [referenceLink(other), " "]),
    Score: alert.score.toFixed(2),
    Edits: edits(alert),
    Found: alert.back_search && "Afterwards, when the reference was added",
  });
  const view = h("div", { class: "evidence" }, picture(alert), alert.reference_seconds > 0 && shownPart(alert));
  const review = reviewCard(address, alert, showStanding);
  return [
    heading(`${alert.reference} on ${alert.feed}`, showStanding(alert)),
    h("div", { class: "judging" }, card(null, view), h("div", {}, review, card("Particulars", particulars))),
  ];
}
