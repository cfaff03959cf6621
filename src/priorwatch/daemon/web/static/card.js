// One stream as it is now, on the overview or on a page of its own.

import { act, offer } from "./actions.js";
import { linkTo, readAddress } from "./address.js";
import { Chart } from "./chart.js";
import { showAll, write, writeSentence } from "./dom.js";
import { ago, count, duration, moment } from "./format.js";
import { isInTrouble } from "./states.js";

const FEW_CHANNELS = 8;

/** `own` is given on the stream's own page: the chart's `times`, its `episodes` and `onZoom`. */
export function fillCard(card, stream, status, own) {
  const part = (selector) => card.querySelector(selector);
  const inTrouble = isInTrouble(stream);
  const now = status.unreachable ? undefined : status.time; // Without it, no time is given as "now" or "ago".
  card.dataset.state = stream.state;
  card.classList.toggle("urgent", inTrouble && !stream.acknowledged && !stream.muted_until);
  write(part("h3 a"), stream.name);
  part("h3 a").href = linkTo({ stream: stream.label });
  const state = stream.state === "ok" ? "OK" : stream.state === "silent" && stream.unread ? "unreadable" : stream.state;
  write(part(".badge"), (status.health.judging_problem || status.unreachable) && !inTrouble ? `was ${state}` : state);
  write(part(".value"), stream.value);
  write(part(".age"), !stream.value_time ? "" : now ? ago(stream.value_time, now) : `at ${moment(stream.value_time)}`);
  write(part(".message"), stream.message);
  writeSentence(part(".remedy"), stream.unread?.remedy ?? "");
  const known = facts(stream, now, inTrouble).filter(Boolean).join(" · ");
  write(part(".facts"), known.charAt(0).toUpperCase() + known.slice(1));
  showChannels(part(".channels"), stream, own);
  showActions(card, stream, status, inTrouble, own);

  card.chart ??= new Chart(part(".chart"), part(".legend"), own ? Math.min(380, innerHeight * 0.36) : 156, own?.onZoom);
  card.dispose = () => card.chart.dispose();
  card.chart.show(stream, status.time, own ?? {});
}

function facts(stream, now, inTrouble) {
  const { since, acknowledged, muted_until: muted, pending_until: pending, last_heard: heard, pause, crossing, unread } = stream;
  const at = (time) => moment(time) + (now ? ` (${time > now + 1 ? `in ${duration(time - now)}` : ago(time, now)})` : "");
  const lasting = since && `since ${moment(since)}${now ? ` (${duration(now - since)})` : ""}`;
  return [
    stream.state === "alarm" && `in alarm ${lasting}`,
    stream.state === "pending" && `alarms at ${at(pending)} if this lasts`,
    pause && `paused${stream.state === "paused" ? ` ${lasting}` : ""}: ${pause.why}`,
    pause && (pause.until ? `the pause ends at ${at(pause.until)}` : "no end is set"),
    crossing && forecast(crossing, now, at),
    inTrouble && stream.severity !== "warning" && stream.severity,
    unread && `last message ${at(unread.time)}`,
    (stream.quiet || unread) && (heard ? `last reading ${at(heard)}` : !unread && "never heard"),
    acknowledged && `acknowledged${acknowledged.by ? ` by ${acknowledged.by}` : ""} at ${moment(acknowledged.time)}`,
    stream.acknowledged_earlier_by && `before it escalated, acknowledged by ${stream.acknowledged_earlier_by}`,
    stream.note && `“${stream.note}”`,
    muted && `muted until ${moment(muted)}`,
  ];
}

function forecast({ limit, time, earliest, latest }, now, at) {
  if (time < now) return `was expected to reach ${limit} around ${at(time)}, and no reading has come since`;
  const range = latest ? `between ${moment(earliest)} and ${moment(latest)}` : `${moment(earliest)} at the earliest`;
  return `expected to reach ${limit} around ${at(time)}, ${range}`;
}

/** A vector's channels, or the signals that a value is compared with, by name. Where the chart can draw one, each is a link to that. */
function showChannels(list, { label, channels }, own) {
  const shown = own ? channels : channels.slice(0, FEW_CHANNELS);
  const more = channels.length - shown.length;
  const rest = more ? [{ index: -1, name: `and ${count(more)} more`, value: "", drawn: null }] : [];
  showAll(list, [...shown, ...rest], ({ index }) => `${index}`, "channel", (item, { index, name, value, blamed, drawn }) => {
    const link = item.firstElementChild;
    item.classList.toggle("blamed", Boolean(blamed));
    item.classList.toggle("drawn", Boolean(drawn));
    if (drawn === null) link.removeAttribute("href");
    else link.href = linkTo({ ...(own && readAddress()), stream: label, channel: `${index}` });
    write(link.firstElementChild, name);
    write(link.lastElementChild, value);
  });
}

function showActions(card, stream, status, inTrouble, own) {
  const offered = {
    ack: inTrouble && !stream.acknowledged,
    note: inTrouble && stream.acknowledged,
    mute: (inTrouble || stream.state === "pending" || own) && !stream.muted_until,
    unmute: stream.muted_until,
    accept: stream.can_accept && stream.state === "alarm",
    forget: stream.state === "silent" || own,
  };
  const takesCommands = !status.read_only && stream.state !== "gone";
  for (const button of card.querySelector(".actions").children) {
    const hidden = !takesCommands || !offered[button.value];
    if (hidden && button === document.activeElement) card.querySelector("h3 a").focus({ preventScroll: true });
    button.hidden = hidden;
    offer(button, () => act(button.value, stream));
  }
}
