"""Who is told, at which hour, and what an edit of `notify` keeps. The station starts on a Wednesday at 10:05 UTC."""

import asyncio
import json
import random
from pathlib import Path

import msgspec
import pytest

from priorwatch.daemon.notify.notification import END, Medium
from priorwatch.daemon.notify.saved import pseudonym
from priorwatch.engine.events import StateChanged
from priorwatch.engine.lifecycle import MOST_FAULTS
from tests.rig import station as rig
from tests.rig.station import COLD, FREEZERS, WARM
from tests.rig.stories import HOUR, MINUTE

station = rig.station
PATIENT = {"freezer": FREEZERS["freezer"] | {"silent_after": "30d"}}
CRITICAL = {"freezer": PATIENT["freezer"] | {"severity": "critical"}}
BRANCHES = {"freezer": PATIENT["freezer"] | {"topic": "freezer/+/+"}}
RAISED, CLEARED = "freezer/a is in alarm", "freezer/a is back to normal"


async def told(station, seconds=MINUTE, name="a"):
    await station.wait(seconds)
    return station.mailbox(name).titles()


async def edit(station, how, monitors, notify):
    if how == "reload":
        station.reload(monitors, notify=notify)
    else:
        await station.kill()
        station.start(monitors, notify=notify)


edits = pytest.mark.parametrize("how", ["reload", "kill"])


@pytest.mark.parametrize(
    ("streams", "title"),
    [
        ("north/*", "freezer/north: 2 streams in alarm"),
        ("freezer/north/2", "freezer/north/2 is in alarm"),
        (["*/1", "west/*"], "freezer/*/1: 2 streams in alarm"),
    ],
)
async def test_a_destination_hears_of_its_streams_by_what_they_share(station, streams, title):
    station.start(BRANCHES, notify={"url": "json://a", "streams": streams})
    for name in ("north/1", "north/2", "northwest/1"):
        station.send(f"freezer/{name}", *WARM)
    assert await told(station) == [title]


async def test_a_dead_gateway_and_its_return(station):
    station.start({"air": {"topic": "air/+/+", "silent_after": "5m"}}, notify="json://a")
    for title in ("air/gw7: 7 streams silent", "air/gw7: 7 streams reporting again"):
        station.send_all([(f"air/gw7/{number}", 20) for number in range(7)])
        assert await told(station, 6 * MINUTE if "silent" in title else MINUTE) == [title]


async def test_hours_hold_back_all_but_what_still_matters_when_they_begin(station):
    station.start(PATIENT, notify={"url": "json://a", "during": "10:10-10:20,10:40-10:50", "repeat": "7m"})
    station.send("freezer/a", *WARM)
    station.send("freezer/b", *WARM, *COLD)
    assert await told(station, 4 * MINUTE) == []
    await station.kill()
    station.start()
    assert await told(station, 65) == [RAISED]
    assert await told(station, 28 * MINUTE) == [f"Reminder: {RAISED}"]
    station.send("freezer/a", *COLD)
    assert await told(station, MINUTE) == []
    assert await told(station, 2 * MINUTE) == [CLEARED]


@pytest.mark.parametrize(("commands", "reminders"), [([], 2), (["ack"], 0)])
async def test_each_shift_hears_of_what_nobody_has_acknowledged(station, commands, reminders):
    shifts = [{"url": "json://a", "during": hours} for hours in ("10:00-10:10,10:15-10:20,10:30-11:00", "10:20-10:25")]
    station.start(PATIENT, notify=shifts)
    station.send("freezer/a", *WARM)
    assert await told(station) == [RAISED]
    station.send("priorwatch/command/freezer/a", *commands)
    assert await told(station, 30 * MINUTE) == [f"Reminder: {RAISED}"] * reminders


async def test_the_first_word_of_trouble_is_loud_and_its_end_is_not(station):
    station.start(CRITICAL, notify="json://a")
    for name, payloads in (("a", WARM), ("a", COLD), ("b", WARM + COLD)):
        station.send(f"freezer/{name}", *payloads)
        await station.wait(MINUTE)
    assert [one.loudness for one in station.mailbox().received] == ["critical", END, "critical"]


@pytest.mark.parametrize(("cause", "words"), [("above the limit", "and much worse"), ("stuck", "for another reason")])
async def test_an_escalation_is_told_once_even_if_acknowledged(station, cause, words):
    station.start(PATIENT, notify="json://a")
    station.send("freezer/a", *WARM)
    assert await told(station) == [RAISED]
    station.command("freezer/a", "ack")
    stream = station.service.engine.find("freezer/a")
    stream.status.escalations, stream.status.cause = 1, cause
    for expected in ([f"{RAISED} {words}"], []):
        station.service.engine._context.emit(StateChanged(stream.id, stream.status, stream.status))
        assert await told(station) == expected


async def test_an_anomaly_that_gets_much_worse_is_told_again(station, rng):
    station.start({"pump": {"topic": "pump"}}, notify="json://a")
    await station.report("pump", rng.normal(50, 1, 600).round(2).tolist(), every=5)
    for level, titles in [(60, ["pump is in alarm"]), (60, []), (200, ["pump is in alarm and much worse"])]:
        await station.report("pump", rng.normal(level, 1, 60).round(2).tolist(), every=5)
        assert station.mailbox().titles() == titles
        station.command("pump", "ack")


@pytest.mark.parametrize(
    ("test", "first", "quiet", "loud"),
    [
        ({"above": 8, "below": 2}, [9.1, 9.2] * 5, [-40, 9.1, 9.2], [-5.1, -5.2] * 5),
        ({"kind": "equals", "not": "ok"}, ["lowbat"], ["LOWBAT"], ["fire", "lowbat", "fire"]),
        ({"kind": "equals", "contains": ["leak", "burst", "dry"]}, ["leak,dry"], ["leak"], ["leak burst"]),
        ({"kind": "equals", "bit": [0, 1, 2]}, [3], [1, 2, 11], [5]),
    ],
)
async def test_an_alarm_is_told_again_for_a_fault_that_it_has_not_had(station, test, first, quiet, loud):
    station.start({"pump": {"topic": "pump", "test": test, "silent_after": False}}, notify="json://a")
    for payloads, notifications in ((first, 1), (quiet, 0), (loud, 1), (first + loud, 0)):
        await station.report("pump", payloads, every=20)
        assert [title.startswith("pump is in alarm") for title in await told(station)] == [True] * notifications
        station.command("pump", "ack")
        await station.stop()
        station.start()


async def test_a_fault_text_that_is_never_the_same_does_not_page_without_end(station):
    station.start({"pump": {"topic": "pump", "test": {"kind": "equals", "not": "ok"}}}, notify="json://a")
    await station.report("pump", [f"error for {minutes} minutes" for minutes in range(30)], every=MINUTE)
    assert len(station.mailbox().titles()) == MOST_FAULTS


async def test_an_alarm_that_ends_in_silence_before_it_is_sent_is_mentioned(station):
    station.start({"freezer": FREEZERS["freezer"] | {"silent_after": "5s"}}, notify="json://a")
    station.send("freezer/a", *WARM, *COLD)
    assert await told(station) == ["freezer/a is silent after an alarm"]
    assert "Before that it was in alarm for 1s from Wed 04 Jun 10:05 UTC: freezer/a reads -4.9 °C" in station.body()


@edits
async def test_a_mended_url_is_told_what_came_and_went(station, how):
    station.start(PATIENT, notify=["json://wrong", "json://b"])
    station.mailbox("wrong").is_down = True
    station.send("freezer/a", *WARM, *COLD)
    assert await told(station, name="b") == ["freezer/a was in alarm for 1s"]
    await edit(station, how, PATIENT, ["json://a", "json://b"])
    assert (await told(station), station.mailbox("b").titles()) == (["freezer/a was in alarm for 1s"], [])


async def test_what_has_reached_nobody_goes_to_a_url_that_takes_over_its_stream(station):
    others = [{"url": "json://a", "streams": "b"}, {"url": "json://late", "after": "1h"}]
    station.start(PATIENT, notify=["json://wrong", *others])
    station.mailbox("wrong").is_down = True
    station.send("freezer/a", *WARM, *COLD)
    station.reload(PATIENT, notify=["json://a", *others])
    assert (await told(station), station.mailbox("late").titles()) == (["freezer/a was in alarm for 1s"], [])


@edits
async def test_entries_with_one_url_may_be_swapped_and_removed(station, how):
    first, second = ({"url": "json://a", "streams": name} for name in "ab")
    station.start(PATIENT, notify=[first, second])
    station.send("freezer/a", *WARM)
    assert await told(station) == [RAISED]
    await edit(station, how, PATIENT, [second, first])
    assert await told(station) == []
    await edit(station, how, PATIENT, [first, second])
    station.send("freezer/b", *WARM, *COLD)
    await edit(station, how, PATIENT, [second])
    assert await told(station) == ["freezer/b was in alarm for 1s"]


async def test_a_second_entry_for_one_url_escalates_once(station):
    station.start(PATIENT, notify=["json://a", {"url": "json://a", "after": "20m"}])
    station.send("freezer/a", *WARM)
    assert await told(station, 19 * MINUTE) == [RAISED]
    assert await told(station, HOUR) == [f"Reminder: {RAISED}"]


@edits
async def test_a_lowered_severity_stops_the_reminders_and_keeps_the_end(station, how):
    pager = {"url": "json://a", "severity": "critical", "repeat": "5m"}
    station.start(CRITICAL, notify=pager)
    station.send("freezer/a", *WARM)
    assert await told(station) == [RAISED]
    await edit(station, how, PATIENT, pager)
    assert await told(station, HOUR) == []
    station.send("freezer/a", *COLD)
    assert await told(station) == [CLEARED]


@pytest.mark.parametrize("step", [24 * HOUR, -24 * HOUR])
@pytest.mark.parametrize("end", ["stop", "kill"])
async def test_a_corrected_clock_and_a_restart_move_no_deadline(station, step, end):
    station.start(PATIENT, notify=[{"url": "json://a", "after": "20m"}, {"url": "json://b", "repeat": "20m"}])
    station.send("freezer/a", *WARM)
    assert await told(station, 10 * MINUTE, "b") == [RAISED]
    station.clock_error = step
    await asyncio.sleep(2 if end == "kill" else 0)
    await getattr(station, end)()
    station.start()
    assert (await told(station, 9 * MINUTE), station.mailbox("b").titles()) == ([], [])
    assert (await told(station, 2 * MINUTE), station.mailbox("b").titles()) == ([RAISED], [f"Reminder: {RAISED}"])


async def test_a_recipient_that_fails_costs_the_others_nothing(station):
    station.start(PATIENT, notify={"url": "json://a", "repeat": "50m"})
    box = station.mailbox()
    box.second_is_down = True
    station.send("freezer/a", *WARM)
    assert await told(station, HOUR) == [RAISED, f"Reminder: {RAISED}"]
    station.send("freezer/a", *COLD)
    assert await told(station, 15) == [CLEARED]
    station.send("freezer/b", *WARM)
    assert await told(station, 15) == ["freezer/b is in alarm"]
    await station.kill()
    station.start()
    box.second_is_down = False
    assert await told(station, 10 * MINUTE) == []
    assert [one.title for one in box.second_received] == [f"freezer/b is in alarm; {CLEARED}"]


async def test_each_stream_has_its_incident_which_a_mute_does_not_leave_open(station):
    station.mailbox().medium = Medium(1024, has_title=False, keeps_incidents=True)
    station.start(PATIENT, notify="json://a")
    station.send_all([(f"freezer/{name}", value) for name in "ab" for value in WARM])
    await station.wait(MINUTE)
    station.command("freezer/a", "mute 1h")
    station.send("freezer/a", *COLD)
    station.send("freezer/c", *WARM, *COLD)
    await station.wait(MINUTE)
    a, b, *later = [one.incident for one in station.mailbox().received]
    [c] = {one.key for one in later} - {a.key, b.key}
    assert (a.key != b.key, {one[:3] for one in later}) == (True, {(a.key, False, True), (c, True, True)})


async def test_an_incident_that_ends_muted_while_it_is_being_opened_is_closed(station):
    box = station.mailbox()
    box.medium, box.delay = Medium(1024, keeps_incidents=True), 20
    station.start(PATIENT, notify="json://a")
    station.send("freezer/a", *WARM)
    await station.wait(15)
    station.command("freezer/a", "mute 1h")
    station.send("freezer/a", *COLD)
    assert await told(station, 2 * MINUTE) == [RAISED, CLEARED]


@pytest.mark.parametrize("name", ["a", "Kühlraum " * 25 + "7"])
async def test_an_sms_has_the_value_and_names_the_stream_once(station, name):
    station.mailbox().medium = Medium(160, has_title=False)
    station.start(PATIENT, notify="json://a")
    for payloads, words in ((WARM, "is in alarm: it reads -5.2 °C"), (COLD, "is back to normal: it reads -18.1 °C")):
        station.send(f"freezer/{name}", *payloads)
        await station.wait(MINUTE)
        text = station.body()
        assert (f"{name[-1]} {words}" in text, text.count("freezer/"), len(text.encode()) <= 160) == (True, 1, True)


async def test_an_sms_of_several_streams_has_the_first_value(station):
    station.mailbox().medium = Medium(160, has_title=False)
    station.start(PATIENT, notify="json://a")
    station.send_all([(f"freezer/{name}", value) for name in "abc" for value in WARM])
    await station.wait(MINUTE)
    assert station.body().splitlines() == [
        "freezer: 3 streams in alarm",
        "freezer/a reads -5.2 °C (above the limit); expected at most -15 °C.",
        "Also in alarm: freezer/b, freezer/c",
    ]


async def test_the_daemon_says_whether_it_still_monitors(station):
    station.start(PATIENT, notify="json://a")
    health = station.service.health
    health.output_problem = "the output broker is away"
    assert await told(station, 3 * MINUTE) == ["priorwatch is not publishing"]
    health.broker_problem = "the broker is gone"
    assert (await told(station), "the broker is gone" in station.body()) == (["priorwatch is not monitoring"], True)
    health.output_problem = health.broker_problem = ""
    assert await told(station) == ["priorwatch is monitoring again"]


@pytest.mark.parametrize(("other_is_down", "payloads"), [(True, WARM), (True, WARM + COLD), (False, WARM + COLD)])
async def test_trouble_that_reaches_nobody_for_minutes_is_unhealthy(station, other_is_down, payloads):
    station.start(PATIENT, notify=["json://a", "json://b"])
    station.mailbox("a").is_down, station.mailbox("b").is_down = True, other_is_down
    station.send("freezer/a", *payloads)
    await station.wait(MINUTE)
    assert station.service.health.problem() == ""
    await station.wait(2 * MINUTE)
    assert ("some trouble has reached nobody" in station.service.health.problem()) == other_is_down
    station.mailbox("b").is_down = False
    await station.wait(2 * MINUTE)
    assert (station.service.health.problem(), len(station.mailbox("b").received)) == ("", 1)


async def test_what_format_2_had_told_is_not_told_again(station):
    station.start(PATIENT)
    station.send("freezer/a", *WARM)
    now = station.now()
    item = {"state": "alarm", "since": now, "severity": "warning", "message": "", "opened": now, "changed": now}
    row = f"{pseudonym('json://a')}-1", "freezer/a", msgspec.msgpack.encode(item | {"told": now, "known": True})
    station.store.database.execute("INSERT INTO notifications VALUES (?, ?, ?)", row)
    await edit(station, "kill", PATIENT, "json://a")
    assert await told(station) == []
    station.send("freezer/a", *COLD)
    assert await told(station) == [CLEARED]


async def test_a_day_and_a_night_of_the_chain(station):
    """It begins at 19:35 in Zurich."""

    async def news(seconds):
        await station.wait(seconds)
        boxes = {url.rpartition("/")[2]: box.titles() for url, box in station.mailboxes.items()}
        return {name: titles for name, titles in boxes.items() if titles}

    text = (Path(__file__).parents[2] / "examples/chain.yaml").read_text()
    station.config.write_text(
        text.replace("    unit: °C\n", "    unit: °C\n    silent_after: false\n") + "state: s.db\n"
    )
    station.clock_error = 7.5 * HOUR
    station.start()
    branches = [one.streams[0][:-2] for one in station.service.settings.notify if one.streams]
    assert (len(branches), len(station.service.engine.monitors)) == (12, 3)
    for branch in branches:
        station.send(f"shops/{branch}/door/front", "open", "closed")
        station.send(f"shops/{branch}/room/floor/temperature", *[12.0, 12.1] * 5)
    assert await news(MINUTE) == {branch: [f"heating/{branch}/floor is in alarm"] for branch in branches}
    station.command("heating/*", "ack")
    assert await news(25 * MINUTE) == {}

    station.send("shops/thun/delivery", json.dumps(True))
    station.send_all([(f"shops/{branch}/door/back", "open") for branch in ("thun", "zug")])
    assert await news(MINUTE) == {"night-staff": ["door/zug/back is in alarm"]}
    station.send("shops/thun/door/back", "closed")
    station.command("door/zug/back", "ack Nina")
    await station.stop()
    await asyncio.sleep(10.8 * HOUR)
    station.start()
    assert await news(5 * MINUTE) == {}
    assert await news(10 * MINUTE) == {"zug": ["door/zug/back is in alarm"]}


@pytest.mark.parametrize("seed", range(2))
async def test_whatever_happens_the_hours_are_kept_and_just_the_right_incidents_are_open(station, seed):
    rng, box, warm, times = random.Random(seed), station.mailbox(), {}, []
    box.medium, send = Medium(1024, keeps_incidents=True), box.send
    box.send = lambda *arguments: times.append(station.now()) or send(*arguments)
    entries = [{"url": "json://a", "during": hours} for hours in ("10:00-10:08,10:11-10:13", "10:16-11:00")]
    station.start(PATIENT, notify=entries)
    for _ in range(60):
        name = f"freezer/{rng.choice('abc')}"
        warm[name] = not warm.get(name)
        station.send(name, *(WARM if warm[name] else COLD))
        box.is_down, box.delay = rng.random() < 0.3, rng.choice([0, 7])
        await station.wait(rng.choice([1, 5, 40]))
        if rng.random() < 0.1:
            station.command(name, rng.choice(["mute 1m", "ack"]))
        if rng.random() < 0.2:
            await edit(station, rng.choice(["reload", "kill"]), PATIENT, rng.sample(entries, 2))
    box.is_down = False
    await station.wait(5 * MINUTE)
    await asyncio.sleep(2 * MINUTE)  # The engine stands still, so that no alarm clears at the last moment.
    is_open = {one.title.split()[0]: not one.incident.closes for one in box.received if "Reminder" not in one.title}
    in_alarm = {name for name in warm if station.service.engine.find(name).status.state == "alarm"}
    assert {name for name in is_open if is_open[name]} == in_alarm
    assert {time % HOUR // MINUTE for time in times}.isdisjoint({8, 9, 10, 13, 14, 15})
