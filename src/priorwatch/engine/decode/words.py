"""A field's content as a state, such as `open` or `true`, for monitors that do not read numbers."""

import zlib
from typing import Any, Final

from priorwatch.core.hypotheses.equals import canonical
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.messages import Rejected

LONGEST_WORD: Final = 200

_UNKNOWN: Final = frozenset(["", "null", "nan", "unknown", "unavailable", "undefined"])
_ERRORS: Final = frozenset(["err", "error", "invalid", "timeout", "n/a", "?", "-", "--", "---"])
_PRESENCE: Final = frozenset(["online", "offline"])


class StateReader:
    """Reads states for a monitor that looks for the `wanted` ones. A status word is a state only if it is wanted."""

    def __init__(self, wanted: list[str]) -> None:
        states = {canonical(word) for word in wanted}
        self._wanted = " or ".join(wanted)
        self._takes_booleans = "0" in states or "1" in states
        self._only_truths = all(word.lower() in ("true", "false") for word in wanted)
        self._errors = _ERRORS - states
        self._no_reading = (_UNKNOWN - states) | (_PRESENCE if states.isdisjoint(_PRESENCE) else frozenset())

    def code(self, field: Any) -> float | None:
        """A number that is the same for equal states, or None if the field says that there is no reading."""
        if isinstance(field, (dict, list)):
            raise Rejected("an object or an array, not a state: set `value` to the path of one field")
        if isinstance(field, bool) and not self._takes_booleans:
            raise Rejected(f"a boolean, which can never be {excerpt(self._wanted)}: set `to` to true or false")
        if isinstance(field, str) and len(field) > LONGEST_WORD:
            raise Rejected(f"a state of over {LONGEST_WORD} characters")
        state = "" if field is None else canonical(field)
        if state in self._no_reading:
            return None
        if state in self._errors or (self._only_truths and state not in ("0", "1")):
            raise Rejected(f"{excerpt(str(field))} is {'neither true nor false' if self._only_truths else 'no state'}")
        return float(zlib.crc32(state.encode(errors="replace")))
