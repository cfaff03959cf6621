"""The demo from start to end."""

import asyncio
import contextlib
import logging
import tempfile
from importlib.resources import files
from pathlib import Path

from rich.console import Console
from rich.live import Live

from priorwatch.config.load import Config, load
from priorwatch.daemon.logs import log
from priorwatch.daemon.mqtt.connection import Connection, Packet
from priorwatch.daemon.start import started
from priorwatch.demo.broker import embedded_broker, free_port
from priorwatch.demo.sensors import STORY, simulate
from priorwatch.demo.view import LiveView


def _config(folder: Path, port: int) -> Config:
    path = folder / "demo.yaml"
    monitors = files(__package__).joinpath("monitors.yaml").read_text("utf-8")
    own = f"mqtt: {{url: 'mqtt://127.0.0.1:{port}', protocol: 3.1.1}}\nstate: demo.db\nhttp: 127.0.0.1:0\n"
    path.write_text(own + monitors, "utf-8")
    return load(path)


async def show(stop: asyncio.Event, seconds: float | None) -> None:
    """Run until stopped, or for this long."""
    log.setLevel(logging.ERROR)  # The view tells of the alarms.
    port, console = free_port(), Console(highlight=False)
    async with contextlib.AsyncExitStack() as stack:
        config = _config(Path(stack.enter_context(tempfile.TemporaryDirectory())), port)
        await stack.enter_async_context(embedded_broker(port))
        service = await stack.enter_async_context(started(config, trusting=True))
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        daemon = tasks.create_task(service.run())
        while service.health.problem():
            await asyncio.sleep(0.02)

        console.print(f"[bold]priorwatch demo[/]  {STORY}\n")
        console.print(f"  Status page  {service.page_url}  (try Acknowledge and Mute)", soft_wrap=True)
        console.print(f"  Subscribe    mosquitto_sub -h 127.0.0.1 -p {port} -v -t 'priorwatch/alarm/#'", soft_wrap=True)
        console.print("  Stop         Ctrl-C\n")

        view = LiveView()

        def receive(packet: Packet) -> None:
            line = view.receive(packet.topic, packet.payload)
            if line and not console.is_terminal:
                console.print(line, soft_wrap=True)

        mqtt = config.settings.mqtt
        connection = await Connection.open(mqtt, mqtt.addresses()[0], "demo")
        await connection.subscribe(["priorwatch/#"], qos=0)
        others = [tasks.create_task(connection.listen(receive)), tasks.create_task(simulate(connection))]
        if console.is_terminal:
            others.append(tasks.create_task(_redraw(view, console)))
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), seconds)
        for task in others:
            task.cancel()
        await connection.close()
        service.stop()
        await daemon


async def _redraw(view: LiveView, console: Console) -> None:
    with Live(view, console=console, auto_refresh=False) as live:
        while True:
            await asyncio.sleep(0.2)
            live.refresh()
