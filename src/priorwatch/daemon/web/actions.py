"""The page's buttons. Each becomes a command, which is saved and carried out like one from the broker."""

import msgspec
from aiohttp import web

from priorwatch.config.http import HttpSettings
from priorwatch.config.mqtt import authority
from priorwatch.daemon.logs import log
from priorwatch.daemon.service import Service
from priorwatch.daemon.web.access import credentials, refuse_other_sites
from priorwatch.engine.commands import LONGEST_NAME, Accept, Acknowledge, Command, Forget, parse_command
from priorwatch.engine.lifecycle import TROUBLE
from priorwatch.engine.messages import Rejected
from priorwatch.engine.watched import WatchedStream


def how_to_allow(http: HttpSettings | None) -> str:
    """It keeps the address, which would be lost if `http` were replaced with a password alone."""
    listen = f'listen: "{authority(*http.listen)}", ' if http else ""
    setting = f"http: {{{listen}password_file: FILE}}"
    return f"This page is read-only. To acknowledge and mute from it, set `{setting}` and restart the daemon."


class Action(msgspec.Struct):
    stream: str
    """A label, or `monitor/*`."""
    command: str
    note: str = ""
    """What was done, for `ack`."""


async def act(service: Service, request: web.Request) -> web.Response:
    refuse_other_sites(request)
    try:
        action = msgspec.json.decode(await request.read(), type=Action)
        name = " ".join((credentials(request) or [""])[0].split())
        payload = (_ack(name, action.note) if action.command == "ack" else action.command).encode()
        command = parse_command(payload)
    except (msgspec.DecodeError, UnicodeError, Rejected) as error:
        raise web.HTTPBadRequest(text=f"{error}\n") from None
    streams = _streams(service, action.stream)
    if refusal := _refusal(command, streams):
        raise web.HTTPConflict(text=f"{refusal}\n")
    service.command(action.stream, payload)
    log.info("from the page at %s: %s %s", request.remote, action.stream, payload.decode()[:100])
    waits = (
        service.health.judging_problem()
        and "It is carried out once the daemon is monitoring again, unless it stops first."
    )
    return web.Response(status=202, text=waits or _caveat(command, streams))


def _ack(name: str, note: str) -> str:
    return f"ack {name[:LONGEST_NAME]}: {note}" if note else f"ack {name}".strip()


def _streams(service: Service, label: str) -> list[WatchedStream]:
    monitor, _, name = label.partition("/")
    if monitor in service.engine.monitors and service.engine.monitors[monitor].means_every_stream(name):
        return list(service.engine.monitors[monitor].streams.values())
    if stream := service.engine.find(label):
        return [stream]
    raise web.HTTPNotFound(text="There is no such stream.\n")


def _refusal(command: Command, streams: list[WatchedStream]) -> str:
    """Why the command would do nothing. What the page shows may be out of date."""
    if isinstance(command, Accept) and not any(stream.rule.can_accept for stream in streams):
        return "Only an anomaly test can accept what a sensor does as normal."
    if not isinstance(command, Acknowledge):
        return ""
    statuses = [stream.status for stream in streams if stream.status.state in TROUBLE]
    if not statuses:
        return "The trouble has ended, so there is nothing to acknowledge."
    if not command.note and all(status.acknowledged_at is not None for status in statuses):
        return f"{statuses[0].acknowledged_by or 'Someone'} has acknowledged it already."
    return ""


def _caveat(command: Command, streams: list[WatchedStream]) -> str:
    """What is to be said in place of a plain "done"."""
    if not isinstance(command, Forget) or len(streams) != 1 or streams[0].id.name not in streams[0].rule.expected:
        return ""
    remedy = "remove its monitor from the config" if streams[0].rule.is_lone() else "take it out of `expect`"
    return f"It starts afresh, but the config expects it, so it will be called silent again. To end that, {remedy}."
