"""One server on loopback that stands in for ntfy, Pushover, Twilio, Discord, PagerDuty and Opsgenie."""

import json
from typing import NamedTuple
from urllib.parse import parse_qsl

from tests.rig.endpoints import SECRET, PostServer

GOOD_NUMBER, BAD_NUMBER = "+15550100001", "+15550100002"
URLS = {
    "ntfy": f"ntfys://ntfy.test/{SECRET}",
    "pushover": f"pover://{'u' * 30}@{'t' * 30}",
    "twilio": f"twilio://AC{'a' * 32}:{'b' * 32}@+15550100000/{GOOD_NUMBER}",
    "discord": f"discord://{'1' * 18}/{'c' * 64}",
    "pagerduty": f"pagerduty://{'d' * 32}@{'e' * 20}",
    "opsgenie": "opsgenie://ffffffff-ffff-4fff-8fff-ffffffffffff/#ops/#kitchen",
}


class Request(NamedTuple):
    path: str
    headers: dict
    fields: dict


class Services(PostServer):
    """It records each request, and answers with `answer` unless that is to `BAD_NUMBER`."""

    def __init__(self):
        super().__init__()
        self._requests, self.answer = [], (200, {"requestId": "of-the-request"})

    def reply(self, path, headers, text):
        fields = json.loads(text) if text.startswith("{") else dict(parse_qsl(text))
        status, answer = self.answer
        if fields.get("To") == BAD_NUMBER:
            status, answer = 400, {"code": 21211, "message": "Invalid 'To' Phone Number"}
        self._requests.append(Request(path, headers, fields))
        return status, json.dumps(answer)

    def to(self, service):
        return [request for request in list(self._requests) if service in request.path.split("/")[1]]

    def texts(self, number):
        return [request.fields["Body"] for request in self.to("twilio") if request.fields["To"] == number]

    def open_incidents(self):
        """The summaries of those open at PagerDuty and at Opsgenie, each of which knows an incident by its key."""
        pagerduty, opsgenie = {}, {}
        for _, _, event in self.to("pagerduty"):
            if event["event_action"] == "trigger":
                pagerduty.setdefault(event["dedup_key"], event["payload"]["summary"])
            else:
                del pagerduty[event["dedup_key"]]
        for path, _, alert in self.to("opsgenie"):
            if path.endswith("/close?identifierType=alias"):
                del opsgenie[path.split("/")[-2]]
            else:
                opsgenie.setdefault(alert["alias"], alert["message"])
        return list(pagerduty.values()), list(opsgenie.values())
