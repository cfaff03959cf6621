"""The printable report, for the page's link. Another process makes it, so that it never holds up a reading."""

import asyncio
import contextlib
import json
import math
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Mapping

from aiohttp import web

from priorwatch.core.times import DAY
from priorwatch.daemon.logs import log
from priorwatch.daemon.report.style import POLICY
from priorwatch.daemon.web.parts import Parts
from priorwatch.daemon.web.streams import seconds_in
from priorwatch.engine.routing.topics import LONGEST_NAME

USUAL_SPAN = 30 * DAY
LONGEST_WAIT = 300.0
CHUNK = 1 << 16


class Reports:
    """It makes one at a time."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._state = parts.service.settings.state.resolve()  # An edit of `state` takes a restart.
        self._turn = asyncio.Lock()

    async def answer(self, request: web.Request) -> web.StreamResponse:
        if not self._parts.history.keep:
            raise web.HTTPNotFound(text="No record is kept, as the config has `history: false`.\n")
        try:
            arguments = json.dumps([str(self._state), *self._selection(request.query)])
        except ValueError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None
        async with self._turn:
            if request.transport is None:  # Whoever asked has given up waiting.
                raise web.HTTPRequestTimeout
            command = sys.executable, "-P", "-m", "priorwatch.daemon.report", arguments
            maker = await asyncio.create_subprocess_exec(*command, stdin=DEVNULL, stdout=PIPE)
            try:
                return await asyncio.wait_for(_pass_on(maker, request), LONGEST_WAIT)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    maker.kill()
                await maker.communicate()

    def _selection(self, query: Mapping[str, str]) -> tuple[float, float, str | None, str | None]:
        end = seconds_in(query, "to", self._parts.service.clock())
        start = max(
            seconds_in(query, "from", end - seconds_in(query, "last", USUAL_SPAN)), self._parts.history.oldest()
        )
        monitor, _, stream = query.get("stream", "")[: 2 * LONGEST_NAME].partition("/")
        return start, end if query.get("to") else math.inf, monitor or None, stream if monitor else None


async def _pass_on(maker: asyncio.subprocess.Process, request: web.Request) -> web.StreamResponse:
    assert maker.stdout is not None
    response = web.StreamResponse(
        headers={"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": POLICY}
    )
    while chunk := await maker.stdout.read(CHUNK):
        await response.prepare(request)
        await response.write(chunk)
    if await maker.wait():
        log.error("the report could not be made")
        if not response.prepared:
            raise web.HTTPInternalServerError(text="The report could not be made: see the daemon's log.\n")
        await response.write(b"<h1>This report is incomplete: see the daemon's log.</h1>")
    return response
