"""Real brokers: one that may only be read, and a second one for the outputs."""

import json
import re
import socketserver
import threading
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.rig.brokers import Mosquitto
from tests.rig.clients import Client
from tests.rig.daemons import Daemon
from tests.rig.processes import until
from tests.rig.storm import essence, storm
from tests.rig.wire import packet, text

pytestmark = pytest.mark.usefixtures("needs_mosquitto")
LIMIT = {"m": {"topic": "s/+", "test": {"kind": "limit", "above": 5}}}


@pytest.fixture
def plant(tmp_path, running):
    """Anyone may publish readings, and the user `watcher` may only read them. It logs every packet."""
    (tmp_path / "plant").mkdir()
    (tmp_path / "acl").write_text("topic readwrite #\nuser watcher\ntopic read s/#\n")
    return running(Mosquitto(tmp_path / "plant", f"allow_anonymous true\nacl_file {tmp_path}/acl\nlog_type all"))


def start(tmp_path, running, plant, output, **mqtt):
    mqtt |= {"username": "watcher", "client_id": "watcher"}
    return running(Daemon(tmp_path / "daemon", plant.url, LIMIT, mqtt, output=output, homeassistant=True))


def was_only_read(plant):
    log = plant.log()
    return "SUBSCRIBE from watcher" in log and "PUBLISH from watcher" not in log and "Will message specified" not in log


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_read_only_broker_is_healthy_and_no_publication_is_attempted(tmp_path, running, plant, protocol):
    daemon = start(tmp_path, running, plant, False, protocol=protocol).ready()
    with Client(plant.port) as sensor:
        sensor.publish("s/a", "9", "9")
    daemon.wait_for_log("ALARM")
    assert daemon.get("/healthz")[0] == 200
    assert daemon.stop() == 0
    assert was_only_read(plant)


def test_the_recipe_for_the_things_stack_needs_no_bridge(tmp_path, running):
    page = (Path(__file__).parents[2] / "docs/devices.md").read_text().partition("## The Things Stack")[2]
    topic, payload, recipe = re.search(r"```text\n(\S+) (.*?)\n```\s+```yaml\n(.*?)```", page, re.S).groups()
    config, kinds = YAML(typ="safe").load(recipe), set()

    class ThingsStack(socketserver.StreamRequestHandler):
        """It keeps no session, grants QoS 0, and refuses every filter outside the application."""

        def handle(self):
            while head := self.rfile.read(2):
                body = self.rfile.read(head[1])
                kinds.add(head[0] >> 4)
                if head[0] == 0x10:
                    self.wfile.write(packet(0x20, b"\0\0"))
                elif head[0] == 0xA2:
                    self.wfile.write(packet(0xB0, body[:2]))
                elif head[0] == 0x82:
                    is_ours = body[2:-1] == text(config["monitors"]["frost"]["topic"])
                    self.wfile.write(packet(0x90, body[:2] + (b"\0" if is_ours else b"\x80")))
                    self.wfile.write(packet(0x30, text(topic) + payload.encode()))

    server = running(socketserver.TCPServer(("127.0.0.1", 0), ThingsStack))
    threading.Thread(target=server.handle_request, daemon=True).start()
    url = config["mqtt"]["url"] = f"mqtt://127.0.0.1:{server.server_address[1]}"
    daemon = running(Daemon(tmp_path, url, **config)).ready()
    until(lambda: daemon.metric("priorwatch_readings_total") == 1)
    assert daemon.stop() == 0
    assert kinds <= {1, 8, 10, 12, 14}  # CONNECT, SUBSCRIBE, UNSUBSCRIBE, PINGREQ and DISCONNECT.


def test_a_second_broker_has_the_alarms_the_status_and_the_commands(tmp_path, running, plant):
    ours = Mosquitto(tmp_path)
    daemon = start(tmp_path, running, plant, {"url": ours.url})
    until(lambda: f"waiting for the output broker, {ours.url}" in daemon.get("/healthz")[1])
    until(lambda: daemon.metric("priorwatch_subscribed"))
    with Client(plant.port) as sensor:
        sensor.publish("s/a", "9", "9")
    daemon.wait_for_log("ALARM")
    client = running(Client(running(ours).port, "#"))
    daemon.ready()
    until(lambda: [alarm["state"] for alarm in client.payloads("alarm")][-1:] == ["alarm"])
    client.publish("priorwatch/command/m/a", "ack Ada")
    assert until(lambda: client.payloads("alarm")[-1]["acknowledged"])["by"] == "Ada"
    [discovery, *_] = [one for one in client.heard if one.topic.matches("homeassistant/device/#")]
    assert json.loads(discovery.payload)["availability_topic"] == "priorwatch/status"
    daemon.kill()
    assert client.expect("status", 2) == ["online", "offline"]
    assert was_only_read(plant)


def test_the_output_may_be_the_same_broker_and_is_not_given_the_login_for_reading(tmp_path, running, plant):
    client = running(Client(plant.port))
    daemon = start(tmp_path, running, plant, plant.url).ready()
    client.publish("s/a", "1")
    assert client.expect("decision")[0]["seq"] == 1
    assert "trying again" not in daemon.log()


def test_a_login_that_the_output_broker_refuses_names_its_key(tmp_path, running, plant):
    ours = running(Mosquitto(tmp_path, "allow_anonymous false"))
    start(tmp_path, running, plant, {"url": ours.url}).wait_for_log("check output.username")


def test_kills_of_the_daemon_and_of_each_broker_in_turn_change_nothing(tmp_path):
    published, expected = storm(tmp_path, "5", False, 3000, kills=2, broker_kills=2, two=True)
    assert sorted(map(essence, published)) == sorted(map(essence, expected))
