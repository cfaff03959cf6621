"""A payload's bytes as a JSON document, or as bare text."""

import re
from typing import Any, Final

import orjson

from priorwatch.engine.decode.decoder import Decoder, as_text
from priorwatch.engine.decode.paths import unwrapped
from priorwatch.engine.decode.sparkplug_topics import carries_sparkplug
from priorwatch.engine.messages import Message, Rejected

# Strings are matched so that they are passed over whole.
_NOT_FINITE: Final = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|[-+]?\b(?:nan|inf(?:inity)?)\b(?:\(\w*+\))?', re.IGNORECASE)


class JsonDecoder(Decoder):
    """
    >>> JSON.decode(Message("t", b'{"a": nan, "b": 1}\\0')), JSON.decode(Message("t", b"23,75"))
    ({'a': None, 'b': 1}, '23,75')
    """

    def parse(self, message: Message) -> Any:
        try:
            document = _parse_loosely(message) if _is_word(message.payload) else orjson.loads(message.payload)
        except orjson.JSONDecodeError:
            document = _parse_loosely(message)
        return unwrapped(document) if isinstance(document, str) else document


JSON: Final = JsonDecoder()


def _is_word(payload: bytes) -> bool:
    """Whether it starts with a letter, and not as JSON can. The parser's error would cost more than the reading."""
    is_letter = len(payload) > 0 and 0x61 <= payload[0] | 0x20 <= 0x7A
    return is_letter and not payload.startswith((b"true", b"false", b"null"))


def _parse_loosely(message: Message) -> Any:
    if carries_sparkplug(message.topic):
        raise Rejected("this is Sparkplug B: set `format: sparkplug`")
    text = as_text(message.payload)
    if not text.startswith(("{", "[", '"')):
        return text
    try:
        return orjson.loads(_NOT_FINITE.sub(_null_unless_quoted, text))
    except orjson.JSONDecodeError as error:
        raise Rejected(f"broken JSON: {error}") from None


def _null_unless_quoted(match: re.Match[str]) -> str:
    return match.group(1) or "null"
