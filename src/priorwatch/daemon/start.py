"""Putting the daemon together: its state file, its service and whatever else reads the events."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from priorwatch.config.load import Config
from priorwatch.daemon.history.keeper import History
from priorwatch.daemon.logs import log
from priorwatch.daemon.notify.notifier import Notifier
from priorwatch.daemon.release import release
from priorwatch.daemon.service import Service
from priorwatch.daemon.state.file import explained, open_state
from priorwatch.engine.output.sentences import counted

RETRY_FAULT = 30.0


@contextlib.asynccontextmanager
async def started(config: Config, trusting: bool = False) -> AsyncIterator[Service]:
    """A service with its state loaded and its status page up. Raise StateError if the state cannot be used.

    If it is `trusting`, the page's actions need no password.
    """
    log.info("priorwatch %s", release())
    path = config.settings.state
    async with contextlib.AsyncExitStack() as stack:
        store = stack.enter_context(open_state(path))
        with explained(path):
            service = Service(config, store)
            history, notifier = History(service, store), Notifier(service, store)
        streams = service.engine.stream_count()
        log.info(
            "%s, %s, state in %s", counted(len(service.engine.monitors), "monitor"), counted(streams, "stream"), path
        )
        if config.settings.http:
            from priorwatch.daemon.web.parts import Parts
            from priorwatch.daemon.web.server import serving  # With `http: false`, its memory is saved.

            server = serving(config.settings.http, Parts(service, history, notifier), trusting)
            service.page_url = await stack.enter_async_context(server)
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        for name, work in (("history", history.run), ("notifications", notifier.run)):
            stack.callback(tasks.create_task(_keep_running(name, work)).cancel)
        yield service


async def _keep_running(name: str, work: Callable[[], Awaitable[None]]) -> None:
    """A fault in this work must not end the monitoring."""
    while True:
        try:
            await work()
        except Exception:
            log.exception("a fault in priorwatch interrupted its %s; trying again", name)
            await asyncio.sleep(RETRY_FAULT)
