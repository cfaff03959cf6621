"""Promises that a small slip would break without any other sign."""

import math
import random

import pytest

from priorwatch.config.settings import Settings
from priorwatch.core.alarm import Alarm
from priorwatch.core.costs import Costs
from priorwatch.engine.messages import Message
from tests.rig import station as rig
from tests.rig.bench import Bench
from tests.rig.ledgers import Rig, packet
from tests.rig.recording import START
from tests.rig.station import COLD, FREEZERS, WARM
from tests.rig.stories import DAY, HOUR, MINUTE, Story, every

station = rig.station
PATIENT = {"freezer": FREEZERS["freezer"] | {"silent_after": "30d"}}


def test_a_commit_of_receipts_alone_is_flushed(tmp_path):
    rig = Rig(tmp_path / "state.db", {"m": {"topic": "s", "publish": "changes", "test": {"above": 3}}})
    rig.feed([Message("s", b"0", 0, False, START + i) for i in range(20)])
    rig.feed([Message("s", b"0", 0, False, START + 20)])
    assert rig.store.database.execute("PRAGMA synchronous").fetchone() == (1,)  # NORMAL
    rig.sent = []
    rig.ledger.take([(Message("s", b"0", 1, False, START + 21), packet(1))])
    rig.ledger.commit()
    assert (rig.sent, rig.store.database.execute("PRAGMA synchronous").fetchone()) == ([], (2,))  # FULL


def test_the_back_off_ends_after_a_long_calm():
    alarm, time = Alarm(0, 0, backs_off=True), 0.0

    def minutes_to_clear(calm):
        nonlocal time
        time += calm
        alarm.update(1.0, Costs(), time)
        minutes = 0
        while alarm.on:
            time, minutes = time + MINUTE, minutes + 1
            alarm.update(0.0, Costs(), time)
        return minutes

    assert [minutes_to_clear(calm) for calm in (0, 10 * MINUTE, DAY, 5 * MINUTE)] == [1, 21, 1, 11]


def test_a_pause_does_not_count_towards_for():
    monitor = {"test": {"above": 3}, "alarm": {"for": "30m"}, "pause": {"topic": "p", "is": True}}
    signals = [(40.5 * MINUTE, "p", True), (100.5 * MINUTE, "p", False)]
    story = Story(monitor, every(MINUTE, [0] * 30 + [9] * 120) + signals)
    assert story.starts("alarm") == [pytest.approx(2 * HOUR, abs=3 * MINUTE)]


async def test_whoever_knows_of_trouble_does_not_wait_for_after_again(station):
    station.start(PATIENT, notify={"url": "json://a", "after": "1h"})
    box = station.mailbox()
    station.send("freezer/a", *COLD, *WARM)
    await station.wait(2 * HOUR)
    assert len(box.titles()) == 1
    station.send("freezer/a", *COLD, *WARM)
    await station.wait(5 * MINUTE)
    assert [notification.kind for notification in box.received] == ["failure", "failure"]


async def test_an_alarm_that_outlasts_its_monitors_removal_is_one_episode(station):
    station.start(PATIENT)
    station.send("freezer/a", *COLD, *WARM)
    await station.wait(MINUTE)
    for monitors in ({"other": {"topic": "o"}}, PATIENT):
        station.reload(monitors)
        await station.wait(MINUTE)
    alarms = [one for one in station.history.archive.episodes.between(-math.inf, math.inf) if one.state == "alarm"]
    assert [episode.end for episode in alarms] == [None]


def test_a_command_for_a_stream_named_star_leaves_the_others():
    bench = Bench(topic="s/+")
    for name in ("*", "a", "b"):
        bench.send(1, f"s/{name}")
    bench.send("mute 1h", "priorwatch/command/m/**")
    assert all(stream.status.muted_until for stream in bench.engine.streams())
    for _ in range(2):
        bench.send("forget", "priorwatch/command/m/*")
        assert [stream.id.name for stream in bench.engine.streams()] == ["a", "b"]


def test_states_of_a_difference_back_off():
    rng, test = random.Random(0), {"kind": "states", "h0": {"mean": 0, "sd": 0.3}, "h1": {"mean": 3, "sd": 0.3}}
    pairs = [[3 * (minute % 20 < 10) + rng.gauss(0, 0.1), 0] for minute in range(400)]
    monitor = {"value": ["[0]", "[1]"], "model": {"kind": "difference"}, "test": test}
    assert 1 <= Story(monitor, every(MINUTE, pairs)).raises() <= 3


def test_a_few_readings_of_accept_after_cannot_go_with_for():
    monitor = {"topic": "s", "test": {"accept_after": 10}, "alarm": {"for": "20m"}}
    with pytest.raises(ValueError, match="accept_after"):
        Settings.model_validate({"monitors": {"m": monitor}})
    monitor["test"] = {"accept_after": 500}
    assert Settings.model_validate({"monitors": {"m": monitor}}).monitors["m"].alarm.hold == 20 * MINUTE
