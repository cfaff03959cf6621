"""`priorwatch report`"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from priorwatch.cli import selecting
from priorwatch.cli.exits import FAILED, ConfigArgument, fail
from priorwatch.cli.rows import as_text, print_csv, print_table
from priorwatch.core.reading import show
from priorwatch.daemon.history.snapshot import snapshot_of
from priorwatch.daemon.report.content import Report
from priorwatch.daemon.report.document import document
from priorwatch.daemon.report.words import lasting

COLUMNS = ("monitor", "stream", "day", "readings", "min", "max", "mean", "beyond_limit", "longest_gap")


def report(
    config: ConfigArgument,
    since: selecting.SinceOption = None,
    until: selecting.UntilOption = None,
    monitor: selecting.MonitorOption = None,
    stream: selecting.StreamOption = None,
    csv: selecting.CsvOption = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a printable report, with charts, to this file.")
    ] = None,
) -> None:
    """Give each stream's figures for each whole day. The daemon may be running."""
    settings, selection = selecting.select(config, since, until, monitor, stream)
    if html and html.exists() and any(own.exists() and html.samefile(own) for own in (config, settings.state)):
        fail(f"--html: {html} is the config or the state: give another name")
    with selecting.failing_on_bad_state(), snapshot_of(settings.state) as snapshot:
        content = Report(snapshot, selection, settings.zone())
        selecting.check_monitor(settings, selection, content.streams)
        if html:
            _write(html, content)
        if csv:
            print_csv(COLUMNS, _csv_rows(content))
        elif html:
            print(f"Wrote {html}.")
        else:
            print_table(COLUMNS, _table_rows(content), "<<<>>>>>>", "No readings.")


def _write(path: Path, content: Report) -> None:
    try:
        path.write_text("".join(document(content)), "utf-8")
    except OSError as error:
        fail(f"--html: {path} cannot be written ({error.strerror})", FAILED)


def _csv_rows(content: Report) -> Iterator[tuple[object, ...]]:
    for stream in content.streams:
        names = [as_text(name) for name in stream.label.partition("/")[::2]]
        for day in stream.days:
            values = [None if math.isnan(value) else value for value in stream.figures(day)]
            times = round(day.beyond_limit, 3) if day.has_limit else None, round(day.longest_gap, 3)
            yield *names, content.calendar.date_of(day.day), day.readings, *values, *times


def _table_rows(content: Report) -> Iterator[tuple[str, ...]]:
    for stream in content.streams:
        for day in stream.days:
            values = ["" if math.isnan(value) else show(value) for value in stream.figures(day)]
            times = lasting(day.beyond_limit) if day.has_limit else "", lasting(day.longest_gap)
            date = str(content.calendar.date_of(day.day))
            yield *stream.label.partition("/")[::2], date, f"{day.readings:,}", *values, *times
