import asyncio
import random
import sqlite3

import pytest

from priorwatch.daemon.notify.notification import Medium
from tests.rig import station as rig
from tests.rig.station import COLD, FREEZERS, WARM
from tests.rig.stories import HOUR, MINUTE

station = rig.station
PATIENT = {"freezer": FREEZERS["freezer"] | {"silent_after": "30d"}}
RAISED, CLEARED = "freezer/a is in alarm", "freezer/a is back to normal"


def start(station, monitors=PATIENT, **destination):
    station.start(monitors, notify={"url": "json://a"} | destination)
    station.send("freezer/a", *COLD)
    return station.mailbox()


async def test_a_raise_and_a_recovery_are_each_sent_once(station):
    box = start(station)
    await station.wait(MINUTE)
    station.send("freezer/a", *WARM)
    await station.wait(9)
    assert box.titles() == []
    station.send("freezer/a", -3.5)
    await station.wait(HOUR)
    assert box.titles() == [RAISED]
    assert "-3.5 °C" in box.received[0].body
    assert "In alarm since Wed 04 Jun 10:06 UTC" in box.received[0].body
    station.send("freezer/a", *COLD)
    await station.wait(HOUR)
    assert box.titles() == [CLEARED]
    assert [notification.kind for notification in box.received] == ["failure", "success"]


async def test_a_power_cut_is_one_message_that_names_every_freezer(station):
    box = start(station, {"freezer": FREEZERS["freezer"] | {"silent_after": "5m"}})
    for number in range(59):
        await station.report(f"freezer/n{number}x", [-18], every=0.1)
    await station.wait(4 * MINUTE + 50)
    await station.wait(MINUTE)
    assert box.titles() == ["freezer: 60 streams silent"]
    assert all(f"freezer/n{number}x" in box.received[0].body for number in range(59))


@pytest.mark.parametrize("room", [100, 160, 1000])
async def test_a_body_fits_its_service_and_counts_what_it_leaves_out(station, room):
    box = start(station)
    box.medium = Medium(room)
    for number in range(200):
        station.send(f"freezer/Küche{number}", *WARM)
    await station.wait(MINUTE)
    [(_, body, *_)] = box.received
    assert len(body.encode()) <= room
    assert body.endswith(f"And {200 - body.count('freezer/Küche')} more.")


async def test_trouble_that_is_over_before_it_is_sent_is_still_told(station):
    box = start(station)
    station.send("freezer/a", *WARM, *COLD)
    await station.wait(MINUTE)
    assert box.titles() == ["freezer/a was in alarm for 1s"]


async def test_a_stream_that_flaps_faster_than_the_wait_is_told_of(station):
    box = start(station)
    for _ in range(5):
        station.send("freezer/a", *COLD, *WARM)
        await station.wait(3)
    assert box.titles() == [RAISED]


async def test_reminders_come_together_until_acknowledged(station):
    box = start(station, repeat="30m")
    station.send("freezer/a", *WARM)
    await station.wait(10 * MINUTE)
    station.send("freezer/b", *WARM)
    await station.wait(HOUR)
    assert box.titles() == [RAISED, "freezer/b is in alarm", *["Reminder: freezer: 2 streams in alarm"] * 2]
    station.command("freezer/b", "ack Ana")
    await station.wait(30 * MINUTE)
    assert box.titles() == [f"Reminder: {RAISED}"]
    assert "1 other stream is still in trouble" in box.received[-1].body
    station.command("freezer/*", "ack")
    await station.wait(2 * HOUR)
    assert box.titles() == []


@pytest.mark.parametrize(("then", "told"), [([], [RAISED, CLEARED]), (["ack"], []), (COLD, [])])
async def test_escalation_is_for_what_nobody_has_seen(station, then, told):
    box = start(station, after="20m")
    station.send("freezer/a", *WARM)
    await station.wait(15 * MINUTE)
    await station.kill()
    station.start()
    station.send("priorwatch/command/freezer/a" if then == ["ack"] else "freezer/a", *then)
    await station.wait(4 * MINUTE)
    assert box.received == []
    await station.wait(2 * MINUTE)
    station.send("freezer/a", *COLD)
    await station.wait(MINUTE)
    assert box.titles() == told


async def test_a_mute_holds_everything_back_and_its_end_is_told(station):
    box = start(station, repeat="10m")
    station.send("freezer/b", *COLD)
    station.send("freezer/a", *WARM)
    await station.wait(MINUTE)
    assert box.titles() == [RAISED]
    station.command("freezer/*", "mute 2h")
    station.send("freezer/b", *WARM, *COLD)
    await station.wait(2 * HOUR - MINUTE)
    assert box.titles() == []
    await station.wait(2 * MINUTE)
    assert box.titles() == [RAISED]


async def test_an_alarm_that_goes_silent_is_told_once(station):
    box = start(station, {"freezer": FREEZERS["freezer"] | {"silent_after": "5m"}})
    for told in ([RAISED, f"{RAISED} and silent"], []):
        station.send("freezer/a", *WARM)
        await station.wait(10 * MINUTE)
        assert box.titles() == told
        await station.kill()
        station.start()


async def test_a_recovery_that_waits_is_sent_only_as_far_as_it_is_still_true(station):
    pause = {"pause": {"topic": "defrost/+", "is": True}}
    box = start(station, {"freezer": PATIENT["freezer"] | pause})
    station.send_all([(f"freezer/{name}", value) for name in "ab" for value in WARM])
    await station.wait(MINUTE)
    station.send_all([(f"freezer/{name}", value) for name in "ab" for value in COLD])
    station.send("defrost/a", "true")
    station.command("freezer/b", "mute 1h")
    await station.wait(MINUTE)
    assert box.titles() == ["freezer: 2 streams in alarm", "freezer/a is no longer in alarm but paused"]
    assert box.received[-1].kind == "info"


async def test_each_destination_gets_its_monitors_and_severities(station):
    monitors = {name: PATIENT["freezer"] | {"severity": name} for name in ("info", "warning", "critical")}
    pager, logbook = {"url": "json://b", "severity": "critical"}, {"url": "json://c", "severity": "info"}
    station.start(monitors, notify=["json://a", pager, logbook | {"monitors": ["info"]}])
    station.send("freezer/a", *WARM)
    await station.wait(MINUTE)
    titles = [station.mailbox(name).titles() for name in "abc"]
    assert titles == [["a: 2 streams in alarm"], ["critical/a is in alarm"], ["info/a is in alarm"]]


async def test_after_an_outage_comes_the_present_situation(station):
    box = start(station, repeat="5m")
    box.is_down = True
    station.send("freezer/b", *WARM, *COLD)
    for _ in range(20):
        station.send("freezer/a", *COLD, *WARM)
        await station.wait(3 * MINUTE)
    [courier] = station.notifier.couriers.values()
    assert "are not getting through: the connection was refused" in courier.problem
    assert 50 < box.tries < 70
    box.is_down = False
    await station.wait(2 * MINUTE)
    assert (box.titles(), courier.problem) == ([f"{RAISED}; freezer/b was in alarm for 1s"], "")


async def test_a_slow_endpoint_delays_no_other_and_misses_nothing(station):
    station.start(PATIENT, notify=["json://slow", "json://a"])
    station.mailbox("slow").delay = 100
    station.send("freezer/a", *WARM)
    await station.wait(11)
    assert station.mailbox().titles() == [RAISED]
    station.send("freezer/a", *COLD)
    await station.wait(5 * MINUTE)
    assert station.mailbox("slow").titles() == [RAISED, CLEARED]


@pytest.mark.parametrize("seed", range(8))
async def test_whatever_happens_the_last_word_on_each_stream_is_true(station, seed):
    rng, box, warm = random.Random(seed), start(station), {}
    for _ in range(60):
        name = f"freezer/{rng.choice('abc')}"
        warm[name] = not warm.get(name)
        station.send(name, *(WARM if warm[name] else COLD))
        box.is_down, box.delay = rng.random() < 0.3, rng.choice([0, 7])
        await station.wait(rng.choice([1, 5, 12]))
        if rng.random() < 0.1:
            await station.kill()
            station.start()
    box.is_down = False
    await station.wait(5 * MINUTE)
    lines = [line for notification in box.received for line in notification.body.splitlines()]
    last_words = {line.split()[0]: "In alarm since" in line for line in lines if line.startswith("freezer/")}
    assert last_words == {name: station.service.engine.find(name).status.state == "alarm" for name in warm}


async def test_a_restart_sends_what_is_owed_and_nothing_else(station):
    box = start(station)
    station.send("freezer/a", *WARM)
    for expected in ([RAISED], []):
        await station.kill()
        station.start()
        await station.wait(MINUTE)
        assert box.titles() == expected


async def test_a_config_edited_while_down_is_followed(station):
    station.start(PATIENT)
    station.send("freezer/a", *WARM)
    for monitors, title in [(PATIENT, RAISED), ({"other": {"topic": "x"}}, "freezer/a is no longer watched")]:
        await station.stop()
        station.start(monitors, notify="json://a")
        await station.wait(MINUTE)
        assert station.mailbox().titles() == [title]


async def test_a_reload_tells_only_a_new_destination_of_standing_trouble(station):
    box = start(station)
    station.send("freezer/a", *WARM)
    await station.wait(MINUTE)
    station.reload(PATIENT, notify=["json://b", {"url": "json://a", "group_wait": "1s"}])
    await station.wait(MINUTE)
    assert (box.titles(), station.mailbox("b").titles()) == ([RAISED], [RAISED])


async def test_setting_the_clock_back_delays_nothing(station):
    box = start(station)
    station.send("freezer/a", *WARM)
    await station.kill()
    station.clock_error = -24 * HOUR
    station.start()
    station.clock_error = -48 * HOUR
    await asyncio.sleep(11)
    assert box.titles() == [RAISED]


async def test_only_a_long_loss_of_the_broker_is_told(station):
    box = start(station, monitors=PATIENT, severity="critical")
    health = station.service.health
    for lost_for, told in [(MINUTE, []), (3 * MINUTE, ["priorwatch is not monitoring"])]:
        health.broker_problem = "the broker is gone"
        await asyncio.sleep(lost_for)
        assert box.titles() == told
        health.broker_problem = ""
        await asyncio.sleep(MINUTE)
    assert "the broker is gone" in box.received[0].body
    assert box.titles() == ["priorwatch is monitoring again"]


async def test_a_full_disk_is_told_and_so_is_the_alarm_that_cannot_be_saved(station):
    box = start(station)
    station.store.database.execute("CREATE TRIGGER full BEFORE INSERT ON outbox BEGIN SELECT raise(ABORT, 'full'); END")
    station.service.health.disk_problem = "cannot save the state: full"
    for payloads in [[*WARM, *COLD], *[[]] * MINUTE]:
        with pytest.raises(sqlite3.Error):
            station.send("freezer/a", *payloads)
        await asyncio.sleep(1)
    told = "; ".join(box.titles())
    assert (told.count("priorwatch is not monitoring"), told.count("freezer/a was in alarm for 1s")) == (1, 1)


async def test_a_name_cannot_ring_a_chat_room(station):
    box = start(station)
    station.send("freezer/@everyone <!channel>", *WARM)
    await station.wait(MINUTE)
    [(title, body, *_)] = box.received
    assert all(mention not in title + body for mention in ("@everyone", "<!channel>"))
    assert title.replace("\u2060", "") == "freezer/@everyone <!channel> is in alarm"


async def test_a_member_is_not_called_back_to_normal_while_its_group_is_in_alarm(station):
    monitor = {"topic": "fridge/+", "peers": True, "test": {"learn": 20}}
    station.start({"fridge": monitor}, notify={"url": "json://a"})
    box = station.mailbox()
    for minute in range(50):
        for name in "abcd":
            if name != "d" or not 35 <= minute < 45:
                station.send(f"fridge/{name}", 4 + minute % 3 / 10 + 9 * (minute >= 40 and name != "d"))
        await station.wait(MINUTE)
    [told] = [one for one in box.received if "fridge/d is reporting" in one.title or "normal" in one.title]
    assert (told.title, told.kind) == ("fridge/d is reporting again, in a group that is in alarm", "info")
    assert "But fridge moves as one" in told.body
