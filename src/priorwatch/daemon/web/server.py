"""The HTTP server: read-only, and never a reason for the monitoring to stop."""

import contextlib
import ipaddress
import logging
import socket
from collections.abc import AsyncIterator

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from priorwatch.daemon.logs import log
from priorwatch.daemon.web.daemon_view import DaemonView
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


@contextlib.asynccontextmanager
async def serving(address: tuple[str, int], daemon: DaemonView) -> AsyncIterator[str | None]:
    """Serve the daemon, and yield the page's URL; or log why that cannot be done, and yield None."""
    host, port = address
    try:
        listener = socket.create_server(address, family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError, UnicodeError) as error:  # The last two are what a malformed name raises.
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        log.error(
            "cannot listen on %s (%s): monitoring goes on, with no status page, metrics or health check; "
            "set `http` to another address and restart",
            _authority(host, port),
            cause,
        )
        yield None
        return

    bound, port = listener.getsockname()[:2]
    app = web.Application(middlewares=[_local_names_only(host)] if _is_loopback(bound) else [])
    app.add_routes(Routes(daemon).table())
    app.on_response_prepare.append(_add_headers)
    logger = log.getChild("http")
    logger.addFilter(_is_our_fault)
    runner = web.AppRunner(app, access_log=None, logger=logger, shutdown_timeout=0.5)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, host)
        url = f"http://{_authority(reachable, port)}/"
        log.info("status page at %s%s", url, "" if reachable == host else ", and on every other interface")
        yield url
    finally:
        await runner.cleanup()


def _local_names_only(own_name: str) -> Middleware:
    """A web site can point its own name at 127.0.0.1, and so have a visitor's browser read the page for it."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        authority = request.headers.get("Host", own_name).lower()
        name = authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]
        if name not in ("localhost", own_name.lower()) and not _is_loopback(name):
            raise web.HTTPForbidden(text="On loopback, priorwatch answers only to a Host of localhost or 127.0.0.1.\n")
        return await handler(request)

    return check


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A client that sends a malformed request, or hangs up, does not get to fill the log."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | ConnectionError))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
