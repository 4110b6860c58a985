// Drop a video to scan it, or a picture to look it up.

import { api, awaited, inPath, may, upload, withQuery } from "./api.js";
import { bars, copyTable } from "./bars.js";
import { sidesOf } from "./claims.js";
import { badge, card, facts, fill, h, muted, named } from "./dom.js";
import { sideLabel } from "./evidence.js";
import { clock, counted, duration, moment, percent } from "./format.js";
import { complaint, dropZone, empty, heading, link, pagedTable, progress, queue } from "./parts.js";
import { referenceLink, thumbnail } from "./parts.js";

const PICTURE_TYPES = ["image/jpeg", "image/png", "image/webp"];
const WITHOUT_COPIES = {
  clean: "No reference appears in it.",
  inconclusive: "Nothing was found, but it could not be judged in full.",
  unreadable: "It cannot be read.",
};

async function claimView(scan, brief) {
  const copies = scan.copies.filter((copy) => copy.reference === brief.reference);
  const claim = may("read")
    ? await api(`/v1/claims/${brief.id}`)
    : { ...brief, query: scan.query, upload_seconds: scan.seconds, copies };
  const sides = sidesOf(claim).map(({ role, name, seconds }) => ({ seconds, label: sideLabel(role, name) }));
  const summary = `${duration(brief.seconds)} matched, ${percent(brief.upload_share)} of the upload`;
  const title = h("h3", {}, named(sidesOf(claim)[1].name), " ", badge(brief.status));
  const review = may("read") && h("a", { class: "button primary", href: `/claims/${brief.id}` }, "Review");
  const head = h("div", { class: "heading" }, title, muted(summary), review);
  return h("div", { class: "finding" }, head, bars(copies, ...sides), copyTable(copies, "upload"));
}

async function scanResult(scan) {
  if (scan.status === "cancelled") return empty("It was cancelled.");
  const verdict = [muted("Outcome"), badge(scan.outcome), muted("Decision"), badge(scan.decision)];
  return [
    h("p", { class: "standing" }, verdict, muted("by the rule ", named(scan.rule))),
    !scan.copies.length && h("p", {}, WITHOUT_COPIES[scan.outcome]),
    scan.error ? h("p", { class: "problem" }, scan.error) : !scan.complete && h("p", {}, "Part of it is damaged."),
    await Promise.all(scan.claims.map((brief) => claimView(scan, brief))),
  ];
}

function findResult({ error, results }) {
  const matches = results.filter((result) => result.verified);
  const verdict = results.length ? "It matches no reference. These come nearest." : "It matches no reference.";
  const tile = ({ reference, time, score, verified, mirrored }) =>
    h(
      "li",
      {},
      may("read") && thumbnail(withQuery(`/v1/previews/${inPath(reference)}`, { time })),
      referenceLink(reference),
      muted([time && `at ${clock(time)}`, mirrored && "mirrored", `score ${score.toFixed(2)}`].filter(Boolean).join(" · ")),
      verified && h("span", {}, badge("match")),
    );
  return [
    error ? h("p", { class: "problem" }, error) : !matches.length && h("p", {}, verdict),
    h("ul", { class: "tiles" }, (matches.length ? matches : results).map(tile)),
  ];
}

/** Shows progress until `work(meter, signal)` gives what is to stand in its place. */
function working(work) {
  const cancelling = new AbortController();
  const meter = progress(may("scan") && h("button", { onclick: () => cancelling.abort() }, "Cancel"));
  const element = h("div", {}, meter);
  work(meter, cancelling.signal)
    .catch(complaint)
    .then((result) => fill(element, result));
  return element;
}

async function followed(id, meter, signal) {
  const address = `/v1/scans/${id}`;
  // It may have finished just now, and its result then comes all the same.
  signal.addEventListener("abort", () => api(`${address}/cancel`, "POST").catch(() => {}));
  const show = (scan) => (scan.status === "queued" ? meter.show("Queued") : meter.show("Scanning", scan.progress));
  return scanResult(await awaited(address, (scan) => scan.finished, show));
}

function fileCard(file, inTurn) {
  const [isPicture, body] = [PICTURE_TYPES.includes(file.type), new FormData()];
  body.append("file", file);
  async function work(meter, signal) {
    const answer = await inTurn(() => {
      if (signal.aborted) throw new Error("It was cancelled.");
      return upload(isPicture ? "/v1/find" : "/v1/scans", body, (share) => meter.show("Sending", share), signal);
    });
    return isPicture ? findResult(answer) : followed(answer.id, meter, signal);
  }
  return card(named(file.name), working(work));
}

function earlierScans() {
  const cells = (scan) => [
    link(`/scans/${scan.id}`, named(scan.query)),
    scan.seconds ? duration(scan.seconds) : "",
    badge(scan.outcome ?? scan.status),
    scan.decision && badge(scan.decision),
    scan.claims?.length ? counted(scan.claims.length, "claim") : "",
    muted(moment(scan.received)),
  ];
  const titles = ["Upload", "Length", "Outcome", "Decision", "Claims", "Received"];
  return card("Earlier scans", pagedTable("/v1/scans", {}, { titles, cells, nothing: "None yet.", limit: 20 }));
}

export function scansPage() {
  const [results, inTurn] = [h("div", { "aria-live": "polite" }), queue()];
  const onFiles = (files) => results.prepend(...files.map((file) => fileCard(file, inTurn)));
  const zone = may("scan")
    ? dropZone("Drop a video here, or choose one", "A still picture is looked up among the references.", onFiles)
    : empty("Scanning needs a token with the scope scan.");
  return [heading("Scan"), zone, results, may("read") && earlierScans()];
}

export async function scanPage(id) {
  const scan = await api(`/v1/scans/${id}`);
  const particulars = facts({
    Received: moment(scan.received),
    Uploader: scan.uploader && named(scan.uploader),
    "Caller's id": scan.external_id && named(scan.external_id),
    "SHA-256": h("code", {}, scan.sha256),
  });
  const result = working((meter, signal) => followed(id, meter, signal));
  return [heading(scan.query), card(null, result), card("Particulars", particulars)];
}
