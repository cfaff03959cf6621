"""NATS, and the cluster recipe of examples/cluster."""

import json
import random
import time
from collections import deque
from contextlib import suppress

import aiomqtt
import pytest

from tests.rig.brokers import EXAMPLES, NATS, Nats, nats_cluster
from tests.rig.clients import Client
from tests.rig.daemons import Daemon
from tests.rig.processes import until

pytestmark = pytest.mark.skipif(not NATS, reason="needs nats-server, which is not installed")


@pytest.fixture
def nodes(tmp_path, running):
    nodes = [running(node) for node in nats_cluster(tmp_path)]
    until(lambda: any("metadata leader" in node.log() for node in nodes))
    return nodes


def send(node, readings):
    """As sensors do: NATS hangs up on a publisher while it elects a leader, and they send that reading again."""
    left = deque(readings)

    def attempt():
        with suppress(aiomqtt.MqttError), Client(node.port, "nothing", qos=0) as sensor:
            while left:
                sensor.publish(f"sensors/{left[0][0]}", left[0][1])
                left.popleft()
        return not left

    until(attempt, 120)


def test_two_daemons_equal_one_though_a_node_is_killed(tmp_path, nodes, running):
    daemons = []
    for partition in (0, 1):
        daemon = Daemon(tmp_path / f"daemon{partition}", "", {})
        daemon.config.write_text((EXAMPLES / "cluster/daemon.yaml").read_text())
        daemon.env = {f"NODE{k + 1}": nodes[(partition + k) % 3].url for k in range(3)}
        daemon.env |= {"PARTITION": str(partition), "PRIORWATCH_HTTP": f"127.0.0.1:{daemon.port}"}
        daemons.append(running(daemon).ready())
    client, rng, now = running(Client(nodes[2].port, qos=0)), random.Random(1), time.time()
    readings = [
        (f"f{i % 8}", json.dumps({"celsius": round(rng.gauss(-16, 1), 2), "time": now + i / 100})) for i in range(800)
    ]

    def heard():
        return {json.dumps(decision) for decision in client.payloads("decision")}

    send(nodes[2], readings[:400])
    until(lambda: len(heard()) == 400)
    nodes[0].kill()
    daemons[0].wait_for_log("connected to", 2)
    send(nodes[2], readings[400:])
    until(lambda: len(heard()) >= 800, 120, lambda: f"{len(heard())} {daemons[0].log()} {daemons[1].log()}")
    alone = daemons[0].replay([(f"part/0/{name}", payload) for name, payload in readings], "decision")
    assert heard() == {json.dumps(decision) for decision in alone}
    assert all(0 < daemon.metric("priorwatch_readings_total") < 800 for daemon in daemons)


def test_a_topic_that_nats_hangs_up_on_stops_nothing_else(tmp_path, running):
    broker = running(Nats(tmp_path))
    daemon = running(Daemon(tmp_path, broker.url, {"m": {"topic": "gateway", "value": "v", "id": "id"}})).ready()
    client = running(Client(broker.port))
    client.publish("gateway", '{"id": "a blank", "v": 1}', '{"id": "fine", "v": 2}')
    until(lambda: client.payloads("decision/m/fine"), 120, daemon.log)
    assert daemon.stop() == 0
    assert "m/a blank: it closes the connection" in daemon.log()


def test_a_refused_subscription_is_named(tmp_path, running):
    broker = running(Nats(tmp_path))
    daemon = running(Daemon(tmp_path, broker.url, {"m": {"topic": "a blank/+"}}))
    daemon.wait_for_log("the broker refused the subscription to a blank/+")
    assert daemon.get("/healthz")[0] == 503
