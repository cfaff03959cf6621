"""History as release 0.2.0 wrote it. history-2.json.gz has what that release then listed and drew of it."""

import csv
import gzip
import io
import json
import math
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from priorwatch.cli import app
from tests.rig import station as rig
from tests.rig.bench import NOW
from tests.rig.station import COLD, FREEZERS

station = rig.station
HERE = Path(__file__).parent
RELEASED = json.loads(gzip.decompress((HERE / "history-2.json.gz").read_bytes()))
EPISODES = list(csv.DictReader(io.StringIO(RELEASED["csv"])))


@pytest.fixture
def old(station, tmp_path):
    (tmp_path / "state.db").write_bytes(gzip.decompress((HERE / "history-2.db.gz").read_bytes()))
    station.configure({"freezer": FREEZERS["freezer"] | {"silent_after": "1h"}}, history="36500d")
    station.clock_error = RELEASED["now"] - NOW
    return station


def rows(station, *command):
    done = CliRunner().invoke(app, [command[0], str(station.config), "--csv", *command[1:]])
    return list(csv.DictReader(io.StringIO(done.stdout)))


def assert_whole(station):
    for now, then in zip(rows(station, "history"), EPISODES, strict=True):
        same = [key for key in then if then["end"] or key != "duration"]
        assert [now[key] for key in same] == [then[key] for key in same]
    listed = [(f"freezer/{row['stream']}", float(row["value"])) for row in rows(station, "history", "--readings")]
    assert sorted(listed) == sorted((label, v) for label, points in RELEASED["points"].items() for _, v in points)


async def test_it_is_read_whole_without_being_changed(old, tmp_path):
    before = (tmp_path / "state.db").read_bytes()
    assert_whole(old)
    assert (tmp_path / "state.db").read_bytes() == before


async def test_it_is_whole_after_the_migration_and_after_being_filed(old):
    assert_whole(old.start())
    await old.history.file()
    await old.history.make_room()
    await old.kill()
    assert_whole(old.start())
    drawn = old.history.archive.points("freezer/a", 0.0, math.inf)
    assert [[point.time, point.value] for point in drawn] == RELEASED["points"]["freezer/a"]


async def test_an_alarm_that_stood_goes_on_as_one_episode_with_its_peak(old):
    await old.start().report("freezer/a", [-4.5, -4.0], every=60)
    await old.kill()
    await old.start().report("freezer/a", COLD, every=300)
    episodes = rows(old, "history")
    assert (len(episodes), episodes[-1]["extreme"], episodes[-1]["start"]) == (
        len(EPISODES),
        "3.5",
        EPISODES[-1]["start"],
    )
    assert episodes[-1]["end"]
    assert [row["readings"] for row in rows(old, "report")] == [str(2 + len(COLD))]


@pytest.mark.parametrize("stored_as", ["freezer", "another"])
async def test_a_unit_with_a_prefix_keeps_its_streams_even_if_its_monitor_was_removed(old, tmp_path, stored_as):
    with closing(sqlite3.connect(tmp_path / "state.db")) as database, database:
        edit = "replace(replace(value, '°C', 'hPa'), '\"freezer\"', ?)"
        database.execute(f"UPDATE facts SET value = {edit} WHERE key = 'rules'", (f'"{stored_as}"',))
    old.configure({"freezer": FREEZERS["freezer"] | {"unit": "hPa"}})
    assert old.start().service.engine.find("freezer/a").status.state == "alarm"
