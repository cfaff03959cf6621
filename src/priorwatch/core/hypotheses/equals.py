"""H1: the reading is a given word, number or truth value."""

import math
from collections.abc import Sequence
from typing import Any, Final

from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading
from priorwatch.core.state import Layout

_TRUTHS: Final = {"true": "1", "on": "1", "yes": "1", "false": "0", "off": "0", "no": "0"}


def canonical(value: Any) -> str:
    """One spelling for all the ways in which devices write the same state.

    >>> [canonical(value) for value in (True, "ON", 1.0, " Open ", "3.0")]
    ['1', '1', '1', 'open', '3']
    """
    text = str(value).strip().casefold()
    if text in _TRUTHS:
        return _TRUTHS[text]
    try:
        return text if text.isdecimal() and not text.startswith("0") else f"{float(text) + 0.0:.15g}"
    except ValueError:
        return text


class Equals(HypothesisTest[float]):
    """One reading decides. Its model is given 1 for a reading that matches, and 0 for any other.

    >>> from priorwatch.core.models.share import Share
    >>> from priorwatch.core.stream import Stream
    >>> door = Stream(Share(), Equals(["open"]))
    >>> door.update("closed").h1, door.update("OPEN").h1, door.alarm.on
    (False, True, True)
    """

    layout = Layout("equals", 1, "_matched")

    def __init__(self, to: Sequence[Any]) -> None:
        super().__init__(raise_after=0.0, clear_after=0.0, reads_posterior=True)
        self.to = [str(value) for value in to]
        self._wanted = [canonical(value) for value in to]
        self._matched = ""  # The last state that matched, as the settings spell it.

    def observe(self, value: Any) -> Any:
        state = canonical(value)
        if state not in self._wanted:
            return 0.0
        self._matched = self.to[self._wanted.index(state)]
        return 1.0

    def weigh(self, model: Model[float], reading: Reading[float], alarmed: bool) -> float | None:
        return self.reweigh(model, reading.value)

    def reweigh(self, model: Model[float], x: Any, margin: float = 0.0) -> float | None:
        return math.inf if x else -math.inf

    def reason(self) -> str:
        return f"reads {self._matched}"

    def story(self, unit: str) -> str:
        return f"reads {self._matched}, and should not"

    def expected(self, unit: str) -> str:
        return f"anything but {' or '.join(self.to)}"
