"""What is handed to an endpoint, and what it answers if that does not arrive."""

from collections.abc import Callable
from typing import NamedTuple

END = "end"
"""The loudness of a notification that only says that some trouble is over."""


class Medium(NamedTuple):
    """What a service can show."""

    room: int
    """The bytes that a body may have."""
    has_title: bool = True
    """If it has none, the body must say it all."""
    escape: Callable[[str], str] = str
    """Makes text stay text, where the service would take it for markup."""
    keeps_incidents: bool = False
    """Whether it holds each stream's trouble open until it is told of the end."""


class Incident(NamedTuple):
    key: str
    """It is the same for a stream's trouble and for the end of that."""
    opens: bool
    closes: bool
    is_last: bool = True
    """Whether no other stream's is open."""


class Notification(NamedTuple):
    title: str
    body: str
    kind: str
    """Apprise's type, which many services show as a colour or an icon."""
    loudness: str = "warning"
    """The severity whose priority it is sent with, or END."""
    incident: Incident | None = None


class Undelivered(Exception):
    """A notification did not arrive. The text says why in our own words, because Apprise's may quote the URL.

    Where a URL has several recipients, it has `reached` some. If it `is_final`, there is nobody left to try again.
    """

    def __init__(self, cause: str, reached: frozenset[str] = frozenset(), is_final: bool = False) -> None:
        super().__init__(cause)
        self.reached = reached
        self.is_final = is_final
