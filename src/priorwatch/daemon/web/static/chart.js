// One stream's chart: readings and the posterior above, P(H1) below, and the alarm's spans behind both.

import { range, scale, timeTicks, valueTicks } from "./axes.js";
import { draw } from "./dom.js";
import { moment, number } from "./format.js";
import { fillLegend } from "./legend.js";

const HEIGHT = 216;
const ONE_PANEL = [4, 138];
const TWO_PANELS = [[4, 62], [74, 138]];
const P_PANEL = [154, 192];
const DIGIT_WIDTH = 6.8;
const LABEL_HEIGHT = 14;

/** Draw the chart, and its legend with the numbers of the latest point or of the one under the pointer. */
export function drawChart(svg, legend, stream, now) {
  const { chart } = stream;
  const points = chart.points.map(([time, value, estimate, low, high, p, alarm]) => (
    { time, value, estimate, low, high, p, alarm }
  ));
  svg.replaceChildren();
  svg.toggleAttribute("hidden", !points.length);
  legend.hidden = !points.length;
  if (!points.length) return;

  const panels = valuePanels(chart, points);
  const widest = Math.max(5, ...panels.flatMap(({ ticks }) => ticks.map(([, label]) => label.length)));
  const [left, right] = [widest * DIGIT_WIDTH + 8, svg.clientWidth - 4];
  const end = Math.max(points.at(-1).time, stream.state === "silent" ? now : -Infinity);
  const times = [Math.min(points[0].time, end - 2), end];
  const frame = { svg, left, right, x: scale(times, left, right) };
  svg.setAttribute("aria-label", `Chart of ${chart.value_label} and P(H1), ${moment(times[0])} to ${moment(end)}`);

  for (const { top, bottom } of [...panels, { top: P_PANEL[0], bottom: P_PANEL[1] }]) {
    drawBackground(frame, points, { y: top, height: bottom - top });
  }
  for (const panel of panels) drawValues(frame, panel, points, chart.limits);
  drawProbability(frame, points, chart.threshold);
  for (const [time, label] of timeTicks(times, (right - left) / 75)) {
    const x = frame.x(time);
    if (x < right - 22) draw(svg, "text", { x, y: HEIGHT - 6, class: "time" }, label);
  }
  followPointer(frame, points, (point, pointed) => fillLegend(legend, chart, point, pointed));
}

function valuePanels(chart, points) {
  const column = (name) => points.map((point) => point[name]);
  const judged = points.filter((point) => point.alarm).map((point) => point.value);
  const beliefs = [...chart.limits, ...column("estimate")];
  const panel = ([top, bottom], limits, shows) => (
    { top, bottom, y: scale(limits, bottom, top), ticks: valueTicks(limits, (bottom - top) / 26), ...shows }
  );
  if (chart.one_scale) {
    return [panel(ONE_PANEL, range([...beliefs, ...judged], column("value")), { readings: true, band: true })];
  }
  return [
    panel(TWO_PANELS[0], range(judged, column("value")), { readings: true }),
    panel(TWO_PANELS[1], range(beliefs, [...column("low"), ...column("high")]), { band: true }),
  ];
}

function drawBackground({ svg, x, left, right }, points, extent) {
  draw(svg, "rect", { class: "panel", x: left, width: right - left, ...extent });
  points.forEach((point, i) => {
    if (!point.alarm || points[i - 1]?.alarm) return;
    const cleared = points.slice(i).find((later) => !later.alarm);
    const width = Math.max(2, (cleared ? x(cleared.time) : right) - x(point.time));
    draw(svg, "rect", { class: "alarm-span", x: x(point.time), width, ...extent });
  });
}

function drawValues(frame, panel, points, limits) {
  const { svg, x } = frame;
  const y = (value) => Math.min(panel.bottom, Math.max(panel.top, panel.y(value)));
  const at = (point, name) => `${x(point.time).toFixed(1)},${y(point[name]).toFixed(1)}`;
  for (const [value, label] of panel.ticks) drawLevel(frame, y(value), "grid", label);
  const believed = panel.band ? runs(points, (point) => point.low !== null && point.high !== null) : [];
  for (const run of believed) {
    const outline = [...run.map((point) => at(point, "high")), ...run.map((point) => at(point, "low")).reverse()];
    draw(svg, "polygon", { class: "band", points: outline.join(" ") });
  }
  if (panel.readings) {
    const read = points.filter((point) => point.value !== null);
    const inside = (point) => y(point.value) === panel.y(point.value);
    const dots = read.filter(inside).map((point) => `M${at(point, "value")}h0`);
    draw(svg, "path", { class: read.length < 40 ? "readings few" : "readings", d: dots.join("") });
    const arrow = (point) => `M${at(point, "value")}${y(point.value) === panel.top ? "l4,7h-8z" : "l4,-7h-8z"}`;
    draw(svg, "path", { class: "off-scale", d: read.filter((point) => !inside(point)).map(arrow).join("") });
  }
  for (const run of believed) {
    draw(svg, "polyline", { class: "estimate", points: run.map((point) => at(point, "estimate")).join(" ") });
  }
  for (const limit of panel.band ? limits : []) {
    const beneath = limit < limits.at(-1) || y(limit) - panel.top < LABEL_HEIGHT;
    drawRule(frame, y(limit), `limit ${number(limit, 12)}`, beneath);
  }
}

function drawProbability(frame, points, threshold) {
  const { svg, x, left } = frame;
  const [top, bottom] = P_PANEL;
  const y = scale([0, 1], bottom, top);
  drawLevel(frame, top, "grid", "1");
  drawLevel(frame, bottom, "grid", "0");
  draw(svg, "text", { x: left - 6, y: y(0.5), class: "level" }, "P(H1)");
  for (const run of runs(points, (point) => point.p !== null)) {
    const line = run.map((point) => `${x(point.time).toFixed(1)},${y(point.p).toFixed(1)}`).join(" ");
    const base = `${x(run.at(-1).time)},${bottom} ${x(run[0].time)},${bottom}`;
    draw(svg, "polygon", { class: "p-area", points: `${line} ${base}` });
    draw(svg, "polyline", { class: "p", points: line });
  }
  drawRule(frame, y(threshold), `threshold ${number(threshold, 3)}`, y(threshold) - top < LABEL_HEIGHT);
}

function drawLevel({ svg, left, right }, y, kind, label) {
  draw(svg, "line", { class: kind, x1: left, x2: right, y1: y, y2: y });
  if (label) draw(svg, "text", { x: left - 6, y, class: "level" }, label);
}

function drawRule(frame, y, label, beneath) {
  drawLevel(frame, y, "rule");
  draw(frame.svg, "text", { x: frame.left + 4, y: beneath ? y + 12 : y - 5, class: "rule-label" }, label);
}

/** The stretches of consecutive points for which `defined` holds. */
function runs(points, defined) {
  const found = [[]];
  for (const point of points) {
    if (defined(point)) found.at(-1).push(point);
    else found.push([]);
  }
  return found.filter((run) => run.length);
}

function followPointer({ svg, x }, points, show) {
  const cursor = draw(svg, "line", { class: "cursor", y1: ONE_PANEL[0], y2: P_PANEL[1] });
  const pointAt = (where) => {
    svg.pointedAt = where; // Outlives a redraw.
    const away = (point) => Math.abs(x(point.time) - where);
    const pointed = where !== undefined;
    const point = pointed ? points.reduce((best, next) => (away(next) <= away(best) ? next : best)) : points.at(-1);
    cursor.toggleAttribute("hidden", !pointed);
    cursor.setAttribute("transform", `translate(${x(point.time)})`);
    show(point, pointed);
  };
  svg.onpointermove = (event) => pointAt(event.clientX - svg.getBoundingClientRect().left);
  svg.onpointerleave = () => pointAt(undefined);
  pointAt(svg.pointedAt);
}
