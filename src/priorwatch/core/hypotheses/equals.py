"""H1: the reading is a given state, is none of some, lists a given fault, or has a given bit set."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Final

from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.hypotheses.findings import AnyFinding, EqualsFinding, Matching
from priorwatch.core.models.base import Model
from priorwatch.core.reading import TRUTHS, Reading
from priorwatch.core.state import Layout

_NUMBER: Final = re.compile(r"-?\d+(?:\.\d+)?")


def canonical(value: Any) -> str:
    """One spelling for all the ways in which devices write the same state.

    >>> [canonical(value) for value in (True, "ON", 1.0, " Open ", "3.0")]
    ['1', '1', '1', 'open', '3']
    """
    return _spelled(str(value))


@lru_cache(maxsize=256)
def _spelled(state: str) -> str:
    """A device has few states, and each reading asks several times."""
    text = state.strip().casefold()
    if text in TRUTHS:
        return "1" if TRUTHS[text] else "0"
    try:
        return text if text.isdecimal() and not text.startswith("0") else f"{float(text) + 0.0:.15g}"
    except ValueError:
        return text


def register(value: Any) -> int | None:
    """The whole number that a device means, if it means one.

    >>> [register(value) for value in (26, 26.0, "026", "0x1A", "0b11010", 2.5, "LEAK")]
    [26, 26, 26, 26, 26, None, None]
    """
    text = str(int(value) if isinstance(value, bool) else value).strip().lower().removesuffix(".0")
    try:
        return int(text, 0 if text.startswith(("0x", "0b")) else 10)
    except ValueError:
        return None


def _whole(word: str) -> re.Pattern[str]:
    """Finds the word where it is no part of another. A number's sign and decimals belong to it.

    >>> [bool(_whole("4").search(text)) for text in ("3,4", "code 4.", "e-4", "4.0", "4.5", "3.4", "-4", "44")]
    [True, True, True, True, False, False, False, False]
    """
    if _NUMBER.fullmatch(word):
        zeros = "0*" if "." in word else r"(?:\.0+)?"
        return re.compile(rf"(?<!\w)(?<!\d\.)(?<!(?<!\w)-){re.escape(word)}{zeros}(?!\w|\.\d)")
    return re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")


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
        matched = self.match(value)
        self._matched = matched or self._matched
        return 1.0 if matched else 0.0

    def match(self, value: Any) -> str:
        """What is wrong with a reading, in the words that follow "reads", or "" if nothing is."""
        state = canonical(value)
        return (self.to[self._wanted.index(state)] or '""') if state in self._wanted else ""

    def weigh(self, model: Model[float], reading: Reading[float], alarmed: bool) -> float | None:
        return self.reweigh(model, reading.value)

    def reweigh(self, model: Model[float], x: Any, margin: float = 0.0) -> float | None:
        return math.inf if x else -math.inf

    def reason(self) -> str:
        return f"reads {self._matched}"

    def faults(self) -> list[str]:
        return [canonical(self._matched)]

    def finding(self, model: Model[float]) -> AnyFinding:
        return EqualsFinding(self.matching(), self.to, self._matched)

    def matching(self) -> Matching:
        return Matching.ONE_OF


class NoneOf(Equals):
    """Any state but these is trouble, so a fault that nobody listed is one too."""

    def match(self, value: Any) -> str:
        return "" if super().match(value) else str(value).lower() if isinstance(value, bool) else str(value).strip()

    def matching(self) -> Matching:
        return Matching.NONE_OF


class Contains(Equals):
    """One of these is a whole word of the reading, or an item of it.

    >>> [Contains(["leak"]).observe(value) for value in ("BURST LEAK", "dry,leak", ["LEAK"], "LEAKPROOF")]
    [1.0, 1.0, 1.0, 0.0]
    """

    def __init__(self, to: Sequence[Any]) -> None:
        super().__init__(to)
        self._words = [_whole(word.casefold()) for word in self.to]

    def match(self, value: Any) -> str:
        text = str(value).casefold()
        return " and ".join([self.to[i] for i, word in enumerate(self._words) if word.search(text)])

    def faults(self) -> list[str]:
        return self._matched.split(" and ")

    def matching(self) -> Matching:
        return Matching.CONTAINS


class HasBit(Equals):
    """One of these bits is set. Bit 0 is the lowest.

    >>> [HasBit([2]).observe(value) for value in (4, 260, "0x104", 256)]
    [1.0, 1.0, 1.0, 0.0]
    """

    def match(self, value: Any) -> str:
        number = register(value) or 0
        bits = [bit for bit in self.to if (number >> int(bit)) & 1]
        return f"a value with bit{'s' if len(bits) > 1 else ''} {' and '.join(bits)} set" if bits else ""

    def faults(self) -> list[str]:
        return [word for word in self._matched.split() if word in self.to]

    def matching(self) -> Matching:
        return Matching.HAS_BIT
