// Puts the daemon's status into the document.

import { acknowledgeAll, offer } from "./actions.js";
import { linkTo, parameters } from "./address.js";
import { fillCard } from "./card.js";
import { dismiss, isDismissed } from "./dismissed.js";
import { byId, showAll, write, writeSentence } from "./dom.js";
import { count, duration, moment, plural, useZone } from "./format.js";
import { LONGEST_SPAN, SHORTEST_SPAN } from "./scale.js";

const sum = (counts) => Object.values(counts).reduce((total, n) => total + n, 0);
const lines = (...texts) => texts.filter(Boolean).join("\n");

/** The top of the page, which stays true even while the rest is paused. */
export function showHealth(status, paused) {
  const { health, trouble, stream, undelivered, warnings, working_monitors: [working, all] } = status;
  const counts = [[trouble.alarm, "in alarm"], [trouble.silent, "silent"]].filter(([n]) => n);
  const inTrouble = counts.map(([n, state]) => `${count(n)} ${state}`).join(", ");
  const summary = stream?.name ?? inTrouble;
  write(byId("zone"), `Times are in ${useZone(status.zone, status.utc_offset)}`);
  write(byId("summary"), summary || "No alarms");
  write(byId("trouble"), inTrouble);
  byId("trouble").hidden = !inTrouble;
  byId("trouble").dataset.state = trouble.alarm ? "alarm" : "silent";
  for (const link of document.querySelectorAll(".report")) link.hidden = !status.has_history;
  if (health.judging_problem) {
    showBadge("alarm", "Not monitoring", `The daemon is not monitoring: ${health.judging_problem}. What is shown may be out of date.`);
  } else if (paused) showBadge("learning", "Page paused", "", summary);
  else if (health.publishing_problem) showBadge("alarm", "Not publishing", "", summary);
  else if (undelivered.length || health.notify_problem) showBadge("alarm", "Not notifying", "", summary);
  else if (working < all) showBadge("silent", `Monitoring ${count(working)} of ${count(all)}`, "", summary);
  else showBadge(inTrouble ? "paused" : "ok", "Monitoring", "", summary);
  showNotices([
    ...[health.publishing_problem, health.notify_problem, ...undelivered].filter(Boolean).map((text) => ({ state: "alarm", text })),
    ...warnings.map((text) => ({ state: "silent", text })),
    ...status.past_losses.filter((text) => !isDismissed(text)).map((text) => ({ state: "silent", text, isPast: true })),
  ]);
  write(byId("release"), `priorwatch ${status.release}`);
  writeSentence(byId("read-only"), status.read_only ?? "");
}

/** A notice of something that is over can be dismissed, in this browser. */
function showNotices(notices) {
  showAll(byId("warnings"), notices, (_, i) => `${i}`, "warning", (line, notice) => {
    const [sentence, button] = line.children;
    line.dataset.state = notice.state;
    writeSentence(sentence, notice.text);
    button.hidden = !notice.isPast;
    button.onclick = () => {
      dismiss(notice.text);
      line.remove();
    };
  });
}

/** What was shown stays, greyed. `last` is the last status that did come, if any has. */
export function showUnreachable(last, isRefused) {
  const age = last ? ` What is shown is from ${moment(last.time)}.` : "";
  const cause = isRefused ? "The password is no longer accepted: reload the page." : "The daemon does not answer, so it may not be monitoring.";
  showBadge("alarm", "Unreachable", `${cause}${age} Trying again…`);
}

function showBadge(state, word, problem, headline = word) {
  byId("health").dataset.state = state;
  write(byId("health"), word);
  writeSentence(byId("problem"), problem);
  document.body.classList.toggle("stale", Boolean(problem));
  document.title = headline ? `${headline} · priorwatch` : "priorwatch";
}

export function showOverview(status, query) {
  const { states, all_states: allStates, unacknowledged } = status;
  showOnly("overview");
  for (const button of byId("states").children) {
    const n = button.value ? states[button.value] : sum(states);
    const ofAll = button.value ? allStates[button.value] : sum(allStates);
    write(button.firstElementChild, n === ofAll ? count(n) : `${count(n)} of ${count(ofAll)}`);
    button.dataset.state = ofAll ? button.value : "";
    button.ariaPressed = button.value === query.state;
    button.hidden = "optional" in button.dataset && !ofAll && button.value !== query.state;
  }
  const all = byId("acknowledge-all");
  all.hidden = Boolean(status.read_only || query.search || query.state) || unacknowledged.streams < 2;
  write(all, `Acknowledge all ${count(unacknowledged.streams)}…`);
  offer(all, () => acknowledgeAll(unacknowledged));

  showAll(byId("streams"), status.streams, ({ label }) => label, "stream", (card, one) => fillCard(card, one, status));
  const why = query.search || sum(states) ? "No stream matches." : "No streams yet.";
  write(byId("empty"), status.matches ? "" : why);
  showPager(status);
  showEpisodes(byId("recent"), status, ({ name }) => name);
  showAll(byId("monitors"), status.monitors, (monitor) => monitor.name, "monitor", fillMonitor);
}

/** Returns the times that the chart spans. Unless a time was asked for, it starts with the first reading. */
export function showDetail(status, query, onZoom) {
  const { stream, episodes, range: [start, end] } = status;
  const [first, last] = [stream.chart.points[0]?.[0], stream.chart.points.at(-1)?.[0]];
  const fits = !query.from && (!query.last || query.last >= LONGEST_SPAN);
  const until = query.to ? end : status.time;
  const times = [fits ? Math.min(first ?? end - 86400, end - SHORTEST_SPAN) : start, Math.max(until, last ?? until)];
  showOnly("detail");
  for (const button of byId("spans").children) button.ariaPressed = button.value === query.last;
  const { channel, ...chosen } = query;
  byId("own-report").href = `report.html?${parameters(chosen)}`;
  const own = { times, episodes, onZoom, showsCrossing: !query.from && !query.last };
  showAll(byId("one"), [stream], ({ label }) => label, "stream", (card) => fillCard(card, stream, status, own));
  showEpisodes(byId("episodes"), status, ({ reason, state }) => reason || state);
  return times;
}

function showOnly(id) {
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== id;
}

function showPager({ page, pages, matches }) {
  byId("pager").hidden = pages === 1;
  byId("previous").ariaDisabled = page === 1; // A button that is `disabled` would drop the keyboard's focus.
  byId("next").ariaDisabled = page === pages;
  write(byId("position"), `Page ${count(page)} of ${count(pages)} · ${plural(matches, "stream")}`);
}

function showEpisodes(list, { episodes, time: now, has_history: hasHistory }, titleOf) {
  const none = hasHistory ? "None so far." : "None are kept, as the config has `history: false`.";
  writeSentence(list.nextElementSibling, episodes.length ? "" : none);
  const keyOf = ({ label, state, start }) => `${start} ${state} ${label}`;
  showAll(list, episodes, keyOf, "episode", (row, episode) => {
    const { label, state, began, start, end, reason, extreme, note, acknowledged_at: seen, acknowledged_by: by } = episode;
    const lasted = start - began + episode.duration;
    const margin = Math.max(30, lasted / 2);
    const title = titleOf(episode);
    row.dataset.state = state;
    row.title = episode.message;
    row.firstElementChild.href = linkTo({
      stream: label, from: Math.floor(began - margin), to: end && end + margin < now && Math.ceil(end + margin),
    });
    const texts = [
      state,
      title,
      `${moment(began)}, ${end === null ? `${duration(lasted)} so far` : `for ${duration(lasted)}`}`,
      [
        reason !== title && reason !== state && reason,
        extreme && `reached ${extreme}`,
        start - began >= 60 && `raised after ${duration(start - began)}`,
        seen && `acknowledged${by ? ` by ${by}` : ""}`,
        note && `“${note}”`,
      ].filter(Boolean).join(" · "),
    ];
    texts.forEach((text, i) => write(row.firstElementChild.children[i], text));
  });
}

function fillMonitor(row, monitor) {
  const part = (selector) => row.querySelector(selector);
  const counts = [monitor.streams, monitor.readings, sum(monitor.skips), monitor.rejections];
  const skips = Object.entries(monitor.skips).map(([cause, n]) => `${cause} (${count(n)})`);
  const { last_rejection: rejection, why_no_reading: why, bad_timestamps: untimed } = monitor;
  write(part("h3"), monitor.name);
  write(part("code"), monitor.topics.join(", "));
  row.querySelectorAll("dd").forEach((cell, i) => write(cell, count(counts[i])));
  write(part(".trouble"), lines(
    why && `No reading yet: ${why}`,
    !why && rejection && `Last rejected, on ${rejection.topic}: ${rejection.cause}`,
  ));
  write(part(".remarks"), lines(
    !why && skips.length && `Skipped: ${skips.join(", ")}`,
    untimed && `The time of arrival stood in for ${plural(untimed, "bad timestamp")}.`,
  ));
}
