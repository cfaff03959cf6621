"""The listening that `init` does."""

import asyncio
import contextlib
import secrets
import signal
import sys
import time
from datetime import UTC, datetime

from rich.console import Console

from priorwatch.cli.exits import FAILED, fail
from priorwatch.config.mqtt import MqttSettings
from priorwatch.daemon.mqtt.connection import BrokerError, Connection, Packet
from priorwatch.discover.heard import Census
from priorwatch.discover.report import progress
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.messages import Message

TICK = 0.1


async def listen(mqtt: MqttSettings, filters: list[str], seconds: float) -> Census:
    """Listen until the time is up, Ctrl-C is pressed or the connection is lost. No session is left on the broker."""
    offset = datetime.now().astimezone().tzinfo or UTC  # It is known even where the machine's zone has no name.
    address, census = mqtt.addresses()[0], Census(Zone(offset))
    try:
        connection = await Connection.open(mqtt, address, f"priorwatch-{secrets.token_hex(6)}")
    except BrokerError as error:
        fail(f"Cannot connect to {address}: {str(error).replace('mqtt.username', '--username')}", FAILED)
    unacknowledged: list[Packet] = []

    def receive(packet: Packet) -> None:
        census.hear(Message(packet.topic, packet.payload, 0, packet.retain, time.time()))
        if packet.qos:
            unacknowledged.append(packet)

    interrupted = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, interrupted.set)
    receiving = asyncio.create_task(connection.listen(receive))
    try:
        if refused := await connection.subscribe(filters):
            fail(f"The broker refused the subscription to {', '.join(refused)}: give a --topic that it allows", FAILED)
        print(f"Listening to {address} for {seconds:g}s. Ctrl-C ends it early.", file=sys.stderr)
        end = time.monotonic() + seconds
        with Console(stderr=True).status("") as status:
            while time.monotonic() < end and not interrupted.is_set():
                status.update(progress(census))
                await asyncio.sleep(TICK)
                if receiving.done():
                    receiving.result()
                packets, unacknowledged = unacknowledged, []
                await connection.acknowledge(packets)
    except BrokerError as error:
        print(f"Stopped listening to {address}: {error}", file=sys.stderr)
    finally:
        receiving.cancel()
        with contextlib.suppress(asyncio.CancelledError, BrokerError):
            await receiving
        await connection.close()
    return census
