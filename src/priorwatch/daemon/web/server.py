"""The HTTP server, which is never a reason for the monitoring to stop."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import AsyncIterator

from aiohttp import web
from aiohttp.http import HttpProcessingError

from priorwatch.config.fields import Invalid
from priorwatch.config.http import HttpSettings
from priorwatch.config.mqtt import authority
from priorwatch.daemon.logs import log
from priorwatch.daemon.web.access import is_loopback, local_names_only, password_only
from priorwatch.daemon.web.parts import Parts
from priorwatch.daemon.web.routes import Routes

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'self'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

MOST_CONNECTIONS = 128
"""A further connection closes the oldest. So idle ones keep nobody out, and cannot use up the daemon's open files."""

ACCEPTED_AT_ONCE = 16
WITHOUT_SERVER = "monitoring goes on, with no status page, metrics or health check"


@contextlib.asynccontextmanager
async def serving(settings: HttpSettings, parts: Parts, trusting: bool = False) -> AsyncIterator[str | None]:
    """Serve the daemon, and yield the page's URL; or log why that cannot be done, and yield None.

    If it is `trusting`, as in the demo, its actions need no password.
    """
    host, port = settings.listen
    try:
        password = settings.read_password()
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except Invalid as error:
        log.error("http.password_file %s: %s", error, WITHOUT_SERVER)
        yield None
        return
    except (OSError, TypeError, UnicodeError) as error:  # The last two are what a malformed name raises.
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        remedy = "set `http` to another address and restart"
        log.error("cannot listen on %s (%s): %s; %s", authority(host, port), cause, WITHOUT_SERVER, remedy)
        yield None
        return

    bound, port = listener.getsockname()[:2]
    app = web.Application(client_max_size=8192)
    if is_loopback(bound):
        app.middlewares.append(local_names_only(host))
    if password:
        app.middlewares.append(password_only(password))
    app.add_routes(Routes(parts, can_act=trusting or bool(password)).table())
    app.on_response_prepare.append(_add_headers)
    async with _running(app, listener):
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, host)
        url = f"http://{authority(reachable, port)}/"
        log.info("status page at %s%s", url, "" if reachable == host else ", and on every other interface")
        yield url


@contextlib.asynccontextmanager
async def _running(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    logger = log.getChild("http")
    logger.addFilter(_is_our_fault)
    runner = web.AppRunner(app, access_log=None, logger=logger, shutdown_timeout=0.5, keepalive_timeout=75.0)
    await runner.setup()
    server = runner.server
    assert server is not None

    def accept() -> web.RequestHandler:
        transports = [one.transport for one in server.connections if one.transport and not one.transport.is_closing()]
        for transport in transports[:-MOST_CONNECTIONS]:
            transport.abort()
        return server()

    try:
        listening = await asyncio.get_running_loop().create_server(accept, sock=listener, backlog=ACCEPTED_AT_ONCE)
        listener.listen(socket.SOMAXCONN)  # asyncio has made the kernel's queue as short as its own batch.
        with contextlib.closing(listening):
            yield
    finally:
        await runner.cleanup()


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A client that sends a malformed request, or hangs up, does not get to fill the log."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | ConnectionError))
