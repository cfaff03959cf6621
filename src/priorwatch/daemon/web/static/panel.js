// One panel of a chart, drawn by uPlot, with the marks that uPlot has no series for.

import { number, tick, zonedDate } from "./format.js";
import { clamp } from "./scale.js";

const FONT = "Inter, system-ui, sans-serif";
const DRAG_PIXELS = 8;

const colour = (name, opacity = 1) => () => {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  return hex.replace(/^#(.)(.)(.)$/, "#$1$1$2$2$3$3") + Math.round(255 * opacity).toString(16).padStart(2, "0");
};

const edge = { width: 0, points: { show: false } };
const readings = {
  stroke: colour("soft", 0.35),
  width: 1,
  points: { show: true, size: 3, width: 0, fill: colour("soft", 0.8) },
};
const line = (name, more) => ({ stroke: colour(name), width: 1.6, points: { show: false }, ...more });

/** How each field of a point is drawn, from the back to the front. */
const SERIES = {
  expectedHigh: edge,
  expectedLow: edge,
  high: edge,
  low: edge,
  aheadHigh: edge,
  aheadLow: edge,
  value: readings,
  channel: readings,
  estimate: line("blue"),
  ahead: line("blue", { dash: [8, 6] }),
  p: line("violet", { fill: colour("violet", 0.13) }),
};
const stepped = { paths: uPlot.paths.stepped({ align: 1 }) };
const STEPPED = { value: { ...stepped, stroke: colour("soft", 0.8) }, p: stepped };
const BANDS = [
  ["expectedHigh", "expectedLow", colour("green", 0.14)],
  ["high", "low", colour("blue", 0.22)],
  ["aheadHigh", "aheadLow", colour("blue", 0.1)],
];

const VALUE_TICKS = { values: (_, xs) => xs.map((x) => number(x, 12)) };
const wordTicks = (words) => ({ splits: () => [0, 1], values: () => words });
const P_TICKS = { splits: () => [0, 0.5, 1], values: () => ["0", "P(H1)", "1"] };

export class Panel {
  /** `fields` are drawn. `onPoint` is given a time or undefined, and `onZoom`, if there is one, two times. */
  constructor(parent, { fields, steps, words, height, hasTimes, onPoint, onZoom }) {
    this.fields = Object.keys(SERIES).filter((field) => fields.includes(field));
    this.shown = { times: [0, 1], range: [0, 1], spans: [], rules: [], points: [], gutter: 44 };
    const index = (field) => this.fields.indexOf(field) + 1;
    const axis = { stroke: colour("soft"), font: `11px ${FONT}`, ticks: { show: false }, gap: 4 };
    const grid = { stroke: colour("line"), width: 1 };
    const ticks = fields.includes("p") ? P_TICKS : words ? wordTicks(words) : VALUE_TICKS;
    this.plot = new uPlot({
      width: parent.clientWidth,
      height,
      padding: [6, 8, hasTimes ? 0 : 6, 0],
      legend: { show: false },
      tzDate: zonedDate,
      cursor: { x: false, y: false, points: { show: false }, drag: { x: false, y: false } },
      scales: { x: { range: () => this.shown.times }, y: { range: () => this.shown.range } },
      axes: [
        { ...axis, grid: { show: false }, size: 24, space: 72, show: hasTimes, values: timeLabels },
        { ...axis, grid, size: () => this.shown.gutter, space: 22, ...ticks },
      ],
      series: [{}, ...this.fields.map((field) => ({ ...SERIES[field], ...(steps && STEPPED[field]) }))],
      bands: BANDS.filter(([high]) => index(high)).map(([high, low, fill]) => ({ series: [high, low].map(index), fill })),
      hooks: {
        drawClear: [() => this.drawSpans()],
        draw: [() => this.drawMarks()],
      },
    }, [[], ...this.fields.map(() => [])], parent);

    const { over } = this.plot;
    this.cursor = over.appendChild(Object.assign(document.createElement("div"), { className: "cursor", hidden: true }));
    this.listen(over, onPoint, onZoom);
  }

  /** uPlot knows only the mouse, so dragging is done here, for a finger too. */
  listen(over, onPoint, onZoom) {
    const xOf = (event) => clamp(event.clientX - over.getBoundingClientRect().left, 0, over.clientWidth);
    const timeAt = (x) => this.plot.posToVal(x, "x");
    const select = (left, width) => this.plot.setSelect({ left, width, top: 0, height: over.clientHeight }, false);
    let from;
    const dragged = (event) => [from, xOf(event)].sort((a, b) => a - b);
    over.onpointerdown = (event) => {
      onPoint(timeAt(xOf(event)));
      if (!onZoom || !event.isPrimary || event.button) return;
      from = xOf(event);
      over.setPointerCapture(event.pointerId);
    };
    over.onpointermove = (event) => {
      onPoint(timeAt(xOf(event)));
      const [left, right] = dragged(event);
      if (from !== undefined) select(left, right - left);
    };
    over.onpointerup = over.onpointercancel = (event) => {
      const [left, right] = dragged(event);
      if (event.type === "pointerup" && right - left >= DRAG_PIXELS) onZoom(timeAt(left), timeAt(right));
      from = undefined;
      select(0, 0);
    };
    over.onpointerleave = (event) => event.pointerType === "mouse" && onPoint(undefined); // A tap stays.
  }

  /** In a point, a field that is null breaks its line, and one that is undefined is passed over. */
  show(shown) {
    this.shown = shown;
    this.plot.setData(["time", ...this.fields].map((field) => shown.points.map((point) => point[field])));
  }

  resize(width) {
    if (width && width !== this.plot.width) this.plot.setSize({ width, height: this.plot.height });
  }

  pointAt(time) {
    this.cursor.hidden = time === undefined;
    const [start, end] = this.shown.times;
    if (time !== undefined) this.cursor.style.left = `${(100 * (time - start)) / (end - start)}%`;
  }

  drawSpans() {
    const { ctx, bbox } = this.plot;
    const x = (time) => clamp(this.plot.valToPos(time, "x", true), bbox.left, bbox.left + bbox.width);
    const [first, last] = this.shown.times;
    ctx.save();
    for (const { state, start, end } of this.shown.spans.filter((span) => span.start <= last && span.end >= first)) {
      ctx.fillStyle = colour(state === "alarm" ? "red" : "amber", 0.1)();
      ctx.fillRect(x(start), bbox.top, Math.max(2, x(end) - x(start)), bbox.height);
    }
    ctx.restore();
  }

  drawMarks() {
    const { ctx, bbox } = this.plot;
    const unit = uPlot.pxRatio;
    const y = (value) => this.plot.valToPos(value, "y", true);
    const [low, high] = this.shown.range;
    ctx.save();
    ctx.fillStyle = colour("soft")();
    const dotted = this.fields.find((field) => SERIES[field] === readings);
    for (const { time, [dotted]: value } of dotted ? this.shown.points : []) {
      if (!Number.isFinite(value) || (low <= value && value <= high)) continue;
      const [x, tip, toBase] = [this.plot.valToPos(time, "x", true), y(clamp(value, low, high)), value > high ? 7 : -7];
      ctx.fill(new Path2D(`M${x},${tip}l${4 * unit},${toBase * unit}h${-8 * unit}z`));
    }
    Object.assign(ctx, { font: `${11 * unit}px ${FONT}`, textAlign: "left", textBaseline: "middle", lineJoin: "round" });
    for (const { value, label, beneath } of this.shown.rules) {
      ctx.strokeStyle = ctx.fillStyle = colour("red")();
      ctx.lineWidth = unit;
      ctx.setLineDash([5 * unit, 4 * unit]);
      ctx.stroke(new Path2D(`M${bbox.left},${Math.round(y(value)) + 0.5}h${bbox.width}`));
      const below = y(value) - bbox.top < 14 * unit || beneath;
      const at = [bbox.left + 4 * unit, y(value) + (below ? 9 : -8) * unit];
      Object.assign(ctx, { strokeStyle: colour("card")(), lineWidth: 3 * unit });
      ctx.setLineDash([]);
      ctx.strokeText(label, ...at);
      ctx.fillText(label, ...at);
    }
    ctx.restore();
  }
}

/** A label that would be cut off at the right is left out. */
function timeLabels(plot, times, _axis, _space, step) {
  const fits = (time) => plot.valToPos(time, "x") < plot.bbox.width / uPlot.pxRatio - 18;
  return times.map((time) => (fits(time) && Number.isInteger(time) ? tick(time, step) : ""));
}
