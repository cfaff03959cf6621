"""All that knows format 2: making such a file into one of format 3."""

import contextlib
import sqlite3
import zlib

import msgspec

from priorwatch.config.load import settings_from_rules
from priorwatch.config.settings import Settings
from priorwatch.daemon.history import tables
from priorwatch.daemon.history.blocks import BLOCK_SIZE, pack_block
from priorwatch.daemon.history.digests import pack_digests
from priorwatch.daemon.state import format1
from priorwatch.daemon.state.store import Store
from priorwatch.engine.record.chart import Chart
from priorwatch.engine.record.point import LATE, POINT_SIZE, Point, pack_points, unpack_points
from priorwatch.engine.record.unfiled import Digest

_LABEL = "iif(stream = '', monitor, monitor || '/' || stream)"
_UNCLAIMED = "format 2: "


def migrate(store: Store) -> None:
    """In one transaction. A file has the tables of history only if a daemon has run on it."""
    execute = store.database.execute
    with store.transaction():
        has_history = bool(execute("SELECT 1 FROM sqlite_master WHERE name = 'episodes'").fetchone())
        if has_history:
            execute("DROP INDEX episodes_by_stream")
            execute("ALTER TABLE episodes RENAME TO old_episodes")
        for statement in tables.SCHEMA:
            execute(statement)
        if has_history:
            _convert_episodes(store)
            _convert_points(store.database)
        execute(
            "UPDATE monitors SET identity = ? || identity WHERE instr(identity, ?) = 0", (_UNCLAIMED, format1.WAITING)
        )
        if rules := store.fact("rules"):
            claim_streams(store, settings_from_rules(rules))
        execute("PRAGMA user_version = 3")


def claim_streams(store: Store, settings: Settings) -> None:
    """Within a transaction, give these monitors their streams of earlier formats, whose identities had no unit."""
    for name, monitor in settings.monitors.items():
        identity = monitor.identity()
        store.database.execute(
            "UPDATE OR IGNORE monitors SET identity = ? WHERE name = ? AND identity IN (?, ?)",
            (identity, name, _UNCLAIMED + monitor.basis().identity_without_unit(), _UNCLAIMED + identity),
        )
    format1.convert_streams(store, settings)  # Last, since it leaves alone a monitor that has newer streams.


def _convert_episodes(store: Store) -> None:
    """Nobody knows any more what came before their start."""
    execute = store.database.execute
    execute(
        """INSERT INTO episodes SELECT
            id, monitor, stream, state, start, start, end, start, end, ended, ifnull(reason, ''), ifnull(severity, ''),
            ifnull(message, ''), CASE normal <= (low + high) / 2 WHEN TRUE THEN high WHEN FALSE THEN low END, '', '',
            acknowledged_by, acknowledged_at, ''
        FROM old_episodes"""
    )
    execute("DROP TABLE old_episodes")
    rules = store.fact("rules")
    for name, monitor in settings_from_rules(rules).monitors.items() if rules else ():
        chart = Chart(monitor.rule(name))
        labelled = chart.quantity, chart.unit, name
        execute("UPDATE episodes SET quantity = ?, unit = ? WHERE monitor = ? AND extreme IS NOT NULL", labelled)


def _convert_points(database: sqlite3.Connection) -> None:
    """Blocks get their outlines, and their streams' names where anything still has them. There are no daily figures."""
    execute = database.execute
    logged: dict[str, bytes] = {}
    for (blob,) in execute("SELECT marks FROM reading_log ORDER BY id"):
        with contextlib.suppress(zlib.error, msgspec.DecodeError):
            for label, marks in msgspec.msgpack.decode(zlib.decompress(blob), type=dict[str, bytes]).items():
                logged[label] = logged.get(label, b"") + marks
    execute("DROP TABLE reading_log")
    digests = {label: Digest(pack_points(_points(marks)), b"") for label, marks in logged.items()}
    execute("INSERT INTO digests VALUES (0, ?)", (pack_digests(digests),))

    database.create_function("outlined", 1, lambda marks: pack_block(_points(marks)))
    execute("UPDATE reading_blocks SET marks = outlined(marks)")
    saved = "SELECT monitors.name AS monitor, streams.name AS stream FROM streams JOIN monitors ON streams.monitor = id"
    named = execute(f"SELECT {_LABEL} FROM ({saved}) UNION SELECT {_LABEL} FROM episodes").fetchall()
    for label in {label for (label,) in named} | set(logged):
        execute(
            f"INSERT INTO recorded_streams SELECT stream, ?, -1, max(written), sum(length(marks)) / {POINT_SIZE}, "
            f"sum({BLOCK_SIZE}) FROM reading_blocks WHERE stream = ? GROUP BY stream",
            (label, tables.key_of(label)),
        )


def _points(marks: bytes) -> list[Point]:
    """A reading could be stored several times. Of points that are flagged as late, only one copy is ever read."""
    points = unpack_points(marks)
    for point in points:
        point.flags |= LATE
    return points
