"""The HTTP server."""

import contextlib
from collections.abc import AsyncIterator
from typing import Protocol

from priorwatch.daemon.health import Health
from priorwatch.engine.engine import Engine


class Subject(Protocol):
    """What is shown."""

    health: Health

    @property
    def engine(self) -> Engine: ...


@contextlib.asynccontextmanager
async def serving(address: tuple[str, int], subject: Subject) -> AsyncIterator[None]:
    yield
