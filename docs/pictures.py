"""Takes the pictures of the status page: `python -m docs.pictures`, from the repository's root.

It needs the `test` extra and Chromium. A month of a small site is played through the daemon's own parts in virtual
time, and the page is then served from that state. With a folder as its argument, it also writes there the phone's
views, and the report as HTML and as a PDF.
"""

import asyncio
import math
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.async_api import async_playwright

from priorwatch.daemon.web.parts import Parts
from priorwatch.daemon.web.server import serving
from tests.rig.bench import NOW
from tests.rig.station import Station
from tests.rig.virtual import VirtualLoop

MINUTE, HOUR, DAY = 60, 3600, 86400
CHANNELS = ["flow", "pressure", "current", "bearing"]
MONITORS = {
    "freezer": {"topic": "freezer/+", "unit": "°C", "test": {"above": -15}, "alarm": {"for": "30m"}},
    "pump": {"topic": "pump/+", "value": CHANNELS},
    "tank": {"topic": "tank/+", "unit": "%", "test": {"below": 20, "within": "3d"}},
    "door": {"topic": "door/+", "test": {"kind": "equals", "to": "open"}, "alarm": {"for": "10m"}},
    "room": {"topic": "room/+", "unit": "°C"},
}


def messages(ago, rng):
    """What the sensors send so many seconds before the pictures are taken."""

    def thaw(began, lasted, peak):
        since = began - ago
        rise = peak * (1 - math.exp(-min(since, lasted) / HOUR)) if since > 0 else 0
        return rise * math.exp(-max(since - lasted, 0) / (10 * MINUTE))

    thaws = thaw(2 * HOUR, DAY, 14) + thaw(15 * HOUR, 80 * MINUTE, 12) + thaw(9 * DAY, 20 * MINUTE, 25)
    if not 20 * DAY < ago < 20.4 * DAY:
        yield "freezer/kitchen", round(rng.gauss(-19 + thaws + 0.6 * math.sin(ago / 700), 0.15), 1)
    if ago % HOUR == 0 and ago < 12 * DAY:
        yield "tank/oil", round(rng.gauss(38 + 2 * ago / DAY, 0.2), 1)
    if ago > 2 * DAY:
        return
    yield "freezer/store", round(rng.gauss(-21 + 0.6 * math.sin(ago / 900), 0.15), 1) if ago > 0 else "ERR"
    yield "room/cellar", round(rng.gauss(12 + 0.4 * math.sin(2 * math.pi * ago / DAY), 0.05), 2)
    yield "door/back", "open" if rng.random() < 0.03 else "closed"
    load = rng.gauss(1, 0.02)
    values = [40 * load, 3.1 * load, 12 * load, 48 + thaw(3 * HOUR, DAY, 9)]
    yield "pump/north", {name: round(x * rng.gauss(1, 0.005), 2) for name, x in zip(CHANNELS, values, strict=True)}


class Site(Station):
    """Its clock follows the virtual one until it is `live`, and the machine's from then on."""

    live = False

    def now(self):
        return time.time() if self.live else super().now()


async def play(folder):
    rng, site = random.Random(1), Site(folder)
    site.clock_error = time.time() - NOW - 30 * DAY
    site.start(MONITORS, timezone="Europe/Zurich", http="127.0.0.1:0")
    parts = Parts(site.service, site.history, site.notifier)
    for task in site._tasks:  # They would wake once in each second of the month.
        task.cancel()
    for ago in range(30 * DAY, -1, -5 * MINUTE):
        site.send_all(list(messages(ago, rng)))
        if ago == 14 * HOUR:
            site.command("freezer/kitchen", "ack Sam: door was ajar. Stock checked and still frozen")
        await asyncio.sleep(5 * MINUTE)
    site.live = True
    return site, parts


async def photograph(site, parts, more):
    docs = Path(__file__).parent
    async with serving(site.service.settings.http, parts, trusting=True) as url, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))

        async def take(view, path, width, height):
            page = await browser.new_page(viewport={"width": width, "height": height})
            await page.goto(f"{url}#{view}")
            await page.wait_for_selector("main:not([hidden]) canvas")
            await page.screenshot(path=path, full_page=path.parent != docs)
            await page.close()

        await take("", docs / "status-page.png", 1280, 1450)
        await take("stream=freezer/kitchen", docs / "stream-page.png", 1280, 1000)
        if more:
            for name, view in {"all": "", "freezer": "stream=freezer/kitchen", "tank": "stream=tank/oil"}.items():
                await take(view, more / f"phone-{name}.png", 360, 740)
            for name, label in {"tank": "tank/oil", "pump": "pump/north"}.items():
                await take(f"stream={label}", more / f"{name}.png", 1280, 800)
            page = await browser.new_page()
            (more / "report.html").write_bytes(await (await page.goto(f"{url}report.html")).body())
            await page.pdf(path=more / "report.pdf", format="A4")


def main():
    with tempfile.TemporaryDirectory() as folder:
        with asyncio.Runner(loop_factory=VirtualLoop) as runner:
            site, parts = runner.run(play(Path(folder)))
        asyncio.run(photograph(site, parts, Path(sys.argv[1]) if sys.argv[1:] else None))


if __name__ == "__main__":
    main()
