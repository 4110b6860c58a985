// Copies as bars on the query's timeline and on the reference's, joined by ribbons.

import { along, h, muted, row, svg, table } from "./dom.js";
import { clock, duration, edits, span } from "./format.js";

function lane(side, copies, seconds, onPick) {
  const bar = (copy, index) => {
    const [start, end] = [copy[`${side}_start`], copy[`${side}_end`]];
    // A reference that is a picture has no length, and is shown whole.
    const style = seconds ? along(start, end, seconds) : along(0, 1, 1);
    return h("span", { class: "bar", style, title: span(start, end), onclick: () => onPick?.(index) });
  };
  return h("div", { class: `lane ${side}` }, copies.map(bar), h("span", { class: "playhead", hidden: true }));
}

function ribbon(copy, querySeconds, referenceSeconds) {
  const [a, b] = [copy.query_start, copy.query_end].map((time) => time / querySeconds);
  const [c, d] = referenceSeconds
    ? [copy.reference_start, copy.reference_end].map((time) => time / referenceSeconds)
    : [0, 1];
  return svg("path", { d: `M${a} 0C${a} .5 ${c} .5 ${c} 1H${d}C${d} .5 ${b} .5 ${b} 0Z` });
}

/** `showMoment` of the result moves both playheads. */
export function bars(copies, query, reference, onPick) {
  const lanes = [lane("query", copies, query.seconds, onPick), lane("reference", copies, reference.seconds, onPick)];
  const legend = (side) =>
    h("div", { class: "legend" }, h("span", {}, side.label), muted(side.seconds ? clock(side.seconds) : "a picture"));
  const ribbons = copies.map((copy) => ribbon(copy, query.seconds, reference.seconds));
  const element = h(
    "div",
    { class: `bars ${onPick ? "pickable" : ""}`, role: "img", "aria-label": "The copies on both timelines" },
    legend(query),
    lanes[0],
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ribbons),
    lanes[1],
    legend(reference),
  );
  element.showMoment = (...times) => {
    [query, reference].forEach(({ seconds }, side) => {
      lanes[side].lastChild.hidden = !seconds;
      lanes[side].lastChild.style.left = `${(100 * times[side]) / seconds}%`;
    });
  };
  return element;
}

export function copyTable(copies, queryNoun) {
  const cells = (copy) => [
    span(copy.query_start, copy.query_end),
    span(copy.reference_start, copy.reference_end),
    duration(copy.query_end - copy.query_start),
    copy.score.toFixed(2),
    edits(copy) || muted("–"),
  ];
  const titles = [`In the ${queryNoun}`, "In the reference", "Length", "Score", "Edits"];
  return table(titles, h("tbody", {}, copies.map((copy) => row(cells(copy)))));
}
