"""From messages to a config, and the same messages through that config."""

import json
from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorwatch.config.load import load
from priorwatch.config.mqtt import MqttSettings
from priorwatch.discover import heard
from priorwatch.discover.draft import draft
from priorwatch.discover.proposals import propose
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.messages import Message
from tests.rig.bench import NOW, Bench, encoded
from tests.test_devices_doc import RECIPES


def surveyed(messages):
    survey = heard.Census(Zone(UTC))
    for topic, payload in messages:
        survey.hear(Message(topic, encoded(payload), time=NOW))
    return survey


@pytest.fixture(scope="module")
def configure(tmp_path_factory):
    file = tmp_path_factory.mktemp("survey") / "config.yaml"

    def settings_for(*messages):
        survey = surveyed(messages)
        file.write_bytes(draft(MqttSettings(), propose(survey), sorted(survey.left_out)).encode())
        return load(file).settings

    return settings_for


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe[0])
def test_it_reads_what_the_recipes_read(configure, recipe):
    topic, payload, _, _, value = recipe
    bench = Bench(configure((topic, payload)))
    assert float(value) in bench.values(payload, topic=topic)
    assert not bench.payloads("error")


def test_like_topics_fold_with_one_monitor_for_each_field(configure):
    messages = [(f"home/{room}/{kind}", 1) for room in ("attic", "hall") for kind in ("humidity", "dust")]
    messages += [(f"z2m/{room}", {"co2": 400, "linkquality": 9}) for room in ("attic", "hall")]
    topics = {name: monitor.topic for name, monitor in configure(*messages).monitors.items()}
    assert topics == {"dust": "home/+/dust", "humidity": "home/+/humidity", "co2": "z2m/+"}


def test_a_wildcard_keeps_off_what_it_should_not_read(configure):
    monitors = configure(("a/s1", 1), ("a/s2", 2), ("a/uptime", 3), ("a/flow", 4), ("a/s3", "nan")).monitors
    assert {m.topic: m.exclude for m in monitors.values()} == {"a/+": ["a/flow", "a/uptime"], "a/flow": []}


@pytest.mark.parametrize(
    "message",
    [
        ("z2m/a", {"linkquality": 1, "last_seen": NOW, "current_heating_setpoint": 20, "id": 4, "on": True}),
        ("z2m/a/set", {"temperature": 1}),
        ("z2m/bridge/health", {"load": 1}),
        ("homeassistant/sensor/a/config", {"expire_after": 1}),
        ("tele/a/STATE", {"LoadAvg": 19}),
        ("a/sensor/wifi_signal/state", -60),
        ("priorwatch/decision/m", {"value": 1}),
        ("other/decision/m", {"monitor": "m", "stream": "", "seq": 1, "value": 1}),
    ],
    ids=lambda message: message[0],
)
def test_housekeeping_is_left_out(message):
    assert propose(surveyed([message])) == []


def test_one_monitor_reads_batches_and_lone_records(configure):
    record = {"ts": NOW, "level": 1}
    assert [monitor.each for monitor in configure(("a", [record]), ("a", record)).monitors.values()] == ["."]


def test_counters_get_a_rate(configure):
    messages = [("a", {"energy": 5, "total_power": i, "temp": i, "strokes": i, "count": -i}) for i in range(12)]
    assert {name for name, m in configure(*messages).monitors.items() if m.rate} == {"energy", "strokes"}


@pytest.mark.parametrize(("ids", "wanted"), [([1, 2, 1, 2], ["id"]), (["a", "b"], ["id"]), ([1, 2, 3, 4], [])])
def test_an_id_is_told_from_a_serial_number(configure, ids, wanted):
    assert configure(*[("a", {"id": i, "temp": 1}) for i in ids]).monitors["temp"].id == wanted


@pytest.mark.parametrize(
    "payload", ["21 °C", {"value": 21, "unit": "°C"}, {"A": {"Temperature": 21}, "TempUnit": "°C"}]
)
def test_units(configure, payload):
    assert [monitor.unit for monitor in configure(("a", payload)).monitors.values()] == ["°C"]


@pytest.mark.parametrize(("offset", "time"), [(0, "ts"), (3600, None), (-3600, None)])
def test_only_a_clock_that_is_right_is_used(configure, offset, time):
    [monitor] = configure(("a", {"temp": 1, "ts": NOW + offset})).monitors.values()
    assert monitor.time == time


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(heard, "MOST_TOPICS", 10)
    monkeypatch.setattr(heard, "MOST_SERIES", 15)
    survey = surveyed((f"a/{i}", {"x": 1, "y": 2}) for i in range(100))
    assert (len(survey.topics), len(survey.fields), survey.is_full) == (10, 15, True)


@given(st.text("a${}'\": ,[]\\é\u2028", max_size=8), st.text(max_size=8))
def test_any_topic_and_key_can_be_written(configure, level, key):
    topic, payload = f"x/{level}", json.dumps({key: 7})
    if surveyed([(topic, payload)]).fields and not propose(surveyed([(topic, payload)]))[0].reading.is_counter:
        assert Bench(configure((topic, payload))).values(payload, topic=topic) == [7]
