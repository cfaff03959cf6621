"""The engine's events as the frame that `backtest` returns."""

from datetime import tzinfo
from typing import Any, Final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from priorwatch.engine.events import Event, Notice, ReadingJudged, StateChanged, StreamId
from priorwatch.engine.output.mqtt import expected_range, forecast_times

MOST_NOTICES: Final = 10

_NUMBERS: Final = ["time", "seq", "h1", "p_h1", "distance", "expected_low", "expected_high"]
_OBJECTS: Final = ["value", "estimate", "reason", "state", "eta", "eta_interval"]
_NO_BAND: Final = (None, None)


class Results:
    """Each batch becomes arrays at once. Keeping a dict for each row would take as long as judging it."""

    def __init__(self) -> None:
        self.notices: list[str] = []
        self._streams: dict[StreamId, int] = {}
        self._states: dict[StreamId, str] = {}
        self._whose: list[int] = []
        self._numbers: list[NDArray[np.float64]] = [np.empty(0)]
        self._objects: list[Any] = []  # One row after another.

    def take(self, events: list[Event]) -> None:
        numbers: list[float | None] = []
        objects, streams, states = self._objects, self._streams, self._states
        before: Event | None = None
        for event in events:
            if type(event) is ReadingJudged:
                stream, decision = event.stream, event.decision
                low, high = expected_range(event) or _NO_BAND
                eta, interval = forecast_times(event)
                self._whose.append(streams.setdefault(stream, len(streams)))
                numbers += event.time, event.seq, decision.h1, decision.p_h1, decision.distance, low, high
                objects += event.value, event.estimate, decision.reason, states.get(stream), eta, interval
            elif type(event) is StateChanged:
                states[event.stream] = event.status.state
                if type(before) is ReadingJudged and (before.stream, before.time) == (event.stream, event.status.time):
                    objects[_OBJECTS.index("state") - len(_OBJECTS)] = event.status.state  # The reading changed it.
            elif type(event) is Notice and len(self.notices) < MOST_NOTICES:
                self.notices.append(event.sentence())
            before = event
        self._numbers.append(np.array(numbers, dtype=float))

    def frame(self, given: pd.DatetimeIndex, zone: tzinfo) -> pd.DataFrame:
        """The index gets the zone and name of the `given` one, so that the two frames can be joined."""
        numbers = pd.DataFrame(np.concatenate(self._numbers).reshape(-1, len(_NUMBERS)), columns=_NUMBERS)
        objects = {name: self._objects[i :: len(_OBJECTS)] for i, name in enumerate(_OBJECTS)}
        rows = [
            (s.rule.name, s.name, s.rule.costs.threshold, *s.rule.costs.risks(0), *s.rule.costs.risks(1))
            for s in self._streams
        ]
        streams = pd.DataFrame(rows, columns=["monitor", "stream", "threshold", "c00", "c10", "c01", "c11"])
        whose, p_h1 = streams.take(np.array(self._whose, dtype=int)).reset_index(drop=True), numbers["p_h1"]
        columns: dict[str, Any] = {
            "monitor": whose["monitor"],
            "stream": whose["stream"],
            "seq": numbers["seq"].astype(int),
            "value": objects["value"],
            "decision": pd.Series(["H0", "H1"]).take(numbers["h1"].to_numpy(dtype=int)).array,
            "p_h1": p_h1,
            "threshold": whose["threshold"],
            "risk_h0": whose["c00"] * (1 - p_h1) + whose["c01"] * p_h1,
            "risk_h1": whose["c10"] * (1 - p_h1) + whose["c11"] * p_h1,
            "learning": p_h1.isna(),
            **{name: objects[name] for name in ("reason", "estimate", "state")},
        }
        if numbers["expected_low"].notna().any():
            low, high = numbers["expected_low"], numbers["expected_high"]
            bands = [band if band[0] == band[0] else None for band in zip(low.tolist(), high.tolist(), strict=True)]
            columns |= {"expected": bands, "expected_low": low, "expected_high": high}
        if numbers["distance"].notna().any():
            columns["distance"] = numbers["distance"]
        if any(stream.rule.forecasts for stream in self._streams):
            columns |= {name: objects[name] for name in ("eta", "eta_interval")}
        index = pd.to_datetime(np.rint(numbers["time"].to_numpy() * 1e6).astype(np.int64), unit="us", utc=True)
        index = index.tz_convert(given.tz or zone).rename(given.name or "time")
        return pd.DataFrame(columns).set_axis(index if given.tz else index.tz_localize(None))
