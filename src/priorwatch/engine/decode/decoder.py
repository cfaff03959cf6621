"""What every payload format offers."""

import math
import re
from typing import Any, Final

from priorwatch.engine.decode.numbers import BLANKS
from priorwatch.engine.messages import Message, Rejected

LARGEST_PAYLOAD: Final = 1 << 20
MOST_RECORDS: Final = 50_000

# Why a record is not the present value of its sensor.
BAD: Final = "marked as bad, stale or null"
LATE: Final = "late"

_CONTROL: Final = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")


class Decoder:
    """Sources that share one decoder also share the document that it makes of a message."""

    def decode(self, message: Message) -> Any:
        """The payload as dicts, lists, numbers and text. Raise Rejected if it is not in this format."""
        check_size(message)
        return self.parse(message)

    def parse(self, message: Message) -> Any:
        raise NotImplementedError

    def unit_of(self, record: Any) -> str:
        """The unit that a record gives for its numbers, in formats that have a field for it."""
        return ""

    def standing(self, record: Any) -> str:
        """BAD or LATE if the record itself says so, in formats that have a field for it. Otherwise ""."""
        return ""


def check_size(message: Message) -> None:
    if len(message.payload) > LARGEST_PAYLOAD:
        raise Rejected("the payload is over 1 MiB")


def as_text(payload: bytes) -> str:
    """Without the blanks around it. Raise Rejected if it is binary."""
    try:
        text = payload.decode("utf-8-sig").strip(BLANKS)
    except UnicodeDecodeError:
        raise Rejected("a binary payload, not UTF-8 text") from None
    if _CONTROL.search(text) or (not text and b"\0\0" in payload):
        raise Rejected("a binary payload, not text")
    return text


def sent_at(message: Message) -> float:
    """The time of arrival, or NaN for a retained message: nobody knows when that was sent."""
    return math.nan if message.retain else message.time
