import csv
import io
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from priorwatch.cli import app
from priorwatch.daemon.history import episodes, readings
from priorwatch.engine.output.marks import pack_marks, thin, unpack_marks
from tests.rig import station as rig
from tests.rig.bench import NOW
from tests.rig.station import COLD, FREEZERS, WARM

station = rig.station
HOUR, DAY = 3600, 86400
HOURLY = {"freezer": FREEZERS["freezer"] | {"silent_after": "1h"}}
FOR_EVER = "36500d"


def command(station, *options):
    return CliRunner().invoke(app, ["history", str(station.config), *options])


def rows(station, *options):
    return list(csv.DictReader(io.StringIO(command(station, "--csv", *options).stdout)))


def recorded(station):
    return list(station.history.episodes.between(-math.inf, math.inf))


def values(station, label="freezer/a", start=0, end=math.inf):
    return [mark[1] for mark in station.history.marks(label, start, end, 100_000)]


def count(station, table):
    return station.store.database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


async def test_episodes_are_listed_while_the_daemon_runs(station):
    station.start(HOURLY, history=FOR_EVER, timezone="Europe/Zurich")
    station.send("freezer/a", *COLD, *WARM)
    await station.wait(600)
    station.send("freezer/a", -2.5, *WARM)
    station.command("freezer/a", "ack Ana")
    await station.kill()
    station.start()
    await station.wait(600)
    station.send("freezer/a", *COLD)
    await station.wait(2 * HOUR)
    alarm, silence = rows(station)
    assert alarm == {
        "monitor": "freezer",
        "stream": "a",
        "state": "alarm",
        "start": "2025-06-04T12:05:00+02:00",
        "end": "2025-06-04T12:25:00+02:00",
        "duration": "1200",
        "reason": "above the limit",
        "extreme": "-2.5",
        "acknowledged_by": "Ana",
    }
    assert [silence[key] for key in ("state", "end", "extreme", "acknowledged_by")] == ["silent", "", "", ""]
    assert "2025-06-04 12:05:00  2025-06-04 12:25:00  20m" in command(station).stdout

    for options, states in [
        (["--since", "2025-06-04 12:30"], ["silent"]),
        (["--until", "2025-06-04T10:10Z"], ["alarm"]),
        (["--since", "2025-06-04", "--until", "2025-06-04", "--monitor", "freezer"], ["alarm", "silent"]),
        (["--until", "2025-06-03"], []),
        (["--since", "1h"], ["silent"]),
    ]:
        assert [row["state"] for row in rows(station, *options)] == states


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--since", "soon"], "--since should be a date"),
        (["--since", "2025"], "--since should be a date"),
        (["--since", "1d", "--until", "2d"], "--until is before --since"),
        (["--monitor", "frezer"], "the monitors are freezer"),
    ],
)
async def test_a_bad_option_is_explained(station, options, cause):
    result = command(station.start(), *options)
    assert (result.exit_code, cause in result.stderr) == (2, True)


async def test_names_do_not_run_in_a_spreadsheet(station):
    station.start()
    station.send('freezer/=cmd|"x",1', *WARM)
    station.command('freezer/=cmd|"x",1', "ack @me")
    [row] = rows(station)
    assert (row["stream"], row["acknowledged_by"], float(row["extreme"]) < 0) == ('\'=cmd|"x",1', "'@me", True)


@pytest.mark.parametrize(
    ("test", "fault", "extreme"),
    [
        ({"kind": "limit", "below": 15}, [5, 6, 5, 6, 2, 6, 5, 6], 2),
        ({"kind": "limit", "below": 15, "above": 25}, [35, 36, 35, 36, 39, 36, 35], 39),
        ({"kind": "anomaly"}, [5, 6, 5, 6, 5, 6, 2, 6, 5, 6], 2),
        ({"kind": "anomaly"}, [35, 36, 35, 36, 35, 36, 39, 36, 35], 39),
    ],
)
async def test_the_extreme_is_on_the_side_of_the_trouble(station, test, fault, extreme):
    rng = random.Random(1)
    station.start({"m": {"topic": "t", "test": test}})
    await station.report("t", [*[rng.gauss(20, 0.3) for _ in range(200)], *fault, 20.1])
    assert [episode.extreme for episode in recorded(station)] == [extreme]


async def test_an_episode_ends_with_its_stream(station):
    station.start()
    station.send("freezer/a", *WARM)
    station.send("freezer/b", *WARM)
    await station.wait(5)
    station.command("freezer/a", "forget")
    assert [episode.end for episode in recorded(station)] == [pytest.approx(NOW + 5), None]
    await station.stop()
    station.start({"other": {"topic": "x"}})
    assert None not in [episode.end for episode in recorded(station)]


async def test_history_can_be_turned_off_and_on(station):
    station.start()
    await station.report("freezer/a", COLD + WARM)
    station.reload(history=False)
    await station.report("freezer/a", WARM)
    assert (recorded(station), values(station), count(station, "reading_log")) == ([], [], 0)
    assert "history: false" in command(station).stderr
    station.reload()
    await station.wait(2)
    assert [(episode.state, episode.end) for episode in recorded(station)] == [("alarm", None)]


async def test_readings_are_thinned_but_not_their_extremes_nor_those_around_an_episode(station):
    rng = random.Random(2)
    calm = [round(rng.gauss(-18, 0.2), 4) for _ in range(2000)]
    calm[500], calm[900] = 85, -60
    warm = [round(rng.gauss(-5, 0.2), 4) for _ in range(40)]
    station.start()
    await station.report("freezer/a", calm + warm[:20])
    await station.kill()
    kept = values(station.start())
    assert {85, -60, *calm[-50:], warm[0]} <= set(kept)
    assert len(kept) < 600


async def test_a_slow_sensor_keeps_every_reading_and_a_silence_is_a_gap(station):
    station.start(HOURLY)
    await station.report("freezer/a", [-18 - n / 100 for n in range(10)], every=300)
    await station.wait(2 * HOUR)
    await station.report("freezer/a", [-19.5, -19.6], every=1)
    await station.stop()
    marks = station.start().history.marks("freezer/a", 0, math.inf, 100)
    assert [mark[1] for mark in marks] == [*[-18 - n / 100 for n in range(10)], -19.5, -19.6]
    assert [mark[1] for mark in marks if mark[4]] == [-18, -19.5]


async def test_old_history_goes_but_not_because_of_a_wrong_date(station):
    station.start(history="2h")
    await station.report("freezer/a", [*COLD, *WARM, *COLD])
    station.send("freezer/b", *WARM)
    await station.stop()
    station.clock_error = 1000 * DAY
    await station.start().wait(5)
    assert len(recorded(station)) == 2
    await station.wait(6 * HOUR)
    assert {episode.end for episode in recorded(station)} == {None}
    assert (count(station, "reading_blocks"), count(station, "reading_log")) == (0, 0)


async def test_too_many_episodes_push_out_the_oldest_that_have_ended(station, monkeypatch):
    monkeypatch.setattr(episodes, "MOST_EPISODES", 5)
    station.start()
    station.send("freezer/standing", *WARM)
    for number in range(10):
        station.send(f"freezer/{number}", *WARM, *COLD)
    await station.wait(2)
    assert [episode.stream for episode in recorded(station)] == ["standing", "6", "7", "8", "9"]


@pytest.mark.parametrize("share", [2, 3, 40])
async def test_a_stream_keeps_to_its_share_and_to_its_extremes(station, share):
    rng, table = random.Random(share), readings.Readings(station.start().store.database)
    marks = [(60.0 * n, rng.gauss(0, 1), math.nan, math.nan, False) for n in range(20_000)]
    edge = marks[5000][0]
    for start in range(0, len(marks), 100):
        table.file("m", pack_marks(marks[start : start + 100]), share, [edge], 0)
    kept = unpack_marks(table.between("m", 0, math.inf))
    assert count(station, "reading_blocks") <= share
    for pick in (min, max):
        assert pick(mark[1] for mark in kept) == pick(mark[1] for mark in marks)
    assert (kept[0][:2], kept[-1][:2]) == (marks[0][:2], marks[-1][:2])
    near, later = (sum(abs(mark[0] - time) < 3000 for mark in kept) for time in (edge, marks[8000][0]))
    assert share < 40 or near > 3 * later


@given(st.lists(st.tuples(st.integers(0, 1000), st.floats(-1e50, 1e50), st.booleans()), min_size=1), st.integers(4, 40))
def test_thinning_keeps_the_ends_the_extremes_and_a_gap(points, most):
    marks = unpack_marks(pack_marks([(float(time), value, -1e50, 1.0, gap) for time, value, gap in points]))
    kept = thin(marks, most)
    assert len(kept) <= most
    assert {mark[:2] for mark in kept} <= {(time, value) for time, value, _ in points}
    for pick in (min, max):
        assert [pick(mark[i] for mark in kept) for i in (0, 1)] == [pick(p[i] for p in points) for i in (0, 1)]
    assert any(mark[4] for mark in kept) == any(mark[4] for mark in marks)
