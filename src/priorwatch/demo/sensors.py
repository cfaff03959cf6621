"""Sensors that are healthy, fail one after another, are repaired, and start over."""

import asyncio
import itertools
import math
import random
import time

import orjson

from priorwatch.core.times import HOUR
from priorwatch.daemon.mqtt.connection import Connection
from priorwatch.daemon.mqtt.parcel import Parcel
from priorwatch.engine.messages import Message

PER_SECOND = 10
REPAIR = 45
CYCLE = 75
LOGGED_HOURS = 10 * 24
"""It takes days to learn how fridges go together, so they begin by sending their log."""

STORY = (
    "At 3 s the cellar freezer's probe glitches once, which is no alarm. Then the kitchen freezer fails (5 s), "
    "a bearing gets noisy (10 s), an oven probe drifts (13 s) and a pipe bursts (21 s). "
    f"Four fridges all grow warm (27 s), which is one alarm. All is repaired at {REPAIR} s."
)


def fridges(moment: float, warming: float, noise: random.Random) -> dict[str, object]:
    """They share the shop's air."""
    shared = 4 + warming + noise.gauss(0, 0.25)
    return {f"demo/fridge/{k}": {"c": round(noise.gauss(shared + 0.3 * k, 0.1), 2), "t": moment} for k in range(1, 5)}


def readings(tick: int, noise: random.Random) -> dict[str, object]:
    """Each topic's payload at this tick."""
    t = tick % (CYCLE * PER_SECOND) / PER_SECOND

    def broken_for(start: float) -> float:
        return t - start if start < t < REPAIR else 0.0

    oven = 180 + 25 * math.sin(tick / 40)
    return fridges(time.time(), min(0.8 * broken_for(27), 4), noise) | {
        "demo/freezer/kitchen": round(noise.gauss(-6 - 12 * math.exp(-broken_for(5) / 8), 0.3), 1),
        "demo/freezer/cellar": 85 if t == 3 else round(noise.gauss(-20, 0.3), 1),
        "demo/pump/vibration": round(noise.gauss(0, 3.5 if broken_for(10) else 1), 2),
        "demo/oven": {
            "left": round(noise.gauss(oven + min(0.3 * broken_for(13), 4), 0.15), 2),
            "right": round(noise.gauss(oven, 0.15), 2),
        },
        "demo/water/pressure": round(noise.gauss(2.1 if broken_for(21) else 3.2, 0.04), 2),
    }


async def _publish(connection: Connection, payloads: dict[str, object]) -> None:
    await connection.publish(Parcel([Message(topic, orjson.dumps(payload)) for topic, payload in payloads.items()]))


async def simulate(connection: Connection) -> None:
    noise, loop = random.Random(1), asyncio.get_running_loop()
    now = time.time()
    for ago in range(LOGGED_HOURS, 0, -1):
        await _publish(connection, fridges(now - ago * HOUR, 0.0, noise))
    start = loop.time()
    for tick in itertools.count():
        await _publish(connection, readings(tick, noise))
        await asyncio.sleep(start + (tick + 1) / PER_SECOND - loop.time())
