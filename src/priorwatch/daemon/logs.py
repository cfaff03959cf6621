"""The log: a line for each thing that happens, as text or JSON, on standard error."""

import logging
import math
import time
from datetime import UTC, datetime

import orjson

from priorwatch.engine.events import Event, MessageRejected, Notice, StateChanged
from priorwatch.engine.lifecycle import TROUBLE
from priorwatch.engine.routing.topics import UNSENDABLE

log = logging.getLogger("priorwatch")


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        heading = getattr(record, "state", None) or record.levelname
        text = UNSENDABLE.sub(" ", record.message)
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {heading.upper():8} {text}"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {"time": datetime.fromtimestamp(record.created, UTC), "level": record.levelname.lower()}
        for key in ("monitor", "stream", "state"):
            if getattr(record, key, None) is not None:
                fields[key] = getattr(record, key)
        fields["message"] = UNSENDABLE.sub(" ", record.getMessage())
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        return orjson.dumps(fields, option=orjson.OPT_UTC_Z).decode()


def set_up(as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if as_json else TextFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    log.setLevel(logging.INFO)


def log_events(events: list[Event]) -> None:
    """The log as a consumer: trouble and its end, and whatever could not be read."""
    for event in events:
        if type(event) is StateChanged and event.involves_trouble():
            state, stream = event.status.state, event.stream
            about = {"monitor": stream.rule.name, "stream": stream.name, "state": state}
            if said := _said_by_people(event):
                log.info("%s is %s", stream.label, said, extra=about | {"state": None})
            else:
                log.log(logging.WARNING if state in TROUBLE else logging.INFO, "%s", event.status.message, extra=about)
        elif type(event) is MessageRejected or type(event) is Notice:
            log.warning("%s", event.sentence(), extra={"monitor": event.monitor})


def _said_by_people(event: StateChanged) -> str:
    """What has changed, if it is only what people have said of the episode."""
    before, status = event.before, event.status
    if (before.state, before.reason) != (status.state, status.reason):
        return ""
    if before.acknowledged_at != status.acknowledged_at:
        return f"acknowledged by {status.acknowledged_by}" if status.acknowledged_by else "acknowledged"
    if before.muted_until != status.muted_until:
        return "muted" if status.muted_until else "no longer muted"
    return ""


class Seldom:
    """A warning about something that can happen to every message: at most one in ten seconds is logged."""

    def __init__(self) -> None:
        self._next = -math.inf

    def warn(self, text: str, *arguments: object, exc_info: bool = False) -> None:
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + 10.0
            log.warning(text, *arguments, exc_info=exc_info)
