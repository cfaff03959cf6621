"""The life cycle of a stream's alarm: its states, and the changes between them.

    unheard ─→ learning ─→ ok ←─→ alarm
       └──────────┴─────────┴─←─→ silent

An alarm outranks silence: a stream that goes quiet while in alarm stays in alarm.
"""

from typing import Any, Final

from priorwatch.core.state import Layout, Stateful

UNHEARD: Final = "unheard"
"""The stream is expected, and has nothing to say yet. This state is never published."""

LEARNING: Final = "learning"
OK: Final = "ok"
ALARM: Final = "alarm"
SILENT: Final = "silent"

TROUBLE: Final = (ALARM, SILENT)


class Status(Stateful):
    """What a stream last announced. Once it is made it does not change, so consumers may keep it."""

    layout = Layout("status", 1, "state quiet time seq value p_h1 reason message")

    def __init__(
        self,
        state: str = UNHEARD,
        quiet: bool = False,
        time: float = 0.0,
        seq: int = 0,
        value: Any = None,
        p_h1: float | None = None,
        reason: str | None = None,
        message: str = "",
    ) -> None:
        self.state = state
        self.quiet = quiet
        self.time = time
        self.seq = seq
        self.value = value
        self.p_h1 = p_h1
        self.reason = reason
        self.message = message


def next_state(state: str, alarmed: bool, quiet: bool, heard: bool, judging: bool) -> str:
    """Where a stream goes from `state`. The first condition that holds decides."""
    if alarmed:
        return ALARM
    if quiet:
        return SILENT
    if judging:
        return OK
    return LEARNING if heard or state != UNHEARD else UNHEARD
