"""A payload's bytes as a JSON document, or as bare text."""

import math
import re
from typing import Any, Final

import orjson

from priorwatch.engine.decode.decoder import Decoder
from priorwatch.engine.decode.numbers import BLANKS
from priorwatch.engine.decode.senml import resolved
from priorwatch.engine.messages import Message, Rejected

_CONTROL: Final = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")
# Strings are matched so that they are passed over whole.
_NOT_FINITE: Final = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|[-+]?\b(?:nan|inf(?:inity)?)\b(?:\(\w*+\))?', re.IGNORECASE)


class JsonDecoder(Decoder):
    """
    >>> JSON.decode(Message("t", b'{"a": nan, "b": 1}\\0')), JSON.decode(Message("t", b"23,75"))
    ({'a': None, 'b': 1}, '23,75')
    """

    def parse(self, message: Message) -> Any:
        try:
            document = orjson.loads(message.payload)
        except orjson.JSONDecodeError:
            document = _parse_loosely(message)
        # Nobody knows when a retained message was sent, so its times cannot count from now.
        return resolved(document, math.nan if message.retain else message.time)


JSON: Final = JsonDecoder()


def _parse_loosely(message: Message) -> Any:
    if message.topic.startswith("spBv1.0/") and "/STATE/" not in message.topic:
        raise Rejected("Sparkplug B is not supported: have the gateway publish JSON")
    try:
        text = message.payload.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Rejected("a binary payload, not UTF-8 text") from None
    text = text.strip(BLANKS)
    if _CONTROL.search(text) or (not text and b"\0\0" in message.payload):
        raise Rejected("a binary payload, not text")
    if not text.startswith(("{", "[", '"')):
        return text
    try:
        return orjson.loads(_NOT_FINITE.sub(_null_unless_quoted, text))
    except orjson.JSONDecodeError as error:
        raise Rejected(f"broken JSON: {error}") from None


def _null_unless_quoted(match: re.Match[str]) -> str:
    return match.group(1) or "null"
