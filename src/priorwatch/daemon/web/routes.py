"""What each path answers."""

import time
from importlib.resources import files

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.exposition import choose_encoder

from priorwatch.daemon.web.daemon_view import DaemonView
from priorwatch.daemon.web.metrics import Counts
from priorwatch.daemon.web.status import Query, status
from priorwatch.engine.output.recent import RecentPoints

MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

SHARE_OF_TIME = 0.02
"""An open page is told to wait so long between requests that it takes no more of the daemon's time."""


class Routes:
    def __init__(self, daemon: DaemonView) -> None:
        self._daemon = daemon
        self._history = RecentPoints(daemon.engine)
        daemon.after_reload.append(self._history.follow)
        daemon.consumers.append(self._history.take)
        self._registry = CollectorRegistry()
        self._registry.register(Counts(daemon))
        ProcessCollector(namespace="priorwatch", registry=self._registry)

    def table(self) -> list[web.RouteDef]:
        assets = {
            file.name: _constant(file.read_bytes(), MEDIA_TYPES[suffix])
            for file in (files("priorwatch.daemon.web") / "static").iterdir()
            if (suffix := file.name.rpartition(".")[2]) in MEDIA_TYPES
        }
        return [
            web.get("/", assets.pop("index.html")),
            *[web.get(f"/static/{name}", handler) for name, handler in assets.items()],
            web.get("/status.json", self._status),
            web.get("/metrics", self._metrics),
            web.get("/healthz", self._health),
        ]

    async def _status(self, request: web.Request) -> web.Response:
        started = time.thread_time()
        try:
            query = Query.parse(request.query)
        except ValueError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None
        body = orjson.dumps(status(self._daemon, self._history, query), option=orjson.OPT_UTC_Z)
        wait = (time.thread_time() - started) / SHARE_OF_TIME
        return web.Response(body=body, content_type="application/json", headers={"Poll-After": f"{wait:.2f}"})

    async def _metrics(self, request: web.Request) -> web.Response:
        encoder, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encoder(self._registry), headers={"Content-Type": content_type})

    async def _health(self, request: web.Request) -> web.Response:
        problem = self._daemon.health.problem()
        return web.Response(text=f"{problem or 'ok'}\n", status=503 if problem else 200)


def _constant(body: bytes, media_type: str) -> Handler:
    async def answer(request: web.Request) -> web.Response:
        return web.Response(body=body, content_type=media_type, charset="utf-8")

    return answer
