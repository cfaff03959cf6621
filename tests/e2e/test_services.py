"""What reaches each kind of service, by the requests that a stand-in records."""

import sys
from pathlib import Path

import pytest
from apprise import URLBase
from pydantic import SecretStr
from requests.adapters import HTTPAdapter

from priorwatch.daemon.notify.endpoint import Endpoint
from priorwatch.daemon.notify.notification import END, Incident, Notification, Undelivered
from tests.rig import redirected
from tests.rig.daemons import Daemon
from tests.rig.endpoints import SECRET, MailServer
from tests.rig.processes import until
from tests.rig.services import BAD_NUMBER, GOOD_NUMBER, URLS, Services
from tests.rig.station import COLD, FREEZERS, WARM

CRITICAL = {"freezer": FREEZERS["freezer"] | {"silent_after": "1h", "severity": "critical"}}
ALARM = Notification("a is in alarm", "a reads 1.", "failure", "critical")


@pytest.fixture
def services(running, monkeypatch):
    services = running(Services())
    monkeypatch.setattr(HTTPAdapter, "send", redirected.redirect(services.port))
    monkeypatch.setattr(URLBase, "throttle", lambda *_, **__: None)
    return services


def endpoint(url):
    return Endpoint(SecretStr(url), 0)


def test_an_alarm_and_its_end_on_every_service_across_a_kill(tmp_path, broker, client, running, services):
    urls = URLS | {"twilio": f"{URLS['twilio']}/{BAD_NUMBER}"}
    notify = [{"url": url, "group_wait": "100ms"} for url in urls.values()]
    daemon, name = Daemon(tmp_path / "daemon", broker.url, CRITICAL, notify=notify), "freezer/*a*"
    daemon.command = [sys.executable, str(Path(redirected.__file__)), str(services.port), "run", str(daemon.config)]
    running(daemon).ready()
    client.publish(name, *WARM)
    daemon.wait_for_log("notified", len(urls))
    assert "some recipients of notify[2] (Twilio) are not getting through: a recipient was refused" in daemon.log()
    assert services.open_incidents()[1] == [f"{name} is in alarm"]
    assert services.to("opsgenie")[0].fields["responders"] == [{"type": "team", "name": n} for n in ("kitchen", "ops")]
    assert services.to("discord")[0].fields["content"].count(r"freezer/\*a\*") == 2
    daemon.get("/healthz")  # Its answer comes after the delivery has been saved.
    daemon.kill()

    tries = len(services.texts(BAD_NUMBER))
    daemon.start().ready()
    until(lambda: len(services.texts(BAD_NUMBER)) > tries)
    [text] = services.texts(GOOD_NUMBER)
    assert text.startswith(f"{name} is in alarm: it reads -5.2 °C") and text.count(name) == 1
    client.publish(name, *COLD)
    daemon.wait_for_log("notified", len(urls))
    assert (services.open_incidents(), len(services.texts(GOOD_NUMBER))) == (([], []), 2)
    assert [request.headers["X-Priority"] for request in services.to("ntfy")] == ["max", "low"]
    assert [request.fields["priority"] for request in services.to("pushover")] == ["1", "-1"]
    assert not any(b"5550100" in file.read_bytes() for file in daemon.state.parent.glob("priorwatch.db*"))


@pytest.mark.parametrize(
    ("service", "setting", "loudness", "priority"),
    [
        ("ntfy", "", "warning", None),
        ("ntfy", "?priority=min", "critical", "min"),
        ("ntfy", "?PRIORITY=high", "info", "high"),
        ("pushover", "", "warning", "0"),
        ("pushover", "?priority=emergency", "critical", "2"),
        ("pushover", "?priority=0", "critical", "0"),
        ("opsgenie", "", "critical", "P1"),
        ("ntfy", "?priority=min", END, "min"),
        ("ntfy", "?priority=urgent", END, None),
        ("ntfy", "?priority=4", END, None),
        ("pushover", "?priority=emergency", END, "0"),
    ],
)
async def test_a_urls_own_priority_wins_but_no_end_is_loud(services, service, setting, loudness, priority):
    phone = endpoint(URLS[service] + setting)
    for each in (END, loudness):
        await phone.send(ALARM._replace(loudness=each))
    request = services.to(service)[-1]
    assert request.fields.get("priority", request.headers.get("X-Priority")) == priority


@pytest.mark.parametrize(("service", "key"), [("pagerduty", "dedup"), ("opsgenie", "alias")])
async def test_an_incident_that_the_url_names_is_closed_by_the_last_stream(services, service, key):
    pager = endpoint(f"{URLS[service]}?{key}=ours")
    for incident, still_open in [(("a", True, False), 1), (("b", False, True, False), 1), (("a", False, True), 0)]:
        await pager.send(ALARM._replace(incident=Incident(*incident)))
        assert sum(map(len, services.open_incidents())) == still_open
    assert all("ours" in f"{request.path} {request.fields}" for request in services.to(service))


@pytest.mark.parametrize("scheme", ["opsgenie", "jira"])
async def test_an_alert_is_closed_with_the_login_that_opened_it_and_a_refusal_is_named(services, scheme):
    pager, end = endpoint(URLS["opsgenie"].replace("opsgenie", scheme)), Incident("a", opens=False, closes=True)
    await pager.send(ALARM._replace(incident=Incident("a", opens=True, closes=False)))
    await pager.send(ALARM._replace(incident=end))
    opening, closing = services.to("api")
    assert closing.path == f"{opening.path}/a/close?identifierType=alias"
    assert all(closing.headers[name] == opening.headers[name] for name in ("Authorization", "Content-Type"))
    services.answer = 401, {"message": "Could not authenticate"}
    with pytest.raises(Undelivered, match="status 401: the login was refused"):
        await pager.send(ALARM._replace(incident=end))


async def test_what_made_no_request_is_not_sent(services):
    with pytest.raises(Undelivered, match="made no request"):
        await endpoint(f"{URLS['opsgenie']}?action=note").send(ALARM)
    assert services.to("opsgenie") == []


async def test_a_title_is_no_markdown_in_an_embed_either(services):
    await endpoint(f"{URLS['discord']}?format=markdown").send(Notification("*a*", "*a*", "info"))
    [embed] = services.to("discord")[0].fields["embeds"]
    assert embed["title"] == embed["description"] == r"\*a\*"


@pytest.mark.parametrize(
    ("service", "status", "answer", "cause"),
    [
        ("ntfy", 403, {"code": 40301, "error": "forbidden"}, "status 403: the login was refused"),
        ("ntfy", 429, {"code": 42908, "error": "limit reached: daily message quota reached"}, "429: its quota"),
        ("ntfy", 500, {"code": 50001, "error": "internal server error"}, "status 500$"),
        ("twilio", 401, {"code": 20003, "message": "Authenticate"}, "^the login was refused"),
        ("twilio", 429, {"code": 20429, "message": "Too Many Requests"}, "^its quota"),
        ("pushover", 400, {"errors": ["application token is invalid"]}, "the login was refused"),
    ],
)
async def test_a_refusal_is_named(services, service, status, answer, cause):
    services.answer = status, answer
    with pytest.raises(Undelivered, match=cause) as failure:
        await endpoint(URLS[service]).send(ALARM)
    assert SECRET not in str(failure.value)


@pytest.mark.parametrize(("key", "is_final"), [("to", False), ("cc", True)])
async def test_a_mail_is_not_sent_again_to_those_who_have_it(running, key, is_final):
    server = running(MailServer())
    mail = endpoint(f"{server.url}{',' if key == 'to' else '&cc='}nobody@example.test")
    with pytest.raises(Undelivered, match="a recipient was refused") as failure:
        await mail.send(ALARM)
    assert (len(failure.value.reached), failure.value.is_final) == (1, is_final)
    server.unknown = None
    await mail.send(ALARM, failure.value.reached)
    assert [letter["To"] for letter in server.received] == [f"{SECRET}@example.test", "nobody@example.test"][
        : 2 - is_final
    ]
