"""`priorwatch simulate`"""

import asyncio
import contextlib
import secrets
from typing import Annotated

import typer

from priorwatch.cli.exits import FAILED, ConfigArgument, fail, load_or_fail
from priorwatch.config.mqtt import MqttSettings
from priorwatch.daemon.mqtt.connection import BrokerError, Connection
from priorwatch.demo import sensors


def simulate(
    config: ConfigArgument,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
) -> None:
    """Publish the demo's simulated sensors, under demo/, to the broker of a config."""
    mqtt = load_or_fail(config).settings.mqtt
    try:
        asyncio.run(_publish(mqtt, seconds))
    except BrokerError as error:
        fail(f"{mqtt.addresses()[0]}: {error}", FAILED)


async def _publish(mqtt: MqttSettings, seconds: float | None) -> None:
    connection = await Connection.open(mqtt, mqtt.addresses()[0], f"simulated{secrets.token_hex(6)}")
    try:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(sensors.simulate(connection), seconds)
    finally:
        await connection.close()
