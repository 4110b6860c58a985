// Browsing and adding references.

import { may, upload, withQuery } from "./api.js";
import { badge, card, fill, h, muted, named, row, table } from "./dom.js";
import { clock, span } from "./format.js";
import { choice, complaint, dropZone, field, filtered, heading, paged, progress, queue } from "./parts.js";
import { referenceLink, thumbnail, tick } from "./parts.js";

export function flags(reference) {
  return [
    reference.disabled && badge("disabled", "warn"),
    !reference.findable && badge("too little picture", "bad"),
    !reference.complete && badge("partly damaged", "warn"),
    reference.excluded.length > 0 && badge("has exclusions"),
  ];
}

function tile(reference) {
  const about = [reference.seconds ? clock(reference.seconds, 0) : "picture", reference.owner, reference.collection];
  return h(
    "li",
    {},
    thumbnail(withQuery(reference.preview, { time: reference.seconds / 3 })),
    referenceLink(reference.id, reference.title),
    muted(about.filter(Boolean).map((text, place) => [place > 0 && " · ", named(text)])),
    h("span", {}, flags(reference)),
  );
}

function overlapTable(overlaps) {
  const cells = (each) => [
    referenceLink(each.reference),
    span(each.start, each.end),
    span(each.reference_start, each.reference_end),
  ];
  const body = h("tbody", {}, overlaps.map((each) => row(cells(each))));
  return [
    h("p", { class: "warning" }, "It overlaps other references. A copy of that footage is claimed for each of them."),
    table(["Reference", "In the new one", "In that one"], body),
  ];
}

function addition(file, { replace, ...labels }, inTurn, onAdded) {
  const [body, meter] = [new FormData(), progress()];
  for (const [name, value] of Object.entries(labels)) if (value) body.append(name, value);
  body.append("file", file);
  const outcome = h("div", {}, meter);
  const onProgress = (share) => (share < 1 ? meter.show("Sending", share) : meter.show("Indexing"));
  const address = withQuery("/v1/references", { replace: replace && "true" });
  inTurn(() => upload(address, body, onProgress)).then(
    (added) => {
      const summary = h("p", {}, badge(added.outcome, "good"), " ", referenceLink(added.id, added.title));
      const warning = added.warning && h("p", { class: "warning" }, added.warning);
      fill(outcome, summary, warning, added.overlaps.length > 0 && overlapTable(added.overlaps));
      onAdded();
    },
    (problem) => fill(outcome, complaint(problem)),
  );
  return h("div", { class: "finding" }, h("h3", {}, named(file.name)), outcome);
}

function adding(onAdded) {
  const [results, inTurn] = [h("div", { "aria-live": "polite" }), queue()];
  const labels = h(
    "form",
    { class: "filters", onsubmit: (event) => event.preventDefault() },
    ["Title", "Owner", "Collection"].map((label) => field(label, h("input", { name: label.toLowerCase() }))),
    tick("Replace a reference of the same name", { name: "replace" }),
  );
  const zone = dropZone("Drop videos here, or choose them", "Each gets its file's name as its id.", (files) => {
    // A file that strays onto the list must not become a reference, and so bring claims.
    const values = Object.fromEntries(new FormData(labels));
    if (panel.open) results.prepend(...files.map((file) => addition(file, values, inTurn, onAdded)));
    panel.open = true;
  });
  const panel = h("details", { class: "card" }, h("summary", {}, "Add references"), labels, zone, results);
  return panel;
}

export function referencesPage({ q, disabled = "" }) {
  const controls = [
    field("Search", h("input", { name: "q", type: "search", value: q, placeholder: "Id, title, owner or collection" })),
    field("Show", choice("disabled", { "": "All", false: "In use", true: "Disabled" }, disabled)),
  ];
  const options = () => ({ item: tile, body: h("ul", { class: "tiles" }), nothing: "There is no such reference." });
  const [bar, list] = filtered(controls, (filters) => card(null, paged("/v1/references", filters, options())));
  return [heading("References"), may("admin") && adding(() => bar.requestSubmit()), bar, list];
}
