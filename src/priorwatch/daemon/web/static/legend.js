// A chart's legend, which also gives the numbers of one point.

import { showAll, write } from "./dom.js";
import { moment, number, probability } from "./format.js";
import { isFlat } from "./scale.js";

export function fillLegend(legend, chart, point, withTime) {
  const entries = point ? entriesOf(chart, point, withTime) : [["readings", "No readings were kept of this time", "", ""]];
  showAll(legend, entries, ([kind]) => kind, "entry", (entry, [, ...texts]) => {
    entry.querySelectorAll("dt, b, span").forEach((part, i) => write(part, texts[i]));
  });
}

function entriesOf(chart, point, withTime) {
  const { value, estimate, low, high, expectedLow, expectedHigh, channel, p } = point;
  const when = `at ${moment(point.time)}`;
  if (chart.words) return [["readings", "state", chart.words[value] ?? "–", when]];
  const digits = digitsToTellApart(estimate ?? value, low ?? expectedLow, high ?? expectedHigh);
  const shown = (x, least = 3) => (x === undefined ? "–" : number(x, Math.max(least, digits)));
  const between = (from, to) => (isFlat(from, to) ? shown(to) : `${shown(from)} to ${shown(to)}`);
  const interval = low === undefined || isFlat(low, high) ? "" : `(95%: ${between(low, high)})`;
  const [time, ahead] = chart.forecast.at(-1) ?? [];
  return [
    ["readings", chart.value_label, shown(value, 4), withTime ? when : ""],
    chart.channel_label && ["channel", `below: ${chart.channel_label}`, channel === undefined ? "–" : number(channel, 6), ""],
    expectedLow !== undefined && expectedHigh !== undefined && ["expected", "expected", between(expectedLow, expectedHigh), ""],
    estimate !== undefined && ["estimate", chart.band_label, shown(estimate), interval],
    time && ["forecast", "forecast", shown(ahead), `at ${moment(time)}`],
    p !== undefined && ["p", "P(H1)", probability(p), ""],
  ].filter(Boolean);
}

/** Enough significant digits for the ends of a band to differ. */
function digitsToTellApart(middle, low, high) {
  const needed = Math.ceil(Math.log10(Math.abs(middle) / (high - low))) + 1;
  return Number.isFinite(needed) ? Math.min(12, needed) : 6;
}
