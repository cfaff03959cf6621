"""Sparkplug's qualities, stored readings, sequence and rebirths, and its limits."""

import msgspec
import pytest

from priorwatch.engine.messages import Message
from priorwatch.engine.sparkplug_host import rebirth_requests
from tests.rig.bench import NOW, Bench
from tests.rig.ledgers import Rig
from tests.rig.sparkplug import BOOLEAN, TEMPLATE, Node, metric, wire
from tests.rig.stories import DAY, FREEZER, HOUR, MINUTE, MONDAY, Story

PLANT = {"topic": "spBv1.0/g/NDATA/+", "format": "sparkplug", "where": {"name": "T"}, "silent_after": False, **FREEZER}


def steady(node, minutes, level, name="T", **marks):
    for minute in minutes:
        node.send(minute * MINUTE, "NDATA", metric(level + minute % 3 / 10, name, **marks))
    return node


def frozen():
    node = Node().send(0, "NBIRTH", metric(-18.0, "T", 1), metric(-40.0, "Other", 2))
    return steady(node, range(1, 30), -18, None, alias=1)


def requests(monitor, messages, end=0):
    """When a rebirth is asked for, and on which topic."""
    engine, found = Bench(**monitor).engine, []
    for time, topic, payload in messages:
        engine.receive(Message(topic, payload, 0, False, MONDAY + time))
    engine.advance(MONDAY + end)
    for event in engine.take_events():
        found += [(event.time - MONDAY, message.topic) for message in rebirth_requests([event])]
    return found


def test_bad_readings_clear_no_alarm():
    node = steady(steady(frozen(), range(30, 40), -2, quality=192), range(40, 80), -18, quality=0)
    story = Story(PLANT, node.messages)
    assert story.stands(35 * MINUTE, 80 * MINUTE) and story.last(79 * MINUTE)["reason"] == "unreadable"


@pytest.mark.parametrize("last", [metric(-18.0, "T", quality=500), metric(None, "T")])
def test_one_stale_or_null_reading_that_stands_is_unreadable(last):
    story = Story(PLANT, frozen().send(30 * MINUTE, "NDATA", last).messages, DAY)
    assert "ok" not in story.states(30 * MINUTE, DAY) and story.last(35 * MINUTE)["reason"] == "unreadable"


def test_a_lone_bad_reading_wakes_nobody():
    node = steady(steady(frozen(), [30], 0, quality=0), range(31, 40), -18)
    assert Story(PLANT, node.messages).states(10 * MINUTE, 40 * MINUTE) == {"ok", "learning"}


def test_stored_readings_are_not_the_present():
    node = frozen().send(HOUR, "NBIRTH", metric(-2.0, "T"))
    for i in range(200):
        node.send(HOUR + 1 + i, "NDATA", metric(-18 + i % 3 / 10, "T", stored_at=30 * MINUTE + i))
    assert Story(PLANT, node.messages, DAY).stands(2 * HOUR, DAY)


def swapped():
    node = frozen().send(30 * MINUTE, "NBIRTH", lost=True)
    for i in range(30):
        node.send(31 * MINUTE + 20 * i, "NDATA", metric(-40.0, alias=1), metric(-2.0, alias=2))
    return node


def test_no_alias_is_judged_after_a_missed_birth_until_the_next():
    node = swapped().send(HOUR, "NBIRTH", metric(-2.0, "T", 2), metric(-40.0, "Other", 1))
    story = Story(PLANT, steady(node, range(61, 70), -2, None, alias=2).messages)
    assert "ok" not in story.states(31 * MINUTE, 69 * MINUTE) and story.last(40 * MINUTE)["reason"] == "unreadable"
    assert story.last(69 * MINUTE)["state"] == "alarm" and min(d["value"] for d in story.payloads("decision")) > -20


def test_a_rebirth_is_asked_for_once_a_minute_while_it_is_needed():
    asked = requests(PLANT, swapped().messages, DAY)
    assert asked == [(minute * MINUTE, "spBv1.0/g/NCMD/a") for minute in range(31, 42)]
    assert requests(PLANT | {"rebirth": False}, swapped().messages) == []
    assert requests(PLANT | {"exclude": "spBv1.0/g/+/a"}, swapped().messages) == []


def test_the_messages_of_other_devices_the_wrap_and_copies_are_no_gap():
    node = Node().send(0, "NBIRTH")
    for i in range(300):
        for device in "xy":
            node.send(i, "DDATA" if i else "DBIRTH", metric(-18.0, None if i else "T", 1), device=device)
    node.messages.insert(100, node.messages[100])
    assert requests(PLANT | {"topic": "spBv1.0/g/DDATA/a/x"}, node.messages) == []


def test_a_metric_that_a_birth_no_longer_lists_is_not_ok():
    story = Story(PLANT, frozen().send(HOUR, "NBIRTH", metric(-18.0, "Renamed")).messages, DAY)
    assert story.last(2 * HOUR)["state"] == "silent"


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_restart_asks_for_the_births_and_keeps_the_sequence(tmp_path, checkpoint):
    messages = [Message(topic, payload, 0, False, MONDAY + time) for time, topic, payload in swapped().messages]
    rig = Rig(tmp_path / "state.db", {"m": PLANT}, MONDAY)
    rig.feed(messages[:30])
    rig.ledger.commit(checkpoint)
    now = MONDAY + 31 * MINUTE
    rig.restart({"m": PLANT}, now)
    rig.ledger.connected(True)
    rig.feed(messages[30:32])
    command = wire((1, "Node Control/Rebirth"), (3, now * 1000), (4, BOOLEAN), (14, True))
    assert [payload for topic, payload in rig.sent if "NCMD" in topic] == [wire((1, now * 1000), (2, command))]
    assert rig.seqs() == {"a": 30}


@pytest.mark.parametrize(("length", "cause"), [(20_000, "is over 1024 bytes"), (1000, "take over 8 MiB")])
def test_a_template_cannot_multiply_its_name(length, cause):
    members = wire(*[metric(1, f"{i:x}") for i in range(40_000)])
    bench = Bench(topic="spBv1.0/#", format="sparkplug")
    assert bench.send(wire(metric(members, "n" * length, 1, TEMPLATE)), "spBv1.0/g/NBIRTH/a", NOW) == []
    assert cause in bench.stats.last_cause and len(bench.engine.sparkplug.saved()) < 1000


def test_an_oversize_birth_in_older_state_is_dropped_and_the_others_are_kept():
    rows = [["g/a", "", {1: "T"}, {"T": 9}, 0], ["g/b", "", {}, {"n" * 20_000: 9}, 0]]
    bench = Bench(**PLANT)
    bench.engine.sparkplug.restore(msgspec.msgpack.encode(rows))
    assert len(bench.engine.sparkplug.saved()) < 100
    assert bench.values(wire(metric(-18.0, alias=1), (3, 77)), topic="spBv1.0/g/NDATA/a") == [-18]


def test_an_alarm_that_runs_out_after_a_gap_is_not_back_to_normal():
    node = steady(steady(frozen(), range(30, 60), -2), range(60, 64), -18)
    node.send(64 * MINUTE, "NDATA", metric(-2.0, "T"), lost=True).send(64 * MINUTE + 1, "NDATA", metric(1.0, "Other"))
    story = Story(PLANT | {"reports": "on_change", "alarm": {"clear_after": 30}}, node.messages, DAY)
    assert story.last(64 * MINUTE)["state"] == "alarm" and story.states(64 * MINUTE, DAY) == {"alarm", "learning"}


def test_hearing_one_device_of_several_is_named_as_the_cause():
    node = Node().send(0, "NBIRTH").send(0, "DBIRTH", metric(-18.0, "T", 1), device="x")
    for minute in range(1, 10):
        node.send(minute * MINUTE, "DDATA", device="y", lost=True)
        node.send(minute * MINUTE, "DDATA", metric(-18.0, alias=1), device="x")
    story = Story(PLANT | {"topic": "spBv1.0/g/DDATA/+/x"}, node.messages)
    assert story.last(9 * MINUTE)["reason"] == "unreadable"
    assert "permissions or the recording leave out" in story.payloads("error")[0]["cause"]
