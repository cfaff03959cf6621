// One stream's chart: readings and the posterior above, P(H1) below, and its episodes behind both.

import { moment, number } from "./format.js";
import { fillLegend } from "./legend.js";
import { Panel } from "./panel.js";
import { range, SHORTEST_SPAN } from "./scale.js";
import { isInTrouble } from "./states.js";

const READINGS = ["value", "expectedLow", "expectedHigh"];
const BELIEFS = ["estimate", "low", "high", "ahead", "aheadLow", "aheadHigh"];
const P_HEIGHT = 74;
const DIGIT_WIDTH = 6.8;

export class Chart {
  /** `height` is that of the values, and `onZoom` is given the two times between which someone has dragged. */
  constructor(element, legend, height, onZoom) {
    Object.assign(this, { element, legend, height, onZoom, panels: [] });
    this.observer = new ResizeObserver(() => this.panels.forEach((panel) => panel.resize(element.clientWidth)));
    this.observer.observe(element);
  }

  dispose() {
    this.observer.disconnect();
    this.panels.forEach((panel) => panel.plot.destroy());
  }

  /** Without `times`, it shows its points, and goes on to now if nothing comes. */
  show(stream, now, { times, episodes, showsCrossing }) {
    const { chart } = stream;
    [this.chart, this.points] = [chart, chart.points.map((row) => toPoint(chart, row))];
    this.element.hidden = this.legend.hidden = !this.points.length && !times;
    if (this.element.hidden) return;
    this.layOut(chart);

    const last = this.points.at(-1)?.time ?? -Infinity;
    const goesOn = stream.quiet || chart.steps || ["paused", "pending"].includes(stream.state);
    const end = times?.[1] ?? Math.max(last, goesOn ? now : -Infinity);
    const start = times?.[0] ?? Math.min(this.points[0].time, end - SHORTEST_SPAN);
    const forecast = end >= last && (!times || end >= now) ? chart.forecast.filter(([time]) => time >= last) : [];
    const farthest = showsCrossing || (!times && stream.state === "alarm") ? Infinity : end + (end - start) * (times ? 0.5 : 1.5);
    const reach = Math.max(end, Math.min(forecast.at(-1)?.[0] ?? end, farthest));
    const ahead = forecast.map(([time, ahead, aheadLow, aheadHigh]) => ({ time, ahead, aheadLow, aheadHigh }));
    const stands = chart.steps && !stream.quiet && !ahead.length && end >= now && end > last && this.points.length;
    const standing = stands ? [{ time: end, value: this.points.at(-1).value }] : [];
    const points = [...withBreaks(this.points), ...standing, ...ahead];
    const spans = (episodes ?? spansOf(this.points, stream)).map((span) => ({ ...span, start: span.began ?? span.start, end: span.end ?? end }));
    this.times = [start, end];

    const shown = chart.words
      ? [{ range: [-0.25, 1.25], rules: [] }]
      : [...this.valuePanels(ahead.filter(({ time }) => time <= reach)), this.probabilityPanel()];
    const gutter = widthOf(chart.words ?? shown.flatMap(({ range }) => labelsOf(range)));
    this.panels.forEach((panel, i) => panel.show({ ...shown[i], times: [start, reach], points, spans, gutter }));
    const rules = shown.flatMap((panel) => panel.rules.map((rule) => `, ${rule.label}`)).join("");
    const drawn = chart.words?.join(" and ") ?? [chart.value_label, chart.channel_label, "P(H1)"].filter(Boolean).join(" and ");
    this.element.ariaLabel = `Chart of ${drawn}, ${moment(start)} to ${moment(end)}${rules}`;
    this.pointAt(this.pointed);
  }

  layOut({ one_scale: oneScale, steps, words, channel_label: channel }) {
    const layout = JSON.stringify([oneScale, steps, words, Boolean(channel)]);
    if (this.layout === layout) return;
    this.layout = layout;
    this.panels.forEach((panel) => panel.plot.destroy());
    const add = (fields, height, hasTimes = false) => new Panel(this.element, {
      fields, steps, words, height, hasTimes, onZoom: this.onZoom, onPoint: (time) => this.pointAt(time),
    });
    const beneath = channel ? [["channel"]] : oneScale ? [] : [BELIEFS];
    const values = [oneScale ? [...READINGS, ...BELIEFS] : READINGS, ...beneath];
    const shares = oneScale && channel ? [0.8, 0.45] : values.map(() => 1 / values.length);
    if (words) this.panels = [add(["value"], this.height, true)];
    else this.panels = [...values.map((fields, i) => add(fields, this.height * shares[i])), add(["p"], P_HEIGHT, true)];
  }

  valuePanels(ahead) {
    const { limits, one_scale: oneScale } = this.chart;
    const column = (field) => this.points.map((point) => point[field]);
    const latest = this.points.at(-1);
    const alarming = latest?.alarm ? [latest.value] : [];
    const needed = [...limits, ...ahead.map((point) => point.ahead)];
    const rules = limits.map((value) => ({ value, label: `limit ${number(value, 12)}`, beneath: value < limits.at(-1) }));
    const readings = READINGS.map(column);
    const channel = this.chart.channel_label ? [{ range: range([latest?.channel], [column("channel")]), rules: [] }] : [];
    if (oneScale) return [{ range: range([...needed, ...alarming], readings), rules }, ...channel];
    return [{ range: range(alarming, readings), rules: [] }, channel[0] ?? { range: range(needed, [column("estimate")]), rules }];
  }

  probabilityPanel() {
    const { threshold } = this.chart;
    return { range: [0, 1], rules: threshold ? [{ value: threshold, label: `threshold ${number(threshold, 3)}` }] : [] };
  }

  /** Show the numbers of the point nearest to this time, or of the latest. */
  pointAt(time) {
    this.pointed = time >= this.times[0] ? time : undefined; // It outlives a redraw.
    const away = (point) => Math.abs(point.time - (this.pointed ?? this.times[1]));
    const point = this.points.reduce((best, next) => (away(next) <= away(best) ? next : best), this.points[0]);
    this.panels.forEach((panel) => panel.pointAt(this.pointed && point?.time));
    fillLegend(this.legend, this.chart, point, this.pointed !== undefined || point?.p === undefined);
  }
}

const toPoint = ({ fields }, row) => Object.fromEntries(fields.map((field, i) => [field, row[i] ?? undefined]));

/** No line crosses a time in which nothing was heard. */
function withBreaks(points) {
  const nothing = Object.fromEntries([...READINGS, ...BELIEFS, "channel", "p"].map((field) => [field, null]));
  return points.flatMap((point, i) => (
    point.gap && i ? [{ ...nothing, time: (points[i - 1].time + point.time) / 2 }, point] : [point]
  ));
}

/** The alarms that these points show, and the episode that stands. */
function spansOf(points, stream) {
  const since = isInTrouble(stream) ? stream.since : Infinity;
  const spans = [];
  points.filter((point) => point.time < since).forEach((point, i) => {
    if (point.alarm && !points[i - 1]?.alarm) spans.push({ state: "alarm", start: point.time });
    if (point.alarm || points[i - 1]?.alarm) spans.at(-1).end = point.time;
  });
  return since < Infinity ? [...spans, { state: stream.state, start: since }] : spans;
}

/** The widest labels of a value axis, whose ticks are about a fifth of its range apart. */
function labelsOf([low, high]) {
  const step = 10 ** Math.floor(Math.log10((high - low) / 5));
  return [low, high].flatMap((x) => [0, 1].map((n) => number((Math.round(x / step) + n) * step, 12)));
}

const widthOf = (labels) => Math.max(5, ...labels.map((label) => label.length)) * DIGIT_WIDTH + 8;
