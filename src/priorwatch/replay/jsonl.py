"""JSON Lines, as `mosquitto_sub -F %j` and `-F %J` write them."""

import base64
import json
import math
import time
from collections.abc import Callable, Iterator
from typing import Any, Final

import orjson

from priorwatch.engine.decode.numbers import BLANKS, excerpt
from priorwatch.engine.engine import Engine
from priorwatch.engine.messages import Message
from priorwatch.engine.routing.topics import UNSENDABLE, Router
from priorwatch.replay.recording import Recording

_FORM: Final = 'each line should be one message, such as {"topic": "a/b", "payload": "21.5"}'
_FLAGS: Final = {None: False, 0: False, 1: True, "": False, "0": False, "1": True, "false": False, "true": True}
_QOS: Final = {None: 0, 0: 0, 1: 1, 2: 2, "": 0, "0": 0, "1": 1, "2": 2}


class _Broken(Exception):
    """A line cannot be read as a message. The text says why."""


def messages(recording: Recording, engine: Engine, job: str, before_read: Callable[[], None]) -> Iterator[Message]:
    """Each line's message, with its time of arrival. Broken lines are reported and left out."""
    untimed, clock = _Untimed(engine), math.nan
    for number, line in enumerate(recording.lines(job, "surrogateescape", before_read), 1):
        try:
            try:
                fields = orjson.loads(line)
            except orjson.JSONDecodeError:
                if not line.strip(BLANKS):  # %J writes an empty line for a payload that is not JSON.
                    continue
                if number == 1 and "\0" in line.strip(BLANKS):
                    raise recording.wrong_encoding() from None
                fields = _parse_loosely(line)
            message = _message(fields)
            stamp = fields.get("tst")
            if stamp is None:
                message.time = untimed.arrival(message, clock)
                if math.isnan(message.time):
                    continue
            else:
                message.time = engine.zone.timestamp(stamp, clock)
                if math.isnan(message.time):
                    raise _Broken(f"`tst` should be ISO 8601 or epoch seconds, not {excerpt(str(stamp))}")
        except _Broken as cause:
            recording.leave_out(number, str(cause))
            continue
        clock = message.time
        yield message


def _parse_loosely(line: str) -> Any:
    """mosquitto_sub copies a payload's bytes as they are, UTF-8 or not. They are passed on for the engine to judge."""
    try:
        fields = json.loads(line.lstrip("\ufeff"), strict=False)
    except json.JSONDecodeError as error:
        raise _Broken(f"not JSON ({error.msg.removesuffix(' at')} at column {error.pos + 1}): {_FORM}") from None
    except (ValueError, RecursionError):
        raise _Broken(f"not JSON that can be read: {_FORM}") from None
    if isinstance(fields, dict) and UNSENDABLE.search(str(fields.get("topic"))):
        raise _Broken("`topic` is not UTF-8 text: if the file is in another encoding, name it with --encoding")
    return fields


def _message(fields: Any) -> Message:
    try:
        topic = fields["topic"]
        payload = fields["payload"] if "payload" in fields else _binary(fields)
    except KeyError as missing:
        raise _Broken(f"no `{missing.args[0]}`: {_FORM}") from None
    except TypeError:
        raise _Broken(f"not a JSON object: {_FORM}") from None
    if not topic or not isinstance(topic, str):
        raise _Broken(f"`topic` should be text, not {excerpt(json.dumps(topic))}")
    try:
        qos, retain = _QOS[fields.get("qos")], _FLAGS[fields.get("retain")]
    except (KeyError, TypeError):
        raise _Broken("`qos` should be 0, 1 or 2, and `retain` 0 or 1") from None
    try:
        if payload and isinstance(payload, str):
            return Message(topic, payload.encode("utf-8", "surrogateescape"), qos, retain)
        return Message(topic, _bytes(payload, fields.get("payloadlen")), qos, retain)
    except (UnicodeEncodeError, orjson.JSONEncodeError) as error:
        raise _Broken(f"`payload` cannot be made into bytes: {error}") from None


def _binary(fields: dict[str, Any]) -> bytes:
    try:
        if "payload_hex" in fields:
            return bytes.fromhex(fields["payload_hex"])
        if "payload_base64" in fields:
            return base64.b64decode(fields["payload_base64"], validate=True)
    except (ValueError, TypeError) as error:
        raise _Broken(f"the binary payload cannot be decoded: {error}") from None
    raise KeyError("payload")


def _bytes(payload: Any, length: Any) -> bytes:
    """A payload that is binary or empty, or that %J wrote as a JSON value."""
    if isinstance(payload, bytes):
        return payload
    if payload is None:
        return b""
    if payload == "":  # %j stops at the first NUL, and only the length tells that there was more.
        return b"\0\0" if isinstance(length, int) and length > len('""') else b""
    return orjson.dumps(payload)


class _Untimed:
    """Finds the time of arrival of a message that has no `tst`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._has_own_time: Router[bool] = Router()
        for route in engine.routes:
            for text in route.filters:
                self._has_own_time.add(text.split("/"), route.source.time is not None)

    def arrival(self, message: Message, clock: float) -> float:
        """Return the time in the payload if there is one, and otherwise the present time.

        A message that no monitor reads, such as a command, must not carry last year's recording forward to today.
        So it gets the `clock`, which is NaN until some time is known.
        """
        readers = self._has_own_time.match(message.topic.split("/"))
        own = self._engine.own_time(message) if any(readers) else math.nan
        if not math.isnan(own):
            return own
        return time.time() if readers and (math.isnan(clock) or not all(readers)) else clock
