"""`priorwatch history`"""

import contextlib
import csv as csv_format
import math
import re
import sqlite3
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import Annotated

import typer

from priorwatch.cli.exits import FAILED, ConfigArgument, fail, load_or_fail
from priorwatch.core.reading import show
from priorwatch.daemon.history.episodes import Episode, Episodes
from priorwatch.engine.decode.times import Zone, show_duration
from priorwatch.engine.durations import parse_duration

COLUMNS = ("monitor", "stream", "state", "start", "end", "duration", "reason", "extreme", "acknowledged_by")
WHEN = "a date, a date and time, or how long ago: 2025-06-04, '2025-06-04 18:00' or 7d"


def history(
    config: ConfigArgument,
    since: Annotated[str | None, typer.Option(metavar="TIME", help=f"List from this time on. Give {WHEN}.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="List up to this time, or to the end of this date.")
    ] = None,
    monitor: Annotated[str | None, typer.Option(metavar="NAME", help="List only this monitor's episodes.")] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Write CSV, with durations in seconds.")] = False,
) -> None:
    """List the episodes of alarm and silence. The daemon may be running."""
    settings = load_or_fail(config, connects=False).settings
    if not settings.history:
        fail(f"{config} has `history: false`, so no episodes are kept")
    zone, now = settings.zone(), time.time()
    start = -math.inf if since is None else _moment("--since", since, zone, now)
    end = math.inf if until is None else _moment("--until", until, zone, now)
    if end < start:
        fail("--until is before --since")
    found = _read(settings.state, max(start, now - settings.history), end, monitor)
    if monitor is not None and monitor not in settings.monitors and not found:
        fail(f"there is no monitor named {monitor!r}; the monitors are {', '.join(settings.monitors)}")
    if csv:
        csv_format.writer(sys.stdout, lineterminator="\n").writerows([COLUMNS, *_csv_rows(found, zone, now)])
    elif found:
        _print_table([COLUMNS, *_table_rows(found, zone, now)])
    else:
        print("No episodes.")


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


def _read(path: Path, start: float, end: float, monitor: str | None) -> list[Episode]:
    try:
        if not path.exists():
            fail(f"{path} does not exist: the daemon has not run with this `state`", FAILED)
        with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'episodes'").fetchone():
                return []
            return list(Episodes(database).between(start, end, monitor))
    except (sqlite3.Error, OSError) as error:
        fail(f"{path} cannot be read ({error}): run this as the daemon's user", FAILED)


def _duration(episode: Episode, now: float) -> float:
    return max(0.0, (now if episode.end is None else episode.end) - episode.start)


def _acknowledged_by(episode: Episode) -> str:
    return "" if episode.acknowledged_at is None else episode.acknowledged_by or "(no name)"


def _csv_rows(episodes: Iterable[Episode], zone: tzinfo, now: float) -> Iterator[tuple[object, ...]]:
    def moment(time: float | None) -> str:
        return "" if time is None else datetime.fromtimestamp(time, zone).isoformat(timespec="seconds")

    for one in episodes:
        monitor, stream, reason, name = map(
            _as_text, (one.monitor, one.stream, one.reason or "", _acknowledged_by(one))
        )
        times = moment(one.start), moment(one.end), round(_duration(one, now))
        yield monitor, stream, one.state, *times, reason, one.extreme, name


def _as_text(cell: str) -> str:
    """Put a ' before anything that a spreadsheet would run as a formula. Some of them start a new cell at a semicolon.

    >>> print(_as_text("=1+1"), _as_text("a;@b"), _as_text("room-2"))
    '=1+1 a;'@b room-2
    """
    return re.sub(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@])""", r"\1'", cell)


def _table_rows(episodes: Iterable[Episode], zone: tzinfo, now: float) -> Iterator[tuple[str, ...]]:
    def moment(time: float | None) -> str:
        return "" if time is None else datetime.fromtimestamp(time, zone).strftime("%Y-%m-%d %H:%M:%S")

    for one in episodes:
        times = moment(one.start), moment(one.end), show_duration(round(_duration(one, now)))
        extreme = "" if one.extreme is None else show(one.extreme)
        yield one.monitor, one.stream, one.state, *times, one.reason or "", extreme, _acknowledged_by(one)


def _print_table(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
