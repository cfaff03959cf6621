"""Sensors that are healthy, fail one after another, are repaired, and start over."""

import asyncio
import itertools
import math
import random

import orjson

from priorwatch.daemon.mqtt.connection import Connection, Parcel
from priorwatch.engine.messages import Message

PER_SECOND = 10
REPAIR = 45
CYCLE = 75
STORY = (
    "At 3 s the cellar freezer's probe glitches once, which is no alarm. Then the kitchen freezer fails (5 s), "
    "a bearing gets noisy (10 s), an oven probe drifts (13 s) and a pipe bursts (21 s). "
    f"Four fridges all grow warm (27 s), which is one alarm. All is repaired at {REPAIR} s."
)


def readings(tick: int, noise: random.Random) -> dict[str, object]:
    """Each topic's payload at this tick."""
    t = tick % (CYCLE * PER_SECOND) / PER_SECOND

    def broken_for(start: float) -> float:
        return t - start if start < t < REPAIR else 0.0

    oven = 180 + 25 * math.sin(tick / 40)
    fridge = 4 + min(0.6 * broken_for(27), 3)
    return {
        **{f"demo/fridge/{k}": round(noise.gauss(fridge + 0.3 * k, 0.1), 2) for k in range(1, 5)},
        "demo/freezer/kitchen": round(noise.gauss(-6 - 12 * math.exp(-broken_for(5) / 8), 0.3), 1),
        "demo/freezer/cellar": 85 if t == 3 else round(noise.gauss(-20, 0.3), 1),
        "demo/pump/vibration": round(noise.gauss(0, 3.5 if broken_for(10) else 1), 2),
        "demo/oven": {
            "left": round(noise.gauss(oven + min(0.3 * broken_for(13), 4), 0.15), 2),
            "right": round(noise.gauss(oven, 0.15), 2),
        },
        "demo/water/pressure": round(noise.gauss(2.1 if broken_for(21) else 3.2, 0.04), 2),
    }


async def simulate(connection: Connection) -> None:
    noise, loop = random.Random(1), asyncio.get_running_loop()
    start = loop.time()
    for tick in itertools.count():
        messages = [Message(topic, orjson.dumps(payload)) for topic, payload in readings(tick, noise).items()]
        await connection.publish(Parcel(messages))
        await asyncio.sleep(start + (tick + 1) / PER_SECOND - loop.time())
