import pytest

from tests.rig.brokers import Mosquitto
from tests.rig.clients import Client
from tests.rig.daemons import Daemon
from tests.rig.processes import until

LIMIT = {"topic": "s/+", "test": {"kind": "limit", "above": 5}}
OTHER = {"topic": "other/+"}


def test_a_reload_keeps_learning_and_takes_new_monitors(start, client):
    daemon = start({"m": LIMIT})
    client.publish("s/a", *["4"] * 10)
    client.expect("decision", 10)
    daemon.reload({"m": LIMIT | {"test": {"kind": "limit", "above": 3}}, "new": OTHER})
    client.publish("s/a", "4")
    last = client.expect("decision", 11)[-1]
    assert (last["seq"], last["learning"], last["decision"]) == (11, False, "H1")
    assert until(lambda: client.publish("other/a", "1") or client.payloads("decision/new"))
    assert client.payloads("status") == ["online"]


def test_a_bad_reload_changes_nothing_and_is_reported(start, client):
    daemon = start({"m": LIMIT})
    daemon.reload({"m": {"topik": "s/+"}})
    assert "topik: unknown key; did you mean `topic`?" in daemon.log()
    client.publish("s/a", "9")
    assert client.expect("decision")[0]["decision"] == "H1"


def test_a_new_prefix_moves_the_retained_alarms(start, client):
    daemon = start({"m": LIMIT})
    client.publish("s/a", "9", "9")
    raised = client.expect("alarm", 2)[-1]
    daemon.settings["mqtt"]["prefix"] = "priorwatch/moved"
    daemon.reload({"m": LIMIT})
    assert client.expect("moved/status") == ["online"]
    assert (client.expect("alarm", 3)[-1], client.expect("moved/alarm")[-1]) == (None, raised)
    assert client.payloads("status")[-1] == "offline"


@pytest.mark.usefixtures("needs_mosquitto")
def test_a_restart_drops_stale_subscriptions_and_clears_removed_monitors(tmp_path, running):
    broker = running(Mosquitto(tmp_path, "allow_anonymous true\nlog_type unsubscribe"))
    client, daemon = running(Client(broker.port)), running(Daemon(tmp_path, broker.url, {"m": LIMIT})).ready()
    client.publish("s/a", "1")
    client.expect("alarm")
    daemon.kill()
    daemon.configure({"other": OTHER})
    daemon.start().ready()
    until(lambda: client.payloads("alarm")[-1] is None)
    assert until(lambda: " s/+" in broker.log())


def test_a_second_daemon_on_the_same_state_is_refused(start, tmp_path, broker, client):
    first = start({"m": LIMIT})
    with Daemon(tmp_path / "second", broker.url, {"m": LIMIT}, state=str(first.state)) as second:
        assert second.child.wait(60) == 1
    assert "is in use by another priorwatch" in second.log()
    client.publish("s/a", "1")
    assert client.expect("decision")[0]["seq"] == 1
