// The report of `ccdd scan --report`, from the data that its file holds.

import { badge, card, facts, fill, h, muted, named } from "./dom.js";
import { evidence } from "./evidence.js";
import { counted, duration, moment } from "./format.js";

const report = JSON.parse(document.querySelector("#report").textContent);

function finding(video, { reference, copies, exhibit, mp4, failure }) {
  const view = evidence(
    copies,
    { role: "Video", name: video.name, seconds: video.seconds },
    { role: "Reference", name: reference.title || reference.id, seconds: reference.seconds },
  );
  if (mp4) {
    const bytes = Uint8Array.from(atob(mp4), (letter) => letter.charCodeAt(0));
    view.showClip(new Blob([bytes], { type: "video/mp4" }), exhibit);
  } else view.explain(`There is no clip: ${failure}.`);
  const particulars = facts({
    Reference: named(reference.id),
    Owner: reference.owner && named(reference.owner),
    "Its SHA-256": reference.sha256 && h("code", {}, reference.sha256),
  });
  return h("div", { class: "finding" }, view, particulars);
}

function section(video) {
  const particulars = facts({
    Length: video.seconds && duration(video.seconds),
    "SHA-256": video.sha256 && h("code", {}, video.sha256),
    Note: video.error ?? (!video.complete && "Part of it could not be read."),
  });
  const title = [named(video.name), " ", badge(video.outcome)];
  return card(title, particulars, video.findings.map((each) => finding(video, each)));
}

const matches = report.videos.filter((video) => video.findings.length).length;
fill(
  document.querySelector("main"),
  h("h1", {}, "Copy report"),
  h("p", {}, `Copies were found in ${matches} of ${counted(report.videos.length, "video")}.`),
  report.videos.map(section),
  h("p", {}, muted(`Made by ccdd ${report.version} on ${moment(report.time)}. Only the picture was compared.`)),
);
