"""What each path answers."""

import time
from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from priorwatch.daemon.web.actions import act, how_to_allow
from priorwatch.daemon.web.parts import Parts
from priorwatch.daemon.web.reports import Reports
from priorwatch.daemon.web.status import daemon_status, overview
from priorwatch.daemon.web.streams import stream_detail

MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
    "txt": "text/plain",
}

SHARE_OF_TIME = 0.02
"""An open page is told how long to wait between requests, so that it takes at most this share of the daemon's time."""


class Routes:
    def __init__(self, parts: Parts, can_act: bool) -> None:
        self._parts = parts
        self._read_only = None if can_act else how_to_allow(parts.service.settings.http)

    def table(self) -> list[web.RouteDef]:
        assets = {
            file.name: _constant(file.read_bytes(), MEDIA_TYPES[suffix])
            for file in (files("priorwatch.daemon.web") / "static").iterdir()
            if (suffix := file.name.rpartition(".")[2]) in MEDIA_TYPES
        }
        return [
            web.get("/", assets.pop("index.html")),
            *[web.get(f"/static/{name}", handler) for name, handler in assets.items()],
            web.get("/status.json", self._answer(overview)),
            web.get("/stream.json", self._answer(stream_detail)),
            web.get("/report.html", Reports(self._parts).answer, allow_head=False),
            web.post("/command", self._command),
            web.get("/metrics", self._metrics),
            web.get("/healthz", self._health),
        ]

    def _answer(self, view: Callable[[Parts, Mapping[str, str]], dict[str, Any]]) -> Handler:
        async def answer(request: web.Request) -> web.Response:
            started = time.thread_time()
            try:
                shown = view(self._parts, request.query)
            except ValueError as error:
                raise web.HTTPBadRequest(text=f"{error}\n") from None
            shown |= daemon_status(self._parts) | {"read_only": self._read_only}
            body = orjson.dumps(shown, option=orjson.OPT_SERIALIZE_NUMPY)
            wait = (time.thread_time() - started) / SHARE_OF_TIME
            return web.Response(body=body, content_type="application/json", headers={"Poll-After": f"{wait:.2f}"})

        return answer

    async def _command(self, request: web.Request) -> web.Response:
        if self._read_only:
            raise web.HTTPForbidden(text=f"{self._read_only}\n")
        return await act(self._parts.service, request)

    async def _metrics(self, request: web.Request) -> web.Response:
        from priorwatch.daemon.web.metrics import scrape  # This saves memory if nobody ever scrapes.

        body, content_type = scrape(self._parts, request.headers.get("Accept", ""))
        return web.Response(body=body, headers={"Content-Type": content_type})

    async def _health(self, request: web.Request) -> web.Response:
        problem = self._parts.service.health.problem()
        return web.Response(text=f"{problem or 'ok'}\n", status=503 if problem else 200)


def _constant(body: bytes, media_type: str) -> Handler:
    async def answer(request: web.Request) -> web.Response:
        return web.Response(body=body, content_type=media_type, charset="utf-8")

    return answer
