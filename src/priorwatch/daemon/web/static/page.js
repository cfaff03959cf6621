// Asks the daemon for its status, again and again. What is asked for is kept in the address, to be shared.

import { showPaused, showStatus, showUnreachable } from "./view.js";

const POLL_SECONDS = 1;
const PATIENCE_SECONDS = 8;
const TYPING_SECONDS = 0.15;

const byId = (id) => document.getElementById(id);
let query, last, timer;
let paused = false;
let asked = 0;

async function refresh() {
  const turn = ++asked;
  const answer = await ask().catch(() => null);
  if (turn !== asked) return; // A newer question is under way.
  if (!paused && !document.hidden) refreshIn(Math.max(POLL_SECONDS, answer?.wait ?? 0));
  if (!answer) return showUnreachable(last);
  last = answer.status;
  document.body.classList.remove("stale");
  showStatus(last, query);
  if (paused) showPaused();
}

async function ask() {
  const response = await fetch(`status.json?${parameters()}`, { signal: AbortSignal.timeout(PATIENCE_SECONDS * 1000) });
  if (!response.ok) return null;
  return { status: await response.json(), wait: Number(response.headers.get("Poll-After")) };
}

function refreshIn(seconds) {
  clearTimeout(timer);
  timer = setTimeout(refresh, seconds * 1000);
}

function parameters() {
  return new URLSearchParams(Object.entries(query).filter(([, value]) => value && value !== 1)).toString();
}

function change(changes, delay = 0) {
  query = { ...query, page: 1, ...changes };
  history.replaceState(null, "", parameters() ? `#${parameters()}` : location.pathname);
  asked++;
  refreshIn(delay);
}

function turnPage(by) {
  change({ page: last.page + by });
  scrollTo(0, 0);
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = [...byId("states").children].find((button) => button.value === given.get("state"))?.value ?? "";
  const page = Number(given.get("page")?.match(/^\d{1,9}$/)?.[0] ?? 1);
  byId("search").value = given.get("search")?.slice(0, byId("search").maxLength) ?? "";
  change({ search: byId("search").value, state, page });
}

byId("search").oninput = (event) => change({ search: event.target.value }, TYPING_SECONDS);
for (const button of byId("states").children) button.onclick = () => change({ state: button.value });
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
byId("pause").onclick = (event) => {
  paused = !paused;
  event.target.textContent = paused ? "Resume" : "Pause";
  refreshIn(0);
};
document.onvisibilitychange = () => document.hidden || paused || refreshIn(0);
window.onresize = () => refreshIn(TYPING_SECONDS);
window.onhashchange = readAddress;
readAddress();
