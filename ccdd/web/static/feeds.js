// Each feed's latest picture, state and timeline, kept up to date while the page is in view.

import { api, inPath, pause, request, withQuery } from "./api.js";
import { along, badge, fill, h, muted, named } from "./dom.js";
import { counted, duration, moment, timeOfDay } from "./format.js";
import { choice, complaint, empty, heading, link } from "./parts.js";

const REFRESH_MS = 2000;
const TIMELINES_EVERY_MS = 20_000;
const PERIODS = { 1: "Last hour", 6: "Last 6 hours", 24: "Last 24 hours" };
const KINDS = { airing: "Airing", watched: "Watched", blank: "Black or frozen", outage: "Not watched" };

function kindOf({ state, watched }) {
  if (watched) return state === "watched" ? "watched" : "blank";
  return ["no record", "not declared"].includes(state) ? "none" : "outage";
}

const seconds = ({ start, end }) => (Date.parse(end) - Date.parse(start)) / 1000;

function axis(start, end) {
  const step = (end - start) / 6;
  // Steps are counted on the viewer's clock, so that they fall on its round hours.
  const shift = new Date(start).getTimezoneOffset() * 60_000;
  const first = Math.ceil((start - shift) / step) * step + shift;
  const ticks = [0, 1, 2, 3, 4, 5].map((count) => first + count * step - start);
  const label = (at) => h("span", { style: { left: along(at, at, end - start).left } }, timeOfDay(start + at));
  const fits = (at) => at > step / 5 && end - start - at > step / 2.5;
  return h("div", { class: "axis" }, ticks.filter(fits).map(label), h("span", { class: "now" }, "now"));
}

function timeline(period, { coverage, airings }) {
  const [start, end] = [period.start, period.end].map(Date.parse);
  const place = (each) => along(Date.parse(each.start) - start, Date.parse(each.end) - start, end - start);
  const title = (each, what) => `${what}: ${moment(each.start)}, ${duration(seconds(each))}`;
  const stretch = (each) => {
    const what = [each.state, each.detail].filter(Boolean).join(", ");
    return h("span", { class: kindOf(each), style: place(each), title: title(each, what) });
  };
  const mark = (each) => {
    const href = `/alerts/${each.alert}`;
    return h("a", { class: "airing", href, tabindex: -1, style: place(each), title: title(each, each.reference) });
  };
  return [
    h("div", { class: "airings" }, airings.map(mark)),
    h("div", { class: "coverage" }, coverage.map(stretch)),
    axis(start, end),
  ];
}

function feedCard(name) {
  const picture = h("img", { alt: `The latest picture of ${name}`, hidden: true });
  const [state, day, unwatched] = [h("span"), h("div", { class: "day", "aria-hidden": "true" }), muted()];
  const [count, latest] = [link(withQuery("/alerts", { feed: name })), h("a", { hidden: true })];
  const element = h(
    "section",
    { class: "card feed" },
    h("span", { class: "thumbnail" }, h("span", { class: "muted", "aria-hidden": "true" }, "No picture"), picture),
    h("div", {}, h("h2", {}, named(name), state), day, h("p", { class: "summary" }, count, latest, unwatched)),
  );
  element.showState = (feed) => {
    element.dataset.state = feed.state;
    const remarks = [feed.protocol, `since ${moment(feed.since)}`, feed.reason];
    if (feed.lag_seconds >= 2) remarks.push(`${duration(feed.lag_seconds)} behind`);
    const blank = feed.picture && feed.picture !== "normal" && badge(feed.picture);
    fill(state, badge(feed.state), blank, muted(remarks.filter(Boolean).join(" · ")));
  };
  element.showTimeline = (period, log) => {
    const [newest] = log.airings;
    const lost = log.coverage.filter((each) => kindOf(each) === "outage").reduce((sum, each) => sum + seconds(each), 0);
    fill(day, timeline(period, log));
    fill(count, log.cut && "Over ", counted(log.airings.length, "airing"));
    fill(unwatched, lost ? `${duration(lost)} not watched` : "No outage");
    latest.hidden = !newest;
    if (!newest) return;
    latest.href = `/alerts/${newest.alert}`;
    fill(latest, newest.status === "open" ? "On air: " : `Last at ${timeOfDay(newest.start)}: `, named(newest.reference));
  };
  element.refreshPicture = async () => {
    const { top, bottom } = element.getBoundingClientRect();
    if (bottom < 0 || top > innerHeight || (element.dataset.state !== "up" && picture.src)) return;
    const answer = await request(`/v1/feeds/${inPath(name)}/picture`);
    if (answer.status !== 200) return;
    const old = picture.src;
    Object.assign(picture, { src: URL.createObjectURL(await answer.blob()), hidden: false });
    URL.revokeObjectURL(old);
  };
  return element;
}

export async function feedsPage() {
  const [list, trouble, period] = [h("div"), h("div"), choice("hours", PERIODS, "24")];
  const eventful = new Set();
  let [cards, timelinesDue, events] = [null, 0, null];

  async function refreshTimelines(feed) {
    if (feed) eventful.delete(feed);
    else timelinesDue = Date.now() + TIMELINES_EVERY_MS;
    const timelines = await api(withQuery("/v1/timelines", { hours: period.value, feed }));
    for (const [name, log] of Object.entries(timelines.feeds)) cards.get(name)?.showTimeline(timelines, log);
  }

  async function refresh() {
    const { feeds } = await api("/v1/feeds");
    if (cards?.size !== feeds.length || feeds.some(({ name }) => !cards.has(name))) {
      cards = new Map(feeds.map(({ name }) => [name, cards?.get(name) ?? feedCard(name)]));
      const advice = ["No feed is watched. Name one with ", h("code", {}, "--feed NAME=URL"), "."];
      fill(list, feeds.length ? [...cards.values()] : empty(advice));
      timelinesDue = 0;
    }
    for (const feed of feeds) cards.get(feed.name).showState(feed);
    if (Date.now() >= timelinesDue) await refreshTimelines();
    for (const feed of [...eventful]) await refreshTimelines(feed);
    fill(trouble);
  }

  // A hidden tab asks for nothing, and gives back its connection: a browser has only six for a host.
  function listen() {
    events?.close();
    if (document.hidden) return;
    events = new EventSource("/v1/events");
    events.onmessage = ({ data }) => JSON.parse(data).feed && eventful.add(JSON.parse(data).feed);
  }

  async function keepUp() {
    for (await pause(0); list.isConnected; await pause(REFRESH_MS)) {
      if (document.hidden) continue;
      await Promise.allSettled([...cards.values()].map((each) => each.refreshPicture()));
      await refresh().catch((problem) => fill(trouble, complaint(problem)));
    }
  }

  await refresh();
  period.ariaLabel = "Period";
  period.addEventListener("change", () => refreshTimelines());
  document.addEventListener("visibilitychange", listen);
  listen();
  keepUp();
  const key = Object.entries(KINDS).map(([kind, label]) => h("span", {}, h("i", { class: kind }), label));
  return [heading("Feeds", h("div", { class: "key" }, key), period), trouble, list];
}
