"""What a stream keeps of its last reading."""

from typing import Any

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.stream import Decision


@mypyc_attr(acyclic=True)
class LastReading(Stateful):
    """`values` are what the model was given, one for each channel. They are empty before the first reading."""

    layout = Layout("last reading", 1, "values sent time h1 p_h1 cause doubt members moved")

    def __init__(self) -> None:
        self.values: list[float | None] = []
        self.sent: Any = None  # What the sensor said, if that is not `values`: a word, or an angle as it came.
        self.time = 0.0
        self.h1 = False
        self.p_h1: float | None = None
        self.cause = ""  # The reason of the last reading that was decided H1.
        self.doubt = ""  # Why later readings may have been lost, if they may.
        self.members = 0  # For a group: how many members it had,
        self.moved = 0  # and how many of them were too high, or, if it is negative, too low.

    def number(self, vector: bool) -> Any:
        return None if not self.values else self.values if vector else self.values[0]

    def value(self, vector: bool) -> Any:
        """As it is published."""
        return self.number(vector) if self.sent is None else self.sent

    def note(self, decision: Decision) -> None:
        self.h1, self.p_h1, self.cause = decision.h1, decision.p_h1, decision.reason or self.cause
