"""Brokers that offer less, lose messages, or pass on what the client library cannot read."""

import asyncio
import subprocess
from contextlib import suppress

import pytest

from priorwatch.config.mqtt import MqttSettings
from priorwatch.daemon.mqtt.connection import BrokerError, Connection
from tests.rig.brokers import Mosquitto
from tests.rig.clients import Client
from tests.rig.daemons import Daemon
from tests.rig.processes import until
from tests.rig.wire import Publisher, packet

pytestmark = pytest.mark.usefixtures("needs_mosquitto")
LIMIT = {"m": {"topic": "s/+", "test": {"kind": "limit", "above": 5}}}


@pytest.fixture
def start_on(tmp_path, running):
    """Starts Mosquitto with these settings, a client and the daemon. Gives all three."""

    def start(settings, **mqtt):
        broker = running(Mosquitto(tmp_path, f"allow_anonymous true\n{settings}"))
        client = running(Client(broker.port))
        return broker, client, running(Daemon(tmp_path, broker.url, LIMIT, mqtt)).ready()

    return start


def test_a_property_that_the_client_refuses_costs_nothing(start, broker, client):
    daemon = start(LIMIT)
    for qos in "01":
        command = f"mosquitto_pub -h 127.0.0.1 -p {broker.port} -V 5 -q {qos} -t s/a -m {qos} -D publish response-topic"
        subprocess.run([*command.split(), "reply/#"], check=True)
    assert [decision["value"] for decision in client.expect("decision", 2)] == [0, 1]
    assert daemon.log().count("connected to") == 1


def test_a_broker_with_neither_retained_messages_nor_qos_1_is_used_and_named(start_on):
    broker, _, daemon = start_on("retain_available false\nmax_qos 0")
    with Client(broker.port, qos=0) as client:
        client.publish("s/a", "9", "9", qos=0)
        assert client.expect("alarm", 2)[-1]["state"] == "alarm"
    assert "retains nothing" in daemon.log()
    assert "only QoS 0" in daemon.log()
    assert daemon.stop() == 0
    assert "trying again" not in daemon.log()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_backlog_that_mosquitto_cuts_is_reported_and_is_not_ok(start_on, protocol):
    broker, client, daemon = start_on("max_queued_messages 1000", protocol=protocol)
    daemon.configure({"m": LIMIT["m"] | {"publish": "changes"}})
    client.publish("s/a", *["1", "1.1"] * 5)
    client.expect("alarm", 2)
    daemon.stop()
    with Publisher(broker.port) as publisher:
        publisher.publish([("s/a", b"1")] * 1000 + [("s/a", b"9")] * 50)
    daemon.start().wait_for_log("the broker dropped at least ")
    reported = int(daemon.log().split("dropped at least ")[1].split()[0])
    lost = 1050 - daemon.metric("priorwatch_readings_total")
    assert 0 < lost <= reported <= lost + 3  # The full queue may also drop the echoes of the daemon's own messages.
    assert [alarm["state"] for alarm in client.expect("alarm", 3)] == ["learning", "ok", "learning"]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_an_acl_that_drops_the_alarms_is_offline_and_unhealthy(tmp_path, start_on, protocol):
    (tmp_path / "acl").write_text("topic read #\ntopic write s/#\ntopic write priorwatch/status\n")
    _, client, daemon = start_on(f"acl_file {tmp_path}/acl", protocol=protocol)
    client.publish("s/a", "9")
    assert client.expect("status", 2) == ["online", "offline"]
    assert until(lambda: "alarms on priorwatch/alarm/m/a" in daemon.get("/healthz")[1])


def test_two_daemons_on_one_status_topic_both_say_so(tmp_path, start, broker, client, running):
    first, second = start(LIMIT), running(Daemon(tmp_path / "second", broker.url, {"other": {"topic": "t"}}))
    for daemon in (first, second):
        daemon.wait_for_log("give each its own mqtt.status_topic")
    second.kill()
    until(lambda: client.payloads("status")[-2:] == ["offline", "online"])
    first.ready()


async def connect_to_script(on_subscribe, on_connect=b"\x20\x03\0\0\0", on_unsubscribe=None):
    """A connection to an MQTT 5 broker that answers with what these give, and hangs up if that is None."""

    async def serve(reader, writer):
        server.close()
        while (head := await reader.read(2)) and head[0] != 0xE0:
            size = head[1] if head[1] < 128 else head[1] - 128 + 128 * (await reader.readexactly(1))[0]
            body = await reader.readexactly(size)
            answers = {0x10: lambda _: on_connect, 0x82: on_subscribe, 0xA2: on_unsubscribe}
            answer = answers.get(head[0], lambda _: b"")(body)
            if answer is None:
                break
            writer.write(answer)
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    mqtt = MqttSettings(url=f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}", protocol="5")
    return await Connection.open(mqtt, mqtt.addresses()[0], "watcher", "status")


def granted(request):
    """As AWS IoT Core answers a SUBSCRIBE whose filters each have one slash."""
    count = request[3:].count(b"/")
    return packet(0x90, request[:2] + b"\0" + b"\x01" * count) if count <= 8 else None


async def test_many_filters_are_asked_for_eight_at_a_time():
    connection = await connect_to_script(granted)
    assert await connection.subscribe([f"s/{i}" for i in range(200)]) == []
    await connection.close()


async def test_what_a_broker_offers_is_read_from_its_answer():
    properties = b"\x28\0\x11\0\0\x0e\x10"  # No wildcards, and sessions of an hour.
    connection = await connect_to_script(granted, packet(0x20, b"\0\0\x07" + properties))
    assert await connection.subscribe(["s/a", "s/+"]) == ["s/+"]
    assert (connection.offer.wildcards, connection.offer.session_seconds) == (False, 3600)
    await connection.close()


async def test_a_reason_code_is_given_in_words():
    with pytest.raises(BrokerError, match="refused the connection: this client is banned"):
        await connect_to_script(granted, b"\x20\x03\0\x8a\0")


async def test_a_topic_that_the_client_refuses_is_mended_and_can_be_acknowledged():
    bad = packet(0x32, b"\0\x05s/\xff\0#" + b"\0\x07" + b"\0" + b"21.5")
    connection, packets = await connect_to_script(lambda request: granted(request) + bad), asyncio.Queue()
    listening = asyncio.create_task(connection.listen(packets.put_nowait))
    await connection.subscribe(["s/+"])
    received = await asyncio.wait_for(packets.get(), 60)
    assert (received.topic, received.payload, received.mid) == ("s/\ufffd\ufffd\ufffd", b"21.5", 7)
    await connection.acknowledge([])
    await connection.acknowledge([received])
    listening.cancel()
    await connection.close()


async def test_a_fault_in_taking_a_message_is_not_blamed_on_the_broker():
    message = packet(0x30, b"\0\x03s/a\0" + b"21.5")
    connection = await connect_to_script(lambda request: granted(request) + message)
    listening = asyncio.create_task(connection.listen(lambda received: {}[received.topic]))
    with suppress(BrokerError):
        await connection.subscribe(["s/+"])
    with pytest.raises(KeyError, match="s/a"):
        await asyncio.wait_for(listening, 60)
    await connection.close()


@pytest.mark.parametrize("count", [1, 255, 3000])
async def test_a_round_trip_ends_behind_the_messages_that_came_before_its_answer(count):
    waiting = [packet(0x30, b"\0\x03s/a\0" + b"21.5") * count]

    def answer(request):
        return (waiting.pop() if waiting else b"") + packet(0xB0, request[:2] + b"\0\0")

    async def listen_late():
        await asyncio.sleep(0.05)
        await connection.listen(received.append)

    connection, received = await connect_to_script(granted, on_unsubscribe=answer), []
    listening = asyncio.create_task(listen_late())
    await connection.round_trip()
    assert len(received) == count
    listening.cancel()
    await connection.close()
