"""Pauses across outages and edits. The station starts at 10:05 UTC."""

import asyncio

import pytest

from tests.rig import station as rig
from tests.rig.station import COLD, FREEZERS
from tests.rig.stories import HOUR, MINUTE

station = rig.station
DELIVERY, BY_DAY = {"topic": "delivery", "is": True}, {"during": "06:00-23:00"}


def door(*pauses):
    return {"door": {"topic": "door", "test": {"to": "open"}, "silent_after": False, "pause": list(pauses)}}


def state(station):
    return station.service.engine.find("door").status.state


@pytest.mark.parametrize("cause", ["outage", "clock"])
async def test_hours_that_end_while_nobody_listens_are_noticed(station, cause):
    station.start(door(BY_DAY))
    station.send("door", "open")
    assert station.service.engine.find("door").pause_now()[1] == pytest.approx(station.now() + 13 * HOUR - 300, abs=1)
    if cause == "outage":
        await station.kill()
        await asyncio.sleep(14 * HOUR)
        station.start()
    else:
        station.clock_error = 14 * HOUR
        station.service.engine.clock.resume(station.now())
    await station.wait(61)
    assert state(station) == "alarm"


async def test_each_pause_keeps_its_signal_through_edits_of_the_list(station):
    station.start(door(DELIVERY))
    station.send("delivery", "true")
    station.send("door", "open")
    at_night = {"outside": BY_DAY["during"]}
    for pauses, expected in [((at_night, DELIVERY), "paused"), ((BY_DAY,), "paused"), ((at_night,), "alarm")]:
        station.reload(door(*pauses))
        await station.kill()
        station.start()
        await station.wait(MINUTE)
        assert state(station) == expected


async def test_a_stuck_pause_is_told_and_what_was_usual_survives_a_kill(station):
    freezer = FREEZERS["freezer"] | {"silent_after": False, "pause": {"topic": "defrost", "is": True}}
    station.start({"freezer": freezer}, notify="json://a")
    station.send("freezer/a", *COLD)
    for signal in ["true", "false"] * 3 + ["true"]:
        station.send("defrost", signal)
        await station.wait(30 * MINUTE)
    await station.kill()
    station.start()
    for seconds, titles in [(89 * MINUTE, []), (2 * MINUTE, ["freezer/a is stuck in a pause"])]:
        await station.wait(seconds)
        assert station.mailbox().titles() == titles
    station.send("defrost", "false")
    await station.wait(MINUTE)
    assert station.mailbox().titles() == ["freezer/a is back to normal"]
