"""Sending one notification through Apprise, without waiting on it and without showing its URL."""

import asyncio
import concurrent.futures
import logging
import re
import threading

from apprise import Apprise, NotifyFormat, NotifyType, URLBase
from pydantic import SecretStr

from priorwatch.config.notify import apprise_service
from priorwatch.daemon.notify.wording import Notification, Undelivered

READ_TIMEOUT = 30.0
"""Apprise's own 4 s would take a slow endpoint for a failed one, and send to it again and again."""

PATIENCE = 180.0
LONGEST_BODY = 3500

_CAUSES = {
    "refused": "the connection was refused",
    "timed out": "it did not answer in time",
    "resolve|name or service|name resolution": "its host name was not found",
    "certificate": "its certificate was not accepted",
    "ssl|tls": "the TLS handshake failed",
    r"authenticat|\(535,": "the login was refused",
    "connection": "the connection failed",
}


class Endpoint:
    """`index` is its place in the config's list. One notification is sent at a time."""

    def __init__(self, url: SecretStr, index: int) -> None:
        self._service = apprise_service(url)
        self.name = f"notify[{index}] ({self._service.service_name})"
        self.room = min(LONGEST_BODY, self._service.body_maxlen)
        if not self._service.title_maxlen:  # The title then goes into the body.
            self.room = max(60, self.room - 60)
        if self._service.socket_read_timeout == URLBase.socket_read_timeout:
            self._service.socket_read_timeout = READ_TIMEOUT
        self._transcript = _Transcript()
        self._service.logger = logging.Logger("endpoint")
        self._service.logger.addHandler(self._transcript)

    async def send(self, notification: Notification) -> None:
        """Raise Undelivered if it did not arrive. It has a thread of its own, which no exit waits for."""
        outcome: concurrent.futures.Future[bool] = concurrent.futures.Future()
        outcome.set_running_or_notify_cancel()
        self._transcript.lines.clear()
        threading.Thread(target=self._send, args=(notification, outcome), daemon=True).start()
        try:
            if not await asyncio.wait_for(asyncio.wrap_future(outcome), PATIENCE):
                raise Undelivered(_cause("\n".join(self._transcript.lines)))
        except TimeoutError:
            raise Undelivered(_cause("timed out")) from None

    def _send(self, notification: Notification, outcome: concurrent.futures.Future[bool]) -> None:
        title, body, kind = notification
        arrived = False
        try:
            arrived = bool(Apprise(self._service).notify(body, title, NotifyType(kind), NotifyFormat.TEXT))
        except Exception as error:
            self._transcript.lines.append(str(error))
        outcome.set_result(arrived)


class _Transcript(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno >= logging.WARNING or "Exception" in text:
            self.lines.append(text)


def _cause(transcript: str) -> str:
    """
    >>> _cause("Failed to send JSON POST notification to secret.example: Forbidden, error=403.")
    'it answered with HTTP status 403'
    """
    if status := re.search(r"error=([1-5]\d\d)\b", transcript):
        return f"it answered with HTTP status {status[1]}"
    causes = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, transcript, re.IGNORECASE))
    return next(causes, "it did not take the notification")
