"""`priorwatch demo`"""

import asyncio
import importlib.util
import signal
from typing import Annotated

import typer

from priorwatch.cli.exits import FAILED, fail, require_posix


def demo(seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None) -> None:
    """Watch the daemon catch faults in simulated sensors, on a broker of its own."""
    require_posix()
    if importlib.util.find_spec("amqtt") is None:
        fail("The demo's broker is missing: install priorwatch with its extra, as in pip install '.[demo]'", FAILED)
    asyncio.run(_show(seconds))


async def _show(seconds: float | None) -> None:
    from priorwatch.demo.show import show

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await show(stop, seconds)
