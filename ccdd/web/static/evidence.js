// What speaks for a claim. The claim's page and the report both show this.

import { bars, copyTable } from "./bars.js";
import { fill, h, muted, named } from "./dom.js";
import { player } from "./player.js";

export const sideLabel = (role, name) => [muted(role, " "), h("strong", {}, named(name))];

/** `query` and `reference` have a role, a name and seconds. The clip comes through `showClip` or `explain`. */
export function evidence(copies, query, reference) {
  const [queried, original] = [query, reference].map((side) => ({
    seconds: side.seconds,
    get label() {
      return sideLabel(side.role, side.name);
    },
  }));
  const stage = h("div");
  const timelines = bars(copies, queried, original, (index) => stage.firstChild?.showCopy?.(index));
  const element = h("div", { class: "evidence" }, stage, timelines, copyTable(copies, query.role.toLowerCase()));
  element.explain = (text) => fill(stage, h("p", { class: "no-clip", role: "status" }, text));
  element.showClip = (mp4, exhibit) =>
    fill(stage, player(mp4, exhibit, copies, [queried.label, original.label], timelines.showMoment));
  return element;
}
