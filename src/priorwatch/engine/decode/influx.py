"""InfluxDB's line protocol, as Telegraf publishes it."""

import math
import re
from typing import Any, Final

from line_protocol_parser import LineFormatError, parse_line

from priorwatch.engine.decode.decoder import Decoder, sent_at
from priorwatch.engine.decode.numbers import BLANKS, NO_READING, excerpt
from priorwatch.engine.messages import Message, Rejected

# A line ends at a newline, unless that is inside a field's text.
_LINE: Final = re.compile(r'(?:[^\n=]++|="(?:[^"\\]++|\\.)*+"(?=[, \r\n]|\Z)|=)++', re.DOTALL)


class InfluxDecoder(Decoder):
    """Gives a record for each line. A line that is broken gives a Rejected in its place.

    >>> INFLUX.decode(Message("t", b"air,room=hall temp=19.5 1749031200000000000"))
    [{'measurement': 'air', 'tags': {'room': 'hall'}, 'fields': {'temp': 19.5}, 'time': 1749031200000000000}]
    """

    def parse(self, message: Message) -> Any:
        # An odd byte belongs to one string. It must cost neither the other lines nor the numbers beside it.
        text = message.payload.decode("utf-8-sig", errors="replace").strip(BLANKS).replace("\0", "\ufffd")
        now = sent_at(message)
        if NO_READING.fullmatch(text):
            return []
        records: list[Any] = []
        for match in _LINE.finditer(text):
            line = match.group().strip(BLANKS)
            if not line or line.startswith("#"):
                continue
            try:
                record = parse_line(line)
            except (LineFormatError, ValueError) as error:
                records.append(Rejected(f"{excerpt(line)} is not Influx line protocol: {error}"))
                continue
            if record["time"] is None and not math.isnan(now):
                record["time"] = now
            records.append(record)
        return records


INFLUX: Final = InfluxDecoder()
