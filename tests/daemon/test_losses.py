"""Readings count once though a broker repeats them, and a loss is never passed off as `ok`."""

import shutil
from pathlib import Path

import pytest

from priorwatch.daemon.mqtt import inbox as inbox_module
from priorwatch.daemon.mqtt import receipts as receipts_module
from priorwatch.daemon.mqtt import spool as spool_module
from priorwatch.daemon.mqtt.receipts import KEPT, Numbering, Receipts
from priorwatch.daemon.state import ledger as ledger_module
from priorwatch.engine.messages import Message
from tests.rig.memory_broker import Link

FREEZER = {"m": {"topic": "s/+", "test": {"kind": "limit", "above": -15}}}
COLD, WARM = [-18, -18.2, -17.9, -18.1] * 5, [-5, -5.1, -4.9, -5.05] * 3


@pytest.fixture
def freezer(world):
    world.start(FREEZER).publish("s/a", *COLD)
    assert world.states() == ["learning", "ok"]
    return world


@pytest.mark.parametrize("window", [1, 20, 65535])
@pytest.mark.parametrize("long_ago", [False, True])
def test_a_killed_broker_repeats_its_saved_queue_and_nothing_counts_twice(world, monkeypatch, window, long_ago):
    if long_ago:
        for module in (receipts_module, ledger_module):
            monkeypatch.setattr(module, "KEPT", 5)
    world.broker.window = window
    world.start(FREEZER).stop()
    world.publish("s/a", *COLD * 3)
    saved = world.broker.save()
    world.start().publish("s/a", *WARM, every=0.1)
    world.stop()
    for _ in range(2):
        world.broker.crash(saved)
        world.start().kill()
    world.start()
    assert (world.seq(), world.states(), world.retained("alarm/m/a")) == (72, ["learning", "ok", "alarm"], "alarm")
    world.publish("s/a", *WARM)  # These come with the same packet ids and payloads as before.
    assert world.seq() == 84


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
@pytest.mark.parametrize("dropped", [1, 12])
def test_a_backlog_that_was_cut_is_reported_and_is_not_ok(freezer, caplog, protocol, dropped):
    freezer.broker.version, freezer.broker.window = protocol, 20 if protocol == "3.1.1" else 65535
    freezer.stop()
    freezer.broker.most_queued = 100
    freezer.publish("s/a", *COLD * 5, *WARM[:dropped])
    announced = len(freezer.payloads("alarm"))
    freezer.start()
    assert [alarm["state"] for alarm in freezer.payloads("alarm")[announced:]] == ["learning"]
    assert "max_queued_messages" in caplog.text
    assert (freezer.health.losses, freezer.health.problem()) == (1, "")
    assert "dropped" in freezer.health.last_loss
    freezer.kill()
    freezer.start()
    assert (freezer.retained("alarm/m/a"), freezer.health.losses) == ("learning", 0)
    freezer.publish("s/a", -18)
    assert freezer.retained("alarm/m/a") == "ok"


def test_an_alarm_that_a_cut_backlog_clears_is_never_announced_as_ok(freezer):
    freezer.publish("s/a", *WARM)
    freezer.stop()
    freezer.broker.most_queued = 100
    freezer.publish("s/a", *COLD * 5, *WARM)
    freezer.start()
    assert freezer.states() == ["learning", "ok", "alarm", "learning"]


@pytest.mark.parametrize("has_room", [True, False])
def test_a_backlog_beyond_the_bound_on_memory_waits_on_disk_or_at_the_broker(world, monkeypatch, has_room):
    monkeypatch.setattr(inbox_module, "MOST_BYTES", 20_000)
    monkeypatch.setattr(spool_module, "FILE_BYTES", 30_000)
    monkeypatch.setattr(spool_module, "SPARE_BYTES", 0 if has_room else 1 << 60)
    world.start(FREEZER).stop()
    world.publish("s/a", *[f"{i}{' ' * 1000}" for i in range(150)])
    world.start().wait(60)
    assert list(dict.fromkeys(decision["value"] for decision in world.payloads("decision"))) == list(range(150))
    assert (world.seq(), world.health.losses, world.health.connections == 1) == (150, 0, has_room)


def test_an_id_that_is_spent_on_a_replaced_filter_is_no_loss(freezer, monkeypatch):
    unsubscribe = Link.unsubscribe

    async def after_a_reading(link, filters):
        if "s/+" in filters:
            freezer.broker.publish("s/a", b"-18")
            freezer.broker.session.last_id += 1  # As Mosquitto does on 3.1.1 for the second filter that matches.
        await unsubscribe(link, filters)

    monkeypatch.setattr(Link, "unsubscribe", after_a_reading)
    freezer.stop()
    freezer.start(FREEZER | {"other": {"topic": "+/b"}})
    freezer.wait(100)
    freezer.publish("s/a", -18)
    assert (freezer.seq(), freezer.health.losses) == (22, 0)
    freezer.broker.session.last_id += 1
    freezer.publish("s/a", -18)
    assert freezer.health.losses == 1


def test_a_backlog_that_just_fits_is_no_loss(freezer):
    freezer.stop()
    freezer.broker.most_queued = 100
    freezer.publish("s/a", *COLD * 5)
    freezer.start().wait(60)
    assert (freezer.states(), freezer.health.losses, freezer.health.warnings()) == (["learning", "ok"], 0, [])


@pytest.mark.parametrize("kept", ["nothing", "an older copy"])
def test_a_broker_that_lost_the_session_is_reported_and_only_ok_is_taken_back(freezer, kept):
    saved = freezer.broker.save() if kept != "nothing" else None
    freezer.publish("s/b", *WARM)
    freezer.broker.crash(saved)
    freezer.wait(5)
    assert (freezer.retained("alarm/m/a"), freezer.retained("alarm/m/b")) == ("learning", "alarm")
    assert freezer.health.losses == 1


def test_a_session_that_is_shortened_is_reported(world, caplog):
    world.broker.offer.session_seconds = 3600
    world.start(FREEZER)
    assert world.health.warnings() == ["the broker keeps a session for only 1 h, so a longer outage loses readings"]
    assert "only 1 h" in caplog.text


@pytest.mark.parametrize("damage", ["none", "a flipped byte", "deleted"])
def test_a_damaged_wal_file_does_not_turn_an_alarm_into_ok(freezer, tmp_path, damage):
    wal = Path(f"{freezer.state}-wal")
    whole = wal.stat().st_size
    if damage == "deleted":
        freezer.stop()
        freezer.start()
    freezer.publish("s/a", *WARM)
    left = [shutil.copy(path, f"{path}.left") for path in (freezer.state, wal)]  # As `kill -9` leaves them.
    freezer.kill()
    for path in left:
        shutil.move(path, path.removesuffix(".left"))
    if damage == "deleted":
        wal.unlink()
    elif damage != "none":
        content = bytearray(wal.read_bytes())
        content[whole + 100] ^= 1
        wal.write_bytes(content)
    freezer.start()
    assert freezer.states()[2:] == (["alarm"] if damage == "none" else ["alarm", "learning"])
    assert bool(freezer.health.losses) == (damage != "none")


@pytest.mark.parametrize("restart", [False, True])
def test_a_forgotten_stream_does_not_regain_its_alarm_from_a_killed_broker(freezer, restart):
    freezer.publish("s/b", *WARM)
    saved = freezer.broker.save()
    freezer.publish("priorwatch/command/m/b", "forget", qos=0)
    if restart:
        freezer.stop()
    freezer.broker.crash(saved)
    assert freezer.retained("alarm/m/b") == "alarm"
    freezer.start() if restart else freezer.wait(5)
    assert freezer.retained("alarm/m/b") is None


def counted(connections):
    """Give a constant sensor's messages these ids; a negative one has DUP. Return those counted, and the losses."""
    losses, new = [], []
    receipts = Receipts([], Numbering.UNKNOWN, lambda: receipts.unsaved, lambda _: False, losses.append)
    for ids in connections:
        receipts.connected()
        receipts._lookup = None
        new += [abs(mid) for mid in ids if receipts.is_new(Message("t", b"1"), abs(mid), mid < 0)]
    return new, len(losses)


@pytest.mark.parametrize(
    ("connections", "new"),
    [
        ([[1, 2, 3], [-2, -3, -4, 5]], [1, 2, 3, 4, 5]),
        ([[1, 2, 3, 4], [-1, -2, 3, 4, 5]], [1, 2, 3, 4, 5]),
        ([[400, 401, 402], [401, 402, 403, 77, 78], [9000]], [400, 401, 402, 403, 77, 78, 9000]),
        ([[1, 2, 3, 1, 1, 2], [3, -2, 4], [3, 4]], [1, 2, 3, 1, 1, 2, 3, 4, 3, 4]),
        ([[1, 2, 3], [1, 2, 3], [1]], [1, 2, 3, 1, 2, 3, 1]),
    ],
    ids=["Mosquitto", "Mosquitto, killed early", "Aedes", "NATS", "RabbitMQ"],
)
def test_no_way_of_numbering_is_taken_for_a_loss_or_costs_a_reading(connections, new):
    assert counted(connections) == (new, 0)


def test_a_redelivery_is_not_taken_for_an_older_message_with_its_id():
    """NATS gives each message of a slow sensor the same id, and a door says the same things again and again."""
    receipts = Receipts([], Numbering.UNKNOWN, list, lambda _: False, pytest.fail)
    assert all(receipts.is_new(Message("door", payload), 1, False) for payload in (b"ON", b"OFF"))
    for is_new in (True, False):
        receipts.saved()
        receipts.connected()
        assert receipts.is_new(Message("door", b"ON"), 1, True) == is_new


def test_receipts_are_let_go_before_packet_ids_wrap():
    new, losses = counted([range(1, 65536), [-(65536 - KEPT), -65535, -1, 2]])
    assert (new[65535:], losses) == ([1, 2], 0)
