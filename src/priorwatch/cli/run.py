"""`priorwatch run`"""

import asyncio
import enum
import signal
from pathlib import Path
from typing import Annotated

import typer

from priorwatch.cli.exits import FAILED, ConfigArgument, fail, load_or_fail, require_posix
from priorwatch.config.load import Config


class LogFormat(enum.StrEnum):
    TEXT = "text"
    JSON = "json"


def run(
    config: ConfigArgument,
    log_format: Annotated[LogFormat, typer.Option(help="How to write the log.")] = LogFormat.TEXT,
) -> None:
    """Run the daemon. SIGTERM stops it cleanly, and SIGHUP reloads the config."""
    require_posix()
    from priorwatch.daemon import logs
    from priorwatch.daemon.state.file import StateError

    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # A reload during the start would kill the process.
    loaded = load_or_fail(config)
    logs.set_up(as_json=log_format is LogFormat.JSON)
    try:
        asyncio.run(_serve(config, loaded))
    except StateError as error:
        fail(error, FAILED)


async def _serve(path: Path, config: Config) -> None:
    from priorwatch.daemon.logs import log
    from priorwatch.daemon.start import started

    async with started(config) as service:
        for sentence in config.settings.doubts():
            log.warning("%s", sentence)
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, service.stop)
        loop.add_signal_handler(signal.SIGINT, service.stop)
        loop.add_signal_handler(signal.SIGHUP, service.reload, path)
        await service.run()
