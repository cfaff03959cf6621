"""What the demo shows. It knows only what any subscriber would."""

import time
from collections import defaultdict, deque
from typing import Any

import orjson
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from priorwatch.core.reading import show

BARS = "▁▂▃▄▅▆▇█"
COLOURS = {"learning": "cyan", "ok": "green", "alarm": "bold red", "silent": "yellow", "paused": "blue"}
HANDLING = {"acknowledged": "acknowledged", "muted_until": "muted"}


class LiveView:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._latest: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._recent: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=80))
        self._events: deque[Text] = deque(maxlen=5)

    def receive(self, topic: str, payload: bytes) -> Text | None:
        """Take a message of the daemon's. Return a line if an alarm changed."""
        _, kind, *name = topic.split("/")
        if kind not in ("posterior", "decision", "alarm") or not payload:
            return None
        label, fields = "/".join(name), orjson.loads(payload)
        self._latest[label].update(fields)
        if kind == "decision":
            value = fields["value"]
            self._recent[label].append(value[0] - value[1] if isinstance(value, list) else value)
        if kind != "alarm":
            return None
        state = (f"{fields['state'].upper():9}", COLOURS[fields["state"]])
        handled = "".join(f" ({word})" for key, word in HANDLING.items() if fields[key])
        moment = f"{time.monotonic() - self._start:5.1f} s  "
        self._events.append(Text.assemble(moment, state, fields["message"], (handled, "dim")))
        return self._events[-1]

    def __rich__(self) -> Group:
        numbers = [Column(title, justify="right") for title in ("reading", "estimate", "P(H1)")]
        table = Table("stream", Column("last 8 s", no_wrap=True), *numbers, Column("state", width=8), box=None)
        for label, fields in sorted(self._latest.items()):
            if recent := list(self._recent[label]):
                state, estimate, p_h1 = fields.get("state", "learning"), fields.get("estimate"), fields["p_h1"]
                table.add_row(
                    Text(label),
                    Text(sparkline(recent), COLOURS[state].removeprefix("bold ")),
                    show(recent[-1], digits=3),
                    "" if estimate is None else f"{estimate:.2f}",
                    "" if p_h1 is None else f"{p_h1:.2f}",
                    Text(state, COLOURS[state]),
                )
        return Group(table, "", *self._events)


def sparkline(values: list[float], step: int = 4) -> str:
    """One bar for each few values, showing the one furthest from the middle.

    >>> sparkline([0, 1, 2, 7], step=1)
    '▁▂▃█'
    """
    low, high, middle = min(values), max(values), sorted(values)[len(values) // 2]
    picked = [max(values[i : i + step], key=lambda x: abs(x - middle)) for i in range(0, len(values), step)]
    return "".join(BARS[round(7 * (x - low) / (high - low or 1))] for x in picked)
