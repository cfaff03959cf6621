"""What differs between the services that Apprise sends to: their priorities, their markup and their incidents."""

import re
from typing import Any, NamedTuple
from urllib.parse import quote

import requests
from apprise import NotifyFormat
from apprise.plugins import jira, opsgenie
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.fluxer import NotifyFluxer

from priorwatch.daemon.notify.notification import END, Incident, Medium
from priorwatch.daemon.notify.wording import LONGEST_TITLE
from priorwatch.engine.output.listing import SEVERITIES

LONGEST_BODY = 3500


class _Priorities(NamedTuple):
    setting: str
    """The setting of a service's URL that says how urgent a notification is."""
    info: object
    warning: object
    critical: object
    also_loud: object
    """The other value that may wake somebody."""


_PRIORITIES = {
    "ntfy": _Priorities("priority", "low", "default", "max", also_loud="high"),
    "Pushover": _Priorities("priority", -1, 0, 1, also_loud=2),
    "Gotify": _Priorities("priority", 3, 5, 10, also_loud=8),
    "Opsgenie": _Priorities("priority", 5, 3, 1, also_loud=2),
    "Jira": _Priorities("priority", 5, 3, 1, also_loud=2),
    "Pager Duty": _Priorities("severity", "info", "warning", "critical", also_loud="error"),
}

_ALERT_APIS = {"Opsgenie": opsgenie.OPSGENIE_API_LOOKUP, "Jira": jira.JIRA_API_LOOKUP}


class Dialect:
    """How to speak to one of Apprise's services. What its URL has set, the keys of `given`, is left as it is."""

    def __init__(self, service: Any, given: dict[str, str]) -> None:
        self._service = service
        self._given = given
        self._name = str(service.service_name)
        self._priorities = _priorities_of(service, given)
        self._key_setting = "dedup" if self._name == "Pager Duty" else "alias"
        has_incidents = self._name == "Pager Duty" or self._name in _ALERT_APIS
        # Discord reads Markdown even in what Apprise sends as plain text.
        self._reads_markdown = isinstance(service, NotifyDiscord | NotifyFluxer)
        self._is_plain = service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.TEXT
        room = min(LONGEST_BODY, service.body_maxlen)
        if service.overflow_amalgamate_title and service.title_maxlen:
            room = max(room - LONGEST_TITLE, room // 2)
        self.medium = Medium(
            room,
            has_title=service.title_maxlen > 0,
            escape=_without_markdown if self._reads_markdown and self._is_plain else str,
            keeps_incidents=has_incidents and given.get("action", "map").lower() == "map",
        )

    def title(self, text: str) -> str:
        """Where a URL asks for Markdown, Apprise escapes the body and leaves the title as it is."""
        return _without_markdown(text) if self._reads_markdown and not self._is_plain else text

    def set_loudness(self, loudness: str) -> None:
        if self._priorities:
            setattr(self._service, _PRIORITIES[self._name].setting, self._priorities[loudness])

    def name_incident(self, incident: Incident) -> None:
        """Have the next notification open this incident, or add to it."""
        service = self._service
        if not self._given.get(self._key_setting):
            setattr(service, self._key_setting, incident.key)
        if self._name in _ALERT_APIS:  # One request must name every responder, as a second would count as a repeat.
            service.action, service.batch_size = "new", service.default_batch_size
        else:
            service.action = "trigger"

    def close_incident(self, incident: Incident, note: str) -> bool:
        """Close the one last named, and return whether that worked. A key that the URL gives is every stream's."""
        service = self._service
        if self._given.get(self._key_setting) and not incident.is_last:
            return True
        if self._name not in _ALERT_APIS:
            service.action = "resolve"
            return bool(service.send(note))
        self._close_alert(note)
        return True

    def _close_alert(self, note: str) -> None:
        """Apprise closes only what this very process has opened, and takes the id of a request for its alert's."""
        service = self._service
        service.throttle()
        answer = requests.post(
            f"{_ALERT_APIS[self._name][service.region_name]}/{quote(service.alias, safe='')}/close",
            params={"identifierType": "alias"},
            json={"source": service.app_desc, "note": note},
            headers={"User-Agent": service.app_id, "Authorization": f"GenieKey {service.apikey}"},
            verify=service.verify_certificate,
            timeout=service.request_timeout,
            allow_redirects=service.redirects,
        )
        if answer.status_code not in (requests.codes.ok, requests.codes.accepted):
            raise requests.HTTPError(f"error={answer.status_code} {answer.text[:2000]}")  # In the form `cause` reads.


def _priorities_of(service: Any, given: dict[str, str]) -> dict[str, object]:
    """Its priority at each loudness, if it has any. The URL's own wins, but never makes an end loud."""
    known = _PRIORITIES.get(str(service.service_name))
    if known is None:
        return {}
    if not given.get(known.setting):
        return {severity: getattr(known, severity) for severity in SEVERITIES} | {END: known.info}
    own = getattr(service, known.setting)
    return dict.fromkeys(SEVERITIES, own) | {END: known.warning if own in (known.critical, known.also_loud) else own}


def _without_markdown(text: str) -> str:
    r"""
    >>> print(_without_markdown("*a*_b"))
    \*a\*\_b
    """
    return re.sub(r"[\\*_~`|\[\]<>#]|^-", r"\\\g<0>", text, flags=re.MULTILINE)
