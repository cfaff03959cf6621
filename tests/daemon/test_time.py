"""Which time counts for a stream's timers, while links, brokers, disks and clocks fail."""

import random
import sqlite3

import pytest

LIMIT = {"topic": "s/+", "test": {"kind": "limit", "above": -15}}
FREEZER = LIMIT | {"alarm": {"for": "15m"}, "silent_after": "2h"}
COLD, WARM = [-18, -18.2, -17.9, -18.1] * 5, [-5, -5.1, -4.9, -5.05]


def flap(world, seconds):
    for _ in range(seconds // 8):
        world.wait(8)
        world.broker.hang_up()


def outage(world, meanwhile):
    world.broker.is_up = False
    world.broker.hang_up()
    meanwhile()
    world.broker.is_up = True
    world.wait(15)


def test_a_link_that_drops_every_8_s_does_not_freeze_the_timers(world):
    world.start({"m": LIMIT | {"alarm": {"for": "2m"}}, "quiet": LIMIT | {"silent_after": "2m"}})
    world.publish("s/a", *COLD, *WARM, every=1)
    flap(world, 96)
    assert world.states() == ["learning", "ok"]
    flap(world, 96)
    assert world.states()[2] == "alarm"
    assert world.payloads("alarm/quiet")[-1]["reason"] == "silent"


@pytest.mark.parametrize("step", [86400, -86400])
def test_a_step_of_the_wall_clock_does_not_fire_for(world, step):
    world.start({"m": FREEZER})
    world.publish("s/a", *COLD, *WARM, every=10)
    world.step_the_clock(step)
    world.publish("s/a", *WARM * 15, every=10)
    assert world.states() == ["learning", "ok"]
    world.publish("s/a", *WARM * 10, every=10)
    assert world.states() == ["learning", "ok", "alarm"]


@pytest.mark.parametrize("step", [30 * 86400, -30 * 86400])
def test_a_step_of_the_wall_clock_does_not_accept_a_fresh_anomaly(world, step):
    rng = random.Random(1)
    world.start({"m": {"topic": "s/+", "test": {"accept_after": "1h"}}})
    world.publish("s/a", *[rng.gauss(20, 1) for _ in range(200)], *[rng.gauss(40, 1) for _ in range(10)], every=2)
    assert world.states()[-1] == "alarm"
    world.step_the_clock(step)
    world.publish("s/a", *[rng.gauss(40, 1) for _ in range(30)], every=2)
    assert world.states() == ["learning", "ok", "alarm"]


def test_a_thaw_that_was_queued_during_an_outage_fires_for(world):
    world.start({"m": FREEZER})
    world.publish("s/a", *COLD, every=60)
    outage(world, lambda: world.publish("s/a", *WARM * 15, every=60))
    assert world.states() == ["learning", "ok", "alarm"]


def test_a_door_that_was_opened_just_before_an_outage_does_not(world):
    world.start({"m": FREEZER})
    world.publish("s/a", *COLD, *WARM[:2], every=60)
    outage(world, lambda: world.publish("s/a", *WARM[2:], *COLD * 3, every=60))
    assert world.states() == ["learning", "ok"]


def test_a_stream_that_is_refused_at_max_streams_is_unhealthy(world):
    world.start({"m": LIMIT | {"max_streams": 1}})
    world.publish("s/a", -18)
    assert not world.health.problem()
    world.publish("s/b", -18)
    assert "max_streams" in world.health.problem()


def full_disk(world):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    world.broker.window, world.store.add_step = 1, full
    world.publish("s/a", *COLD * 2, every=1)
    del world.store.add_step


def dead_link(world):
    world.broker.link.is_dead = True
    world.publish("s/a", *COLD * 2, every=1)


@pytest.mark.parametrize(
    "fault",
    [full_disk, dead_link, lambda world: world.freeze(60), lambda world: outage(world, lambda: world.wait(60))],
    ids=["full disk", "dead link", "frozen daemon", "broker away"],
)
def test_a_fault_of_ours_is_not_the_silence_of_a_sensor(world, fault):
    world.start({"m": LIMIT | {"silent_after": "20s"}})
    world.publish("s/a", *COLD, every=1)
    fault(world)
    world.publish("s/a", *COLD, every=1)
    assert world.states() == ["learning", "ok"]
    assert world.seq() == sum(topic == "s/a" for topic, _ in world.broker.heard)
    world.wait(25)
    assert world.states() == ["learning", "ok", "silent"]
