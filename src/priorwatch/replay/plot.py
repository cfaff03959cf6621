"""The streams' charts as one picture. Only this module needs matplotlib."""

import textwrap
import warnings
from collections.abc import Mapping
from datetime import tzinfo
from pathlib import Path
from typing import Any, Final

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from priorwatch.core.reading import show
from priorwatch.core.times import DAY
from priorwatch.engine.decode.numbers import printable
from priorwatch.engine.durations import show_duration
from priorwatch.engine.output.sentences import counted
from priorwatch.engine.record.chart import Chart
from priorwatch.engine.record.point import Point, Verdict, time_of
from priorwatch.replay.alarms import AlarmRecord
from priorwatch.replay.curves import MOST_POINTS, Curve

Array = NDArray[np.float64]

MOST_PANELS: Final = 6
LABEL_LETTERS: Final = 15
DATES: Final = {  # By the ticks' step, from years to seconds.
    "zero_formats": ["", "%Y", "%b", "%d %b", "%H:%M", "%H:%M"],
    "offset_formats": ["", "%Y", "%b %Y", "%d %b %Y", "%d %b %Y", "%d %b %Y %H:%M"],
}
INK, FAINT, GRID = "#1f2937", "#6b7280", "#e8eaee"
READING, POSTERIOR, LIMIT, P_H1, ALARM, SILENT = "#94a3b8", "#2563eb", "#d97706", "#7c3aed", "#dc2626", "#64748b"
EXPECTED = "#16a34a"
BAND_ALPHA, SPAN_ALPHA = 0.22, 0.13
DASHED: Final[dict[str, Any]] = {"color": LIMIT, "linewidth": 1.1, "linestyle": (0, (5, 3))}

# In inches.
WIDTH, LEFT, RIGHT, TOP = 11.0, 1.05, 0.75, 0.85
TITLE, MAIN, SIGNAL, STRIP, GAP, TICKS = 0.38, 1.9, 0.85, 0.62, 0.13, 0.5

STYLE: Final[dict[Any, Any]] = {
    "text.parse_math": False,  # Names and units are the user's: a $ is a dollar.
    "svg.fonttype": "none",
    "svg.hashsalt": "priorwatch",
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": FAINT,
    "axes.edgecolor": "#cbd0d8",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": GRID,
    "xtick.color": "#cbd0d8",
    "xtick.labelcolor": FAINT,
    "ytick.labelcolor": FAINT,
    "ytick.left": False,
}


def draw(
    path: Path,
    title: str,
    curves: Mapping[tuple[str, str], Curve],
    records: Mapping[str, Mapping[str, AlarmRecord]],
    zone: tzinfo,
) -> None:
    """Write a PNG or an SVG, by the path's suffix, with the most troubled streams first."""
    streams = [(curve, records[monitor][stream]) for (monitor, stream), curve in curves.items()]
    streams.sort(key=lambda stream: _trouble(stream[1]), reverse=True)
    shown = streams[:MOST_PANELS]
    rows = [_heights(curve.chart) for curve, _ in shown]
    height = TOP + sum(TITLE + sum(row) + GAP * (len(row) - 1) + TICKS for row in rows)

    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((WIDTH, height), dpi=150)
        some = f"the {len(shown)} most troubled of " if len(shown) < len(streams) else ""
        _heading(
            figure, title, f"{some}{counted(len(streams), 'stream')} · times in {zone}", [curve for curve, _ in shown]
        )
        top = height - TOP
        for (curve, record), row in zip(shown, rows, strict=True):
            top -= TITLE
            axes = []
            for inches in row:
                box = LEFT / WIDTH, (top - inches) / height, 1 - (LEFT + RIGHT) / WIDTH, inches / height
                axes.append(figure.add_axes(box))
                top -= inches + GAP
            top -= TICKS - GAP
            _panel(axes, curve, record, zone)
        figure.savefig(path, metadata={"Date": None})


def _heights(chart: Chart) -> list[float]:
    """Of one stream's axes. A value has a strip for each signal that it is compared with."""
    return [MAIN, *[SIGNAL] * len(chart.channels), STRIP] if chart.one_scale else [MAIN / 1.5, MAIN / 1.5, STRIP]


def _trouble(record: AlarmRecord) -> tuple[float, int, float, int]:
    return record.alarm.seconds, record.alarm.count, record.silence.seconds, record.silence.count


def _heading(figure: Figure, title: str, subtitle: str, curves: list[Curve]) -> None:
    inches = figure.dpi_scale_trans
    top = figure.get_figheight()
    figure.text(LEFT, top - 0.38, _shortened(title, 50), size=14, weight="bold", transform=inches)
    figure.text(WIDTH - RIGHT, top - 0.38, subtitle, color=FAINT, ha="right", transform=inches)
    keys = {
        "readings": Line2D([], [], color=READING, marker="o", markersize=3.5, linestyle=""),
        "estimate": Line2D([], [], color=POSTERIOR),
        "95% credible band": Patch(color=POSTERIOR, alpha=BAND_ALPHA, linewidth=0),
        "limit, threshold": Line2D([], [], **DASHED),
        "P(H1)": Line2D([], [], color=P_H1),
        "alarm": Patch(color=ALARM, alpha=2 * SPAN_ALPHA, linewidth=0),
        "silent": Patch(color=SILENT, alpha=2 * SPAN_ALPHA, linewidth=0),
    }
    if any(np.isfinite(point.expected_low) for curve in curves for point in curve.points):
        keys["expected"] = Patch(color=EXPECTED, alpha=2 * SPAN_ALPHA, linewidth=0)
    if any(curve.forecast for curve in curves):
        keys["forecast"] = Line2D([], [], color=POSTERIOR, linestyle=":")
    placing: dict[str, Any] = {"bbox_to_anchor": (LEFT, top - 0.55), "bbox_transform": inches, "borderaxespad": 0}
    figure.legend(
        keys.values(),
        keys,
        loc="upper left",
        ncols=len(keys),
        frameon=False,
        borderpad=0,
        columnspacing=1.2,
        handlelength=1.4,
        **placing,
    )


def _panel(axes: list[Axes], curve: Curve, record: AlarmRecord, zone: tzinfo) -> None:
    """Draw one stream's readings, posterior and P(H1). The first two may share their axes."""
    chart = curve.chart
    rows = np.array([_row(point, len(chart.channels)) for point in sorted(curve.points, key=time_of)])
    time, value, estimate, low, high, p_h1, expected_low, expected_high, *channels = _with_gaps(rows, record).T
    ahead, forecast, *forecast_band = np.array(curve.forecast).reshape(-1, 4).T
    days = time / DAY  # matplotlib's dates.
    readings, posterior, probability = axes[0], axes[0 if chart.one_scale else 1], axes[-1]

    belief = np.concatenate([estimate, forecast, chart.limits])
    if chart.channels:
        for ax, drawn in zip(axes[1:-1], range(len(channels)) if chart.one_scale else [curve.channel], strict=True):
            ax.set_ylim(_range(channels[drawn], np.array([])))
            ax.set_ylabel(textwrap.fill(chart.channel_label(drawn), LABEL_LETTERS))
            _readings(ax, days, channels[drawn])
    elif not chart.one_scale:
        posterior.set_ylim(_range(np.concatenate([low, high]), belief))
        posterior.set_ylabel(textwrap.fill(chart.band_label, LABEL_LETTERS))
    readings.set_ylim(_range(value, belief if chart.one_scale else np.array([])))
    readings.set_ylabel(textwrap.fill(chart.value_label, LABEL_LETTERS))
    _readings(readings, days, value)
    readings.fill_between(days, expected_low, expected_high, color=EXPECTED, alpha=SPAN_ALPHA, linewidth=0)

    posterior.fill_between(days, low, high, color=POSTERIOR, alpha=BAND_ALPHA, linewidth=0, zorder=3)
    posterior.plot(days, estimate, color=POSTERIOR, linewidth=1.2, zorder=4)
    if len(ahead):
        posterior.fill_between(ahead / DAY, *forecast_band, color=POSTERIOR, alpha=BAND_ALPHA / 2, linewidth=0)
        posterior.plot(ahead / DAY, forecast, color=POSTERIOR, linewidth=1.2, linestyle=":")
    for limit in chart.limits:
        _level(posterior, limit)

    probability.fill_between(days, 0, p_h1, color=P_H1, alpha=0.15, linewidth=0)
    probability.plot(days, p_h1, color=P_H1, linewidth=0.8)
    probability.set(ylim=(-0.06, 1.06), yticks=[0, 1], ylabel="P(H1)")
    _level(probability, chart.threshold, digits=3)

    _titles(readings, curve, record)
    start, end = min(record.start, time.min()), max([record.end, time.max(), *ahead])
    for ax in axes:
        _spans(ax, record)
        ax.set_xlim(start / DAY, max(end, start + 1) / DAY)
        ax.yaxis.set_label_coords(-0.062, 0.5)
        ax.xaxis.set_visible(ax is probability)
        ax.spines.bottom.set_visible(ax is probability)
    locator = AutoDateLocator(zone, maxticks=12)  # type: ignore[no-untyped-call]
    probability.xaxis.set_major_locator(locator)
    probability.xaxis.set_major_formatter(ConciseDateFormatter(locator, zone, **DATES))  # type: ignore[no-untyped-call]


def _row(point: Point, channels: int) -> tuple[float, ...]:
    verdict = point.verdict or Verdict(np.nan, np.nan, np.nan, np.nan, False)
    belief = verdict.estimate, verdict.low, verdict.high, verdict.p_h1
    expected = point.expected_low, point.expected_high
    return point.time, point.value, *belief, *expected, *(verdict.channels or [np.nan] * channels)


def _with_gaps(rows: Array, record: AlarmRecord) -> Array:
    """Nothing is drawn across a silence."""
    starts = [start for start, _ in record.silence.spans]
    gaps = np.full((len(starts), rows.shape[1]), np.nan)
    gaps[:, 0] = starts
    return np.insert(rows, np.searchsorted(rows[:, 0], starts), gaps, axis=0)


def _range(values: Array, always: Array) -> tuple[float, float]:
    """An axis range that shows all of `always`, and the values except for outliers that would flatten the rest."""
    values, always = values[np.isfinite(values)], always[np.isfinite(always)]
    bulk = np.concatenate([always, np.quantile(values, [0.02, 0.98], method="nearest") if len(values) else []])
    if not len(bulk):
        return 0.0, 1.0
    reach = 1.5 * np.ptp(bulk) or np.inf
    kept = np.concatenate([bulk, values[(bulk.min() - reach <= values) & (values <= bulk.max() + reach)]])
    margin = max(0.07 * np.ptp(kept), 1e-9 * abs(kept[0])) if np.ptp(kept) else 0.05 * abs(kept[0]) or 1.0
    return kept.min() - margin, kept.max() + margin


def _readings(ax: Axes, days: Array, values: Array) -> None:
    """Draw each reading as a dot, and one that is off the scale as an arrow at the edge."""
    size = float(np.interp(len(days), [100, 1500], [3.8, 2.0]))
    if len(days) > MOST_POINTS // 4:  # These may be only the extremes, with many readings between them.
        ax.plot(days, values, color=READING, alpha=0.45, linewidth=0.7)
    ax.plot(days, values, "o", color=READING, markersize=size, markeredgewidth=0)
    bottom, top = ax.get_ylim()
    for edge, sign, marker in ((top, 1, "^"), (bottom, -1, "v")):
        beyond = np.flatnonzero(sign * values > sign * edge)
        if len(beyond):
            ax.plot(days[beyond], np.full(len(beyond), edge), marker, color=FAINT, markersize=4.5, clip_on=False)
            worst = beyond[np.argmax(sign * values[beyond])]
            at = days[worst], edge
            ax.annotate(show(values[worst]), at, (5, -4 * sign), textcoords="offset points", va="center", size=7.5)


def _level(ax: Axes, level: float, digits: int = 6) -> None:
    ax.axhline(level, zorder=5, **DASHED)
    ax.text(1.008, level, show(level, digits=digits), color=LIMIT, va="center", transform=ax.get_yaxis_transform())


def _spans(ax: Axes, record: AlarmRecord) -> None:
    """Shade the alarms and silences. Each has an outline, so that even the briefest shows."""
    for state, colour in ((record.silence, SILENT), (record.alarm, ALARM)):
        spans = [(start / DAY, (end - start) / DAY) for start, end in state.spans]
        paint: dict[str, Any] = {"facecolor": (colour, SPAN_ALPHA), "edgecolor": (colour, 2 * SPAN_ALPHA)}
        ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), linewidth=0.6, zorder=1, **paint)


def _titles(ax: Axes, curve: Curve, record: AlarmRecord) -> None:
    alarm = record.alarm
    verdict = f"{counted(alarm.count, 'alarm')}, {show_duration(alarm.seconds)} in alarm" if alarm.count else "no alarm"
    ax.set_title(_shortened(curve.label, 56), loc="left", size=11, weight="bold", pad=9)
    facts = f"{counted(curve.readings, 'reading')} · {verdict}"
    ax.set_title(facts, loc="right", size=9, color=ALARM if alarm.count else FAINT, pad=9)


def _shortened(text: str, most: int) -> str:
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 :]}"
