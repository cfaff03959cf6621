"""The page's buttons. Each becomes a command, which is saved and carried out like one from the broker."""

import msgspec
from aiohttp import web

from priorwatch.daemon.logs import log
from priorwatch.daemon.service import Service
from priorwatch.daemon.web.access import credentials, refuse_other_sites
from priorwatch.engine.commands import parse_command
from priorwatch.engine.messages import Rejected

READ_ONLY = "This page is read-only. To acknowledge and mute from it, set `http: {password_file: FILE}` and restart."


class Action(msgspec.Struct):
    stream: str
    """A label, or `monitor/*`."""
    command: str


async def act(service: Service, request: web.Request) -> web.Response:
    refuse_other_sites(request)
    try:
        action = msgspec.json.decode(await request.read(), type=Action)
        name = " ".join((credentials(request) or [""])[0].split())
        payload = (f"ack {name}".strip() if action.command == "ack" else action.command).encode()
        parse_command(payload)
    except (msgspec.DecodeError, UnicodeError, Rejected) as error:
        raise web.HTTPBadRequest(text=f"{error}\n") from None
    monitor, _, stream = action.stream.partition("/")
    if not (monitor in service.engine.monitors if stream == "*" else service.engine.find(action.stream)):
        raise web.HTTPNotFound(text="There is no such stream.\n")
    service.command(action.stream, payload)
    log.info("from the page at %s: %s %s", request.remote, action.stream, payload.decode()[:100])
    waits = service.health.problem() and "It is carried out once the daemon is monitoring again, unless it stops first."
    return web.Response(status=202, text=waits)
