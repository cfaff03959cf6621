"""Sending one notification through Apprise, without waiting on it and without showing its URL."""

import asyncio
import concurrent.futures
import logging
import threading
from typing import Any

from apprise import Apprise, NotifyBase, NotifyFormat, NotifyType, URLBase
from apprise.plugins import url_to_dict
from pydantic import SecretStr

from priorwatch.config.notify import apprise_service
from priorwatch.daemon.notify.causes import NO_REQUEST, TOO_SLOW, Transcript, cause
from priorwatch.daemon.notify.notification import Notification, Undelivered
from priorwatch.daemon.notify.saved import pseudonym
from priorwatch.daemon.notify.services import Dialect

READ_TIMEOUT = 30.0
"""Apprise's own 4 s would take a slow endpoint for a failed one, and send to it again and again."""

SEND_TIMEOUT = 180.0

_logger = logging.getLogger("apprise")  # `apprise_service` keeps what it says from the log.


class Endpoint:
    """`index` is its place in the config's list. One notification is sent at a time."""

    def __init__(self, url: SecretStr, index: int) -> None:
        self._service = apprise_service(url)
        self._dialect = Dialect(self._service, _settings_of(url))
        self.name = f"notify[{index}] ({self._service.service_name})"
        self.medium = self._dialect.medium
        if self._service.socket_read_timeout == URLBase.socket_read_timeout:
            self._service.socket_read_timeout = READ_TIMEOUT
        _logger.setLevel(logging.DEBUG)  # That is where it says what went wrong.

    async def send(self, notification: Notification, skip: frozenset[str] = frozenset()) -> None:
        """Send to all recipients but those in `skip`, or raise Undelivered. No exit waits for its thread."""
        outcome: concurrent.futures.Future[Undelivered | None] = concurrent.futures.Future()
        outcome.set_running_or_notify_cancel()
        recipients = _Recipients(self._service, skip)
        threading.Thread(target=lambda: outcome.set_result(self._try(notification, recipients)), daemon=True).start()
        try:
            failure = await asyncio.wait_for(asyncio.wrap_future(outcome), SEND_TIMEOUT)
        except TimeoutError:
            failure = Undelivered(TOO_SLOW, frozenset(recipients.reached))
        if failure:
            raise failure

    def _try(self, notification: Notification, recipients: "_Recipients") -> Undelivered | None:
        transcript = recipients.transcript = Transcript()
        _logger.addHandler(transcript)
        try:
            if self._send(notification):
                return Undelivered(NO_REQUEST) if transcript.made_no_request() else None
        except Exception as error:
            transcript.text += str(error)
        finally:
            _logger.removeHandler(transcript)
        if notification.incident:  # It may have been opened and not closed. To open it again does no harm.
            return Undelivered(cause(transcript.text))
        recipients.settle()
        return Undelivered(cause(transcript.text), frozenset(recipients.reached), recipients.are_all_reached())

    def _send(self, notification: Notification) -> bool:
        title, body, kind, loudness, incident = notification
        self._dialect.set_loudness(loudness)
        if incident:
            self._dialect.name_incident(incident)
        if not incident or incident.opens:
            title = self._dialect.title(title)
            if not Apprise(self._service).notify(body, title, NotifyType(kind), NotifyFormat.TEXT):
                return False
        return not (incident and incident.closes) or self._dialect.close_incident(incident, body)


def _settings_of(url: SecretStr) -> dict[str, str]:
    """What follows its question mark, as Apprise reads that."""
    return dict(url_to_dict(url.get_secret_value().strip()).get("qsd", {}))  # type: ignore[no-untyped-call]


class _Recipients:
    """Which of a URL's recipients one notification reaches, by their pseudonyms.

    Apprise only says whether it reached them all. But each of its services asks `is_delivered` before it sends to a
    recipient and calls `mark_delivered` afterwards, so this listens in on those two.
    """

    def __init__(self, service: Any, skip: frozenset[str]) -> None:
        self.reached: set[str] = set()
        self.transcript: Transcript | None = None
        self._service = service
        self._skip = skip
        self._tried: list[str] = []
        self._mails_taken = 0
        service.is_delivered, service.mark_delivered = self._is_delivered, self._mark_delivered

    def _is_delivered(self, key: object, per_message: bool = False) -> bool:
        if _is_recipient(key, per_message):
            self.settle()
            if pseudonym(repr(key)) in self._skip:
                return True
            self._tried.append(pseudonym(repr(key)))
        return NotifyBase.is_delivered(self._service, key, per_message)

    def _mark_delivered(self, key: object, per_message: bool = False) -> None:
        if _is_recipient(key, per_message):
            self.reached.add(pseudonym(repr(key)))
        NotifyBase.mark_delivered(self._service, key, per_message)

    def settle(self) -> None:
        """A mail that the server took for some of its `to`, `cc` and `bcc` must not be sent to those again."""
        taken = self.transcript.text.count("SMTP recipient ") if self.transcript else 0
        if taken > self._mails_taken:
            self.reached.update(self._tried[-1:])
        self._mails_taken = taken

    def are_all_reached(self) -> bool:
        return bool(self._mails_taken) and self.reached.issuperset(self._tried)


def _is_recipient(key: object, per_message: bool) -> bool:
    """Apprise also keeps track of pictures, and of the message as a whole under a key that is a bare object."""
    return not per_message and type(key) is not object
