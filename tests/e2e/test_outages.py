"""The broker, the network and the disk fail, and the daemon carries on."""

import resource
import time

import pytest

from priorwatch.config.mqtt import MqttSettings
from priorwatch.daemon.mqtt import connection as connection_module
from priorwatch.daemon.mqtt.connection import BrokerError, Connection
from tests.rig.brokers import Mosquitto
from tests.rig.clients import Client
from tests.rig.daemons import Daemon
from tests.rig.processes import free_port, until
from tests.rig.proxy import Proxy
from tests.rig.storm import essence, storm
from tests.rig.wire import Publisher

pytestmark = pytest.mark.usefixtures("needs_mosquitto")
LIMIT = {"topic": "s/+", "test": {"kind": "limit", "above": 5}}


def fill_the_disk(daemon):
    size = daemon.state.with_name("priorwatch.db-wal").stat().st_size
    resource.prlimit(daemon.child.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def free_the_disk(daemon):
    resource.prlimit(daemon.child.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


@pytest.mark.parametrize(("protocol", "constant", "readings"), [("5", True, 72_000), ("3.1.1", False, 6000)])
def test_kills_and_reloads_lose_nothing_and_count_nothing_twice(tmp_path, protocol, constant, readings):
    published, expected = storm(tmp_path, protocol, constant, readings, kills=6, broker_kills=2, reloads=2)
    assert sorted(map(essence, published)) == sorted(map(essence, expected))


def test_a_backlog_longer_than_there_are_packet_ids_counts_once_and_in_order(start, broker, client):
    counter = {"topic": "s/+", "value": "v", "time": "t", "publish": "changes", "test": {"above": 5}}
    daemon, now = start({"m": counter}), time.time()
    daemon.stop()
    with Publisher(broker.port) as publisher:
        publisher.publish(
            [("s/a", b'{"v": %d, "t": %.3f}' % (9 * (i >= 69_998), now + i / 1000)) for i in range(70_000)]
        )
    daemon.start()
    assert client.expect("decision", 2)[-1]["seq"] == 70_000
    assert daemon.metric("priorwatch_skips_total") == 0  # Neither a repeat nor a late one.


def test_a_broker_that_comes_late_and_second_in_the_list(tmp_path, running):
    broker = Mosquitto(tmp_path)
    daemon = running(Daemon(tmp_path, [f"mqtt://127.0.0.1:{free_port()}", broker.url], {"m": LIMIT}))
    daemon.wait_for_log("trying again", 2)
    assert daemon.get("/healthz")[0] == 503
    client = running(Client(running(broker).port))
    daemon.ready()
    client.publish("s/a", "1")
    assert client.expect("decision")[0]["seq"] == 1


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_broker_restart_restores_the_alarm(start, broker, running, end):
    daemon = start({"m": LIMIT})
    with Client(broker.port) as client:
        client.publish("s/a", "9", "9")
        raised = client.expect("alarm", 2)[-1]
    getattr(broker, end)()
    daemon.wait_for_log("trying again")
    client = running(Client(broker.start().port))
    daemon.ready()
    assert client.expect("alarm")[0] == raised
    client.publish("s/a", "9")
    assert client.expect("decision")[-1]["seq"] == 3
    assert ("lost our session" in daemon.log()) == (end == "kill")


async def test_a_connection_that_goes_dead_is_noticed(broker, running, monkeypatch):
    monkeypatch.setattr(connection_module, "KEEPALIVE", 1)
    monkeypatch.setattr(connection_module, "PATIENCE", 1.0)
    proxy = running(Proxy(broker.port))
    mqtt = MqttSettings(url=proxy.url)
    connection = await Connection.open(mqtt, mqtt.addresses()[0], "watcher")
    proxy.go_dead()
    with pytest.raises(BrokerError, match="does not answer"):
        await connection.listen(print)
    await connection.close()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_backlog_gives_no_false_rate_and_no_false_repeats(start, client, protocol):
    monitors = {"rate": {"topic": "count", "rate": "1s"}, "same": {"topic": "same", "repeat_window": "10s"}}
    daemon = start(monitors, mqtt={"protocol": protocol})
    client.publish("count", "0")
    began = time.time()
    assert daemon.stop() == 0
    client.publish_all([message for i in range(1, 51) for message in (("count", str(i)), ("same", "1"))])
    daemon.start()
    assert len(client.expect("decision/same", 50)) == 50
    assert not client.payloads("decision/rate")
    until(lambda: client.publish("count", "51") or client.payloads("decision/rate"))
    assert 51 / (time.time() - began + 1) < client.payloads("decision/rate")[0]["value"] < 51 / 0.2


def test_a_backlog_of_huge_messages_wedges_nothing(start, client):
    daemon = start({"m": LIMIT})
    daemon.stop()
    client.publish("s/a", *[bytes(20 << 20)] * 15, "1")
    daemon.start()
    assert client.expect("decision")[0]["seq"] == 1
    assert daemon.log().count("connected to") == 1


def test_a_backlog_of_large_messages_is_judged_in_order_and_in_bounded_memory(start, broker, client):
    daemon = start({"m": LIMIT})
    daemon.stop()
    with Publisher(broker.port) as publisher:
        for i in range(300):
            publisher.publish([("s/a", b"%d" % i + b" " * 1_000_000)])
    daemon.start()
    assert [decision["value"] for decision in client.expect("decision", 300)] == list(range(300))
    assert daemon.megabytes(peak=True) < 200
    assert daemon.log().count("connected to") == 1


def test_a_takeover_is_named_and_is_no_tight_loop(start, broker):
    daemon = start({"m": LIMIT}, mqtt={"client_id": "same"})
    with Client(broker.port, identifier="same"):
        daemon.wait_for_log("client id same was taken over")
    daemon.wait_for_log("connected to", 2)
    assert daemon.ready().metric("priorwatch_connections_total") == 2


def test_a_full_disk_acknowledges_nothing_and_recovers(start, client):
    daemon = start({"m": LIMIT})
    client.publish("s/a", "1")
    client.expect("decision")

    fill_the_disk(daemon)
    client.publish("s/a", "2", "3")
    until(lambda: "cannot save" in daemon.get("/healthz")[1])
    assert client.expect("status", 2) == ["online", "offline"]
    assert len(client.payloads("decision")) == 1
    free_the_disk(daemon)
    assert [d["value"] for d in client.expect("decision", 3)] == [1, 2, 3]
    daemon.ready()

    fill_the_disk(daemon)
    client.publish("s/a", "4")
    until(lambda: daemon.get("/healthz")[0] == 503)
    daemon.kill()
    daemon.start()
    until(lambda: client.payloads("decision")[-1]["value"] == 4)  # It was not acknowledged, so it came again.
    assert client.payloads("decision")[-1]["seq"] == 4

    fill_the_disk(daemon)
    client.publish("s/a", "5")
    assert daemon.stop() == 0
    assert client.payloads("status")[-1] == "offline"


def test_overload_drops_and_counts_qos_0_and_keeps_qos_1(start, broker):
    daemon = start({f"m{i}": LIMIT | {"publish": "changes"} for i in range(3)} | {"sure": {"topic": "sure"}})
    flood = [("s/a", b" " * 2000 + b"1")] * 10_000
    with Publisher(broker.port) as publisher:
        fill_the_disk(daemon)  # A stuck disk makes any load an overload.
        for _ in range(3):
            publisher.publish(flood, qos=0)
            publisher.publish([("sure", b"1")] * 100)
    until(lambda: daemon.metric("priorwatch_dropped_messages_total"))
    free_the_disk(daemon)

    def accounted():
        return daemon.metric("priorwatch_readings_total") + 3 * daemon.metric("priorwatch_dropped_messages_total")

    until(lambda: accounted() == 3 * 30_000 + 300, explain=accounted)
    assert "dropping QoS 0" in daemon.log()
    assert daemon.megabytes(peak=True) < 150
