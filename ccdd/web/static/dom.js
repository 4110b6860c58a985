// Builds elements. Strings only ever become text, so nothing that a user named can turn into markup.

function filled(element, properties, children) {
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace an element's children. Lists are flattened, and null and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export function h(tag, properties, ...children) {
  return filled(document.createElement(tag), properties, children);
}

export function svg(tag, properties, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

/** A user's text, whose writing direction cannot spill over to what stands beside it. */
export const named = (text) => h("bdi", {}, text);

export const muted = (...children) => h("span", { class: "muted" }, children);

const TONES = {
  good: ["up", "clean", "allow", "dismissed"],
  warn: ["review", "pending", "inconclusive", "starting", "black", "frozen", "interrupted"],
  bad: ["down", "block", "unreadable", "confirmed"],
  note: ["match", "on air", "running"],
};

export function badge(word, tone = Object.keys(TONES).find((name) => TONES[name].includes(word))) {
  return h("span", { class: `badge ${tone ?? ""}` }, word);
}

/** Terms and their values. Those without a value are left out. */
export function facts(terms) {
  const known = Object.entries(terms).filter(([, value]) => value);
  return h("dl", { class: "facts" }, known.map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]));
}

export function row(cells) {
  return h("tr", {}, cells.map((cell) => h("td", {}, cell)));
}

export function table(titles, body) {
  const head = h("tr", {}, titles.map((title) => h("th", { scope: "col" }, title)));
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, head), body));
}

export function card(title, ...children) {
  return h("section", { class: "card" }, title && h("h2", {}, title), children);
}

/** Where a stretch lies along a lane of this length. */
export function along(start, end, length) {
  return { left: `${(100 * start) / length}%`, width: `${(100 * (end - start)) / length}%` };
}
