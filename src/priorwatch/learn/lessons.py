"""Moving what one stream has learned to another, which keeps its own alarm, status and timers."""

from typing import Any, Final

from priorwatch.core.state import Reader, Saved, Writer
from priorwatch.engine.engine import Engine
from priorwatch.engine.messages import Rejected
from priorwatch.engine.watched import WatchedStream

Selection = dict[str, "Selection | None"]
"""Names some fields of a saved component. None selects the whole field, and a Selection selects parts of it."""

_WRITER: Final = Writer()
_PACE: Final[Selection] = dict.fromkeys(["beat", "votes", "mean", "jitter", "gaps"])
_LESSONS: Final[Selection] = {
    "intake": {"inputs": {"silence": {"pace": _PACE, "longest": None, "gaps": None, "rests": None}}},
    "judge": {
        "maths": dict.fromkeys(["seq", "model", "test", "time"]),
        "clock": None,  # The maths measures time by it.
        "unwrapper": None,
        "last": {"members": None},  # Which tells a group's stream from a sensor's.
    },
}


class Lessons:
    """What a stream of this engine has learned by now."""

    def __init__(self, stream: WatchedStream, engine: Engine) -> None:
        self.seq = stream.maths.seq
        self._id = stream.id
        self._now = engine.clock.now
        self._blob = _WRITER.dump(stream)
        peers = engine.monitors[stream.rule.name].peers
        self._group = peers.groups.get(stream.id.name) if peers and stream.rule.is_group else None

    def pass_to(self, engine: Engine, learned_until: float) -> None:
        """Give the lessons to this engine's stream of the same label, which is made if need be. No event is emitted."""
        name, monitor = self._id.name, engine.monitors[self._id.rule.name]
        pupil = monitor.streams.get(name)
        if pupil is None and not self._id.rule.is_group and monitor.is_full():
            raise Rejected("the monitor has its max_streams")
        saved = _with_parts(pupil and Lessons(pupil, engine)._saved(), self._saved(), _LESSONS)
        saved.fields["judge"].fields["clock"].fields["lag"] += engine.clock.now - self._now
        monitor.restore(name, saved)
        taught = monitor.streams[name]
        if monitor.peers and self._group:
            monitor.peers.adopt(self._group)
        taught.last.time = learned_until  # Only the time is passed on: the reading says nothing about now.
        taught.signal(monitor.pauses_of(name))  # This also marks the stream to be saved.

    def _saved(self) -> Saved:
        return Reader(_WRITER.layouts).read(self._blob)


def _with_parts(own: Any, given: Any, parts: Selection | None) -> Any:
    """Return `own` with these parts taken from `given`. If there is no `own`, the other fields keep their defaults."""
    if parts is None:
        return given
    if isinstance(given, list):
        return [_with_parts(own and own[i], item, parts) for i, item in enumerate(given)]
    fields = dict(own.fields) if own else {}
    for name, inner in parts.items():
        fields[name] = _with_parts(fields.get(name), given.fields[name], inner)
    return Saved(given.kind, given.version, fields)
