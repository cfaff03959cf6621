// Puts the daemon's status into the document.

import { drawChart } from "./chart.js";
import { showAll, write } from "./dom.js";
import { count, moment, plural } from "./format.js";

const byId = (id) => document.getElementById(id);
const sum = (counts) => Object.values(counts).reduce((total, n) => total + n, 0);
const lines = (...texts) => texts.filter(Boolean).join("\n");

export function showStatus(status, query) {
  const { states, health } = status;
  const trouble = [[states.alarm, "in alarm"], [states.silent, "silent"]].filter(([n]) => n);
  const summary = trouble.map(([n, state]) => `${count(n)} ${state}`).join(", ");
  write(byId("summary"), summary || "No alarms");
  if (health.problem) showHealth("alarm", "Not monitoring", `The daemon is not monitoring: ${health.problem}`);
  else showHealth("ok", "Monitoring", "", summary);
  write(byId("warning"), lines(
    health.reload_problem,
    health.dropped && `Overload: ${plural(health.dropped, "QoS 0 message")} dropped since the start.`,
    health.refused && `The broker has refused ${plural(health.refused, "message")} from the daemon: check its ACLs.`,
  ));

  for (const button of byId("states").children) {
    const n = button.value ? states[button.value] : sum(states);
    write(button.firstElementChild, count(n));
    button.dataset.state = n ? button.value : "";
    button.setAttribute("aria-pressed", button.value === query.state);
  }
  const fill = (card, stream) => fillStream(card, stream, status.time);
  showAll(byId("streams"), status.streams, (stream) => stream.label, "stream", fill);
  const why = sum(states) ? "No stream matches." : "No streams yet. The monitors below say what they have heard.";
  write(byId("empty"), status.matches ? "" : why);
  showPager(status);
  showAll(byId("monitors"), status.monitors, (monitor) => monitor.name, "monitor", fillMonitor);
}

/** What was shown stays, greyed. `last` is the last status that did come, if any has. */
export function showUnreachable(last) {
  const age = last ? ` What is shown is from ${moment(last.time)}.` : "";
  showHealth("alarm", "Unreachable", `The daemon does not answer, so it may not be monitoring.${age} Trying again…`);
  document.body.classList.add("stale");
}

export function showPaused() {
  showHealth("learning", "Page paused", "");
}

function showHealth(state, word, problem, headline = word) {
  byId("health").dataset.state = state;
  write(byId("health"), word);
  write(byId("problem"), problem);
  document.title = headline ? `${headline} · priorwatch` : "priorwatch";
}

function showPager({ page, pages, matches }) {
  byId("pager").hidden = pages === 1;
  byId("previous").disabled = page === 1;
  byId("next").disabled = page === pages;
  write(byId("position"), `Page ${count(page)} of ${count(pages)} · ${plural(matches, "stream")}`);
}

function fillStream(card, stream, now) {
  const part = (selector) => card.querySelector(selector);
  card.dataset.state = stream.state;
  write(part("h3"), stream.label);
  write(part(".badge"), stream.state === "ok" ? "OK" : stream.state);
  write(part(".value"), stream.value);
  write(part("time"), stream.since ? moment(Date.parse(stream.since) / 1000) : "");
  part("time").dateTime = stream.since ?? "";
  write(part(".message"), stream.message);
  drawChart(part("svg"), part(".legend"), stream, now);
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
    rejection && `Last rejected, on ${rejection.topic}: ${rejection.cause}`,
  ));
  write(part(".remarks"), lines(
    !why && skips.length && `Skipped: ${skips.join(", ")}`,
    untimed && `The time of arrival stood in for ${plural(untimed, "bad timestamp")}.`,
  ));
}
