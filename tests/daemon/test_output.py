"""With `output`, the broker that is read gets no publication, and a second broker may come and go."""

import sqlite3

import pytest

from priorwatch.daemon.mqtt import outbox as outbox_module
from tests.rig.memory_broker import DISCARD, TAKE, Link

FREEZER = {"m": {"topic": "s/+", "test": {"kind": "limit", "above": -15}}}
EVERYTHING = {"m": FREEZER["m"] | {"topic": "#"}}
COLD, WARM = [-18, -18.2, -17.9, -18.1] * 5, [-5, -5.1, -4.9, -5.05] * 3
SECOND = {"url": "mqtt://second"}
COMMAND = "priorwatch/command/m/a"


@pytest.fixture
def freezer(world):
    world.start(FREEZER, output=SECOND).publish("s/a", *COLD)
    return world


def take_away(broker):
    broker.is_up = False
    broker.hang_up()


def status_of(world, label="m/a"):
    return world.service.engine.find(label).status


def seqs(world):
    return list(dict.fromkeys(decision["seq"] for decision in world.payloads("decision")))


def stored(world):
    return [message for _, messages in world.store.outbox() for message in messages]


@pytest.mark.parametrize("output", [False, SECOND])
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_the_broker_that_is_read_is_sent_nothing_and_asked_only_for_readings(world, output, end):
    world.start(FREEZER, output=output, homeassistant=True).publish("s/a", *COLD, *WARM, every=10)
    assert (world.health.problem(), world.health.warnings(), status_of(world).state) == ("", [], "alarm")
    assert world.health.losses == 0
    world.broker.hang_up()
    world.wait(5)
    getattr(world, end)()
    assert {topic for topic, _ in world.broker.heard} == {"s/a"}
    assert list(world.broker.session.filters) == ["s/+"]
    world.publish("s/a", *WARM)
    assert world.start().seq() == 44


@pytest.mark.parametrize("output", [True, False, SECOND])
def test_a_rebirth_is_asked_for_only_where_the_broker_that_is_read_takes_the_outputs(world, output):
    world.start({"m": {"topic": "spBv1.0/g/NDATA/+", "format": "sparkplug", "value": "t"}}, output=output)
    world.broker.publish("spBv1.0/g/NDATA/n", b"\x12\x06\x10\x01\x20\x03\x50\x05\x18\x01")  # An alias with no birth.
    world.wait(1)
    asked = [any("NCMD" in topic for topic, _ in broker.heard) for broker in (world.broker, world.output)]
    assert asked == [output is True, False]


def test_with_no_output_nothing_is_stored_for_one_and_time_still_passes(world):
    world.start({"m": FREEZER["m"] | {"silent_after": "1m"}}, output=False).publish("s/a", *COLD)
    assert not stored(world)
    world.wait(70)
    assert status_of(world).state == "silent"


def test_the_second_broker_gets_what_a_single_one_would(tmp_path, world):
    def story(world, **settings):
        world.start(FREEZER, homeassistant=True, **settings).publish("s/a", *COLD, *WARM, "junk", *COLD, every=1)
        world.wait(20)
        world.stop()
        return [topic for topic, _ in world.publishes_to.heard if topic != "s/a"]

    (tmp_path / "single").mkdir()
    with type(world)(tmp_path / "single") as single:
        assert story(world, output=SECOND) == story(single)
    assert world.payloads("status") == ["online", "offline"]


@pytest.mark.parametrize("restarts", [False, True])
def test_while_the_output_broker_is_away_readings_are_judged_and_outputs_wait(freezer, restarts):
    take_away(freezer.output)
    freezer.publish("s/a", *WARM, every=1)
    assert (status_of(freezer).state, freezer.health.judging_problem()) == ("alarm", "")
    assert "waiting for the output broker, mqtt://second" in freezer.health.problem()
    assert not freezer.broker.session.queue
    if restarts:
        freezer.kill()
        freezer.start()
    freezer.publish("s/a", *COLD * 3, every=1)
    freezer.output.is_up = True
    freezer.wait(15)
    assert seqs(freezer) == list(range(1, 93))
    assert freezer.states() == ["learning", "ok", "alarm", "ok"]
    assert (freezer.health.problem(), freezer.retained("status"), freezer.health.losses) == ("", "online", 0)
    freezer.wait(70)
    assert not stored(freezer)


def test_an_output_connection_that_is_dead_holds_up_no_reading(freezer):
    freezer.output.link.is_dead = True
    freezer.publish("s/a", *WARM, every=0.1)
    assert status_of(freezer).state == "alarm"
    freezer.wait(30)
    assert (seqs(freezer), freezer.retained("alarm/m/a")) == (list(range(1, 33)), "alarm")


@pytest.mark.parametrize("restarts", [False, True])
def test_the_backlog_is_bounded_and_gives_up_old_decisions_before_any_alarm(world, monkeypatch, restarts):
    monkeypatch.setattr(outbox_module, "MOST_BYTES", 50_000)
    monkeypatch.setattr(outbox_module, "FULL_PARCEL", 8)
    world.output.is_up = False
    world.start(FREEZER, output=SECOND).publish("s/a", *COLD, *WARM, *COLD * 50, every=0.01)
    given_up = world.health.given_up
    assert f"{given_up:,} messages were given up" in world.health.warnings()[0]
    assert sum(len(message.payload) for message in stored(world)) < 50_000
    if restarts:
        world.stop()
        world.start()
    world.output.is_up = True
    world.wait(15)
    assert world.states() == ["learning", "ok", "alarm", "ok"]
    assert len(seqs(world)) == 1032 - given_up
    assert seqs(world)[1:] == list(range(given_up + 2, 1033))  # The first was next to be sent, and is left alone.


def test_alarms_alone_are_bounded_too_and_each_stream_keeps_its_last(world, monkeypatch):
    monkeypatch.setattr(outbox_module, "MOST_BYTES", 10_000)
    monkeypatch.setattr(outbox_module, "FULL_PARCEL", 4)
    world.output.is_up = False
    world.start({"m": {"topic": "s/+", "test": {"kind": "equals", "to": 1}}}, output=SECOND).publish("s/leak", 0, 1, 1)
    for i in range(100):
        world.publish(f"s/{i % 3}", 1, 1, every=0.01)
        world.service.command(f"m/{i % 3}", b"forget")
    world.wait(1)
    waiting = stored(world)
    assert len(waiting) < 40
    world.output.is_up = True
    world.wait(15)
    assert sum(b'"state":"alarm"' in one.payload for one in waiting if one.topic.endswith("alarm/m/leak")) == 1
    assert [world.retained(f"alarm/m/{name}") for name in ("leak", 0, 1, 2)] == ["alarm", None, None, None]


def test_a_long_backlog_of_readings_waits_for_an_output_broker_that_is_slower(world, monkeypatch):
    async def slowly(link, parcel, most=None):
        await link.round_trip()
        await link.round_trip()
        await publish(link, parcel, most)

    publish = Link.publish
    monkeypatch.setattr(Link, "publish", slowly)
    monkeypatch.setattr(outbox_module, "MOST_BYTES", 2 << 20)
    monkeypatch.setattr(outbox_module, "LEAD_BYTES", 1 << 16)
    world.start(FREEZER, output=SECOND).stop()
    world.publish("s/a", *COLD * 400)
    world.start().wait(5)
    assert (len(seqs(world)), world.health.given_up) == (8000, 0)


def test_the_status_is_offline_while_the_broker_that_is_read_is_away(freezer):
    take_away(freezer.broker)
    freezer.wait(2)
    assert (freezer.retained("status"), freezer.health.publishing_problem()) == ("offline", "")
    freezer.stop()
    freezer.output.crash()
    freezer.start().wait(10)
    assert (freezer.retained("status"), freezer.retained("alarm/m/a")) == ("offline", "ok")
    freezer.broker.is_up = True
    freezer.wait(15)
    assert freezer.retained("status") == "online"


def test_an_output_broker_that_loses_everything_is_restored_and_no_reading_is_doubted(freezer):
    freezer.output.crash()
    freezer.wait(5)
    assert (freezer.retained("alarm/m/a"), freezer.retained("status"), freezer.health.losses) == ("ok", "online", 0)


def test_an_output_broker_that_drops_the_alarms_is_found_out(freezer):
    freezer.output.verdict = lambda topic: DISCARD if "/alarm/" in topic else TAKE
    freezer.publish("s/a", *WARM, every=1)
    assert "drops the alarms" in freezer.health.problem()
    freezer.output.verdict = lambda topic: TAKE
    freezer.wait(40)
    assert (freezer.health.problem(), freezer.retained("alarm/m/a")) == ("", "alarm")


def test_a_cut_backlog_is_found_at_the_next_reading(freezer):
    freezer.stop()
    freezer.broker.most_queued = 100
    freezer.publish("s/a", *COLD * 6)
    freezer.start().publish("s/b", -18, every=1)
    assert (freezer.health.losses, freezer.retained("alarm/m/a")) == (1, "learning")


@pytest.mark.parametrize("output", [False, SECOND])
def test_a_command_on_the_broker_that_is_read_is_not_obeyed(world, output):
    world.start(EVERYTHING, output=output).publish("a", *WARM)
    world.publish(COMMAND, "forget")
    assert (status_of(world).state, world.service.engine.stream_count()) == ("alarm", 1)


@pytest.mark.parametrize("qos", [0, 1])
def test_a_command_on_the_output_broker_is_obeyed_at_once(freezer, qos):
    freezer.publish("s/a", *WARM)
    freezer.wait(50)
    sent = freezer.now()
    freezer.output.publish(COMMAND, b"ack Ada", qos)
    freezer.wait(0.1)
    assert freezer.payloads("alarm")[-1]["acknowledged"]["by"] == "Ada"
    assert sent <= status_of(freezer).acknowledged_at <= freezer.now()
    assert not freezer.output.session.queue


def test_a_command_waits_for_a_daemon_that_is_away_and_counts_once(freezer):
    freezer.stop()
    freezer.output.publish(COMMAND, b"forget")
    with_the_command = freezer.output.save()
    freezer.start()
    assert freezer.retained("alarm/m/a") is None
    freezer.publish("s/a", *WARM)
    freezer.kill()
    freezer.output.crash(with_the_command)
    freezer.start()
    assert (freezer.seq(), len(freezer.output.session.queue)) == (12, 0)


def test_the_same_command_again_is_no_copy_though_the_broker_repeats_its_id(freezer):
    freezer.output.publish(COMMAND, b"ack")
    freezer.wait(1)
    before = freezer.output.save()
    for _ in range(2):
        freezer.publish("s/a", -18)
        freezer.output.publish(COMMAND, b"forget")
        freezer.wait(1)
        assert not freezer.service.engine.find("m/a")
        freezer.output.crash(before)
        freezer.wait(5)


def test_a_command_is_not_acknowledged_before_it_is_on_disk(freezer):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    freezer.store.add_step = full
    freezer.output.publish(COMMAND, b"forget")
    freezer.wait(5)
    assert (len(freezer.output.session.queue), freezer.retained("status")) == (1, "offline")
    freezer.kill()
    assert freezer.start().retained("alarm/m/a") is None


@pytest.mark.parametrize("output", [True, SECOND])
def test_a_command_during_an_outage_does_not_make_the_outage_a_silence(world, output):
    world.start({"m": FREEZER["m"] | {"silent_after": "1m"}}, output=output).publish("s/a", *WARM)
    take_away(world.broker)
    world.wait(300)
    world.service.command("m/a", b"ack")
    world.broker.is_up = True
    world.wait(15)
    assert status_of(world).acknowledged_at
    assert status_of(world).state == "alarm"
    assert "silent" not in world.states()


def test_home_assistant_is_answered_on_the_output_broker(world):
    world.start(EVERYTHING, output=SECOND, homeassistant=True).publish("a", -18)
    heard = len(world.output.heard)
    world.output.publish("homeassistant/status", b"online")
    world.wait(1)
    assert [topic.split("/")[:2] for topic, _ in world.output.heard[heard + 1 :]] == [["homeassistant", "device"]]
    assert world.service.engine.stream_count() == 1
    world.reload(EVERYTHING, output=SECOND)
    assert "homeassistant/status" not in world.output.session.filters


@pytest.mark.parametrize("before", [True, False, SECOND])
@pytest.mark.parametrize("after", [True, False, SECOND])
def test_a_reload_moves_the_outputs(world, before, after):
    world.start(FREEZER, output=before).publish("s/a", *COLD)
    world.reload(FREEZER, output=after)
    world.broker.heard, world.output.heard = [], []
    world.publish("s/a", *WARM, every=1)
    assert (world.seq(), world.health.problem(), world.health.losses) == (32, "", 0)
    assert any(topic != "s/a" for topic, _ in world.broker.heard) == (after is True)
    assert bool(world.output.heard) == (after == SECOND)
    assert ("priorwatch/command/#" in world.broker.session.filters) == (after is True)
    assert not after or (world.retained("status"), world.retained("alarm/m/a")) == ("online", "alarm")


def test_turning_the_output_off_drops_what_waited_for_it(freezer):
    take_away(freezer.output)
    freezer.publish("s/a", *WARM)
    freezer.reload(FREEZER, output=False)
    freezer.publish("s/a", -5)
    assert (stored(freezer), freezer.health.problem()) == ([], "")


def test_each_broker_is_judged_by_what_is_needed_of_it(world):
    world.broker.offer.retains = False
    world.output.offer.session_seconds = 60
    assert world.start(FREEZER, output=SECOND).health.warnings() == []
    world.stop()
    world.broker.offer.qos, world.output.offer.retains = 0, False
    assert [sentence.split(",")[0] for sentence in world.start().health.warnings()] == [
        "the broker offers only QoS 0",
        "the output broker retains nothing",
    ]
