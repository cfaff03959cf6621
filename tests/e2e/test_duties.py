"""Who is told of what, by a real daemon whose clock can be set. Minutes pass while it is down."""

import itertools
import json
import sys
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.rig import shifted
from tests.rig.daemons import Daemon
from tests.rig.endpoints import SECRET, Webhook
from tests.rig.processes import until
from tests.rig.station import COLD, FREEZERS, WARM
from tests.rig.stories import HOUR, MINUTE

PATIENT = {"freezer": FREEZERS["freezer"] | {"silent_after": "30d"}}
RAISED = "freezer/a is in alarm"


class Settable(Daemon):
    def __init__(self, folder, *arguments, **settings):
        super().__init__(folder, *arguments, **settings)
        self._ahead = folder / "ahead"
        self.set_clock(0)
        self.command = [sys.executable, shifted.__file__, str(self._ahead), "run", str(self.config)]

    def set_clock(self, ahead):
        draft = self._ahead.with_suffix(".new")
        draft.write_text(str(ahead))
        draft.replace(self._ahead)

    def restart(self, ahead):
        self.get("/healthz")  # Its answer comes after the last delivery has been saved.
        self.kill()
        self.set_clock(ahead)
        return self.start()


@pytest.fixture
def start(tmp_path, broker, running):
    def start(monitors, *entries):
        notify = [{"group_wait": "100ms"} | entry for entry in entries]
        return running(Settable(tmp_path / "daemon", broker.url, monitors, notify=notify, timezone="UTC")).ready()

    return start


def test_an_acknowledged_alarm_that_gets_worse_or_turns_is_told_again(start, client, running):
    def report(level, count):
        client.publish("pump", *[json.dumps({"at": next(times), "bar": x}) for x in rng.normal(level, 1, count)])

    hook, rng, times = running(Webhook()), np.random.default_rng(1), itertools.count(time.time() - HOUR, 5)
    panel = {"topic": "panel", "test": {"kind": "equals", "not": "ok"}}
    daemon = start({"pump": {"topic": "pump", "value": "bar", "time": "at"}, "panel": panel}, {"url": hook.url})
    report(50, 300)
    report(60, 40)
    client.expect("decision", 340)
    daemon.wait_for_log("notified")
    client.publish("panel", "lowbat")
    client.publish("priorwatch/command/pump", "ack")
    daemon.wait_for_log("notified", 2)
    daemon.restart(0).ready()
    report(200, 40)
    daemon.wait_for_log("notified")
    client.publish("panel", "fire")
    daemon.wait_for_log("notified", 2)
    assert hook.titles()[2:] == ["pump is in alarm and much worse", "panel is in alarm for another reason"]


def test_health_fails_while_an_alarm_has_reached_nobody_for_minutes(start, client, running):
    hook = running(Webhook())
    hook.status = 401
    daemon = start(PATIENT, {"url": hook.url})
    client.publish("freezer/a", *WARM)
    daemon.wait_for_log("not getting through")
    assert daemon.get("/healthz")[0] == 200
    daemon.restart(3 * MINUTE)
    status, answer = until(lambda: "reached nobody" in (found := daemon.get("/healthz"))[1] and found)
    assert (status, "the login was refused" in answer, SECRET in answer) == (503, True, False)
    hook.status = 200
    daemon.ready()
    assert hook.titles() == [RAISED]


def test_what_a_dead_gateways_streams_share_and_an_alarm_that_ends_in_silence(start, client, running):
    gateway, freezer = running(Webhook()), running(Webhook())
    monitors = {"air": {"topic": "air/+/+"}, "freezer": FREEZERS["freezer"]}
    start(
        {name: monitor | {"silent_after": "1s"} for name, monitor in monitors.items()},
        {"url": gateway.url, "monitors": "air", "group_wait": "700ms"},
        {"url": freezer.url, "monitors": "freezer", "group_wait": "2500ms"},
    )
    client.publish("freezer/a", *WARM, *COLD)
    for count in (1, 2):
        for number in range(7):
            client.publish(f"air/gw7/{number}", 20)
        until(lambda count=count: len(gateway.received) >= count)
    assert gateway.titles()[:2] == ["air/gw7: 7 streams silent", "air/gw7: 7 streams reporting again"]
    assert until(freezer.titles) == ["freezer/a is silent after an alarm"]


def test_a_corrected_clock_moves_no_deadline_and_a_shift_hears_of_what_stands(start, client, running):
    staff, manager, night = (running(Webhook()) for _ in range(3))
    shift = "-".join(f"{datetime.now(UTC) + timedelta(hours=hours):%H:%M}" for hours in (6, 8))
    entries = {"url": staff.url, "repeat": "1h"}, {"url": manager.url, "after": "1h"}
    daemon = start(PATIENT, *entries, {"url": night.url, "during": shift})
    client.publish("freezer/a", *WARM)
    daemon.wait_for_log("notified")
    daemon.set_clock(5 * HOUR)
    assert daemon.stop() == 0
    daemon.start().ready()
    client.publish("freezer/b", *WARM, *COLD)
    daemon.wait_for_log("notified")
    assert (staff.titles(), manager.titles(), night.titles()) == ([RAISED, "freezer/b was in alarm for 1s"], [], [])
    daemon.restart(7 * HOUR).wait_for_log("notified", 3)
    assert (staff.titles()[2:], manager.titles(), night.titles()) == ([f"Reminder: {RAISED}"], [RAISED], [RAISED])
