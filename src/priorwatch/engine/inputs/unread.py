"""What is arriving for a stream in place of readings, so that its card can say so. None of this is saved."""

from typing import Final

from priorwatch.engine.decode.numbers import excerpt, numeric_fields
from priorwatch.engine.decode.source import ABSENT, Sample, Source

PERSISTENT: Final = 3
"""Many devices send other news between their readings. So many messages in a row without the field are a change."""

MOST_FIELDS: Final = 6


class Unread:
    """The messages since a stream's last reading. `what` says of the latest why it is none."""

    def __init__(self) -> None:
        self.count = 0
        self.time = 0.0
        self.what = ""
        self.lacks_field = False

    def note(self, source: Source, sample: Sample, time: float) -> None:
        record, skip = sample.record, sample.skip
        self.count, self.time = self.count + 1, time
        if skip != ABSENT:
            field = source.values[0].find(record) if isinstance(record, (dict, list)) else record
            self.what, self.lacks_field = sample.cause or f"{excerpt(str(field))} ({skip})", False
        elif self.count == PERSISTENT:
            wanted, found = [path.text for path in source.values], list(numeric_fields(record))
            has = f", but they have {', '.join(found[:MOST_FIELDS])}" if found else ""
            self.what, self.lacks_field = f"they have no {', '.join(wanted[:MOST_FIELDS])}{has}", True
