"""The page as people use it, on a desktop and on a phone: it must not mislead them, nor trip them up."""

import json
import random
import re
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.rig import browser as rig
from tests.rig.browser import PHONE, button, on_both, unhurried
from tests.rig.daemons import Daemon
from tests.rig.station import COLD, WARM
from tests.rig.stories import DAY, HOUR

browser, page = rig.browser, rig.page
pytestmark = pytest.mark.browser

ZONE = "Asia/Kathmandu"  # No browser in a test is there.
CHANNELS = [f"probe{number}" for number in range(10)]
FREEZER = {"topic": "freezer/+", "unit": "°C", "test": {"above": -15}, "silent_after": "1h"}
MONITORS = {
    "freezer": FREEZER | {"pause": {"topic": "defrost/+", "is": True, "at_most": "1h"}},
    "room": {"topic": "room/+", "value": "temp"},
    "gone": {"topic": "gone/+", "silent_after": "1s", "expect": ["attic"]},
    "tank": {"topic": "tank", "id": "id", "value": "v", "time": "t", "test": {"below": 20, "within": "3d"}},
    "pump": {"topic": "pump/+", "value": CHANNELS},
    "door": {"topic": "door/+", "test": {"kind": "equals", "to": "open"}},
}


@pytest.fixture
def site(tmp_path, broker, running):
    """Starts a daemon whose page has a password, and gives it with the page's address."""

    def start(monitors):
        daemon = Daemon(tmp_path / "daemon", broker.url, monitors, timezone=ZONE)
        daemon.settings["http"] = {"listen": daemon.port, "password": "sesame"}
        daemon.configure(monitors)
        return running(daemon).ready(), f"http://Ana:sesame@127.0.0.1:{daemon.port}/"

    return start


def card(page, name):
    return page.locator("main:visible .stream", has=page.get_by_role("link", name=name, exact=True))


def draining(name, level, hours_ago=0):
    """It has lost 2 a day for five days, and was at this level so many hours ago."""
    noise, end = random.Random(1), time.time() - HOUR * hours_ago
    return [{"id": name, "t": end - HOUR * n, "v": noise.gauss(level + n / 12, 0.1)} for n in range(120, 0, -1)]


def tap_twice(page, target):
    target.click(trial=True)
    box = target.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(150)


def drag(page, plot):
    box = plot.bounding_box()
    path = [{"x": box["x"] + box["width"] * share, "y": box["y"] + 30} for share in (0.02, 0.1, 0.2, 0.3)]
    if page.viewport_size != PHONE["viewport"]:
        plot.drag_to(plot, source_position={"x": 10, "y": 30}, target_position={"x": 200, "y": 30}, steps=4)
        return
    touch = page.context.new_cdp_session(page)
    for kind, points in [("Start", path[:1]), *[("Move", [point]) for point in path[1:]], ("End", [])]:
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})


@on_both
def test_each_card_says_what_is_so(site, client, page):
    (daemon, url), noise = site(MONITORS), random.Random(2)
    heard = time.time()
    client.publish("gone/attic", 5)
    client.publish("freezer/err", *COLD, "ERR")
    client.publish("freezer/resting", *COLD)
    client.publish("freezer/warm", *WARM)
    client.publish_all([("defrost/resting", "true"), ("defrost/warm", "true"), ("freezer/resting", 3.5)])
    client.publish("room/hall", '{"temp": 20}', *['{"temperature": 20}'] * 3)
    client.publish("door/back", "open", "closed")
    refilled = [*draining("refilled", 24), {"id": "refilled", "t": time.time(), "v": 95}]
    client.publish("tank", *map(json.dumps, draining("tank #1", 50) + draining("stale", 21.5, 30) + refilled))
    calm = [{name: noise.gauss(50, 1) for name in CHANNELS} for _ in range(170)]
    client.publish("pump/a", *map(json.dumps, calm[:160] + [record | {"probe9": 90} for record in calm[160:]]))
    page.goto(url)

    expect(card(page, "pump/a").locator(".value")).to_have_text("probe9 90")
    expect(card(page, "pump/a").locator(".channels li").first).to_have_text("probe9 90")
    expect(card(page, "pump/a").locator(".legend")).to_contain_text("probe9")
    for name, badge, said in [
        ("freezer/err", "unreadable", "'ERR'.*looks after the sensor"),
        ("room/hall", "unreadable", "no temp, but they have temperature.*keeps the config.*SIGHUP"),
        ("freezer/resting", "paused", r"3\.5 °C.*defrost/.*pause ends at .*\(in (59|60) min\)"),
        ("freezer/warm", "alarm", "paused.*defrost/"),
        ("tank/tank #1", "OK", r"reach 20 around .*\(in 1[45] d"),
        ("tank/stale", "alarm", r"was expected to reach 20 around .* ago\)"),
        ("tank/refilled", "alarm", "reads 95, which is far from its earlier trend"),
        ("door/back", "OK", "closed"),
    ]:
        expect(card(page, name).locator(".badge")).to_have_text(badge)
        expect(card(page, name)).to_contain_text(re.compile(said, re.DOTALL))
    expect(card(page, "tank/refilled")).not_to_contain_text("reach")
    expect(card(page, "door/back")).not_to_contain_text(re.compile(r"match|P\(H1\)"))
    expect(card(page, "door/back").get_by_role("img")).to_have_accessible_name(re.compile("closed and open"))
    expect(page.locator("#warnings")).to_be_empty()

    expect(card(page, "gone/attic").locator(".badge")).to_have_text("silent")
    words = card(page, "gone/attic").locator(".words").inner_text()
    clocks = {f"{datetime.fromtimestamp(heard + late, ZoneInfo(ZONE)):%H:%M}" for late in (0, 30)}
    assert (words.count("since"), len(shown := set(re.findall(r"(?<!:)\d\d:\d\d", words)))) == (1, 1)
    assert shown <= clocks
    button(card(page, "gone/attic"), "Forget…").click()
    button(page, "Forget").click()
    expect(page.locator("#outcome")).to_contain_text("the config expects it")

    card(page, "tank/tank #1").get_by_role("link").click()
    reach = "document.querySelector('#one .stream')?.chart.panels[0].shown.times[1]"
    page.wait_for_function(f"() => {reach} > {time.time() + 15.5 * DAY}")
    daemon.stop()
    expect(page.locator("#one .badge")).to_have_text("was OK")
    expect(page.locator("#one .age")).to_have_text(re.compile("^at "))
    expect(page.locator("#one .facts")).not_to_contain_text("(in ")


@on_both
def test_taps_keys_and_drags_do_what_was_meant(site, client, page):
    _, url = site({"freezer": FREEZER})
    client.publish_all([(f"freezer/aisle-{number}", -18) for number in range(1, 14)])
    client.publish("freezer/other", *COLD, *WARM)
    client.publish("freezer/chest", *COLD)
    page.wait_for_timeout(300)  # So that the chart has a time before the alarm.
    client.publish("freezer/chest", *WARM)
    client.publish("priorwatch/command/freezer/chest", "mute 1h")
    page.goto(url)
    expect(button(card(page, "freezer/other"), "Acknowledge")).to_be_in_viewport(ratio=1)

    button(page, "Next").press("Enter")
    expect(page.get_by_role("link", name="freezer/aisle-11")).to_be_focused()
    page.get_by_role("link", name="freezer/aisle-13").press("Enter")
    expect(page.locator("#back")).to_be_focused()
    page.locator("#back").press("Enter")
    expect(page.get_by_role("link", name="freezer/aisle-13")).to_be_focused()
    page.get_by_role("searchbox").fill("aisle 12")
    expect(page.locator("#streams h3")).to_have_text(["freezer/aisle-12"])
    expect(button(page, "0 of 2 Alarm")).to_be_visible()
    expect(page.locator("#trouble")).to_have_text("2 in alarm")

    page.goto(f"{url}#stream=freezer/chest")
    one = page.locator("#one")
    expect(button(one, "Acknowledge")).to_be_in_viewport(ratio=1)
    with unhurried(page):
        tap_twice(page, button(one, "Acknowledge"))
    expect(one).to_contain_text(re.compile("acknowledged by Ana.*muted until"))
    button(one, "Add a note…").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("<b>lid shut")
    button(page, "Save").click()
    expect(page.locator("#episodes li")).to_contain_text("“<b>lid shut”")
    with unhurried(page):
        button(one, "Forget…").click()
        button(page, "Forget").dispatch_event("click")  # As if it had come up under the finger.
    button(page, "Cancel").click()
    expect(one.locator(".badge")).to_have_text("alarm")

    drag(page, one.locator(".u-over").first)
    expect(page).to_have_url(re.compile(r"from=\d+&to=\d+"))
    page.goto(f"{url}#stream=freezer/chest&from={time.time() - 900:.0f}&to={time.time() - 600:.0f}")
    expect(one.locator(".legend")).to_contain_text("No readings")
    page.set_viewport_size(page.viewport_size | {"height": 480})
    page.locator("#episodes a").click()
    expect(one.locator(".u-over").first).to_be_in_viewport(ratio=1)

    page.get_by_role("link", name="Printable report").click()
    expect(page.locator("h2")).to_have_text(["freezer/chest"])
    expect(page.locator("q")).to_have_text("<b>lid shut")


@pytest.mark.parametrize("page", [PHONE], ids=["phone"], indirect=True)
def test_a_notice_of_lost_readings_can_be_dismissed_for_good(start, broker, page):
    daemon = start({"freezer": FREEZER})
    broker.kill()
    broker.start()
    page.goto(f"http://127.0.0.1:{daemon.port}/")
    button(page.locator(".notice", has_text="Readings may be lost"), "Dismiss").click()
    page.reload()
    expect(page.locator("#warnings")).to_contain_text("has had no reading")
    expect(page.locator("#warnings")).not_to_contain_text("lost")


def test_a_stream_named_star_has_buttons_that_reach_it_alone(site, client, page):
    _, url = site({"freezer": FREEZER})
    client.publish("freezer/*", *WARM)
    client.publish("freezer/other", *WARM)
    page.goto(url)
    button(card(page, "freezer/*"), "Acknowledge").click()
    expect(card(page, "freezer/*")).to_contain_text("acknowledged by Ana")
    expect(button(card(page, "freezer/other"), "Acknowledge")).to_be_visible()
