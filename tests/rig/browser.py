"""Chromium, as a desktop and as a phone."""

import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
on_both = pytest.mark.parametrize("page", [DESKTOP, PHONE], ids=["desktop", "phone"], indirect=True)

# Most of a test's time would go in waiting for the next poll, and for buttons to act again after a tap.
HURRY = """{
    const wait = setTimeout;
    window.setTimeout = (act, ms) => wait(act, ms <= 1000 && !window.unhurried ? ms / 5 : ms);
}"""


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium, which is not on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser, request):
    """A browser tab, in which no script may fail, nothing may break the content security policy, and all must fit."""
    device, errors = getattr(request, "param", DESKTOP), []
    with browser.new_context(**device) as context:
        tab = context.new_page()
        tab.add_init_script(HURRY)
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("console", lambda line: "Failed to load resource" in line.text or errors.append(line.text))
        yield tab
        assert tab.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]
    assert errors == []


@contextlib.contextmanager
def unhurried(page):
    """The page's timers take their real time."""
    page.evaluate("window.unhurried = true")
    yield
    page.evaluate("window.unhurried = false")


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


def pixels(card, condition):
    """How many of its first panel's pixels, each as r, g, b and a, meet this condition in JavaScript."""
    script = f"""(canvas) => {{
        const {{ data }} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        let found = 0;
        for (let i = 0; i < data.length; i += 4) {{
            const [r, g, b, a] = data.subarray(i, i + 4);
            found += {condition};
        }}
        return found;
    }}"""
    return card.locator("canvas").first.evaluate(script)
