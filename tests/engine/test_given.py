"""Which value of each `given` signal a reading is judged by."""

import pytest

from tests.rig.compared import Compared
from tests.rig.sparkplug import FLOAT, Node, metric
from tests.rig.stories import DAY, HOUR, MINUTE, MONDAY, every

OUTDOOR = {"given": {"topic": "weather", "name": "outdoor"}}


def test_a_field_of_the_same_record_stands_until_the_next_and_may_be_a_switch():
    records = [{"x": 1}, {"x": 1, "load": 5, "on": True}, {"load": 6}, {"x": 1, "on": "OFF"}, {"x": 1, "load": "?"}]
    run = Compared({"value": "x", "given": ["load", "on"]}, every(MINUTE, records) + every(1, [{"x": 2}], "s/b", 99))
    assert run.signals() == [[None, None], [5, 1], [6, 0], [None, 0]]
    assert run.signals("b") == [[None, None]]
    assert (run.stats.readings, run.stats.rejections) == (5, 1)
    assert run.stats.last_cause == "the signal load cannot be read: '?' is not a number"


@pytest.mark.parametrize("timed", [{}, {"time": "t"}])
def test_each_record_of_a_batch_goes_with_its_own_signal(timed):
    batch = [{"x": i, "load": 10 * i, "t": MONDAY + i} for i in range(3)]
    run = Compared({"each": ".", "value": "x", "given": "load", **timed}, [(9, "s/a", batch)])
    assert run.signals() == [[0], [10], [20]]


def test_the_monitors_own_keys_do_not_apply_to_a_signal():
    monitor = {"value": "x", "invalid": ["85"], "rate": "1m", "given": ["load", {"value": "litres", "rate": "1h"}]}
    run = Compared(monitor, every(MINUTE, [{"x": i, "load": 85, "litres": 2 * i} for i in range(3)]))
    assert run.signals() == [[85, 120]] * 2


def test_wildcards_name_the_streams_that_a_signal_serves():
    story = [(0, "air/north", 3), (0, "air/south", 20), (0, "sun", {"w": 700})]
    story += [(1, f"s/{name}", 1) for name in ("north/a", "north/b", "south/a", "east/a")]
    run = Compared({"topic": "s/+/+", "given": [{"topic": "air/+"}, {"topic": "sun", "value": "w"}]}, story)
    assert {name: run.signals(name) for name in run.readings} == {
        "north/a": [[3, 700]],
        "north/b": [[3, 700]],
        "south/a": [[20, 700]],
        "east/a": [[None, 700]],
    }
    assert {"air/+", "sun"} < set(run.engine.subscriptions())


def test_a_signal_that_stops_is_unknown_until_it_returns_and_is_no_trouble_itself():
    weather = [*every(10 * MINUTE, [7] * 144, "weather"), (2 * DAY, "weather", 9)]
    run = Compared(OUTDOOR, weather + every(HOUR, range(49), start=1))
    assert run.signals() == [[7]] * 25 + [[None]] * 23 + [[9]]
    assert {status.state for changes in run.changes.values() for _, status in changes} == {"learning"}


@pytest.mark.parametrize(("after", "known"), [("90m", 2), ("false", 60)])
def test_silent_after_says_how_long_a_value_stands(after, known):
    monitor = {"given": {"topic": "set", "silent_after": after}}
    assert Compared(monitor, [(0, "set", 21), *every(HOUR, range(60), start=1)]).signals().count([21]) == known


@pytest.mark.parametrize("payload", ["unavailable", "", b"\xff\x00", "warm"])
def test_an_unreadable_signal_is_unknown_at_once(payload):
    run = Compared(OUTDOOR, every(MINUTE, [7, payload, 8], "weather") + every(MINUTE, [1, 2, 3], start=1))
    assert run.signals() == [[7], [None], [8]]


def test_a_late_signal_is_ignored_and_an_old_reading_is_not_judged_by_a_new_signal():
    monitor = {"value": "x", "time": "t", "given": {"topic": "weather", "value": "c", "time": "t"}}
    story = [(DAY + i, "weather", {"c": c, "t": MONDAY + DAY - age}) for i, (c, age) in enumerate([(7, 0), (3, HOUR)])]
    story += [(DAY + 9 + i, "s/a", {"x": i, "t": MONDAY + DAY - age}) for i, age in enumerate([6 * HOUR, 0])]
    assert Compared(monitor, story).signals() == [[None], [7]]


def test_influx_and_senml():
    lines = "pump,n=1 t=50,load=5\npump,n=2 t=60,load=6"
    influx = Compared(
        {"format": "influx", "value": "fields.t", "id": "tags.n", "given": "fields.load"}, [(0, "s/a", lines)]
    )
    assert (influx.signals("a/1"), influx.signals("a/2")) == ([[5]], [[6]])
    pack = [{"bn": "p:", "n": "t", "v": 50, "t": -60}, {"n": "load", "v": 5, "t": -60}]
    pack += [{"n": "t", "v": 51}, {"n": "load", "v": 6}]
    assert Compared({"format": "senml", "where": {"n": "p:t"}, "given": "load"}, [(99, "s/a", pack)]).signals() == [
        [5],
        [6],
    ]
    every_record = Compared({"format": "senml", "given": "load"}, [(99, "s/a", pack)])
    assert (every_record.signals("a/p:t"), every_record.signals("a/p:load")) == ([[5], [6]], [[None], [None]])


def test_a_sparkplug_metric_stands_until_it_is_bad_or_its_sender_dies():
    pump, roof = Node("a"), Node("roof")
    roof.send(0, "NBIRTH", metric(3.0, "Air", 1, FLOAT))
    pump.send(1, "NBIRTH", metric(50.0, "Bearing", 1, FLOAT), metric(5.0, "Load", 2, FLOAT))
    pump.send(3 * DAY, "NDATA", metric(51.0, alias=1))
    pump.send(3 * DAY + 1, "NDATA", metric(52.0, alias=1), metric(6.0, alias=2))
    roof.send(3 * DAY + 2, "NDEATH")
    pump.send(3 * DAY + 3, "NDATA", metric(53.0, alias=1), metric(7.0, alias=2, quality=0))
    air = {"topic": "spBv1.0/g/NDATA/roof", "format": "sparkplug", "where": {"name": "Air"}}
    monitor = {
        "topic": "spBv1.0/g/NDATA/+",
        "format": "sparkplug",
        "where": {"name": "Bearing"},
        "given": ["Load", air],
    }
    run = Compared(monitor, pump.messages + roof.messages)
    assert run.signals() == [[5, 3], [5, 3], [6, 3], [None, None]]
    assert run.engine.monitors["m"].rule.compared_with == ["Load", "Air"]
