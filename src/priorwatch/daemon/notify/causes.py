"""Why a notification did not arrive, in our own words. Apprise's may quote the URL."""

import logging
import re
import threading

REFUSED_LOGIN = "the login was refused"
SPENT_QUOTA = "its quota or rate limit is spent"
REFUSED_RECIPIENT = "a recipient was refused"
NO_REQUEST = "Apprise made no request, as it had nothing to act on: check the URL's `action`"
TOO_SLOW = "it did not answer in time"

_BY_STATUS = {"401": REFUSED_LOGIN, "402": SPENT_QUOTA, "403": REFUSED_LOGIN, "429": SPENT_QUOTA}
_BY_ANSWER = {
    r"quota|rate.?limit|limit (reached|exceeded)|too many|insufficient (funds|credit|balance)": SPENT_QUOTA,
    r"authenticat|unauthori[sz]ed|token is invalid|invalid (api.?key|token)|\(53[045],": REFUSED_LOGIN,
    r"recipient \S+ was refused|\{'\S+': \([45]\d\d,|phone number|chat not found|not a valid user": REFUSED_RECIPIENT,
}
_BY_CONNECTION = {
    "connection refused": "the connection was refused",
    "timed out": TOO_SLOW,
    "resolve|name or service|name resolution": "its host name was not found",
    "certificate": "its certificate was not accepted",
    r"ssl|\btls|starttls": "the TLS handshake failed",
    "connection": "the connection failed",
}


class Transcript(logging.Handler):
    """What Apprise says of one notification. It is made in the thread that sends that, and hears no other."""

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            line = record.getMessage()
            if record.levelno >= logging.WARNING or re.match(r"[\w/ ]*Exception|Response Details|No \w+ notif", line):
                self.text += f"{line}\n"

    def made_no_request(self) -> bool:
        """Apprise counts that as success."""
        return bool(re.search(r"^No \w+ notification sent|^There were no \w+ sessions", self.text, re.MULTILINE))


def cause(transcript: str) -> str:
    """ntfy follows a status with two digits of its own. Twilio gives only a code of its own, which starts with 2.

    >>> cause("Failed to send ntfy notification to topic 'secret': forbidden, error=40301.")
    'it answered with HTTP status 403: the login was refused'
    """
    status = re.search(r"error=([3-5]\d\d)(\d\d)?\b", transcript)
    meaning = _first_match(_BY_ANSWER, re.sub(r"'[^'\s]*':|\S+://\S+", "'name':", transcript))
    if status:
        meaning = meaning or _BY_STATUS.get(status[1], "")
        return f"it answered with HTTP status {status[1]}{meaning and ': '}{meaning}"
    return meaning or _first_match(_BY_CONNECTION, transcript) or "it did not take the notification"


def _first_match(causes: dict[str, str], text: str) -> str:
    return next((cause for pattern, cause in causes.items() if re.search(pattern, text, re.IGNORECASE)), "")
