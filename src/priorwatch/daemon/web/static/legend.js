// A chart's legend, which also gives the numbers of one point.

import { write } from "./dom.js";
import { moment, number, probability } from "./format.js";

export function fillLegend(legend, chart, point, pointed) {
  const digits = digitsToTellApart(point);
  const shown = (x, least = 3) => (x === null ? "–" : number(x, Math.max(least, digits)));
  const interval = point.low === null ? "" : `95%: ${shown(point.low)} to ${shown(point.high)}`;
  const entries = [
    [chart.value_label, shown(point.value, 4), pointed ? `at ${moment(point.time)}` : ""],
    [chart.band_label, shown(point.estimate), interval],
    ["P(H1)", point.p === null ? "learning" : probability(point.p), ""],
  ];
  entries.forEach((texts, i) => {
    legend.children[i].querySelectorAll("dt, b, span").forEach((part, j) => write(part, texts[j]));
  });
}

/** Enough significant digits for the ends of the band to differ. */
function digitsToTellApart({ estimate, low, high }) {
  const needed = Math.ceil(Math.log10(Math.abs(estimate) / (high - low))) + 1;
  return Number.isFinite(needed) ? Math.min(12, needed) : 6;
}
