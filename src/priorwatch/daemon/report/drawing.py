"""One stream's chart as SVG."""

import bisect
import math
from collections.abc import Iterator
from datetime import datetime, tzinfo
from html import escape

from priorwatch.core.reading import show
from priorwatch.core.times import DAY, HOUR
from priorwatch.engine.record.days import LocalDays
from priorwatch.engine.record.point import AFTER_GAP, Point

WIDTH, HEIGHT = 720, 190
LEFT, RIGHT, TOP, BOTTOM = 58, 14, 8, 22
MOST_TIME_TICKS = 10


class Drawing:
    """The points from `start` to `end`, which are midnights. The value axis also shows each of the `limits`."""

    def __init__(self, points: list[Point], start: float, end: float, limits: list[float]) -> None:
        values = [point.value for point in points] + limits
        low, high = min(values), max(values)
        margin = 0.08 * (high - low) if high - low > 1e-9 * abs(high) else 0.1 * abs(high) or 1.0
        self._points = points
        self._start, self._end = start, end
        self._low, self._high = low - margin, high + margin

    def _x(self, time: float) -> float:
        share = (time - self._start) / (self._end - self._start)
        return LEFT + min(max(share, 0.0), 1.0) * (WIDTH - LEFT - RIGHT)

    def _y(self, value: float) -> float:
        return TOP + (self._high - value) / (self._high - self._low) * (HEIGHT - TOP - BOTTOM)

    def shade(self, start: float, end: float, kind: str) -> str:
        left, right = self._x(start), self._x(end)
        size = f'width="{max(right - left, 1.0):.1f}" height="{HEIGHT - TOP - BOTTOM}"'
        return f'<rect class="{kind}" x="{left:.1f}" y="{TOP}" {size}/>'

    def level(self, value: float, start: float, end: float) -> str:
        return f'<path class="limit" d="M{self._x(start):.1f},{self._y(value):.1f}H{self._x(end):.1f}"/>'

    def line(self, gaps: list[tuple[float, float]], steps: bool) -> str:
        """It breaks at each gap. With `steps`, a value stands until the next."""
        middles = [(start + end) / 2 for start, end in gaps]
        parts, passed = [], -1
        for point in self._points:
            x, y, before = self._x(point.time), self._y(point.value), passed
            passed = bisect.bisect(middles, point.time)
            if passed != before or (point.has(AFTER_GAP) and not gaps):
                parts.append(f"M{x:.1f},{y:.1f}h0")
            else:
                parts.append(f"H{x:.1f}V{y:.1f}" if steps else f"L{x:.1f},{y:.1f}")
        return f'<path class="line" d="{"".join(parts)}"/>'

    def value_axis(self, words: tuple[str, str] | None) -> Iterator[str]:
        """`words` stand for 0 and 1, where those are the only values."""
        ticks = enumerate(words) if words else ((value, show(value)) for value in _ticks(self._low, self._high))
        for value, text in ticks:
            y = self._y(value)
            yield f'<path class="grid" d="M{LEFT},{y:.1f}H{WIDTH - RIGHT}"/>'
            yield f'<text x="{LEFT - 6}" y="{y + 3.5:.1f}" text-anchor="end">{escape(text)}</text>'

    def time_axis(self, calendar: LocalDays, zone: tzinfo, first: int) -> Iterator[str]:
        """`first` is the day that it starts with."""
        days = round((self._end - self._start) / DAY)
        if days <= 2:
            times = [self._start + hour * HOUR for hour in range(0, 24 * days, 3 * days)]
        else:
            times = [calendar.start_of(first + day) for day in range(0, days, math.ceil(days / MOST_TIME_TICKS))]
        for time in times:
            local, x = datetime.fromtimestamp(time, zone), self._x(time)
            text = f"{local:%H:%M}" if local.hour and days <= 2 else f"{local.day} {local:%b}"
            yield f'<path class="grid" d="M{x:.1f},{TOP}V{HEIGHT - BOTTOM + 4}"/>'
            yield f'<text x="{x:.1f}" y="{HEIGHT - 6}" text-anchor="middle">{text}</text>'


def _ticks(low: float, high: float) -> list[float]:
    """
    >>> _ticks(-21.0, 6.0)
    [-20.0, -15.0, -10.0, -5.0, 0.0, 5.0]
    """
    power = 10.0 ** math.floor(math.log10((high - low) / 7))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 7.001)
    return [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
