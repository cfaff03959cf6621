import json
import random
import subprocess
import sys

import pytest

from tests.rig.brokers import EXAMPLES, Embedded
from tests.rig.clients import Client
from tests.rig.daemons import PRIORWATCH, Daemon
from tests.rig.processes import Process, until
from tests.rig.storm import essence

FREEZER = {"topic": "kitchen/+/temperature", "test": {"kind": "limit", "above": -15}, "costs": {"miss": 20}}
TOPIC = "kitchen/a/temperature"


def assert_equal_to_replay(daemon, client, count, qos):
    rng = random.Random(1)
    levels = [-18 if i < count * 0.8 else -9 for i in range(count)]
    messages = [(f"kitchen/{i % 4}/temperature", f"{rng.gauss(mean, 0.5):.2f}") for i, mean in enumerate(levels)]
    client.publish_all(messages, qos)
    for kind, expected in (("decision", count), ("posterior", count), ("alarm", 12)):
        heard = client.expect(kind, expected)
        assert len(heard) == expected
        assert [essence(message) for message in heard] == [essence(m) for m in daemon.replay(messages, kind)]


@pytest.mark.usefixtures("needs_mosquitto")
@pytest.mark.parametrize(("protocol", "qos"), [("5", 0), ("5", 1), ("3.1.1", 1)])
def test_each_reading_gives_a_posterior_and_a_decision_as_in_replay(start, client, protocol, qos):
    daemon = start({"freezer": FREEZER}, mqtt={"protocol": protocol})
    assert_equal_to_replay(daemon, client, 2000, qos)
    deliveries = {(str(message.topic).split("/")[1], message.qos) for message in client.heard}
    assert deliveries == {("status", 1), ("posterior", 0), ("decision", qos), ("alarm", 1)}


def test_the_same_on_the_embedded_broker_by_falling_back_to_3_1_1(tmp_path, running):
    broker = running(Embedded(tmp_path))
    daemon = running(Daemon(tmp_path, broker.url, {"freezer": FREEZER})).ready()
    assert_equal_to_replay(daemon, running(Client(broker.port)), 200, qos=1)
    assert "with MQTT 3.1.1" in daemon.log()


def test_status_follows_a_clean_stop_and_a_crash(start, client):
    daemon = start({"freezer": FREEZER})
    client.expect("status")
    assert daemon.stop() == 0
    daemon.start()
    client.expect("status", 3)
    daemon.kill()
    assert client.expect("status", 4) == ["online", "offline", "online", "offline"]


def test_a_bad_message_is_reported_and_disturbs_nothing(start, client):
    start({"freezer": FREEZER})
    client.publish(TOPIC, "-18", b"\xff\xfe", "[" * 100_000, "1e308", "unavailable", "-18.5")
    assert [(d["seq"], d["value"]) for d in client.expect("decision", 2)] == [(1, -18), (2, -18.5)]
    [error] = client.expect("error")
    assert (error["topic"], error["count"], "binary" in error["cause"]) == (TOPIC, 1, True)


@pytest.mark.usefixtures("needs_mosquitto")
@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_huge_message_is_refused_once_and_wedges_nothing(start, client, protocol):
    daemon = start({"freezer": FREEZER}, mqtt={"protocol": protocol})
    client.publish(TOPIC, b"1" * (20 << 20), "-18")
    assert client.expect("decision")[0]["value"] == -18
    assert "over 1 MiB" in client.expect("error")[0]["cause"]
    assert daemon.log().count("connected to") == 1


@pytest.mark.parametrize("protocol", ["auto", "3.1.1"])
def test_overlapping_filters_count_once_and_own_output_never(start, client, protocol):
    start({"all": {"topic": "#"}, "a": {"topic": "x/+"}, "b": {"topic": "+/y"}}, mqtt={"protocol": protocol})
    client.publish("x/y", "1", "2")
    client.publish("end", "3")
    assert [(d["stream"], d["value"]) for d in client.expect("decision/all", 3)] == [("x/y", 1), ("x/y", 2), ("end", 3)]
    assert len(client.payloads("decision/a")) == len(client.payloads("decision/b")) == 2
    assert not client.payloads("error")


def test_timers_fire_with_no_further_reading(start, client):
    start({"freezer": FREEZER | {"alarm": {"for": "1s"}, "silent_after": "2s"}})
    client.publish(TOPIC, "-5", "-5")
    alarms = [(alarm["state"], alarm["reason"]) for alarm in client.expect("alarm", 3)]
    assert alarms == [("learning", None), ("alarm", "above the limit"), ("alarm", "silent")]


def test_forget_clears_the_retained_alarm(start, client, broker, running):
    start({"freezer": FREEZER})
    client.publish_all([(TOPIC, "-18"), ("kitchen/b/temperature", "-18"), ("priorwatch/command/freezer/a", "forget")])
    assert client.expect("alarm/freezer/a", 2)[-1] is None
    assert [alarm["stream"] for alarm in running(Client(broker.port)).expect("alarm")] == ["b"]


def test_the_log_as_json_has_a_line_for_each_alarm_and_none_for_readings(tmp_path, broker, client, running):
    daemon = Daemon(tmp_path, broker.url, {"freezer": FREEZER})
    daemon.command += ["--log-format", "json"]
    running(daemon).ready()
    client.publish(TOPIC, *["-18"] * 20, *["-5"] * 20, *["-18"] * 20)
    client.expect("decision", 60)
    lines = [json.loads(line) for line in daemon.log().splitlines()]
    assert [(line["stream"], line["state"]) for line in lines if "monitor" in line] == [("a", "alarm"), ("a", "ok")]
    assert len(lines) < 8


def test_the_example_subscriber_prints_alarms(tmp_path, start, client, broker, running):
    start({"freezer": FREEZER})
    client.publish(TOPIC, "-5", "-5")
    command = [sys.executable, EXAMPLES / "subscriber.py", "127.0.0.1", broker.port]
    subscriber = running(Process(command, tmp_path / "subscriber.log"))
    assert until(lambda: "alarm: freezer/a reads -5 (above the limit); expected at most -15." in subscriber.log())


def test_the_demo_raises_an_alarm_and_says_how_to_subscribe():
    done = subprocess.run([*PRIORWATCH, "demo", "--seconds", "12"], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert "ALARM    freezer/kitchen" in done.stdout
    assert "ALARM    freezer/cellar" not in done.stdout
    assert "mosquitto_sub" in done.stdout
    assert "http://127.0.0.1:" in done.stdout
