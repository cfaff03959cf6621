// The ranges of a chart's axes.

import { NEGLIGIBLE } from "./format.js";

/** The seconds that a time axis may span. The longest is that of the button "All". */
export const [SHORTEST_SPAN, LONGEST_SPAN] = [2, 1e9];

export const clamp = (x, low, high) => Math.min(high, Math.max(low, x));

const median = (a, b, c) => clamp(c, Math.min(a, b), Math.max(a, b));

/** Holds all of `needed`, and each of the `series` but for a lone value that would squash the rest. */
export function range(needed, series) {
  const all = series.map((values) => values.filter(Number.isFinite));
  const steady = all.flatMap((xs) => (xs.length < 4 ? xs : xs.slice(2).map((x, i) => median(xs[i], xs[i + 1], x))));
  const core = [...needed.filter(Number.isFinite), ...steady];
  if (!core.length) return [0, 1];
  const [least, most] = [Math.min(...core), Math.max(...core)];
  const reach = isFlat(least, most) ? Infinity : 2 * (most - least);
  const shown = [least, most, ...all.flat().filter((x) => least - reach <= x && x <= most + reach)];
  const [low, high] = [Math.min(...shown), Math.max(...shown)];
  const margin = isFlat(low, high) ? (Math.abs(high) > NEGLIGIBLE ? Math.abs(high) * 0.1 : 1) : (high - low) * 0.12;
  return [low - margin, high + margin];
}

/** Whether only rounding sets the two apart. */
export const isFlat = (low, high) => high - low <= Math.max(Math.abs(high) * 1e-10, NEGLIGIBLE);
