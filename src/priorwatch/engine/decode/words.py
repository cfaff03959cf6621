"""A field's content as a state, such as `open` or `true`, for monitors that do not read numbers."""

import re
import zlib
from typing import Any, Final

import orjson

from priorwatch.core.hypotheses.equals import canonical, register
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.messages import Rejected

LONGEST_WORD: Final = 200
LONGEST_LIST: Final = 2000

_DECIMAL: Final = re.compile(r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?")
_UNKNOWN: Final = frozenset(["", "null", "nan", "unknown", "unavailable", "undefined"])
_ERRORS: Final = frozenset(["err", "error", "invalid", "timeout", "n/a", "?", "-", "--", "---"])
_PRESENCE: Final = frozenset(["online", "offline"])
_CONNECTION: Final = frozenset(["connected", "disconnected", "lost", "connection lost"])


class StateReader:
    """Reads states for a test that names the `wanted` ones. A status word is a state only if it is wanted."""

    def __init__(self, wanted: list[str]) -> None:
        states = {canonical(word) for word in wanted}
        self._wanted = " or ".join(wanted)
        self._takes_booleans = "0" in states or "1" in states
        self._only_truths = all(word.lower() in ("true", "false") for word in wanted)
        self._errors = _ERRORS - states
        self._no_reading = (_UNKNOWN - states) | (_PRESENCE if states.isdisjoint(_PRESENCE) else frozenset())
        self.reads_wills = states <= (_PRESENCE | _CONNECTION)  # Whether the broker says so when the sender is gone.

    def word(self, field: Any, is_bare: bool) -> Any:
        """The state in a field, or None if it says that there is no reading. The field `is_bare` if it is a payload."""
        if isinstance(field, (dict, list)):
            raise Rejected("an object or an array, not a state: set `value` to the path of one field")
        if isinstance(field, str) and len(field) > LONGEST_WORD:
            raise Rejected(f"a state of over {LONGEST_WORD} characters")
        state = "" if field is None else canonical(field)
        if state in self._no_reading:
            return None
        self._check(field, state)
        return field

    def _check(self, field: Any, state: str) -> None:
        """Raise Rejected if it would be wrong to call this state fine."""
        if isinstance(field, bool) and not self._takes_booleans:
            raise Rejected(f"a boolean, which can never be {excerpt(self._wanted)}: set `to` to true or false")
        if state in self._errors or (self._only_truths and state not in ("0", "1")):
            raise Rejected(f"{excerpt(str(field))} is {'neither true nor false' if self._only_truths else 'no state'}")


class AnyStateReader(StateReader):
    """For a test that names the healthy states. `ERR` or `offline` is one more state that is not among them."""

    def __init__(self, wanted: list[str]) -> None:
        super().__init__(wanted)
        self._no_reading = self._no_reading - {"offline"}

    def _check(self, field: Any, state: str) -> None:
        pass


class FaultListReader(StateReader):
    """Reads a text or an array that lists faults. One that is empty says that there are none."""

    def word(self, field: Any, is_bare: bool) -> Any:
        if isinstance(field, list) and not any(isinstance(item, (dict, list)) for item in field):
            field = orjson.dumps(field).decode()
        elif field == "" and not is_bare:  # An empty payload only clears what the broker retains.
            field = '""'
        if isinstance(field, str) and len(field) > LONGEST_WORD:
            if len(field) > LONGEST_LIST:
                raise Rejected(f"a list of faults of over {LONGEST_LIST} characters")
            return field
        return super().word(field, is_bare)


class RegisterReader(StateReader):
    """Reads a whole number, each of whose bits is a state."""

    def _check(self, field: Any, state: str) -> None:
        if register(field) is None:
            raise Rejected(f"{excerpt(str(field))} is not a whole number, such as 26 or 0x1A")


def number_in(field: Any) -> Any:
    """The number that a state is written as, or None. A whole one is an int, so that it keeps all its bits.

    >>> [number_in(field) for field in ("0xFFFF", "65535", 2.5, "2.5", True, "open")]
    [65535, 65535, 2.5, 2.5, None, None]
    """
    text = str(field).strip() if isinstance(field, (int, float, str)) and not isinstance(field, bool) else ""
    if len(text) > LONGEST_WORD:
        return None
    whole = register(text)
    return whole if whole is not None else float(text) if _DECIMAL.fullmatch(text) else None


def code_of(word: Any) -> float:
    """A number that is the same for equal states."""
    return float(zlib.crc32(canonical(word).encode(errors="replace")))
