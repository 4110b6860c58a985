// Plays an exhibit: one video that holds both sides, with the copied region outlined on each.

import { along, h, muted, svg } from "./dom.js";
import { clock, duration } from "./format.js";
import { regions } from "./region.js";

const FROM_INDEX =
  "The original was out of reach. This is the index's small grey copy of it, with its nearest colour picture set in.";

/** `showCopy` of the result goes to the passage nearest to a copy. */
export function player(mp4, exhibit, copies, labels, onMoment) {
  const { width, height, fps, passages } = exhibit;
  const seconds = passages.at(-1).clip_start + passages.at(-1).seconds;
  const lastFrame = Math.round(seconds * fps) - 1;
  const source = URL.createObjectURL(mp4);
  const video = h("video", { src: source, width, height, loop: true, playsinline: true, onclick: toggle });
  const outlines = [svg("polygon", { class: "query" }), svg("polygon", { class: "reference" })];
  const overlay = svg("svg", { class: "outline", viewBox: `0 0 ${width} ${height}` }, outlines);
  const clocks = labels.map(() => h("span", { class: "clock" }));
  const play = h("button", { class: "play", onclick: toggle }, "Play");
  const scrubber = h("input", {
    type: "range",
    max: lastFrame,
    value: 0,
    "aria-label": "Position in the clip",
    oninput: () => seek(scrubber.valueAsNumber),
    onkeydown: (event) => {
      if (event.key !== " ") return;
      event.preventDefault();
      toggle();
    },
  });

  function toggle() {
    // It is refused when a pause overtakes it, and the button then still says the truth.
    if (video.paused) video.play().catch(() => {});
    else video.pause();
  }

  function seek(frame) {
    video.pause();
    video.currentTime = (frame + 0.5) / fps;
    show(frame);
  }

  function show(frame) {
    const time = (frame + 0.5) / fps;
    const passage = passages.findLast((each) => each.clip_start <= time);
    const offset = time - passage.clip_start;
    const times = [passage.query_start + offset, passage.reference_start + offset * passage.speed];
    regions(copies[passage.copy].placement).forEach((corners, side) => {
      const [left, top, across, down] = [passage.query_box, passage.reference_box][side];
      outlines[side].setAttribute("points", corners.map(([x, y]) => [left + x * across, top + y * down]).join(" "));
    });
    clocks.forEach((element, side) => (element.textContent = clock(times[side], 2)));
    scrubber.value = frame;
    scrubber.setAttribute("aria-valuetext", `${clock(times[0])} against ${clock(times[1])}`);
    onMoment(...times);
  }

  function follow() {
    play.textContent = video.paused ? "Play" : "Pause";
    if (video.paused) return;
    show(Math.min(Math.floor(video.currentTime * fps), lastFrame));
    requestAnimationFrame(follow);
  }

  const copiedSeconds = copies.reduce((sum, copy) => sum + copy.query_end - copy.query_start, 0);
  const isSampled = copiedSeconds - seconds > passages.length / fps;
  const cuts = passages.slice(1).map(({ clip_start }) => h("i", { style: along(clip_start, clip_start, seconds) }));
  const showsOutline = h("input", {
    type: "checkbox",
    checked: true,
    onchange: () => overlay.classList.toggle("off", !showsOutline.checked),
  });
  const element = h(
    "figure",
    { class: "player" },
    h("div", { class: "sides" }, labels.map((label, side) => h("div", {}, h("span", {}, label), clocks[side]))),
    h("div", { class: "screen" }, video, overlay),
    h(
      "div",
      { class: "controls" },
      play,
      h("div", { class: "scrubber" }, scrubber, cuts),
      h("label", {}, showsOutline, "Outline"),
      h("a", { href: source, download: "evidence.mp4" }, "Save the clip"),
    ),
    h(
      "figcaption",
      {},
      isSampled && muted(`The clip shows ${duration(seconds)} of the ${duration(copiedSeconds)} found. `),
      passages.some((passage) => passage.reference_from === "index") && muted(FROM_INDEX),
    ),
  );
  element.showCopy = (index) => {
    const distance = (passage) => Math.abs(copies[passage.copy].query_start - copies[index].query_start);
    seek(Math.round(passages.toSorted((a, b) => distance(a) - distance(b))[0].clip_start * fps));
  };
  video.muted = true;
  video.addEventListener("play", follow);
  video.addEventListener("pause", follow);
  show(0);
  return element;
}
