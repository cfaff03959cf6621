"""`online` and a healthy check mean that readings are judged and alarms get out."""

import sqlite3

import pytest

from tests.rig.memory_broker import DISCARD, IGNORE, TAKE

FREEZER = {"m": {"topic": "s/+", "test": {"kind": "limit", "above": -15}}}
COLD, WARM = [-18, -18.2, -17.9, -18.1] * 5, [-5, -5.1, -4.9, -5.05] * 3
NOT_AUTHORIZED, QUOTA_EXCEEDED, UNSPECIFIED, BAD_TOPIC = 0x87, 0x97, 0x80, 0x90


@pytest.fixture
def freezer(world):
    world.start(FREEZER).publish("s/a", *COLD)
    return world


def give(world, verdict, start=""):
    world.broker.verdict = lambda topic: verdict if topic.startswith(f"priorwatch/{start}") else TAKE


def is_well(world):
    return (world.health.problem(), world.retained("status")) == ("", "online")


@pytest.mark.parametrize("topic", ["s/+", "#"])
def test_all_is_well_and_is_said_once(world, topic):
    world.start({"m": FREEZER["m"] | {"topic": topic}}).publish("s/a", *COLD, *WARM, *COLD, every=1)
    world.wait(300)
    assert is_well(world)
    assert (world.payloads("status"), world.health.losses, world.health.warnings()) == (["online"], 0, [])
    assert len(world.payloads("alarm")) == len(world.states())


def test_alarms_that_are_read_back_late_are_not_taken_for_dropped(freezer):
    freezer.wait(10)
    deliver, held_up = freezer.broker.deliver, []

    def behind(topic, *rest):
        """Nothing retained gets through until the status is asked for."""
        held_up.append((topic, *rest))
        if not topic.startswith("priorwatch/alarm/"):
            while held_up:
                deliver(*held_up.pop(0))

    freezer.broker.deliver = behind
    freezer.publish("s/a", *WARM)
    freezer.wait(60)
    assert freezer.payloads("status") == ["online"]


def test_a_full_disk_is_offline(freezer):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    freezer.store.add_step = full
    freezer.publish("s/a", -5, every=2)
    assert freezer.retained("status") == "offline"
    del freezer.store.add_step
    freezer.wait(60)
    assert is_well(freezer)
    assert freezer.payloads("status") == ["online", "offline", "online"]


@pytest.mark.parametrize("verdict", [NOT_AUTHORIZED, UNSPECIFIED, DISCARD])
def test_alarms_that_do_not_get_out_are_offline_and_are_sent_when_they_can(freezer, verdict):
    give(freezer, verdict, "alarm/")
    for name in "abcdefghijkl":
        freezer.publish(f"s/{name}", *WARM)
    for seconds in (6, 100):
        freezer.wait(seconds)
        assert "alarms on priorwatch/alarm/m/" in freezer.health.problem()
    give(freezer, TAKE)
    freezer.wait(40)
    assert is_well(freezer)
    assert freezer.payloads("status") == ["online", "offline", "online"]
    assert {freezer.retained(f"alarm/m/{name}") for name in "abcdefghijkl"} == {"alarm"}


def test_a_name_that_the_broker_refuses_is_unhealthy_but_does_not_hide_the_other_streams(freezer):
    give(freezer, BAD_TOPIC, "alarm/m/odd")
    freezer.publish("s/odd", -18, every=5)
    assert "alarm/m/odd: it does not accept the topic" in freezer.health.problem()
    assert freezer.payloads("status") == ["online"]
    freezer.publish("priorwatch/command/m/odd", "forget", every=5)
    assert is_well(freezer)


def test_a_broker_that_discards_all_that_we_publish_is_unhealthy(world):
    world.broker.version = "3.1.1"
    give(world, DISCARD)
    world.start(FREEZER).wait(6)
    assert "does not pass on our status" in world.health.problem()
    give(world, TAKE)
    world.wait(15)
    assert is_well(world)


def test_an_mqtt_5_broker_that_lets_us_write_but_not_read_is_healthy(world):
    world.broker.is_readable = lambda topic: not topic.startswith("priorwatch/")
    world.start(FREEZER).publish("s/a", *COLD, *WARM, every=1)
    assert is_well(world)
    assert world.payloads("status") == ["online"]


@pytest.mark.parametrize("verdict", [QUOTA_EXCEEDED, IGNORE])
@pytest.mark.parametrize("start", ["", "alarm/"])
def test_a_second_of_throttling_loses_nothing_and_leaves_the_last_state(freezer, verdict, start):
    give(freezer, verdict, start)
    freezer.publish("s/a", *WARM)
    give(freezer, TAKE)
    freezer.publish("s/a", *COLD * 3)
    problems = {freezer.wait(0.5) or freezer.health.problem() for _ in range(60)}
    assert any("throttling" in problem for problem in problems)
    assert is_well(freezer)
    assert freezer.states()[-2:] == ["alarm", "ok"]
    assert {decision["seq"] for decision in freezer.payloads("decision")} == set(range(1, 93))
    assert freezer.health.connections == (1 if verdict == QUOTA_EXCEEDED else 2)


@pytest.mark.parametrize("verdict", [QUOTA_EXCEEDED, IGNORE])
def test_a_broker_that_takes_100_a_second_gets_every_alarm_in_the_end(world, verdict):
    taken = []

    def limit(topic):
        if len(taken) >= 100 and taken[-100] > world.now() - 1:
            return verdict
        taken.append(world.now())
        return TAKE

    world.broker.verdict = limit
    world.start({"m": FREEZER["m"] | {"publish": "changes"}})
    for name in range(300):
        for payload in WARM:
            world.broker.publish(f"s/{name}", str(payload).encode())
    world.wait(180)
    assert {world.retained(f"alarm/m/{name}") for name in range(300)} == {"alarm"}
    assert is_well(world)


def test_a_topic_that_is_never_acknowledged_is_given_up(freezer):
    give(freezer, IGNORE, "decision/m/odd")
    freezer.publish("s/odd", -18)
    freezer.publish("s/a", *COLD * 5, every=1)
    assert is_well(freezer)
    assert freezer.health.connections == 4


@pytest.mark.parametrize("topic", ["s/+", "#"])
def test_a_second_daemon_on_the_status_topic_is_named_and_cannot_leave_us_offline(world, topic):
    world.start({"m": FREEZER["m"] | {"topic": topic}})
    for _ in range(5):
        world.broker.publish("priorwatch/status", b"online", retain=True)
        world.wait(60)
        assert "mqtt.status_topic" in world.health.problem()
    world.broker.publish("priorwatch/status", b"offline", retain=True)
    world.wait(2)
    assert is_well(world)


def test_without_wildcards_plain_topics_work_and_the_rest_is_named(world):
    world.broker.offer.wildcards = False
    world.start({"m": {"topic": "s/a"}}).publish("s/a", 1, every=5)
    assert is_well(world)
    assert "commands cannot be sent" in world.health.warnings()[0]
    world.stop()
    world.start(FREEZER).wait(5)
    assert "s/+" in world.health.problem()
    assert "no wildcards" in world.health.problem()
    assert world.retained("status") == "offline"
