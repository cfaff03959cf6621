// Ranges and ticks.

import { number, tick } from "./format.js";

const HOUR = 3600;
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].concat(
  [1, 2, 3, 6, 12, 24, 48, 168, 336, 720, 2160, 8760].map((hours) => hours * HOUR),
);

export const scale = ([low, high], from, to) => (x) => from + ((x - low) / (high - low)) * (to - from);

/** Holds all of `needed`, and those of `wanted` that would not squash it: a lone glitch is left off the scale. */
export function range(needed, wanted) {
  const sorted = wanted.filter(Number.isFinite).sort((a, b) => a - b);
  const tail = Math.floor(sorted.length * 0.05);
  const core = [...needed, sorted[tail], sorted.at(-1 - tail)].filter(Number.isFinite);
  if (!core.length) return [0, 1];
  const [least, most] = [Math.min(...core), Math.max(...core)];
  const reach = most - least || Infinity;
  const shown = [least, most, ...sorted.filter((x) => least - reach <= x && x <= most + reach)];
  const [low, high] = [Math.min(...shown), Math.max(...shown)];
  const flat = high - low <= Math.abs(high) * 1e-10; // What is left is rounding.
  const margin = flat ? Math.abs(high) * 0.1 || 1 : (high - low) * 0.1;
  return [low - margin, high + margin];
}

/** About `most` round numbers, each with its label. */
export function valueTicks([low, high], most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = [1, 2, 5, 10].map((n) => n * power).find((size) => (high - low) / size <= most + 0.5);
  return multiples(step, low, high).map((x) => [x, number(x, 12)]);
}

export function timeTicks([start, end], most) {
  const step = TIME_STEPS.find((size) => (end - start) / size <= most) ?? end - start;
  const offset = -60 * new Date(end * 1000).getTimezoneOffset();
  return multiples(step, start + offset, end + offset).map((local) => [local - offset, tick(local - offset, step)]);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}
