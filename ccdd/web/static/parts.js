// What several pages are made of.

import { api, inPath, withQuery } from "./api.js";
import { fill, h, named, row, table } from "./dom.js";

const PAGE_SIZE = 48;

export function heading(title, ...beside) {
  document.title = `${title} · ccdd`;
  return h("div", { class: "heading" }, h("h1", {}, named(title)), beside);
}

export const link = (href, ...children) => h("a", { href }, children);

export const referenceLink = (id, title) => link(`/references/${inPath(id)}`, named(title || id));

export const complaint = (problem) => h("p", { class: "problem", role: "alert" }, problem.message);

export const empty = (...children) => h("p", { class: "empty" }, children);

export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

export const tick = (label, properties) => h("label", {}, h("input", { type: "checkbox", ...properties }), label);

/** `choices` maps values to their labels. */
export function choice(name, choices, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", { name }, Object.entries(choices).map(option));
}

export function periodFields(from, to) {
  const time = (name, value) => h("input", { name, value, type: "datetime-local" });
  return [field("From", time("from", from)), field("Until", time("to", to))];
}

export function thumbnail(src) {
  const onerror = ({ target }) => target.remove();
  return h("span", { class: "thumbnail" }, h("img", { src, alt: "", loading: "lazy", onerror }));
}

/** A form that runs `act(values, submitter)` once at a time, and shows below itself how that went. */
export function form(properties, act, ...children) {
  const outcome = h("div", { class: "outcome", "aria-live": "polite" });
  const element = h("form", properties, children, outcome);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    fill(outcome);
    try {
      fill(outcome, await act(Object.fromEntries(new FormData(element)), event.submitter));
    } catch (problem) {
      fill(outcome, complaint(problem));
    }
    element.ariaBusy = "false";
  });
  return element;
}

/** Filters that live in the page's address. `show(values)` makes the list below them. */
export function filtered(controls, show) {
  const [list, bar] = [h("div"), h("form", { class: "filters", role: "search" }, controls)];
  const values = () => Object.fromEntries(new FormData(bar));
  let timer;
  const apply = (event) => {
    event.preventDefault();
    clearTimeout(timer);
    timer = setTimeout(() => {
      history.replaceState(null, "", `${location.pathname}?${new URLSearchParams(values())}`);
      fill(list, show(values()));
    }, 150);
  };
  bar.addEventListener("input", apply);
  bar.addEventListener("submit", apply);
  return [bar, fill(list, show(values()))];
}

/** Appends one page of a list after another to `body`, which lies in `frame`. */
export function paged(path, filters, { item, body, frame = body, nothing, limit = PAGE_SIZE }) {
  const [element, foot] = [h("div"), h("div", { class: "more" })];
  async function load(page) {
    try {
      const [from, to] = [filters.from, filters.to].map((local) => local && new Date(local).toISOString());
      const answer = await api(withQuery(path, { ...filters, from, to, limit, page }));
      const items = answer[path.split("/").at(-1)].map(item);
      body.append(...items);
      fill(foot, answer.next && h("button", { onclick: () => (fill(foot), load(answer.next)) }, "Show more"));
      if (page) items[0]?.querySelector("a")?.focus();
      else fill(element, items.length ? [frame, foot] : empty(nothing));
    } catch (problem) {
      fill(page ? foot : element, complaint(problem));
    }
  }
  load();
  return element;
}

export function pagedTable(path, filters, { titles, cells, ...options }) {
  const body = h("tbody");
  return paged(path, filters, { item: (each) => row(cells(each)), body, frame: table(titles, body), ...options });
}

/** Files may be chosen, or dropped anywhere on the page. */
export function dropZone(label, hint, onFiles) {
  const input = h("input", { type: "file", multiple: true, class: "unseen" });
  const zone = h("label", { class: "drop" }, input, h("strong", {}, label), h("span", { class: "muted" }, hint));
  input.addEventListener("change", () => {
    onFiles([...input.files]);
    input.value = "";
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") onFiles([...event.dataTransfer.files]);
    });
  }
  return zone;
}

/** `show(words, share)` of the result moves it. Without a share, it only shows that work goes on. */
export function progress(...beside) {
  const [meter, text] = [h("progress", { "aria-label": "Progress" }), h("span", { class: "muted" })];
  const element = h("div", { class: "progress" }, text, meter, beside);
  element.show = (words, share) => {
    text.textContent = share == null ? `${words}…` : `${words}, ${Math.floor(100 * share)}%`;
    if (share == null) meter.removeAttribute("value");
    else meter.value = share;
  };
  element.show("Waiting");
  return element;
}

/** Runs tasks one after another, so that many files leave connections for the rest of the page. */
export function queue() {
  let last = Promise.resolve();
  return (task) => (last = last.then(task, task));
}
