import contextlib
import json
import random
import re
import resource
import socket
import time

import pytest
from playwright.sync_api import expect

from tests.rig import browser as rig
from tests.rig.browser import PHONE, button, on_both, pixels
from tests.rig.daemons import Daemon
from tests.rig.station import COLD, WARM

browser, page = rig.browser, rig.page
FREEZERS = {
    "freezer": {"topic": "freezer/+", "unit": "°C", "test": {"kind": "limit", "above": -15}, "silent_after": "1h"}
}


@pytest.mark.browser
def test_a_fault_appears_with_no_reload_and_so_does_every_outage(start, broker, client, page):
    daemon = start(FREEZERS)
    page.goto(f"http://127.0.0.1:{daemon.port}/")
    page.evaluate("window.neverReloaded = true")
    client.publish("freezer/cellar", *COLD)
    client.publish("freezer/kitchen", *COLD)
    expect(page.locator(".stream .badge")).to_have_text(["OK", "OK"])

    client.publish("freezer/kitchen", *WARM, -3.3)
    first = page.locator(".stream").first
    expect(first).to_contain_text(re.compile(r"reads -3.3 °C.*expected at most -15 °C.*In alarm since \d", re.DOTALL))
    expect(first.get_by_role("img")).to_have_accessible_name(re.compile("limit −15, threshold 0.5"))
    expect(page).to_have_title("1 in alarm · priorwatch")
    expect(page.locator("#recent li")).to_contain_text("reached -3.3 °C")
    assert pixels(first, "a > 200 && b > r + 100") > 50  # The estimate's line.
    expect(page.locator(".actions button:visible")).to_have_count(0)
    expect(page.locator("footer")).to_contain_text("read-only")

    daemon.stop()
    expect(page.get_by_role("alert")).to_contain_text("The daemon does not answer")
    daemon.start()
    expect(page.locator("#health")).to_have_text("Monitoring")
    broker.kill()
    expect(page.locator(".stream .badge")).to_have_text(["alarm", re.compile("was ")])
    assert page.evaluate("window.neverReloaded")


@pytest.mark.browser
def test_a_pause_holds_the_streams_but_not_the_banner(start, broker, client, page):
    daemon = start(FREEZERS)
    client.publish("freezer/kitchen", -18.5)
    page.goto(f"http://127.0.0.1:{daemon.port}/")
    expect(page.locator(".value")).to_have_text("-18.5 °C")
    button(page, "Pause").click()
    client.publish("freezer/kitchen", -19.5)
    client.expect("decision", 2)
    page.set_viewport_size({"width": 700, "height": 800})
    broker.kill()
    expect(page.get_by_role("alert")).to_contain_text("not monitoring")
    expect(page.locator(".value")).to_have_text("-18.5 °C")
    button(page, "Resume").click()
    expect(page.locator(".value")).to_have_text("-19.5 °C")


@pytest.mark.browser
@on_both
def test_acknowledge_mute_and_forget(tmp_path, broker, client, running, page):
    daemon = Daemon(tmp_path / "daemon", broker.url, FREEZERS)
    daemon.settings["http"] = {"listen": daemon.port, "password": "sesame"}
    daemon.configure(FREEZERS)
    running(daemon).ready()
    for name in "abc":
        client.publish(f"freezer/{name}", *COLD, *WARM)
    page.goto(f"http://Ana:sesame@127.0.0.1:{daemon.port}/")
    names, card = page.locator(".stream h3"), page.locator(".stream", has_text="freezer/c")
    expect(names).to_have_text(["freezer/c", "freezer/b", "freezer/a"])

    button(card, "Acknowledge").click()
    expect(card).to_contain_text("acknowledged by Ana")
    expect(names).to_have_text(["freezer/b", "freezer/a", "freezer/c"])
    button(card, "Mute…").click()
    button(page, "8 hours").click()
    expect(card).to_contain_text("muted until")
    button(card, "Unmute").click()
    expect(card).not_to_contain_text("muted until")
    button(page, "Acknowledge all 2…").click()
    button(page.get_by_role("dialog"), "Acknowledge").click()
    expect(page.locator(".facts", has_text="acknowledged by Ana")).to_have_count(3)

    card.get_by_role("link").click()
    for answer, state in (("Cancel", "alarm"), ("Forget", "gone")):
        button(page.locator("#one"), "Forget…").click()
        button(page, answer).click()
        expect(page.locator("#one .badge")).to_have_text(state)
    assert [alarm for alarm in client.payloads("alarm/freezer/c") if alarm][-1]["acknowledged"]["by"] == "Ana"


@pytest.mark.browser
@on_both
def test_after_a_restart_a_streams_page_shows_the_value_before_its_alarm(start, client, page):
    daemon = start(FREEZERS)
    client.publish("freezer/kitchen", *COLD)
    page.wait_for_timeout(500)  # So that they lie apart from the alarm's.
    client.publish("freezer/kitchen", *WARM)
    client.expect("decision", len(COLD + WARM))
    daemon.stop()
    daemon.start().ready()
    page.goto(f"http://127.0.0.1:{daemon.port}/#state=alarm")
    page.locator(".stream h3 a").click()
    expect(page.locator("#episodes li")).to_contain_text("above the limit")
    plot, is_phone = page.locator("#one .u-over").first, page.viewport_size == PHONE["viewport"]
    (plot.tap if is_phone else plot.hover)(position={"x": 1, "y": 40})
    expect(page.locator("#one .legend")).to_contain_text(re.compile(r"−1[78]\.?\d* at "))
    assert pixels(page.locator("#one"), "a < 40 && r > g + 100") > 1000  # The alarm's span.

    if is_phone:
        button(page, "Earlier").tap()
    else:
        plot.drag_to(plot, source_position={"x": 50, "y": 40}, target_position={"x": 200, "y": 40}, steps=4)
    expect(page).to_have_url(re.compile(r"stream=freezer%2Fkitchen&(from=\d+&to|last)=\d+"))
    page.go_back()
    page.go_back()
    expect(button(page, "1 Alarm")).to_have_attribute("aria-pressed", "true")


@pytest.mark.browser
@pytest.mark.parametrize("page", [PHONE], ids=["phone"], indirect=True)
def test_a_broken_monitor_is_explained_on_the_first_screen(start, client, page):
    daemon = start(FREEZERS | {"plug": {"topic": "plug", "value": "Power"}})
    client.publish_all([(f"freezer/{number}", -18) for number in range(12)])
    client.publish("plug", json.dumps({"ENERGY": {"Power": 5}}))
    page.goto(f"http://127.0.0.1:{daemon.port}/")
    expect(page.locator("#warnings")).to_contain_text("ENERGY.Power")
    expect(page.locator("#warnings")).to_be_in_viewport(ratio=1)
    expect(page.locator("#health")).to_have_text("Monitoring 1 of 2")


@pytest.mark.browser
def test_the_expected_band_and_the_forecast_are_drawn(start, client, page):
    tank = {"topic": "tank", "value": "v", "time": "t", "test": {"kind": "limit", "below": 20, "within": "1d"}}
    room = {"topic": "room", "value": "v", "time": "t"}  # Readings that came at once would give the band no width.
    daemon, noise, now = start({"tank": tank, "room": room}), random.Random(1), time.time()
    levels = [{"t": now - 3600 * (150 - n), "v": noise.gauss(90 - 0.4 * n, 0.3)} for n in range(150)]
    client.publish("tank", *map(json.dumps, levels))
    client.publish("room", *[json.dumps({"t": now - 60 * (200 - n), "v": noise.gauss(20, 1)}) for n in range(200)])
    client.expect("decision", 350)
    page.goto(f"http://127.0.0.1:{daemon.port}/#stream=room")
    expect(page.locator("#one .legend")).to_contain_text(re.compile(r"expected1\d\.?\d* to 2\d"))
    page.goto(f"http://127.0.0.1:{daemon.port}/#search=room")
    expect(page.locator("#streams .stream")).to_have_count(1)
    expect(page.locator("#streams .legend")).to_contain_text("expected")  # A row comes before its chart.
    assert pixels(page.locator("#streams"), "a < 50 && g > r + 50 && g > b") > 10
    page.get_by_role("searchbox").fill("tank")
    expect(page.locator("#streams .legend")).to_contain_text("forecast")


@pytest.mark.browser
def test_neither_a_constant_nor_a_glitch_spoils_a_chart(start, client, page):
    daemon = start({"m": {"topic": "m/+", "silent_after": "1h"}})
    client.publish("m/zero", *[0] * 40)
    client.expect("decision", 40)
    page.goto(f"http://127.0.0.1:{daemon.port}/")
    expect(page.locator(".legend")).to_contain_text("mean")
    expect(page.locator(".legend")).not_to_contain_text("e-")
    script = "import('./static/scale.js').then(({ range }) => range([], [[20, 21, 20.5, 850, 20, 21]]))"
    low, high = page.evaluate(script)
    assert 19 < low < 20 < 21 < high < 22


@pytest.mark.browser
def test_names_and_payloads_stay_text_under_a_proxys_path(start, client, page):
    daemon, tag = start(FREEZERS), "<img src=x onerror=alert(1)>"
    client.publish(f"freezer/{tag}", -18, "<i>thawed")
    client.publish_all([(f"freezer/shelf{number}", -18) for number in range(14)])
    root = f"http://127.0.0.1:{daemon.port}/"
    page.route("**", lambda route: route.fulfill(status=404))
    page.route(f"{root}sub/**", lambda route: route.continue_(url=route.request.url.replace("/sub/", "/")))
    page.goto(f"{root}sub/")

    names = page.locator(".stream h3")
    expect(names.first).to_have_text(f"freezer/{tag}")
    expect(page.locator(".monitor")).to_contain_text("<i>thawed")
    expect(page.locator("main img, main i")).to_have_count(0)

    button(page, "Next").press("Enter")
    expect(names).to_have_text(["freezer/shelf11", "freezer/shelf12", "freezer/shelf13"])
    expect(names.first.get_by_role("link")).to_be_focused()
    page.get_by_role("searchbox").press_sequentially("<IMG")
    expect(names).to_have_text([f"freezer/{tag}"])
    assert page.url.startswith(f"{root}sub/#search=")
    page.go_back()
    expect(names).to_have_count(3)


def test_the_charts_go_on_after_a_reload(start, client):
    daemon = start(FREEZERS)
    client.publish("freezer/kitchen", -18.25, -18.5)
    client.expect("decision", 2)
    daemon.reload({"freezer": FREEZERS["freezer"] | {"costs": {"miss": 3}}})
    client.publish("freezer/kitchen", -18.75, -19.25)
    client.expect("decision", 4)
    [stream] = json.loads(daemon.get("/status.json")[1])["streams"]
    assert [point[1] for point in stream["chart"]["points"]] == [-18.25, -18.5, -18.75, -19.25]
    assert stream["chart"]["threshold"] == 0.25


def test_a_busy_port_does_not_cost_the_monitoring(tmp_path, broker, client, running):
    taken = running(socket.create_server(("127.0.0.1", 0)))
    daemon = running(Daemon(tmp_path / "daemon", broker.url, FREEZERS, http=f"127.0.0.1:{taken.getsockname()[1]}"))
    client.expect("status")
    client.publish("freezer/kitchen", -18)
    assert client.expect("decision")[0]["value"] == -18
    assert "Address already in use" in daemon.log()


def test_idle_connections_neither_block_the_health_check_nor_fill_the_log(start, client):
    daemon = start(FREEZERS)
    resource.prlimit(daemon.child.pid, resource.RLIMIT_NOFILE, (256, 256))
    logged, limits = daemon.log(), resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(2048, limits[0]), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1100):
            stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
        assert daemon.get("/healthz") == (200, "ok\n")
        client.publish("freezer/kitchen", -18)
        client.expect("decision")
    assert daemon.log() == logged
