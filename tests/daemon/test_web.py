import asyncio
import base64
import contextlib
import functools
import logging
import re
import socket
from urllib.parse import urlsplit

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from priorwatch.config.document import ConfigError
from priorwatch.config.load import load
from priorwatch.daemon.web.access import MOST_GUESSES
from priorwatch.daemon.web.parts import Parts
from priorwatch.daemon.web.server import serving
from priorwatch.daemon.web.status import PAGE_SIZE
from priorwatch.engine.commands import LONGEST_NAME
from tests.rig.bench import NOW
from tests.rig.station import Station

PASSWORD = "sésame"
MONITORS = {
    "tank": {
        "topic": "tank/+",
        "unit": "m",
        "model": {"kind": "mean", "sd": 1, "tracking": False},
        "test": {"kind": "limit", "above": 10},
        "silent_after": "1h",
    },
    "room": {"topic": "room/+", "value": "humidity", "expect": ["attic"]},
}


def login(password=PASSWORD, name="Zoë"):
    return {"Authorization": f"Basic {base64.b64encode(f'{name}:{password}'.encode()).decode()}"}


class Site(Station):
    """Its time passes only when a test says so, and by a second with each reading."""

    def now(self):
        return NOW + self.clock_error

    @contextlib.asynccontextmanager
    async def opened(self, monitors=MONITORS, listen="127.0.0.1:0", **http):
        self.start(monitors, http={"listen": listen, **http})
        self.health, self.headers = self.service.health, login() if http else {}
        parts = Parts(self.service, self.history, self.notifier)
        async with serving(self.service.settings.http, parts) as self.url, aiohttp.ClientSession() as self.session:
            yield self
        await self.stop()

    def send(self, topic, *payloads):
        for payload in payloads:
            self.clock_error += 1
            super().send(topic, payload)

    def let_pass(self, seconds):
        self.clock_error += seconds
        self.service.engine.advance(self.now())
        self.send_all([])

    async def get(self, path, **options):
        async with self.session.get(self.url + path, **{"headers": self.headers} | options) as response:
            return response.status, await response.text()

    async def status(self, path="status.json", **query):
        async with self.session.get(self.url + path, params=query, headers=self.headers) as response:
            return await response.json()

    async def act(self, stream, command, **headers):
        body, headers = {"stream": stream, "command": command}, self.headers | headers
        async with self.session.post(f"{self.url}command", json=body, headers=headers) as response:
            self.service._ledger.take(self.service._inbox.take([]))
            self.send_all([])
            return response.status, await response.text()

    async def labels(self, **query):
        return [stream["label"] for stream in (await self.status(**query))["streams"]]

    async def metrics(self):
        families = text_string_to_metric_families((await self.get("metrics"))[1])
        return {(s.name, *[s.labels[key] for key in sorted(s.labels)]): s.value for f in families for s in f.samples}


@pytest.fixture
async def site(tmp_path):
    async with Site(tmp_path).opened() as site:
        yield site


@pytest.fixture
async def locked(tmp_path):
    (tmp_path / "page.secret").write_text(f"\ufeff{PASSWORD}\r\n")
    async with Site(tmp_path).opened(password_file="page.secret") as site:
        site.send("tank/full", 20, 20, 20)
        yield site


async def test_trouble_comes_first(site):
    site.send("tank/quiet", 1)
    site.let_pass(4000)
    site.send("tank/b", 1)
    site.send("tank/a", 1)
    site.send("tank/full", 20, 20, 20)
    status = await site.status()
    assert [(stream["label"], stream["state"]) for stream in status["streams"]] == [
        ("tank/full", "alarm"),
        ("tank/quiet", "silent"),
        ("tank/a", "ok"),
        ("tank/b", "ok"),
        ("room/attic", "learning"),
    ]
    assert status["states"] == {
        "alarm": 1,
        "silent": 1,
        "pending": 0,
        "paused": 0,
        "ok": 2,
        "learning": 1,
        "unreadable": 0,
    }
    assert await site.labels(state="silent") == ["tank/quiet"]


async def test_a_stream_has_its_sentence_and_its_chart(site):
    site.send("tank/full", 20, 20, 20)
    full, unheard = (await site.status())["streams"]
    assert "expected at most 10 m" in full["message"]
    assert (full["value"], full["chart"]["limits"], full["chart"]["threshold"]) == ("20 m", [10], 0.5)
    assert full["chart"]["points"][0][:7] == pytest.approx([NOW + 1, 20, 20, 18.04, 21.96, 1, False], abs=0.01)
    assert full["chart"]["points"][-1][6] is True
    assert (unheard["message"], unheard["chart"]["points"]) == ("room/attic has no reading yet.", [])


async def test_the_pages_hold_every_stream_once(site):
    for number in reversed(range(30)):
        site.send(f"tank/{number}", *([20] * 3 if number % 2 else [1]))
    pages = [await site.labels(page=page) for page in (1, 2, 3)]
    expected = [f"tank/{number}" for number in [*range(1, 30, 2), *range(0, 30, 2)]] + ["room/attic"]
    assert pages == [expected[start : start + PAGE_SIZE] for start in (0, PAGE_SIZE, 2 * PAGE_SIZE)]
    assert await site.labels(page=99) == pages[-1]


async def test_search_ignores_case_and_accents_and_includes_the_monitor(site):
    site.send("tank/Küche", 1)
    site.send("tank/yard", 1)
    assert await site.labels(search="KÜ") == await site.labels(search="kuche") == ["tank/Küche"]
    assert sum((await site.status(search="yard"))["states"].values()) == 1
    assert await site.labels(search="tank/y") == ["tank/yard"]
    assert await site.labels(search=".*") == []


@pytest.mark.parametrize("query", ["page=x", "page=-1", f"page={'9' * 5000}", "state=purple"], ids=lambda q: q[:12])
async def test_a_bad_query_is_explained(site, query):
    status, text = await site.get(f"status.json?{query}")
    assert (status, text.split()[0]) == (400, query.partition("=")[0])


async def test_a_monitor_says_what_it_could_not_use(site):
    site.send("tank/a", 1, "unavailable", "deep")
    site.send("room/hall", '{"hum": 40}')
    tank, room = (await site.status())["monitors"]
    assert (tank["readings"], sum(tank["skips"].values()), tank["rejections"]) == (1, 1, 1)
    assert (tank["last_rejection"]["topic"], tank["why_no_reading"]) == ("tank/a", None)
    assert "deep" in tank["last_rejection"]["cause"]
    assert "looked for humidity, but the numeric fields seen are hum" in room["why_no_reading"]
    [warning] = (await site.status())["warnings"]
    assert warning.startswith(f"The monitor `room` has had no reading: {room['why_no_reading']}.")


async def test_metrics_count_by_monitor_and_never_name_a_stream(site):
    site.send("tank/cistern", 20, 20, 20, "unavailable", "deep")
    site.health.dropped = 7
    metrics = await site.metrics()
    assert metrics["priorwatch_readings_total", "tank"] == 3
    assert metrics["priorwatch_skips_total", "no value", "tank"] == 1
    assert metrics["priorwatch_rejections_total", "tank"] == 1
    assert [metrics["priorwatch_streams", "tank", state] for state in ("alarm", "ok")] == [1, 0]
    assert (metrics["priorwatch_dropped_messages_total",], metrics["priorwatch_healthy",]) == (7, 1)
    assert all(key[0].startswith("priorwatch_") and "cistern" not in key for key in metrics)


@pytest.mark.parametrize(
    ("problem", "answer"),
    [("broker_problem", (503, "why\n")), ("disk_problem", (503, "why\n")), ("reload_problem", (200, "ok\n"))],
)
async def test_health_is_good_only_while_monitoring(site, problem, answer):
    setattr(site.health, problem, "why")
    assert await site.get("healthz") == answer


async def test_the_page_loads_only_its_own_files_by_relative_urls(site):
    async with site.session.get(site.url) as response:
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        links = re.findall(r'(?:href|src)="([^"#]+)"', await response.text())
    assert "static/page.js" in links
    for link in links:
        assert re.fullmatch(r"\w[\w./]+", link)
        assert (await site.get(link))[0] == 200


async def test_without_a_password_nothing_can_be_changed(site):
    site.send("tank/full", 20, 20, 20)
    status, text = await site.act("tank/full", "forget")
    assert (status, "password_file" in text, "tank/full" in await site.labels()) == (403, True, True)
    assert (await site.status())["read_only"] == text.strip()


async def test_a_password_guards_all_but_the_health_check(locked):
    for headers in ({}, login("wrong"), login(""), {"Authorization": "Basic é"}, {"Authorization": "Bearer x"}):
        for path in ("", "status.json", "stream.json", "metrics", "static/page.js"):
            assert (await locked.get(path, headers=headers))[0] == 401
    assert (await locked.act("tank/full", "forget", **login("wrong")))[0] == 401
    assert await locked.get("healthz", headers={}) == (200, "ok\n")
    assert "tank/full" in await locked.labels()


async def test_guessing_is_stopped_but_one_stale_password_is_not_guessing(locked):
    for _ in range(2 * MOST_GUESSES):
        await locked.get("", headers=login("stale"))
    assert (await locked.get(""))[0] == 200
    for number in range(MOST_GUESSES):
        await locked.get("", headers=login(number))
    assert [(await locked.get(path))[0] for path in ("", "healthz")] == [429, 200]


async def test_a_long_name_is_cut_as_it_is_from_the_broker(locked):
    await locked.act("tank/full", "ack", **login(name="é" * 1000))
    assert (await locked.status())["streams"][0]["acknowledged"]["by"] == "é" * LONGEST_NAME


async def test_actions_are_commands_in_the_users_name(locked):
    assert await locked.act("tank/full", "ack") == await locked.act("tank/*", "mute 2h") == (202, "")
    full = (await locked.status())["streams"][0]
    assert (full["acknowledged"]["by"], full["muted_until"]) == ("Zoë", locked.now() + 7200)
    locked.health.broker_problem = "the broker is gone"
    assert "once the daemon is monitoring again" in (await locked.act("tank/full", "forget"))[1]
    assert await locked.labels() == ["room/attic"]


@pytest.mark.parametrize(
    ("stream", "command", "headers", "status"),
    [
        ("tank/full", "forget", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("tank/full", "forget", {"Sec-Fetch-Site": "same-site"}, 403),
        ("tank/full", "forget", {"Content-Type": "text/plain"}, 403),
        ("tank/full", "mute soon", {}, 400),
        ("tank/full", 7, {}, 400),
        ("tank/#", "forget", {}, 404),
    ],
)
async def test_an_action_is_refused(locked, stream, command, headers, status):
    assert (await locked.act(stream, command, **headers))[0] == status
    assert "tank/full" in await locked.labels()


async def test_without_its_password_the_page_is_not_served(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("tests.rig.station.load", functools.partial(load, connects=False))
    async with Site(tmp_path).opened(password_file="missing") as site:
        assert site.url is None
    assert "http.password_file cannot be read" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "cannot be read"), (b"\n", "on one line"), (b"a\nb", "on one line"), ("a".encode("utf-16"), "not UTF-8")],
)
def test_a_bad_password_file_is_a_bad_config(tmp_path, content, cause):
    (tmp_path / "c.yaml").write_text("monitors: {m: {topic: t}}\nhttp: {password_file: secret}")
    if content:
        (tmp_path / "secret").write_bytes(content)
    with pytest.raises(ConfigError, match=f":2: http.password_file: .*{cause}"):
        load(tmp_path / "c.yaml")


async def test_trouble_is_in_order_of_acknowledgement_severity_and_age(tmp_path):
    monitors = {"tank": MONITORS["tank"] | {"streams": {"vital*": {"severity": "critical"}}}}
    async with Site(tmp_path).opened(monitors) as site:
        for name in ("vital", "vital-seen", "old", "new", "muted"):
            site.send(f"tank/{name}", 20, 20, 20)
        site.command("tank/vital-seen", "ack")
        site.command("tank/muted", "mute 1h")
        assert await site.labels() == [f"tank/{name}" for name in ("vital", "new", "old", "vital-seen", "muted")]


async def test_a_card_is_true_now(tmp_path):
    held = {"alarm": {"for": "10m"}, "pause": {"topic": "cleaning/+", "is": True}}
    async with Site(tmp_path).opened({"tank": MONITORS["tank"] | held}) as site:
        site.send("tank/a", 20, 20, 23)
        [card] = (await site.status())["streams"]
        assert (card["state"], card["value"], "reads 23 m" in card["message"]) == ("pending", "23 m", True)
        assert card["pending_until"] == pytest.approx(NOW + 600, abs=3)
        site.send("cleaning/a", True)
        assert await site.labels(state="paused") == ["tank/a"]


async def test_a_stream_shows_how_its_alarm_began_after_a_kill(tmp_path):
    async with Site(tmp_path).opened() as site:
        site.send("tank/a", 1, 2, 3, *[90] * 5)
        await site.kill()
        site._tasks = []
    async with site.opened():
        site.send("tank/a", 91)
        detail = await site.status("stream.json", stream="tank/a")
        card = (await site.status())["streams"][0]
        for points in (detail["stream"]["chart"]["points"], card["chart"]["points"]):
            assert [point[1] for point in points] == [1, 2, 3, *[90] * 5, 91]
            assert [point[1] for point in points if point[9]] == [91]
        assert [(episode["extreme"], episode["end"]) for episode in detail["episodes"]] == [("91 m", None)]
        earlier = await site.status("stream.json", stream="tank/a", to=NOW + 2)
        assert [point[1] for point in earlier["stream"]["chart"]["points"]] == [1, 2]
        assert (await site.status("stream.json", stream="no/such"))["stream"]["state"] == "gone"
        assert await site.get("stream.json?from=nan") == (400, "from must be a number of seconds\n")


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8686", 200),
        ("LOCALHOST", 200),
        ("[::1]:9000", 200),
        ("example.test", 403),
        ("127.0.0.1.example.test:8686", 403),
        ("localhost.example.test", 403),
    ],
)
async def test_on_loopback_a_foreign_host_is_refused(site, host, status):
    for path in ("", "status.json", "metrics"):
        assert (await site.get(path, headers={"Host": host}))[0] == status


async def test_no_request_is_logged(site, caplog):
    caplog.set_level(logging.INFO)
    await site.get("")
    await site.get("missing")
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(site.url).port)
    with contextlib.closing(writer):
        writer.write(b"GET / HTTP/1.1\r\nnot a header\r\n\r\n")
        assert b" 400 " in await reader.read()
    assert caplog.messages == []


async def test_the_address_is_logged(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    async with Site(tmp_path).opened() as site:
        assert re.fullmatch(r"http://127\.0\.0\.1:[1-9]\d+/", site.url)
        assert caplog.messages == [f"status page at {site.url}"]


async def test_a_busy_port_is_one_clear_line(tmp_path, caplog):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        host, port = taken.getsockname()
        async with Site(tmp_path).opened(listen=f"{host}:{port}") as site:
            assert site.url is None
    [line] = caplog.messages
    assert line.startswith(f"cannot listen on 127.0.0.1:{port} (Address already in use): monitoring goes on")


async def test_an_acknowledgement_that_would_do_nothing_is_refused(locked):
    locked.send("tank/fine", 1)
    await locked.act("tank/full", "ack")
    assert await locked.act("tank/full", "ack", **login(name="Bo")) == (409, "Zoë has acknowledged it already.\n")
    assert (await locked.act("tank/fine", "ack"))[0] == (await locked.act("tank/full", "accept"))[0] == 409


async def test_a_notice_of_lost_readings_goes_after_a_day(site):
    site.health.note_loss("the broker lost its queue", site.now())
    assert (await site.status())["past_losses"] == ["Readings may be lost (10:05 on 4 Jun): the broker lost its queue"]
    site.let_pass(86400)
    assert (await site.status())["past_losses"] == []


async def test_the_hint_for_a_password_keeps_the_address(site):
    assert 'http: {listen: "127.0.0.1:0", password_file: FILE}' in (await site.status())["read_only"]


async def test_neither_a_pause_nor_one_error_after_a_restart_is_blamed_on_the_config(tmp_path):
    monitors = {
        "tank": MONITORS["tank"],
        "pump": {"topic": "pump", "value": "v", "pause": {"value": "on", "is": False}},
    }
    async with Site(tmp_path).opened(monitors) as site:
        site.send("tank/a", 1)
    async with site.opened(monitors):
        site.send("tank/a", "ERR")
        site.send("pump", {"v": 0, "on": False})
        status = await site.status()
        assert (status["warnings"], [card["state"] for card in status["streams"]]) == ([], ["unreadable", "paused"])
        site.send("tank/a", 1)
        assert await site.labels(state="ok") == ["tank/a"]


async def test_a_card_tells_of_text_in_place_of_readings_but_not_of_text_between_them(site):
    site.send("tank/new", "ERR")
    for _ in range(5):
        site.send("tank/chatty", 1)
        site.let_pass(300)
        site.send("tank/chatty", "status: fine")
        assert await site.labels(state="unreadable", search="new") == ["tank/new"]
        site.let_pass(300)
    assert await site.labels(state="ok") == ["tank/chatty"]
    site.let_pass(300)
    assert await site.labels(state="unreadable") == ["tank/chatty", "tank/new"]
