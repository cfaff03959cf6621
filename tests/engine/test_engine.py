import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from priorwatch.config.settings import Settings
from priorwatch.engine.events import Notice
from priorwatch.engine.messages import Message
from priorwatch.engine.routing.subscriptions import covers, disjoint
from priorwatch.engine.routing.topics import Router
from tests.rig.bench import NOW, Bench

topics = st.lists(st.sampled_from(["a", "b", "", "$S"]), min_size=1, max_size=4).map("/".join).filter(bool)
filters = st.builds(
    lambda levels, rest: "/".join(levels + rest),
    st.lists(st.sampled_from(["a", "b", "+", "+", "$S"]), max_size=3),
    st.sampled_from([["#"], ["+"], ["a"], ["", "b"]]),
)


@given(st.lists(filters, max_size=8), st.lists(topics, min_size=20, max_size=20))
def test_routing_and_subscriptions_agree_with_paho(wanted, sent):
    router, subscribed = Router(), disjoint(wanted)
    for text in wanted:
        router.add(text.split("/"), text)
    for topic in sent:
        matching = [text for text in wanted if topic_matches_sub(text, topic)]
        assert sorted(router.match(topic.split("/"))) == sorted(matching)
        assert bool(matching) <= sum(topic_matches_sub(text, topic) for text in subscribed) <= 1
    assert all(any(covers(wide, text) for wide in subscribed) for text in wanted)


def test_the_messages_have_the_documented_fields():
    bench = Bench(model={"kind": "mean", "sd": 1, "tracking": False}, test={"above": 0}, costs={"miss": 3})
    bench.send(0)
    header = {"monitor": "m", "stream": "", "time": "2025-06-04T10:05:00Z", "seq": 1}
    doubt = "m reads 0, which is in doubt until later readings settle it."
    interval = pytest.approx([-1.959964, 1.959964])
    assert [(m.topic, m.qos, m.retain) for m in bench.published] == [
        ("priorwatch/posterior/m", 0, False),
        ("priorwatch/decision/m", 1, False),
        ("priorwatch/alarm/m", 1, True),
    ]
    assert [json.loads(m.payload) for m in bench.published] == [
        header | {"kind": "mean", "n": 1, "params": {"mean": 0, "sd": 1}, "estimate": 0, "interval": interval},
        header
        | {"value": 0, "decision": "H1", "p_h1": 0.5, "threshold": 0.25, "risk": {"h0": 1.5, "h1": 0.5}}
        | {"learning": False, "reason": "above the limit"},
        header
        | {"state": "ok", "value": 0, "p_h1": 0.5, "reason": None, "message": doubt}
        | {"since": header["time"], "cause": None, "severity": "warning", "acknowledged": None, "muted_until": None}
        | {"escalations": 0},
    ]


@pytest.mark.parametrize(
    ("publish", "seqs"), [("every", [1, 2, 3, 4, 5, 6, 7]), ("changes", [1, 5]), ("3s", [1, 4, 5])]
)
def test_publish(publish, seqs):
    states = {"kind": "states", "h0": {"mean": 0, "sd": 1}, "h1": {"mean": 9, "sd": 1}}
    bench, heard = Bench(test=states, publish=publish), []
    for i, x in enumerate([0, 0, 0, 0, 9, 9, 9]):
        bench.send(x, at=NOW + i)
        heard += [d["seq"] for d in bench.payloads("decision")]
        assert len(bench.payloads("posterior")) == len(bench.payloads("decision"))
    assert heard == seqs


def test_errors_come_at_once_and_then_summed_up():
    bench, counts = Bench(), []
    for second in [0, 1, 2, 3, 60]:
        bench.send("junk" if second < 60 else 1, at=NOW + second)
        counts.append([error["count"] for error in bench.payloads("error")])
    assert counts == [[1], [], [], [], [4]]


def test_streams_past_the_limit_are_refused():
    bench = Bench(topic="+", max_streams=2)
    assert [bench.values(1, topic=name) for name in "abac"] == [[1], [1], [1], []]
    assert "max_streams of 2" in bench.payloads("error")[0]["cause"]


def test_forget_clears_the_alarm_of_a_stream_that_it_does_not_know():
    bench = Bench(topic="+")
    bench.send("forget", topic="priorwatch/command/m/gone")
    assert [(m.topic, m.payload) for m in bench.published if m.retain] == [("priorwatch/alarm/m/gone", b"")]


@pytest.mark.parametrize(
    ("topic", "payload", "warning"),
    [("t", b'{"v": 1, "id": 1}', "has no id"), ("priorwatch/command/n", b"forget", "'n', which is no monitor")],
)
def test_a_wrong_name_is_warned_of(topic, payload, warning):
    engine = Bench(value="v", id="ID").engine
    engine.receive(Message(topic, payload, time=NOW))
    [note] = [event for event in engine.take_events() if isinstance(event, Notice)]
    assert warning in note.text


def test_too_many_records_are_refused_whole():
    bench = Bench(each=".")
    assert bench.values([1] * 50_001) == []
    assert "over 50000 records" in bench.payloads("error")[0]["cause"]


def alarmed(**monitor):
    bench, rng = Bench(**monitor), random.Random(1)
    for i in range(620):
        bench.send(rng.gauss(0 if i < 600 else 30, 1), at=NOW + i - 620)
    assert bench.engine.monitors["m"].streams[""].status.state == "alarm"
    return bench


def test_accept_makes_an_anomaly_normal():
    bench, rng = alarmed(), random.Random(2)
    bench.send("accept", topic="priorwatch/command/m")
    assert [(alarm["state"], alarm["reason"]) for alarm in bench.payloads("alarm")] == [("ok", "accepted")]
    for i in range(300):
        bench.send(rng.gauss(30, 1), at=NOW + i)
        assert "alarm" not in [alarm["state"] for alarm in bench.payloads("alarm")]


def test_accept_never_clears_a_limit():
    bench = alarmed(test={"above": 10})
    bench.send("accept", topic="priorwatch/command/m")
    assert bench.payloads("alarm") == []
    assert "only an anomaly test" in bench.payloads("error")[0]["cause"]


def test_forget_starts_afresh_unless_retained():
    bench = alarmed()
    bench.send("forget", topic="priorwatch/command/m", retain=True)
    assert bench.published == []
    bench.send("forget", topic="priorwatch/command/m")
    assert [(m.topic, m.payload, m.retain) for m in bench.published] == [("priorwatch/alarm/m", b"", True)]
    bench.send(1)
    assert bench.payloads("decision")[0]["seq"] == 1


@pytest.mark.parametrize(
    ("monitor", "reading", "sentence"),
    [
        ({"test": {"below": 2, "above": 8}}, lambda i: 1, "m reads 1 °C (below the limit); expected 2 to 8 °C."),
        (
            {"value": ["[0]", "[1]"], "model": "difference", "test": {"above": 1}},
            lambda i: [7, 4] if i > 9 else [4, 4],
            "m reads [7, 4] °C, with a difference of 3 °C (above the limit); expected at most 1 °C.",
        ),
        (
            {"model": {"kind": "variance", "mean": 0, "tracking": False}, "test": {"above": 1}},
            lambda i: 5,
            "m reads 5 °C, with an sd of 5 °C (sd above the limit); expected an sd of at most 1 °C.",
        ),
    ],
)
def test_the_sentence_gives_the_value_and_what_was_expected(monitor, reading, sentence):
    bench = Bench(unit="°C", **monitor)
    for i in range(20):
        bench.send(reading(i), at=NOW + i)
    assert bench.engine.find("m").status.message == sentence


def discovered(bench):
    return {m.topic: json.loads(m.payload or "null") for m in bench.published if m.topic.startswith("homeassistant/")}


def test_home_assistant_gets_a_distinct_device_for_each_stream():
    monitors = {"m": {"topic": "#"}, "cold": {"topic": "cold", "test": {"above": 0}}}
    bench, devices = Bench(Settings.model_validate({"homeassistant": True, "monitors": monitors})), {}
    for name in ["Küche 1", "Kuche 1", "kuche_1", "厨房", "cold"]:
        bench.send(1, topic=name)
        devices |= discovered(bench)
    assert len(devices) == 6
    assert all(re.fullmatch("homeassistant/device/[a-z0-9_]+/config", topic) for topic in devices)
    topic, config = next(iter(devices.items()))
    assert topic == "homeassistant/device/priorwatch_m_kuche_1_89d0f4cb0aca43ab/config"
    assert (config["device"]["name"], config["availability_topic"]) == ("m/Küche 1", "priorwatch/status")
    problem, button = config["components"]["problem"], config["components"]["accept"]
    assert problem["state_topic"] == problem["json_attributes_topic"] == "priorwatch/alarm/m/Küche 1"
    assert (button["command_topic"], button["payload_press"]) == ("priorwatch/command/m/Küche 1", "accept")
    [cold] = [c["components"] for c in devices.values() if c["device"]["name"] == "cold"]
    assert [part.get("payload_press") for part in cold.values()] == [None, "ack Home Assistant", "mute 2h", "unmute"]

    bench.send("online", topic="homeassistant/status")
    assert discovered(bench) == devices
    assert bench.send(config, topic=topic) == bench.published == []
    bench.send("forget", topic=button["command_topic"])
    assert discovered(bench) == {topic: None}
