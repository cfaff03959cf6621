"""The daily figures against pandas on the raw readings, and what else an inspector is given."""

import asyncio
import csv
import io
import random
import re
import sqlite3
from datetime import UTC
from html.parser import HTMLParser

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from priorwatch.cli import app
from priorwatch.daemon.history import digests
from priorwatch.daemon.state import checkpoint as checkpoints
from priorwatch.daemon.state import ledger
from priorwatch.daemon.web.cards import card_of
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.record.days import LocalDays, Timeline
from priorwatch.engine.record.point import BEYOND, LATE, Point
from priorwatch.engine.record.stretches import extend, in_order, stretches_of
from tests.rig import station as rig
from tests.rig.bench import NOW
from tests.rig.station import COLD, FREEZERS, WARM
from tests.rig.stories import DAY, HOUR, MINUTE

station = rig.station
ZONE = "Europe/Zurich"
KEPT = {"history": "36500d", "timezone": ZONE}
FREEZER = FREEZERS["freezer"]
LOGGERS = {"freezer": FREEZER | {"value": "v", "time": "t", "silent_after": "30d"}}
FIGURES = ["readings", "min", "max", "mean", "beyond_limit", "longest_gap"]
CLOCKS_GO_BACK = pd.Timestamp("2025-10-26 01:00Z").timestamp()


def by_pandas(readings, above=-15):
    """A row for each day of these (time, value) pairs. Each midnight is a point with the value that stood then."""
    frame = pd.DataFrame(readings, columns=["t", "v"]).sort_values("t", kind="stable")
    frame["time"] = pd.to_datetime(frame.t, unit="s", utc=True).dt.tz_convert(ZONE)
    midnights = pd.date_range(frame.time.min().normalize(), frame.time.max(), freq="D")[1:]
    cuts = pd.DataFrame({"time": midnights, "t": [midnight.timestamp() for midnight in midnights]})
    steps = pd.concat([cuts, frame]).sort_values("t", kind="stable")
    steps["stood"] = (steps.t.shift(-1) - steps.t).fillna(0)
    steps["beyond"] = steps.stood * (steps.v.ffill() > above)
    days = steps.groupby([str(time.date()) for time in steps.time])
    return pd.concat([days.v.agg(["count", "min", "max", "mean"]), days.beyond.sum(), days.stood.max()], axis=1)


def assert_same(found, expected):
    assert list(found.index) == list(expected.index)
    assert found.to_numpy(float) == pytest.approx(expected.to_numpy(float), abs=2e-3, nan_ok=True)


def run(station, command, *options):
    done = CliRunner().invoke(app, [command, str(station.config), *options])
    assert done.exit_code == 0, (done.output, done.exception)
    return done.stdout


def reported(station, stream="a"):
    frame = pd.read_csv(io.StringIO(run(station, "report", "--csv", "--stream", stream)))
    assert list(frame.columns) == ["monitor", "stream", "day", *FIGURES]
    return frame.set_index("day")[FIGURES]


def episodes(station, *options):
    return list(csv.DictReader(io.StringIO(run(station, "history", "--csv", *options))))


def temperatures(rng, start, end, every):
    """With a thaw now and then."""
    time, level = start, -18
    while (time := time + every * rng.choice([1] * 60 + [0.5, 9])) < end:
        level = rng.choice([level] * 25 + [-18, -18, -5])
        yield float(time), round(rng.gauss(level, 1.2), 2)


def send_stamped(station, readings, stream="a"):
    station.send(f"freezer/{stream}", *[{"t": time, "v": value} for time, value in readings])


async def upset(station, rng):
    """One of the things that may happen between two readings."""
    what = rng.choice(["kill", "checkpoint", "slice", "file", "killed while filing"])
    if what == "slice":  # Only some of the streams are saved, and the journal is not trimmed.
        station.service._ledger._work = 1e9
        station.send_all([])
    elif what != "kill":
        station.service._ledger.commit(checkpoint=True)
    if what == "killed while filing":
        station.service.digests.trim = lambda step: None
    if "fil" in what:
        await station.history.file()
    if "kill" in what or rng.random() < 0.3:
        await station.kill()
        station.start()


@pytest.mark.parametrize("seed", [1, 2])
async def test_the_figures_are_exact_across_kills_and_the_end_of_summer_time(station, monkeypatch, seed):
    monkeypatch.setattr(ledger, "SLICE", 0.0)
    monkeypatch.setattr(checkpoints, "AT_ONCE", 1)
    monkeypatch.setattr(digests, "LONGEST_LOG", 1500)
    monkeypatch.setattr(digests, "STREAMS_A_ROW", 2)
    rng, station.clock_error = random.Random(seed), CLOCKS_GO_BACK + 2 * DAY - NOW
    sent = {name: list(temperatures(rng, CLOCKS_GO_BACK - DAY, CLOCKS_GO_BACK + 2 * DAY, 900)) for name in "abc"}
    station.start(LOGGERS, **KEPT)
    for start in range(0, 300, 10):
        for name, readings in sent.items():
            send_stamped(station, readings[start : start + 10], name)
        await upset(station, rng)
    await station.kill()
    for name, readings in sent.items():
        assert_same(reported(station, name), by_pandas(readings[:300]))


async def test_a_stream_that_is_forgotten_during_a_checkpoint_has_each_reading_once_after_a_kill(station, monkeypatch):
    monkeypatch.setattr(ledger, "SLICE", 0.0)
    monkeypatch.setattr(checkpoints, "AT_ONCE", 1)
    station.start({"freezer": FREEZER}, **KEPT)
    for name in "aaabcd":
        station.send(f"freezer/{name}", -18)
    station.send("priorwatch/command/freezer/a", b"forget")
    station.service._ledger._work = 1e9
    station.send_all([])
    assert station.service._ledger.is_checkpointing()
    await station.kill()
    assert [int(reported(station, name).readings.sum()) for name in "abcd"] == [3, 1, 1, 1]


async def test_a_step_of_the_machines_clock_loses_no_reading_and_counts_none_twice(station):
    rng, sent = random.Random(3), []
    station.start({"freezer": FREEZER | {"silent_after": "30d"}}, **KEPT)
    for step in (0, -1000, 2 * DAY, -DAY):
        station.clock_error += step
        station.service.engine.clock.resume(station.now())
        for _ in range(25):
            sent.append((station.now(), round(rng.gauss(-15.5, 1), 2)))
            station.send("freezer/a", sent[-1][1])
            station.clock_error += 70
        await upset(station, rng)
    assert_same(reported(station), by_pandas(sent))


async def test_late_readings_count_once_for_their_own_day_and_change_nothing(station):
    rng = random.Random(4)
    before, after = [(NOW - 3 * DAY - 600 * n, -18.0) for n in range(12, 0, -1)], [(NOW, -18.5)]
    stored = list(temperatures(rng, NOW - 3 * DAY, NOW, 1200))
    late = rng.sample(stored + stored[:20] + before, len(stored) + 32)
    station.start(LOGGERS, **KEPT)
    send_stamped(station, before + after)
    for start in range(0, len(late), 25):
        send_stamped(station, late[start : start + 25])
        station.clock_error += 40
        await upset(station, rng)
    stream = station.service.engine.find("freezer/a")
    assert (stream.status.state, stream.values, stream.maths.seq, episodes(station)) == ("ok", [-18.5], 13, [])
    assert_same(reported(station), by_pandas(before + stored + after))
    kept = pd.read_csv(io.StringIO(run(station, "history", "--readings", "--csv")), parse_dates=["time"])
    assert [(row.time.timestamp(), row.value) for row in kept.itertuples()] == before + stored + after


@settings(max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3 * DAY), st.integers(-20, -10), st.integers(0, 3)), min_size=1))
def test_stretches_add_up_in_any_order(readings):
    readings = list({time: (NOW + time, float(value), batch) for time, value, batch in readings}.values())
    zone, stretches = Zone(pd.Timestamp(0, tz=ZONE).tzinfo), []

    def points(wanted):
        return [Point(t, v, flags=LATE | BEYOND * (v > -15)) for t, v, batch in sorted(readings) if wanted(t, batch)]

    for number in range(4):
        extend(stretches, stretches_of(points(lambda _, batch, number=number: batch == number), zone, -99.0, -15.0))
    ordered = in_order(stretches, zone, lambda start, end: points(lambda time, _: start <= time <= end))
    calendar = LocalDays(zone.info)
    found = {
        str(calendar.date_of(day.day)): [day.readings, day.mean(), day.beyond_limit, day.longest_gap]
        for day in Timeline(ordered).days(calendar, 0, 10**6)
    }
    assert_same(pd.DataFrame(found).T, by_pandas([reading[:2] for reading in readings]).drop(columns=["min", "max"]))


async def test_a_torrent_that_flickers_at_its_limit_is_counted_whole_though_few_readings_are_kept(station):
    rng = random.Random(5)
    sent = [(NOW - 100 + n / 128, round(rng.gauss(-15, 1), 2)) for n in range(7000)]
    station.start({"freezer": LOGGERS["freezer"] | {"each": ".", "publish": "changes", "test": {"above": -13}}}, **KEPT)
    station.send("freezer/a", [{"t": time, "v": value} for time, value in sent])
    station.service._ledger.commit(checkpoint=True)
    await station.history.file()
    assert len(station.history.archive.points("freezer/a", 0.0, 2 * NOW)) < 6000
    assert_same(reported(station), by_pandas(sent, above=-13))


async def test_paused_readings_count_once_and_a_silence_counts_up_to_now(station):
    station.start({"freezer": FREEZER | {"pause": {"topic": "defrost", "is": True}, "silent_after": "1h"}}, **KEPT)
    await station.report("freezer/a", [-18, -18], every=MINUTE)
    station.send("defrost", True)
    await station.report("freezer/a", [3, -16], every=MINUTE)
    station.send("defrost", False)
    await station.wait(4 * HOUR)
    [figures] = reported(station).to_numpy().tolist()
    assert figures == pytest.approx([4, -18, 3, -12.25, MINUTE, 4 * HOUR + MINUTE], abs=1)


async def test_an_episode_has_the_whole_of_its_trouble_through_a_kill(station):
    station.start({"freezer": FREEZER | {"alarm": {"for": "30m"}}}, **KEPT)
    await station.report("freezer/a", [*COLD, 40, *COLD, 11, 11, 11, *COLD], every=MINUTE)
    began = station.now()
    await station.report("freezer/a", [-12, 2, *WARM], every=MINUTE)
    station.service._ledger.commit(checkpoint=True)
    await station.kill()
    await station.start().report("freezer/a", [*WARM * 3, *COLD], every=MINUTE)
    [episode] = episodes(station)
    times = [pd.Timestamp(episode[key]).timestamp() - began for key in ("began", "start")]
    assert (times, episode["extreme"]) == (pytest.approx([0, 30 * MINUTE], abs=MINUTE + 2), "2.0")
    assert times[0] == pytest.approx(0, abs=1)


async def test_the_peak_may_be_the_first_reading(station):
    await station.start(**KEPT).report("freezer/a", [*COLD, -19, 4, -2, -7, -7], every=MINUTE)
    assert [episode["extreme"] for episode in episodes(station)] == ["4.0"]


async def test_a_vectors_extreme_is_that_of_the_channel_to_blame(station):
    rng, names = random.Random(6), ["flow", "bearing", "load"]
    station.start({"pump": {"topic": "pump", "value": names}}, **KEPT)
    calm = [{name: round(rng.gauss(50, 1), 2) for name in names} for _ in range(320)]
    await station.report("pump", calm[:300] + [record | {"bearing": 21 - n % 7} for n, record in enumerate(calm[300:])])
    assert [(episode["extreme"], episode["quantity"]) for episode in episodes(station)] == [("15.0", "bearing")]
    assert "15 (bearing)" in run(station, "history")


async def test_todays_alarm_is_found_though_the_sensors_clock_is_months_slow(station):
    station.start(LOGGERS, **KEPT)
    send_stamped(station, [(NOW - 90 * DAY + n, value) for n, value in enumerate(COLD + WARM + COLD)])
    for options, count in [
        (["--since", "2025-06-04"], 1),
        (["--until", "2025-03-07"], 1),
        (["--since", "2025-06-05"], 0),
    ]:
        assert len(episodes(station, *options)) == count


async def test_an_alarm_that_a_timer_raises_has_its_true_length_though_the_sensors_clock_is_slow(station):
    station.start({"freezer": LOGGERS["freezer"] | {"alarm": {"for": "22m"}}}, **KEPT)
    for value in [*COLD[:6], *WARM[:8], *COLD[:7]]:
        send_stamped(station, [(station.now() - 90 * DAY, value)])
        await station.wait(5 * MINUTE)
    [episode] = episodes(station)
    began, start, end = (pd.Timestamp(episode[key]).timestamp() for key in ("began", "start", "end"))
    assert (start - began, 40 * MINUTE <= end - began <= 70 * MINUTE) == (pytest.approx(22 * MINUTE, abs=2), True)


@pytest.mark.parametrize(("behind", "lasted"), [(HOUR, HOUR + MINUTE), (90 * DAY, MINUTE)])
async def test_an_alarm_from_a_backlog_has_lasted_since_its_reading_but_not_one_from_a_slow_clock(
    station, behind, lasted
):
    send_stamped(station.start(LOGGERS, **KEPT), [(NOW - behind + n / 10, value) for n, value in enumerate(WARM)])
    [episode] = station.history.archive.episodes.latest(1, 0.0)
    assert episode.duration(NOW + MINUTE) == pytest.approx(lasted, abs=2)


def test_a_gap_is_listed_even_after_the_first_reading_of_a_day_or_of_an_excursion():
    midnight = NOW - NOW % DAY
    times = [midnight + 300.0 * n for n in [0, *range(100, 151), *range(200, 250)]]
    points = [Point(time, 0.0, flags=BEYOND * (time >= midnight + 300 * 150)) for time in times]
    zone, one_by_one = Zone(UTC), []
    for point in points:
        extend(one_by_one, stretches_of([point], zone, -1.0, 1.0))
    for stretches in (stretches_of(points, zone, -1.0, 1.0), one_by_one):
        assert Timeline(stretches).gaps(60.0) == [(times[0], times[1]), (times[51], times[52])]
        assert len(stretches) <= 5


async def test_later_notes_are_signed(station):
    station.start(**KEPT).send("freezer/a", *WARM)
    for command in ("ack Sam", "ack Sam: door shut", "ack Sam: door shut", "ack Ana: stock moved: all of it", "ack Bo"):
        station.command("freezer/a", command)
    station.service.engine.find("freezer/a").life.escalate()  # That asks for a new acknowledgement.
    station.send("freezer/a", 9)
    [episode] = episodes(station)
    assert (episode["acknowledged_by"], episode["note"]) == ("Sam", "door shut; Ana: stock moved: all of it")


async def test_who_acknowledged_an_escalation_is_on_record_and_no_code_is_shown_as_another(station):
    station.start({"pump": {"topic": "pump/+", "test": {"kind": "equals", "not": "ok"}}}, **KEPT)
    station.send("pump/a", "ok", "E1")
    station.command("pump/a", "ack Ana: reset it")
    station.send("pump/a", "E2")
    for command in ("ack Ben", "ack Ben", "ack Cy", "ack Ana: new seal"):
        station.command("pump/a", command)
    [episode] = episodes(station)
    assert (episode["acknowledged_by"], episode["reason"]) == ("Ana", "reads E1")
    again = r"Ben: acknowledged its escalation \(reads E2\) at \d\d:\d\d on \d+ \w+"
    assert re.fullmatch(f"reset it; {again}; Ana: new seal", episode["note"])
    stream = station.service.engine.find("pump/a")
    card = card_of(stream, [])
    assert (card["acknowledged"]["by"], card["acknowledged_earlier_by"]) == ("Ben", "Ana")
    assert stream.chronicle.words() == ("ok", "trouble")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.rows = set(), []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}
        self.rows += [[]] * (tag == "tr")

    def handle_data(self, text):
        if self.rows and text.strip():
            self.rows[-1] = [*self.rows[-1], text]


async def test_the_printable_report_has_excursions_gaps_and_notes_and_names_stay_text(station, tmp_path):
    name, note = "=<img src=x onerror=alert(1)>", "<script>alert(1)<\\script> {0}"
    station.start({"freezer": FREEZER | {"alarm": {"for": "20m"}, "unit": "<i>{C}", "silent_after": "2h"}}, **KEPT)
    await station.report(f"freezer/{name}", [*COLD[:6], 11, 11, 11, *COLD[:6]], every=5 * MINUTE)
    await asyncio.sleep(HOUR)
    await station.report(f"freezer/{name}", [*COLD[:6], 2, *WARM[:9]], every=5 * MINUTE)
    station.command(f"freezer/{name}", f"ack <u>Sam: {note}")
    run(station, "report", "--html", str(tmp_path / "out.html"))
    page = Page(tmp_path / "out.html")
    assert {"svg", "table"} <= page.tags and not {"img", "script", "i", "u", "src", "link"} & page.tags
    assert ["2025-06-04 12:35", "2025-06-04 12:50", "15 min", "11 <i>{C}"] in page.rows  # It raised no alarm.
    assert any(row[:3] == ["2025-06-04 13:15", "2025-06-04 14:20", "1 h 5 min"] for row in page.rows)
    assert page.rows[1][3:] == ["above the limit", "2 <i>{C}"]
    assert page.rows[2][:4] == ["Acknowledged by ", "<u>Sam", " at 2025-06-04 15:40: ", note]
    assert next(csv.DictReader(io.StringIO(run(station, "report", "--csv"))))["stream"] == f"'{name}"


@pytest.mark.parametrize("command", [["report"], ["history"], ["history", "--readings"]])
async def test_a_state_that_cannot_be_read_is_explained(station, tmp_path, command):
    def complaint():
        done = CliRunner().invoke(app, [command[0], str(station.config), *command[1:]])
        return done.exit_code == 1 and done.stderr

    station.configure()
    assert "does not exist" in complaint()
    (tmp_path / "state.db").write_text("not a database, but long enough to be taken for one" * 9)
    assert "is corrupt" in complaint()
    (tmp_path / "state.db").write_text("")
    assert run(station, *command).startswith("No ")
    sqlite3.connect(tmp_path / "state.db").execute("CREATE TABLE other (x)").connection.close()
    assert "not a priorwatch state file" in complaint()
