"""Gives a recording of either kind to some engines."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence

from priorwatch.engine.decode.paths import Path
from priorwatch.engine.engine import Engine
from priorwatch.engine.messages import Message
from priorwatch.replay import jsonl
from priorwatch.replay.recording import Recording, Unreadable
from priorwatch.replay.table.layout import needs
from priorwatch.replay.table.options import TableOptions
from priorwatch.replay.table.rows import Table


def feed(
    recording: Recording,
    options: TableOptions,
    engines: Sequence[Engine],
    pass_on: Callable[[], None],
    labels: Path | None = None,
    for_learning: bool = False,
) -> None:
    """The engines must all read the same fields. `pass_on` is called every so often, and should take their events."""
    job = "Learning" if for_learning else "Replaying"
    if not recording.is_table:
        if options.is_for_tables():
            raise Unreadable(f"{recording.name}: holds messages, but --value, --id, --match and the like are for CSV")
        messages = jsonl.messages(recording, engines[0], job, before_read=pass_on)
        for message in _timed(messages, recording) if for_learning and recording.size else messages:
            for engine in engines:
                engine.receive(message)
        return
    table = Table(recording, needs(engines[0], labels), engines[0].zone, options)
    if for_learning and not table.has_times():
        raise table.header.problem("learning needs the rows' time: name its column with --time")
    for rows, times in table.batches(job, raw_only=for_learning):
        for receive in (engine.receive_row for engine in engines):
            for row, moment in zip(rows, times, strict=True):
                receive(row, moment)
        pass_on()


def _timed(messages: Iterator[Message], recording: Recording) -> Iterator[Message]:
    """Refuse a file without times. Its messages would be timed as they are read, and seem microseconds apart."""
    start = time.time()
    for first in itertools.islice(messages, 1):
        if start <= first.time <= time.time():
            raise Unreadable(f"{recording.name}: learning needs each message's time in `tst`: record with -F %j")
        yield first
    yield from messages
