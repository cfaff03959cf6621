import csv
import io
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from priorwatch.cli import app
from priorwatch.daemon.history import room, tables
from priorwatch.engine.events import EpisodeChanged
from priorwatch.engine.record import unfiled
from priorwatch.engine.record.episode import Episode
from priorwatch.engine.record.point import AFTER_GAP, Point, pack_points, unpack_points
from priorwatch.engine.record.stretches import pack_stretches, stretches_of
from priorwatch.engine.record.thinning import fair_share, thin
from tests.rig import station as rig
from tests.rig.bench import NOW
from tests.rig.station import COLD, FREEZERS, WARM
from tests.rig.stories import DAY, HOUR

station = rig.station
HOURLY = {"freezer": FREEZERS["freezer"] | {"silent_after": "1h"}}
FOR_EVER = "36500d"


def command(station, *options):
    return CliRunner().invoke(app, ["history", str(station.config), *options])


def rows(station, *options):
    return list(csv.DictReader(io.StringIO(command(station, "--csv", *options).stdout)))


def recorded(station):
    return station.history.archive.episodes.between(-math.inf, math.inf)


def values(station, label="freezer/a", start=0.0, end=math.inf):
    return [point.value for point in station.history.archive.points(label, start, end)]


def checkpoint(station):
    station.service._ledger.commit(checkpoint=True)


def count(station, table):
    return station.store.database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


async def test_episodes_are_listed_while_the_daemon_runs(station):
    station.start(HOURLY, history=FOR_EVER, timezone="Europe/Zurich")
    station.send("freezer/a", *COLD, *WARM)
    await station.wait(600)
    station.send("freezer/a", -2.5, *WARM)
    station.command("freezer/a", "ack Ana: shut the door")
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
        "began": "2025-06-04T12:05:00+02:00",
        "note": "shut the door",
        "quantity": "",
        "unit": "°C",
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
    station.command('freezer/=cmd|"x",1', "ack @me: =1+1")
    assert rows(station)[0]["note"] == "'=1+1"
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
    assert (recorded(station), values(station), count(station, "digests")) == ([], [], 0)
    assert "history: false" in command(station).stderr
    station.reload()
    await station.wait(2)
    assert [(episode.state, episode.end) for episode in recorded(station)] == [("alarm", None)]


async def test_a_torrent_is_thinned_but_not_its_extremes_nor_the_readings_around_an_episode(station):
    rng = random.Random(2)
    calm = [round(rng.gauss(-18, 0.2), 6) for _ in range(7000)]
    calm[500], calm[900] = 85, -60
    warm = [round(rng.gauss(-5, 0.2), 6) for _ in range(20)]
    station.start({"freezer": FREEZERS["freezer"] | {"each": ".", "value": "v", "time": "t", "publish": "changes"}})
    station.send("freezer/a", [{"t": NOW - 80 + n / 100, "v": value} for n, value in enumerate(calm + warm)])
    checkpoint(station)
    await station.kill()
    kept = values(station.start())
    assert {85, -60, *calm[-50:], *warm} <= set(kept)
    assert len(kept) < unfiled.SPARE_POINTS + 200


async def test_a_slow_sensor_keeps_every_reading_and_a_silence_is_a_gap(station):
    station.start(HOURLY)
    await station.report("freezer/a", [-18 - n / 100 for n in range(10)], every=300)
    await station.wait(2 * HOUR)
    await station.report("freezer/a", [-19.5, -19.6], every=1)
    checkpoint(station)
    await station.stop()
    points = station.start().history.archive.points("freezer/a", 0.0, math.inf)
    assert [point.value for point in points] == [*[-18 - n / 100 for n in range(10)], -19.5, -19.6]
    assert [point.value for point in points if point.has(AFTER_GAP)] == [-19.5]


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
    assert (count(station, "reading_blocks"), count(station, "digests"), count(station, "days")) == (0, 0, 0)


async def test_too_many_episodes_push_out_the_oldest_that_have_ended(station, monkeypatch):
    monkeypatch.setattr(room, "SHARE_OF_EPISODES", 1600 / room.ROOM)
    station.start()
    station.send("freezer/standing", *WARM)
    for number in range(10):
        station.send(f"freezer/{number}", *WARM, *COLD)
    await station.wait(2)
    assert [episode.stream for episode in recorded(station)] == ["standing", "6", "7", "8", "9"]


async def file_points(station, points_by_label):
    zone = station.service.engine.zone
    station.service.digests.unfiled.hold(
        {
            label: unfiled.Digest(pack_points(points), pack_stretches(stretches_of(points, zone, 0.0, 1.0)))
            for label, points in points_by_label.items()
        }
    )
    await station.history.file()
    await station.history.make_room()


def noise(count, seed=0):
    rng = random.Random(seed)
    return [Point(NOW - 60.0 * (count - n), rng.gauss(0, 1)) for n in range(count)]


def passers_by(count):
    return {f"freezer/{'x' * 30}{n}": [Point(NOW, -18.0)] for n in range(count)}


def bytes_in_use(station):
    pages, free = (station.store.database.execute(f"PRAGMA {n}_count").fetchone()[0] for n in ("page", "freelist"))
    return (pages - free) * tables.PAGE_SIZE


async def test_passers_by_thin_nobody_while_there_is_room(station, monkeypatch):
    monkeypatch.setattr(room, "ROOM", 10_000_000)
    await file_points(station.start(), {"freezer/a": noise(38_000)} | passers_by(20_000))
    assert (len(values(station)), count(station, "recorded_streams")) == (38_000, 20_001)
    assert bytes_in_use(station) <= room.ROOM


async def test_passers_by_go_first_when_room_is_short(station, monkeypatch):
    monkeypatch.setattr(room, "ROOM", 600_000)
    await file_points(station.start(), passers_by(3000))
    station.service.engine.advance(NOW + 2 * DAY)
    await file_points(station, {"freezer/a": noise(15_000)})
    assert (len(values(station)), count(station, "recorded_streams")) == (15_000, 1)


@pytest.mark.parametrize("size", [60_000, 300_000])
async def test_history_keeps_to_its_size_and_each_stream_to_its_extremes(station, monkeypatch, size):
    monkeypatch.setattr(room, "ROOM", size)
    empty, points = bytes_in_use(station.start()), noise(20_000)
    edge = Episode("freezer", "a", "alarm", points[5000].time)
    edge.end = edge.start
    station.history.archive.episodes.record([EpisodeChanged(edge)], station.service.engine)
    for start in range(0, len(points), 2000):
        await file_points(station, {"freezer/a": points[start : start + 2000]})
    await file_points(station, {"freezer/small": noise(100)})
    assert 0.7 * size < bytes_in_use(station) - empty <= size
    kept = station.history.archive.points("freezer/a", 0.0, math.inf)
    for some in (kept, station.history.archive.points("freezer/a", 0.0, math.inf, 40)):
        assert [pick(point.value for point in some) for pick in (min, max)] == [
            pick(point.value for point in points) for pick in (min, max)
        ]
    assert (kept[0].time, kept[-1].time, len(values(station, "freezer/small"))) == (
        points[0].time,
        points[-1].time,
        100,
    )
    near, later = (sum(abs(point.time - time) < 900 for point in kept) for time in (edge.start, points[7000].time))
    assert near > 2 * later


@pytest.mark.parametrize("length", [5, 200])
async def test_long_names_and_notes_keep_to_the_size_too(station, monkeypatch, length):
    monkeypatch.setattr(room, "ROOM", 300_000)
    empty, names = bytes_in_use(station.start()), [f"{n}{'x' * length}" for n in range(600)]
    episodes = [Episode("freezer", name, "alarm", NOW) for name in names]
    for episode in episodes:
        episode.end, episode.message, episode.note = NOW, episode.stream, "é" * length
    station.history.archive.episodes.record([EpisodeChanged(one) for one in episodes], station.service.engine)
    await file_points(station, {f"freezer/{name}": noise(12) for name in names})
    assert 150_000 < bytes_in_use(station) - empty <= 300_000


@given(st.lists(st.integers(0, 1000), min_size=1), st.integers(0, 5000))
def test_a_fair_share_is_the_largest_that_fits(sizes, space):
    share = fair_share(sizes, space)
    assert sum(min(size, share) for size in sizes) <= space
    assert sum(sizes) <= space or sum(min(size, share + 1) for size in sizes) > space


@given(st.lists(st.tuples(st.integers(0, 1000), st.floats(-1e50, 1e50), st.booleans()), min_size=1), st.integers(4, 40))
def test_thinning_keeps_the_ends_the_extremes_and_a_gap(given, most):
    points = [Point(float(time), value, -1e50, 1.0, AFTER_GAP * gap) for time, value, gap in given]
    kept = thin(unpack_points(pack_points(points)), most)
    pairs = [(point.time, point.value) for point in kept]
    assert len(kept) <= most
    assert set(pairs) <= {(time, value) for time, value, _ in given}
    for pick in (min, max):
        assert [pick(pair[i] for pair in pairs) for i in (0, 1)] == [pick(p[i] for p in given) for i in (0, 1)]
    assert any(point.has(AFTER_GAP) for point in kept) == any(gap for _, _, gap in given)
