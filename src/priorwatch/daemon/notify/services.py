"""What differs between the services that Apprise sends to: their priorities, their markup and their incidents."""

import re
from typing import Any
from urllib.parse import quote

import requests
from apprise import NotifyFormat
from apprise.plugins import jira, opsgenie
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.fluxer import NotifyFluxer

from priorwatch.daemon.notify.notification import Incident, Medium
from priorwatch.daemon.notify.wording import LONGEST_TITLE

LONGEST_BODY = 3500

_PRIORITIES: dict[str, tuple[str, dict[str, object]]] = {
    "ntfy": ("priority", {"info": "low", "warning": "default", "critical": "max"}),
    "Pushover": ("priority", {"info": -1, "warning": 0, "critical": 1}),
    "Gotify": ("priority", {"info": 3, "warning": 5, "critical": 10}),
    "Opsgenie": ("priority", {"info": 5, "warning": 3, "critical": 1}),
    "Jira": ("priority", {"info": 5, "warning": 3, "critical": 1}),
    "Pager Duty": ("severity", {"info": "info", "warning": "warning", "critical": "critical"}),
}
"""For each service, the setting of its URL that says how urgent a notification is, and its value at each severity."""

_ALERT_APIS = {"Opsgenie": opsgenie.OPSGENIE_API_LOOKUP, "Jira": jira.JIRA_API_LOOKUP}


class Dialect:
    """How to speak to one of Apprise's services. What its URL has set, the keys of `given`, is left as it is."""

    def __init__(self, service: Any, given: dict[str, str]) -> None:
        self._service = service
        self._given = given
        self._name = str(service.service_name)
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

    def set_loudness(self, severity: str) -> None:
        setting, values = _PRIORITIES.get(self._name, ("", {}))
        if setting and not self._given.get(setting):
            setattr(self._service, setting, values[severity])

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
        # Apprise closes only what this very process has opened, and takes the id of a request for that of its alert.
        url = f"{_ALERT_APIS[self._name][service.region_name]}/{quote(service.alias, safe='')}/close"
        payload = {"source": service.app_desc, "note": note}
        return bool(service._fetch(requests.post, url, payload, {"identifierType": "alias"})[0])


def _without_markdown(text: str) -> str:
    r"""
    >>> print(_without_markdown("*a*_b"))
    \*a\*\_b
    """
    return re.sub(r"[\\*_~`|\[\]<>#]|^-", r"\\\g<0>", text, flags=re.MULTILINE)
