// One stream as it is now, on the overview or on a page of its own.

import { act } from "./actions.js";
import { linkTo } from "./address.js";
import { Chart } from "./chart.js";
import { write } from "./dom.js";
import { ago, duration, moment } from "./format.js";

const SINCE = { alarm: "In alarm", silent: "Silent", paused: "Paused" };

/** `own` is given on the stream's own page: the chart's `times`, its `episodes` and `onZoom`. */
export function fillCard(card, stream, status, own) {
  const part = (selector) => card.querySelector(selector);
  const [now, inTrouble] = [status.time, stream.state === "alarm" || stream.state === "silent"];
  card.dataset.state = stream.state;
  card.classList.toggle("urgent", inTrouble && !stream.acknowledged && !stream.muted_until);
  write(part("h3 a"), stream.label);
  part("h3 a").href = linkTo({ stream: stream.label });
  const state = stream.state === "ok" ? "OK" : stream.state;
  write(part(".badge"), status.health.problem && !inTrouble ? `was ${state}` : state);
  write(part(".value"), stream.value);
  write(part(".age"), stream.value_time ? ago(stream.value_time, now) : "");
  write(part(".message"), stream.message);
  write(part(".facts"), facts(stream, now, inTrouble).filter(Boolean).join(" · "));

  const offered = {
    ack: inTrouble && !stream.acknowledged,
    mute: (inTrouble || stream.state === "pending" || own) && !stream.muted_until,
    unmute: stream.muted_until,
    accept: stream.can_accept && stream.state === "alarm",
    forget: stream.state === "silent" || own,
  };
  // A command to a stream whose name is `*` would go to all of its monitor's.
  const takesCommands = !status.read_only && stream.state !== "gone" && !/^[^/]*\/\*$/.test(stream.label);
  for (const button of part(".actions").children) {
    const hidden = !takesCommands || !offered[button.value];
    if (hidden && button === document.activeElement) part("h3 a").focus({ preventScroll: true });
    button.hidden = hidden;
    button.onclick = () => act(button.value, stream.label);
  }

  card.chart ??= new Chart(part(".chart"), part(".legend"), own ? Math.min(380, innerHeight * 0.36) : 156, own?.onZoom);
  card.dispose = () => card.chart.dispose();
  card.chart.show(stream, now, own ?? {});
}

function facts(stream, now, inTrouble) {
  const { acknowledged, muted_until: muted, pending_until: pending, last_heard: heard } = stream;
  const since = Date.parse(stream.since) / 1000;
  return [
    stream.state in SINCE && `${SINCE[stream.state]} since ${moment(since)} (${duration(now - since)})`,
    stream.state === "pending" && `Alarms at ${moment(pending)} (in ${duration(pending - now)}) if this lasts`,
    inTrouble && stream.severity !== "warning" && stream.severity,
    stream.quiet && (heard ? `last heard ${moment(heard)} (${ago(heard, now)})` : "never heard"),
    acknowledged && `acknowledged${acknowledged.by ? ` by ${acknowledged.by}` : ""} at ${moment(acknowledged.time)}`,
    muted && `muted until ${moment(muted)}`,
  ];
}
