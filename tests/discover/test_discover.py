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
from priorwatch.discover.proposals import left_out, propose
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

    def settings_for(*messages, everything=False):
        survey = surveyed(messages)
        proposals = propose(survey, everything)
        file.write_bytes(draft(MqttSettings(), proposals, left_out(survey, proposals)).encode())
        return load(file).settings

    return settings_for


@pytest.mark.parametrize(
    "recipe", [recipe for recipe in RECIPES if "format:" not in recipe[2]], ids=lambda recipe: recipe[0]
)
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


PLUG = {
    "power": 80,
    "current": 0.4,
    "voltage": 231,
    "energy": 5,
    "power_factor": 0.9,
    "state": "ON",
    "child_lock": False,
}
TASMOTA = {"ENERGY": {"Total": 5, "Power": 80, "ApparentPower": 90, "Factor": 0.9, "Voltage": 231, "Current": 0.4}}
SHELLY = {"apower": 80, "voltage": 231, "aenergy": {"total": 5}, "temperature": {"tC": 41, "tF": 106}, "output": True}
ROOM = {"temperature": 21, "humidity": 48, "pressure": 990, "battery": 90, "voltage": 3005}
LEAK = {"water_leak": False, "battery_low": False, "battery": 90, "voltage": 3005, "device_temperature": 25}


@pytest.mark.parametrize(
    ("payload", "kept"),
    [
        (PLUG, {"power"}),
        (TASMOTA, {"ENERGY.Power"}),
        (SHELLY, {"apower"}),
        (ROOM, {"temperature", "humidity", "battery"}),
        (LEAK, {"water_leak", "battery"}),
        ({"temperature": -18.2, "door": "closed"}, {"temperature", "door"}),
        ({"level": 40, "temperature": 24, "leak": False}, {"level", "leak"}),
        ({"TempC_SHT": 4, "BatV": 3.6, "battery": 3.6}, {"TempC_SHT"}),
        ({f"DS-{i}": {"Temperature": 4} for i in range(3)}, {f'"DS-{i}".Temperature' for i in range(3)}),
    ],
)
def test_a_device_gets_its_main_fields(payload, kept):
    assert {proposal.recipe.value for proposal in propose(surveyed([("a/b", payload)]))} == kept


def test_a_device_with_a_topic_for_each_field_gets_its_main_ones():
    messages = [(f"plug/sensor/{name}/state", 7) for name in ("power", "voltage", "current")]
    messages += [(f"tanks/{name}", 7) for name in ("north", "south", "east")]
    topics = {topic for proposal in propose(surveyed(messages)) for topic in proposal.topics}
    assert topics == {"plug/sensor/power/state", "tanks/north", "tanks/south", "tanks/east"}


@pytest.mark.parametrize(("count", "peers"), [(2, None), (3, 0)])
def test_three_sensors_of_a_kind_are_peers(configure, count, peers):
    monitors = configure(*[(f"zigbee2mqtt/room{i}", ROOM) for i in range(count)]).monitors
    assert {name: one.peers for name, one in monitors.items()} == {
        "temperature": peers,
        "humidity": peers,
        "battery": None,
    }


def test_an_appliance_that_people_switch_on_gets_no_anomaly_test(configure):
    messages = [("zigbee2mqtt/fridge", PLUG), ("zigbee2mqtt/TV", PLUG), ("tele/washing_machine/SENSOR", TASMOTA)]
    [power] = configure(*messages).monitors.values()
    assert (power.topic, power.exclude) == ("zigbee2mqtt/+", ["zigbee2mqtt/TV"])
    survey = surveyed(messages)
    assert ["tele/washing_machine/SENSOR", "zigbee2mqtt/TV"] in left_out(survey, propose(survey)).values()


def test_what_is_left_out_is_listed():
    survey = surveyed([("a/b", PLUG)])
    assert list(left_out(survey, propose(survey)).values()) == [
        ["child_lock", "state"],
        ["current", "energy", "power_factor", "voltage"],
    ]


@pytest.mark.parametrize(
    ("topic", "fine", "trouble"),
    [
        ("zigbee2mqtt/sink", {"water_leak": False}, {"water_leak": True}),
        ("zigbee2mqtt/hall", {"smoke": False}, {"smoke": True}),
        ("zigbee2mqtt/door", {"contact": True}, {"contact": False}),
        ("zigbee2mqtt/remote", {"battery": 80}, {"battery": 5}),
        ("radio", {"battery_ok": 1}, {"battery_ok": 0}),
        ("cellar/binary_sensor/water_leak/state", "OFF", "ON"),
        ("home/garage/door", "closed", "open"),
    ],
)
def test_known_trouble_needs_no_learning(configure, topic, fine, trouble):
    bench = Bench(configure((topic, fine)))
    for hour, payload in enumerate([fine] * 10 + [trouble] * 3):
        bench.send(payload, topic, NOW + 3600 * hour)
        if hour in (9, 12):
            assert [stream.status.state == "alarm" for stream in bench.engine.streams()] == [hour == 12]


def test_a_direction_wraps(configure):
    assert [monitor.wrap for monitor in configure(("a", {"wind_dir_deg": 350})).monitors.values()] == [360]


def test_a_stated_unit_is_guarded(configure):
    bench = Bench(configure(("a", {"A": {"Temperature": 21}, "TempUnit": "C"})))
    assert [bench.values({"A": {"Temperature": 70}, "TempUnit": unit}, topic="a") for unit in "CF"] == [[70], []]


def test_zigbee_names_with_a_slash_share_a_monitor(configure):
    settings = configure(("zigbee2mqtt/hall", {"co2": 400}), ("zigbee2mqtt/attic/north", {"co2": 400}))
    bench = Bench(settings)
    assert [bench.send({"co2": 9}, f"zigbee2mqtt/{name}") for name in ("a/b", "a/set")] == [[("a/b", 9, NOW)], []]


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
    assert {name for name, m in configure(*messages, everything=True).monitors.items() if m.rate} == {
        "energy",
        "strokes",
    }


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
    if any(not proposal.recipe.is_counter for proposal in propose(surveyed([(topic, payload)]))):
        assert Bench(configure((topic, payload))).values(payload, topic=topic) == [7]
