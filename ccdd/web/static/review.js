// Confirming or dismissing a claim or an airing, and who did so before.

import { api, may, session } from "./api.js";
import { badge, card, fill, h, muted, named } from "./dom.js";
import { moment, span } from "./format.js";
import { field, form, tick } from "./parts.js";

export const REVIEW_STATES = { pending: "Pending", confirmed: "Confirmed", dismissed: "Dismissed", "": "All" };

function entry({ verdict, reviewer, token, time, note, excluded }) {
  const who = reviewer && token && reviewer !== token ? `${reviewer} (token ${token})` : reviewer || token;
  const ranges = excluded.map((range) => span(...range)).join(", ");
  return h(
    "li",
    {},
    h("div", {}, badge(verdict), " ", h("strong", {}, named(who || "Someone")), " ", muted(moment(time))),
    note && h("p", { class: "note", dir: "auto" }, note),
    ranges && h("p", {}, muted(`Excluded from the reference: ${ranges}`)),
  );
}

function reviewForm(address, onReviewed) {
  const note = h("textarea", { name: "note", rows: 3 });
  const reviewer = { name: "reviewer", required: true, autocomplete: "name", value: localStorage.reviewer };
  async function send({ exclude, ...values }, { value: verdict }) {
    if (exclude && verdict === "confirmed") throw new Error("Only a dismissal can exclude footage.");
    onReviewed(await api(`${address}/reviews`, "POST", { ...values, verdict, exclude: Boolean(exclude) }));
    if (values.reviewer) localStorage.reviewer = values.reviewer;
    note.value = "";
    note.form.elements.exclude.checked = false;
  }
  return form(
    // Enter in a field would press the first button, and a verdict must be meant.
    { onkeydown: (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault() },
    send,
    !session.name && field("Your name", h("input", reviewer)),
    field("Note", note),
    tick("On dismissal, never claim this part of the reference again", { name: "exclude" }),
    h(
      "div",
      { class: "actions" },
      h("button", { class: "primary", value: "confirmed" }, "Confirm"),
      h("button", { value: "dismissed" }, "Dismiss"),
    ),
  );
}

/** `onReviewed` gets the subject as it stands after each new review. */
export function reviewCard(address, subject, onReviewed, ...below) {
  const log = h("ol", { class: "reviews", "aria-live": "polite" });
  const show = ({ reviews }) => fill(log, reviews.toReversed().map(entry));
  const fields = may("admin")
    ? reviewForm(address, (reviewed) => (show(reviewed), onReviewed(reviewed)))
    : h("p", {}, muted("Reviewing needs a token with the scope admin."));
  return card("Review", fields, below, show(subject));
}
