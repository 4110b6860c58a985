// One reference: its labels, its exclusions, and where it was found.

import { alertTable } from "./alerts.js";
import { api, may, withQuery } from "./api.js";
import { claimTable } from "./claims.js";
import { along, card, facts, fill, h, muted, named } from "./dom.js";
import { duration, span } from "./format.js";
import { field, form, heading, thumbnail, tick } from "./parts.js";
import { flags } from "./references.js";

const MOST_PREVIEWS = 6;
const PREVIEWS_APART_S = 5;
const LABELS = { title: "Title", owner: "Owner", collection: "Collection" };

function secondsOf(text) {
  const plain = text.trim().replace(",", ".");
  if (!/^\d+(:[0-5]?\d){0,2}(\.\d+)?$/.test(plain)) throw new Error("Give a time as 75.5, 1:15.5 or 1:02:03.");
  return plain.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
}

function filmstrip({ preview, seconds }) {
  const length = Math.min(MOST_PREVIEWS, Math.ceil(seconds / PREVIEWS_APART_S) || 1);
  const picture = (_, place) => thumbnail(withQuery(preview, { time: (place * seconds) / length }));
  return h("div", { class: "filmstrip" }, Array.from({ length }, picture));
}

function labelForm(reference, change) {
  let shown = reference;
  async function save(values) {
    // Only what was edited is sent, so that a colleague's change to the rest stays.
    const given = Object.entries({ ...values, disabled: "disabled" in values });
    const edited = Object.fromEntries(given.filter(([name, value]) => value !== shown[name]));
    await change(edited);
    shown = { ...shown, ...edited };
    return muted("Saved.");
  }
  return form(
    {},
    save,
    Object.entries(LABELS).map(([name, label]) => field(label, h("input", { name, value: reference[name] }))),
    tick("Disabled: keep it, but never find it", { name: "disabled", checked: reference.disabled }),
    h("div", { class: "actions" }, h("button", { class: "primary" }, "Save")),
  );
}

function exclusionList(reference, change) {
  const { excluded, revision, seconds } = reference;
  const item = (range) => {
    const lift = () => change({ excluded: excluded.filter((other) => other !== range), revision });
    const button = h("button", { "aria-label": `Claim ${span(...range)} again` }, "Claim again");
    return h("li", {}, form({ class: "actions" }, lift, h("span", {}, span(...range)), may("admin") && button));
  };
  const bar = (range) => h("span", { class: "bar fault", style: along(...range, seconds) });
  return [
    h("div", { class: "lane reference", "aria-hidden": "true" }, excluded.map(bar)),
    excluded.length ? h("ul", { class: "plain" }, excluded.map(item)) : h("p", {}, muted("All of it is claimed.")),
  ];
}

function removal(address, reference) {
  async function remove() {
    if (!confirm(`Remove “${reference.id}” from the index? Its claims and airings stay.`)) return;
    await api(address, "DELETE");
    location.assign("/references");
  }
  return form({ class: "actions" }, remove, h("button", { class: "danger" }, "Remove from the index"));
}

export async function referencePage(id) {
  const address = `/v1/references/${id}`;
  const first = await api(address);
  const [head, exclusions] = [h("div"), h("div")];
  const change = (body) => api(address, "PATCH", body).then(show);
  function show(reference) {
    fill(head, heading(reference.title || reference.id, h("span", { class: "standing" }, flags(reference))));
    fill(exclusions, exclusionList(reference, change));
  }
  async function exclude({ start, end }, button) {
    show(await api(`${address}/exclusions`, "POST", { start: secondsOf(start), end: secondsOf(end) }));
    button.form.reset();
  }
  show(first);
  const time = (name, placeholder) => h("input", { name, placeholder, required: true, size: 8 });
  const times = [field("From", time("start", "0:00")), field("To", time("end", "0:12.5"))];
  const excluding = may("admin") && form({ class: "filters" }, exclude, times, h("button", {}, "Exclude"));
  const readOnly = Object.entries(LABELS).map(([name, label]) => [label, first[name] && named(first[name])]);
  const particulars = facts({
    Id: named(first.id),
    Length: first.seconds && duration(first.seconds),
    "SHA-256": h("code", {}, first.sha256),
  });
  const found = { nothing: "It has not been found there.", limit: 10 };
  return [
    head,
    filmstrip(first),
    h(
      "div",
      { class: "columns" },
      card("Labels", may("admin") ? labelForm(first, change) : facts(Object.fromEntries(readOnly))),
      first.seconds > 0 && card("Excluded parts", exclusions, excluding),
      card("Particulars", particulars, may("admin") && removal(address, first)),
    ),
    card("Found in uploads", claimTable({ reference: first.id }, found)),
    card("Found on feeds", alertTable({ reference: first.id }, found)),
  ];
}
