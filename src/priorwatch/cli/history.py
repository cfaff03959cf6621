"""`priorwatch history`"""

import math
import time
from collections.abc import Iterator
from datetime import tzinfo
from typing import Annotated

import typer

from priorwatch.cli import selecting
from priorwatch.cli.exits import ConfigArgument
from priorwatch.cli.rows import as_text, iso_time, plain_time, print_csv, print_table
from priorwatch.config.settings import Settings
from priorwatch.core.reading import show
from priorwatch.daemon.history.episodes import Episodes
from priorwatch.daemon.history.snapshot import Selection, Snapshot, snapshot_of
from priorwatch.daemon.state.file import view_state
from priorwatch.engine.durations import show_duration
from priorwatch.engine.record.episode import NO_NAME, Episode
from priorwatch.engine.record.point import INFERRED, Point

_EPISODE_COLUMNS = ("monitor", "stream", "state", "start", "end", "duration", "reason", "extreme", "acknowledged_by")
CSV_COLUMNS = (*_EPISODE_COLUMNS, "began", "note", "quantity", "unit")
TABLE_COLUMNS = (*_EPISODE_COLUMNS[:3], "began", *_EPISODE_COLUMNS[3:], "note")
READING_COLUMNS = ("monitor", "stream", "time", "value", "quantity", "unit")


def history(
    config: ConfigArgument,
    since: selecting.SinceOption = None,
    until: selecting.UntilOption = None,
    monitor: selecting.MonitorOption = None,
    stream: selecting.StreamOption = None,
    readings: Annotated[bool, typer.Option("--readings", help="List the readings that are kept instead.")] = False,
    csv: selecting.CsvOption = False,
) -> None:
    """List the episodes of alarm and silence, or the readings. The daemon may be running."""
    settings, selection = selecting.select(config, since, until, monitor, stream)
    with selecting.failing_on_bad_state():
        (_list_readings if readings else _list_episodes)(settings, selection, csv)


def _list_episodes(settings: Settings, selection: Selection, csv: bool) -> None:
    with view_state(settings.state) as store:
        found = selection.episodes(Episodes(store.database))
    selecting.check_monitor(settings, selection, found)
    zone, now = settings.zone(), time.time()
    if csv:
        print_csv(CSV_COLUMNS, (_csv_row(episode, zone, now) for episode in found))
    else:
        print_table(
            TABLE_COLUMNS, (_table_row(one, zone, now) for one in found), "<" * len(TABLE_COLUMNS), "No episodes."
        )


def _acknowledged_by(episode: Episode) -> str:
    return "" if episode.acknowledged_at is None else episode.acknowledged_by or NO_NAME


def _csv_row(one: Episode, zone: tzinfo, now: float) -> tuple[object, ...]:
    monitor, stream, reason, name = map(as_text, (one.monitor, one.stream, one.reason, _acknowledged_by(one)))
    times = iso_time(one.start, zone), iso_time(one.end, zone), round(one.duration(now))
    texts = map(as_text, (one.note, one.quantity, one.unit))
    return monitor, stream, one.state, *times, reason, one.extreme, name, iso_time(one.began, zone), *texts


def _table_row(one: Episode, zone: tzinfo, now: float) -> tuple[str, ...]:
    times = [plain_time(moment, zone) for moment in (one.began, one.start, one.end)]
    outcome = show_duration(round(one.duration(now))), one.reason, one.shown_extreme()
    return one.monitor, one.stream, one.state, *times, *outcome, _acknowledged_by(one), one.note


def _list_readings(settings: Settings, selection: Selection, csv: bool) -> None:
    with snapshot_of(settings.state) as snapshot:
        selecting.check_monitor(settings, selection, snapshot.labels(selection))
        zone, kept = settings.zone(), _readings(snapshot, selection)
        if csv:
            print_csv(READING_COLUMNS, (row for texts, points in kept for row in _csv_readings(texts, points, zone)))
        else:
            rows = (row for texts, points in kept for row in _table_readings(texts, points, zone))
            print_table(READING_COLUMNS, rows, "<<<><<", "No readings.")


def _readings(snapshot: Snapshot, selection: Selection) -> Iterator[tuple[list[str], list[Point]]]:
    """For each stream: its monitor, name, quantity and unit, and its readings."""
    for label in snapshot.labels(selection):
        chart, points = snapshot.chart(label), snapshot.archive.points(label, selection.since, selection.until)
        texts = [*label.partition("/")[::2], *((chart.quantity, chart.unit) if chart else ("", ""))]
        yield texts, [point for point in points if not point.has(INFERRED) and not math.isnan(point.value)]


def _csv_readings(texts: list[str], points: list[Point], zone: tzinfo) -> Iterator[tuple[object, ...]]:
    monitor, stream, quantity, unit = map(as_text, texts)
    return ((monitor, stream, iso_time(one.time, zone, "milliseconds"), one.value, quantity, unit) for one in points)


def _table_readings(texts: list[str], points: list[Point], zone: tzinfo) -> Iterator[tuple[str, ...]]:
    return ((*texts[:2], plain_time(point.time, zone), show(point.value), *texts[2:]) for point in points)
