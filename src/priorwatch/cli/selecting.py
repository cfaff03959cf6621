"""The options by which `history` and `report` choose a part of the record."""

import contextlib
import math
import time
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import Annotated

import typer

from priorwatch.cli.exits import FAILED, fail, load_or_fail
from priorwatch.config.settings import Settings
from priorwatch.daemon.history.snapshot import Selection
from priorwatch.daemon.state.file import StateError
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.durations import parse_duration

WHEN = "a date, a date and time, or how long ago: 2025-06-04, '2025-06-04 18:00' or 7d"

SinceOption = Annotated[str | None, typer.Option(metavar="TIME", help=f"From this time on. Give {WHEN}.")]
UntilOption = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time, or to the end of this date.")]
MonitorOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only this monitor's streams.")]
StreamOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only the stream of this name.")]
CsvOption = Annotated[bool, typer.Option("--csv", help="Write CSV, with durations in seconds.")]


def select(
    config: Path, since: str | None, until: str | None, monitor: str | None, stream: str | None
) -> tuple[Settings, Selection]:
    settings = load_or_fail(config, connects=False).settings
    if not settings.history:
        fail(f"{config} has `history: false`, so no record is kept")
    zone, now = settings.zone(), time.time()
    start = -math.inf if since is None else _moment("--since", since, zone, now)
    end = math.inf if until is None else _moment("--until", until, zone, now)
    if end < start:
        fail("--until is before --since")
    return settings, Selection(max(start, now - settings.history), end, monitor, stream)


def _moment(option: str, text: str, zone: tzinfo, now: float) -> float:
    with contextlib.suppress(ValueError):
        return now - parse_duration(text)
    with contextlib.suppress(ValueError, OverflowError):
        day = datetime.strptime(text.strip(), "%Y-%m-%d").replace(tzinfo=zone)
        return (day + timedelta(days=1, microseconds=-1) if option == "--until" else day).timestamp()
    moment = Zone(zone).timestamp(text, now)
    if not moment > 1e8:  # Else a year, such as 2025, would be taken for epoch seconds.
        fail(f"{option} should be {WHEN}")
    return moment


def check_monitor(settings: Settings, selection: Selection, found: object) -> None:
    """A monitor that has been removed is known for as long as something is `found` of it."""
    if selection.monitor is not None and selection.monitor not in settings.monitors and not found:
        fail(f"there is no monitor named {selection.monitor!r}; the monitors are {', '.join(settings.monitors)}")


@contextlib.contextmanager
def failing_on_bad_state() -> Iterator[None]:
    try:
        yield
    except StateError as error:
        fail(error, FAILED)
