import asyncio
import contextlib
import logging
import re
import socket
from urllib.parse import urlsplit

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from priorwatch.config.settings import Settings
from priorwatch.daemon.health import Health
from priorwatch.daemon.web.server import serving
from priorwatch.daemon.web.status import PAGE_SIZE
from priorwatch.engine.events import Detail
from priorwatch.engine.messages import Message

NOW = 1_700_000_000.0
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


class StandIn:
    def __init__(self):
        self.health = Health(broker_problem="")
        self.after_reload, self.consumers = [], []
        self.engine = Settings.model_validate({"timezone": "UTC", "monitors": MONITORS}).engine(Detail(charts=True))
        self.engine.advance(NOW)


class Site:
    def __init__(self, daemon, url, session):
        self.health, self.engine, self.url, self.session = daemon.health, daemon.engine, url, session
        self.consumers = daemon.consumers

    def send(self, topic, *payloads):
        for payload in payloads:
            self.engine.receive(Message(topic, str(payload).encode(), time=self.engine.clock.wall() + 1))
        events = self.engine.take_events()
        for consume in self.consumers:
            consume(events)

    async def get(self, path, **options):
        async with self.session.get(self.url + path, **options) as response:
            return response.status, await response.text()

    async def status(self, **query):
        async with self.session.get(f"{self.url}status.json", params=query) as response:
            return await response.json()

    async def labels(self, **query):
        return [stream["label"] for stream in (await self.status(**query))["streams"]]

    async def metrics(self):
        families = text_string_to_metric_families((await self.get("metrics"))[1])
        return {(s.name, *[s.labels[key] for key in sorted(s.labels)]): s.value for f in families for s in f.samples}


@pytest.fixture
async def site():
    daemon = StandIn()
    async with serving(("127.0.0.1", 0), daemon) as url, aiohttp.ClientSession() as session:
        yield Site(daemon, url, session)


async def test_trouble_comes_first(site):
    site.send("tank/quiet", 1)
    site.engine.advance(NOW + 4000)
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
    assert status["states"] == {"alarm": 1, "silent": 1, "ok": 2, "learning": 1, "paused": 0}
    assert await site.labels(state="silent") == ["tank/quiet"]


async def test_a_stream_has_its_sentence_and_its_chart(site):
    site.send("tank/full", 20, 20, 20)
    full, unheard = (await site.status())["streams"]
    assert "expected at most 10 m" in full["message"]
    assert (full["value"], full["chart"]["limits"], full["chart"]["threshold"]) == ("20 m", [10], 0.5)
    assert full["chart"]["points"][0] == pytest.approx([NOW + 1, 20, 20, 18.04, 21.96, 1, False], abs=0.01)
    assert full["chart"]["points"][-1][-1] is True
    assert (unheard["message"], unheard["chart"]["points"]) == ("room/attic has no reading yet.", [])


async def test_the_pages_hold_every_stream_once(site):
    for number in reversed(range(30)):
        site.send(f"tank/{number:02}", *([20] * 3 if number % 2 else [1]))
    pages = [await site.labels(page=page) for page in (1, 2, 3)]
    expected = [f"tank/{number:02}" for number in [*range(1, 30, 2), *range(0, 30, 2)]] + ["room/attic"]
    assert pages == [expected[start : start + PAGE_SIZE] for start in (0, PAGE_SIZE, 2 * PAGE_SIZE)]
    assert await site.labels(page=99) == pages[-1]


async def test_search_ignores_case_and_includes_the_monitor(site):
    site.send("tank/Küche", 1)
    site.send("tank/yard", 1)
    assert await site.labels(search="KÜ") == ["tank/Küche"]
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
        links = re.findall(r'(?:href|src)="([^"]+)"', await response.text())
    assert "static/page.js" in links
    for link in links:
        assert re.fullmatch(r"\w[\w./]+", link)
        assert (await site.get(link))[0] == 200


async def test_nothing_can_be_changed(site):
    async with site.session.post(f"{site.url}status.json") as response:
        assert response.status == 405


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


async def test_the_address_is_logged(caplog):
    caplog.set_level(logging.INFO)
    async with serving(("127.0.0.1", 0), StandIn()) as url:
        assert re.fullmatch(r"http://127\.0\.0\.1:[1-9]\d+/", url)
        assert caplog.messages == [f"status page at {url}"]


async def test_a_busy_port_is_one_clear_line(caplog):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        host, port = taken.getsockname()
        async with serving((host, port), StandIn()) as url:
            assert url is None
    [line] = caplog.messages
    assert line.startswith(f"cannot listen on 127.0.0.1:{port} (Address already in use): monitoring goes on")
