// Asks the daemon for what the address says, again and again.

import { linkTo, parameters, readAddress } from "./address.js";
import { request } from "./daemon.js";
import { byId } from "./dom.js";
import { clamp, LONGEST_SPAN, SHORTEST_SPAN } from "./scale.js";
import { showDetail, showHealth, showOverview, showUnreachable } from "./view.js";

const POLL_SECONDS = 1;
const TYPING_SECONDS = 0.15;
const EARLIEST_TIME = 1e8;

let query = {};
let last; // The last status that came.
let shown; // The query that it answered.
let times; // The first and last time on the chart of a stream's own page.
let timer;
let paused = false;
let wanted = false; // Someone has asked for something, which is shown even while paused.
let asked = 0;

async function refresh() {
  const turn = ++asked;
  const answer = await ask().catch(() => ({}));
  if (turn !== asked) return; // A newer question is under way.
  if (!document.hidden) refreshIn(Math.max(POLL_SECONDS, answer.wait ?? 0));
  if (!answer.status) {
    if (last) show({ ...last, unreachable: true }, shown);
    return showUnreachable(last, answer.refused);
  }
  showHealth(answer.status, paused);
  if (paused && !wanted) return;
  const before = shown;
  [last, shown, wanted] = [answer.status, query, false];
  show(last, shown);
  if (before && before !== shown) lookAtWhatIsNew(before);
}

function show(status, view) {
  if (view.stream) times = showDetail(status, view, zoom);
  else showOverview(status, view);
}

/** Put the eye and the keyboard's focus where the view has changed. */
function lookAtWhatIsNew(before) {
  const links = [...document.querySelectorAll("#streams h3 a")];
  if (query.stream) {
    const isAnother = query.stream !== before.stream;
    if (isAnother) {
      scrollTo(0, 0);
      byId("back").focus();
    }
    if (!isAnother || query.from) byId("one").querySelector(".chart").scrollIntoView({ block: "nearest" });
  } else if (before.stream) {
    scrollTo(0, history.state?.scrolled ?? 0);
    (links.find((link) => link.hash === linkTo({ stream: before.stream })) ?? links[0] ?? byId("search")).focus();
  } else if (query.page !== before.page && query.search === before.search && query.state === before.state) {
    scrollTo(0, 0);
    links[0]?.focus();
  }
}

async function ask() {
  const response = await request(`${query.stream ? "stream" : "status"}.json?${parameters(query)}`);
  if (!response.ok) return { refused: response.status === 401 };
  return { status: await response.json(), wait: Number(response.headers.get("Poll-After")) };
}

function refreshIn(seconds) {
  clearTimeout(timer);
  timer = setTimeout(refresh, seconds * 1000);
}

function showSoon(seconds) {
  asked++;
  wanted = true;
  refreshIn(seconds);
}

function followAddress(delay = 0) {
  query = readAddress();
  if (!query.stream) {
    byId("back").href = linkTo(query);
    if (byId("search").value !== query.search) byId("search").value = query.search;
  }
  showSoon(delay);
}

/** Go to another view. The letters of one search are one step back, and not one each. */
function go(to, typing = false) {
  const replaces = (typing && query.search) || linkTo(to) === linkTo(query);
  history[replaces ? "replaceState" : "pushState"](null, "", linkTo(to));
  followAddress(typing ? TYPING_SECONDS : 0);
}

/** A time that reaches the present goes on following it. */
function zoom(from, to) {
  const span = Math.ceil(clamp(to - from, SHORTEST_SPAN, LONGEST_SPAN));
  const start = Math.floor(Math.max(EARLIEST_TIME, from));
  go({ stream: query.stream, channel: query.channel, ...(to >= last.time - 1 ? { last: span } : { from: start, to: start + span }) });
}

function turnPage(button, by) {
  if (button.ariaDisabled === "true") return;
  go({ ...query, page: last.page + by });
}

byId("search").oninput = (event) => go({ ...query, page: 1, search: event.target.value }, true);
for (const button of byId("states").children) button.onclick = () => go({ ...query, page: 1, state: button.value });
for (const button of byId("spans").children) {
  button.onclick = () => go({ stream: query.stream, channel: query.channel, last: button.value });
}
for (const button of byId("moves").children) {
  const at = (share) => times[0] + share * (times[1] - times[0]);
  button.onclick = () => zoom(at(button.dataset.from), at(button.dataset.to));
}
byId("previous").onclick = (event) => turnPage(event.target, -1);
byId("next").onclick = (event) => turnPage(event.target, 1);
byId("pause").onclick = (event) => {
  paused = !paused;
  event.target.textContent = paused ? "Resume" : "Pause";
  refreshIn(0);
};
byId("overview").onclick = () => history.replaceState({ scrolled: scrollY }, "");
document.onvisibilitychange = () => document.hidden || refreshIn(0);
addEventListener("acted", () => showSoon(0.1));
addEventListener("hashchange", () => followAddress());
followAddress();
