import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from priorwatch.cli import app
from tests.rig.endpoints import SECRET, MailServer, Webhook
from tests.rig.processes import until
from tests.rig.station import COLD, FREEZERS, WARM

PATIENT = {"freezer": FREEZERS["freezer"] | {"silent_after": "1h"}}


def at_once(*endpoints):
    return [{"url": endpoint.url, "group_wait": "100ms"} for endpoint in endpoints]


def run(folder, command, notify):
    config = folder / "config.yaml"
    config.write_text(f"monitors: {json.dumps(FREEZERS)}\nnotify: {notify}\n")
    result = CliRunner().invoke(app, [command, str(config)])
    assert SECRET not in result.output
    return result.exit_code, result.output


def test_an_alarm_arrives_across_an_outage_and_a_kill(start, client, running):
    hook, mail, name = running(Webhook()), MailServer(), "freezer/<b>Küche & co"
    hook.status = 503
    daemon = start(PATIENT, notify=at_once(hook, mail))
    client.publish(name, *COLD, *WARM)
    daemon.wait_for_log("not getting through", 2)
    status = daemon.get("/status.json")[1]
    assert json.loads(status)["undelivered"] == [
        "notifications to notify[0] (JSON) are not getting through: it answered with HTTP status 503",
        "notifications to notify[1] (E-Mail) are not getting through: the connection was refused",
    ]
    assert daemon.metric("priorwatch_notifications_failing") == 2
    shown = daemon.log() + status + daemon.get("/metrics")[1]
    daemon.kill()

    hook.status = 200
    running(mail)
    daemon.start().wait_for_log("notified", 2)
    assert hook.titles() == [f"{name} is in alarm"] == [letter["Subject"] for letter in mail.received]
    html = mail.received[0].get_body(["html"]).get_content()
    assert ("&lt;b&gt;Küche" in html, "<b>" in html) == (True, False)

    client.publish(name, *COLD)
    until(lambda: len(hook.received) == len(mail.received) == 2)
    assert (hook.titles()[1], hook.received[1]["type"]) == (f"{name} is back to normal", "success")
    assert SECRET not in shown + daemon.log()
    assert not any(SECRET.encode() in file.read_bytes() for file in daemon.state.parent.glob("priorwatch.db*"))


def test_an_endpoint_that_hangs_holds_up_nothing_and_is_sent_to_again(start, client, running):
    stuck, hook = running(Webhook()), running(Webhook())
    stuck.answering.clear()
    daemon = start(PATIENT, notify=at_once(stuck, hook))
    client.publish("freezer/a", *WARM)
    until(lambda: stuck.asked and hook.received)
    client.publish("freezer/b", *WARM)
    until(lambda: "freezer/b is in alarm" in hook.titles())
    assert (daemon.stop(), stuck.asked) == (0, 1)
    stuck.answering.set()
    daemon.start().wait_for_log("notified notify[0]")
    assert (stuck.titles()[1:], len(hook.received)) == (["freezer: 2 streams in alarm"], 2)


def test_edits_of_notify_lose_nothing_and_repeat_nothing(start, client, running):
    def reload(monitors, *entries):
        daemon.settings["notify"] = [entry | {"group_wait": "100ms"} for entry in entries]
        daemon.reload(monitors)

    wrong, hook = running(Webhook()), running(Webhook())
    wrong.status, critical = 404, {"freezer": PATIENT["freezer"] | {"severity": "critical"}}
    a, b = ({"url": hook.url, "streams": name, "severity": "critical"} for name in "ab")
    daemon = start(critical, notify=at_once(wrong))
    client.publish("freezer/b", *WARM, *COLD)
    client.expect("decision", len(WARM + COLD))
    daemon.wait_for_log("not getting through")
    reload(critical, a, b)
    daemon.wait_for_log("notified")
    client.publish("freezer/a", *WARM)
    daemon.wait_for_log("notified", 2)
    reload(critical, b, a)
    reload(PATIENT, a)
    daemon.kill()
    daemon.start().ready()
    client.publish("freezer/a", *COLD)
    daemon.wait_for_log("notified")
    assert hook.titles() == ["freezer/b was in alarm for 1s", "freezer/a is in alarm", "freezer/a is back to normal"]

    daemon.config.write_text(f"notify:{hook.url}:\nmonitors: {json.dumps(PATIENT)}\n")
    daemon.signal(signal.SIGHUP)
    daemon.wait_for_log("the reload failed")
    assert SECRET not in daemon.log() + daemon.get("/status.json")[1]


def test_one_command_tests_every_destination(tmp_path, running):
    good, bad = running(Webhook()), running(Webhook())
    bad.status = 401
    assert run(tmp_path, "notify", good.url) == (0, "notify[0] (JSON): sent\n")
    status, output = run(tmp_path, "notify", json.dumps([good.url, bad.url]))
    assert (status, good.titles()) == (1, ["A test from priorwatch"] * 2)
    assert "notify[1] (JSON): failed, as it answered with HTTP status 401" in output


@pytest.mark.parametrize(
    ("notify", "status", "words"),
    [
        (f"{{url: 'json://127.0.0.1/{SECRET}', repeat: 30m}}", 0, "again every 30m"),
        ("false", 0, "is valid"),
        (f"json://127.0.0.1/a, json://127.0.0.1/{SECRET}", 2, "holds several URLs"),
        (f"[]\nhttp: {{password: a,{SECRET}}}", 2, "http: has an unknown key"),
        (f"nothing://{SECRET}", 2, "notify: should be one Apprise URL"),
        (f"{{url: json://127.0.0.1/a,{SECRET}}}", 2, "has an unknown key"),
        (f"[{{json://127.0.0.1/{SECRET}: 1}}]", 2, "has an unknown key"),
        (f"[{{url: json://127.0.0.1/{SECRET}, repaet: 1h}}]", 2, "did you mean `repeat`"),
        (f"[{{url: json://127.0.0.1/{SECRET}, monitors: [fridge]}}]", 2, "no monitor named 'fridge'"),
        (f"[{{url: [json://127.0.0.1/{SECRET}]}}]", 2, "notify[0].url"),
        (f"'json://127.0.0.1/{SECRET}", 2, "not valid YAML"),
        (f"\n  json://u:{SECRET}@h:\n  json://u:{SECRET}@h:", 2, "repeats the key on line 3"),
        (f"{{url: json://u:a,{SECRET}, {SECRET}}}", 2, "repeats the key"),
        (f"[]\nnotify:json://u:{SECRET}@h", 2, "Put a blank after each key's colon"),
        (f"[]\nnotify:json://u:{SECRET}@h: 1", 2, "Put a blank after each key's colon"),
        (f"{{url: 'json://h', monitors: 'json://u:{SECRET}@h'}}", 2, "no monitor named"),
        (f"{{url: 'json://h', monitors: \"json://u:a\\\\ b'{SECRET}@h\"}}", 2, "no monitor named"),
        (f"\n- url: json://h\n  streams:\n  - a\n  - json://u:{SECRET}@h", 2, "streams[1]: is a URL"),
        ("{url: 'json://h', streams: north/+}", 2, "its wildcard is *"),
    ],
)
def test_check_never_shows_a_secret(tmp_path, notify, status, words):
    found, output = run(tmp_path, "check", notify)
    assert (found, words in output) == (status, True), output


@pytest.mark.parametrize("monitor", ["URL:", "URL: {topic: a}", "notify: URL", "m: {topic: a, URL}", "m: {test: URL}"])
def test_a_url_under_monitors_is_not_shown(tmp_path, monitor):
    config = tmp_path / "config.yaml"
    config.write_text(f"monitors:\n  {monitor.replace('URL', f'json://u:{SECRET}@h/x')}\n")
    result = CliRunner().invoke(app, ["check", str(config)])
    assert (result.exit_code, SECRET in result.output, "config.yaml:2: monitors" in result.output) == (2, False, True)


def test_apprise_and_the_hours_are_loaded_only_when_used():
    code = "import sys, priorwatch.cli, priorwatch.daemon.start, priorwatch.daemon.web.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"apprise", "opening_hours"} & set(loaded)
