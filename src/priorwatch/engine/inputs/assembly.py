"""Putting a vector together from channels that arrive apart."""

from typing import Final

from priorwatch.core.state import Layout, Stateful
from priorwatch.engine.inputs.input import Input

STALE: Final = 0.75
"""A value this far into its sender's period is about to be replaced by a better match."""


class Assembly(Stateful):
    layout = Layout("assembly", 1, "_values _waited")

    def __init__(self, held: list[bool]) -> None:
        self._held = held  # For each channel, whether its last value stands until the next.
        self._values: list[float | None] = [None] * len(held)
        self._waited = False

    def add(
        self, inputs: list[Input], index: int, values: list[float | None], partial: bool, now: float
    ) -> list[float | None] | None:
        """Take one input's values. Return the vector once each channel is new or held, or at once if `partial`."""
        for i, value in enumerate(values):
            if value is not None:
                self._values[index + i] = value  # Either one input has every channel, or each has one.
        if not partial and (None in self._values or self._should_wait(inputs, inputs[index], now)):
            return None
        vector, held = self._values, self._held
        if not partial and held[index] and not all(held):
            return None  # What else has come was measured before this change.
        self._values = [value if held[i] and not partial else None for i, value in enumerate(vector)]
        self._waited = False
        return vector

    def missing(self) -> list[int]:
        """The channels that it waits for, if others have come."""
        empty = [i for i, value in enumerate(self._values) if value is None]
        return empty if len(empty) < len(self._values) else []

    def _should_wait(self, inputs: list[Input], latest: Input, now: float) -> bool:
        """After one lost message, probes that report together would stay paired a whole period apart."""
        if self._waited:
            return False
        for other in inputs:
            gap, age = other.silence.gap, now - other.silence.heard
            if other is not latest and not other.source.on_change and gap >= 1.0 and STALE * gap < age < gap / STALE:
                self._waited = True
        return self._waited
