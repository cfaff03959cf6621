"""Gives a recording of either kind to some engines."""

from collections.abc import Callable, Sequence

from priorwatch.engine.decode.paths import Path
from priorwatch.engine.engine import Engine
from priorwatch.replay import jsonl
from priorwatch.replay.fit import Fit
from priorwatch.replay.recording import Recording, Unreadable
from priorwatch.replay.table.layout import needs
from priorwatch.replay.table.rows import Table


def feed(
    recording: Recording,
    fit: Fit,
    engines: Sequence[Engine],
    pass_on: Callable[[], None],
    labels: Path | None = None,
    for_learning: bool = False,
) -> None:
    """The engines read the same fields. `pass_on` is called every so often, for their events to be taken."""
    job = "Learning" if for_learning else "Replaying"
    if not recording.is_table:
        if fit.is_for_tables():
            raise Unreadable(f"{recording.name}: holds messages, but --value, --id, --match and the like are for CSV")
        for message in jsonl.messages(recording, engines[0], job, before_read=pass_on):
            for engine in engines:
                engine.receive(message)
        return
    table = Table(recording, needs(engines[0], labels), engines[0].zone, fit)
    if for_learning and not table.has_times():
        raise table.header.problem("learning needs the rows' time: name its column with --time")
    for rows, times in table.batches(job, raw_only=for_learning):
        for receive in (engine.receive_row for engine in engines):
            for row, time in zip(rows, times, strict=True):
                receive(row, time)
        pass_on()
