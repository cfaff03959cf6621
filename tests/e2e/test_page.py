import json
import shutil
import socket

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.rig.daemons import Daemon

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
FREEZERS = {"freezer": {"topic": "freezer/+", "unit": "°C", "test": {"kind": "limit", "above": -15}}}
COLD = [-18.1, -17.9, -18.2, -18.0, -17.8, -18.1]
WARM = [-5.1, -4.9, -5.0, -5.2] * 3


@pytest.fixture
def page():
    """A browser tab, in which no script may fail and nothing may break the content security policy."""
    if not CHROMIUM:
        pytest.skip("needs Chromium, which is not on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE).new_page()
        errors = []
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("console", lambda line: "Failed to load resource" in line.text or errors.append(line.text))
        yield tab
    assert errors == []


@pytest.mark.browser
def test_a_fault_appears_with_no_reload_and_so_does_the_daemons_end(start, client, page):
    daemon = start(FREEZERS)
    page.goto(f"http://127.0.0.1:{daemon.port}/")
    page.evaluate("window.neverReloaded = true")
    expect(page.locator(".monitor")).to_contain_text("No reading yet: no messages on freezer/+")

    client.publish("freezer/cellar", *COLD)
    client.publish("freezer/kitchen", *COLD)
    expect(page.locator(".stream .badge")).to_have_text(["OK", "OK"])
    expect(page.locator(".alarm-span")).to_have_count(0)

    client.publish("freezer/kitchen", *WARM)
    first = page.locator(".stream").first
    expect(first).to_contain_text("expected at most -15 °C")
    expect(first.get_by_role("heading")).to_have_text("freezer/kitchen")
    expect(first.locator(".rule-label")).to_have_text(["limit −15", "threshold 0.5"])
    for part in (".band", ".readings", ".alarm-span"):
        expect(first.locator(f"svg {part}").first).to_be_visible()
    expect(page).to_have_title("1 in alarm · priorwatch")

    daemon.stop()
    expect(page.get_by_role("alert")).to_contain_text("The daemon does not answer")
    daemon.start()
    expect(page.locator("#health")).to_have_text("Monitoring")
    assert page.evaluate("window.neverReloaded")


@pytest.mark.browser
def test_names_and_payloads_stay_text_under_a_proxys_path(start, client, page):
    daemon, tag = start(FREEZERS), "<img src=x onerror=alert(1)>"
    client.publish(f"freezer/{tag}", -18, "<i>thawed")
    client.publish_all([(f"freezer/shelf{number:02}", -18) for number in range(14)])
    root = f"http://127.0.0.1:{daemon.port}/"
    page.route("**", lambda route: route.fulfill(status=404))
    page.route(f"{root}sub/**", lambda route: route.continue_(url=route.request.url.replace("/sub/", "/")))
    page.goto(f"{root}sub/")

    names = page.locator(".stream h3")
    expect(names.first).to_have_text(f"freezer/{tag}")
    expect(page.locator(".monitor")).to_contain_text("<i>thawed")
    expect(page.locator("main img, main i")).to_have_count(0)

    page.get_by_role("button", name="Next").click()
    expect(names).to_have_text(["freezer/shelf11", "freezer/shelf12", "freezer/shelf13"])
    page.get_by_role("searchbox").fill("<IMG")
    expect(names).to_have_text([f"freezer/{tag}"])
    assert page.url.startswith(f"{root}sub/#search=")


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
