"""The waits that `check` prints are those of the engine, on other sensors than the one that it rehearses with."""

import json
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from priorwatch.cli import app
from priorwatch.engine.durations import parse_duration
from tests.rig.stories import DAY, FREEZER, HOUR, MINUTE, Story, every, noise, seconds, sent

PRESSURE = {"test": {"below": 2, "above": 9}, "alarm": {"clear_margin": 0.5}}
paces = pytest.mark.parametrize("gap", [10, 5 * MINUTE, HOUR])


@pytest.fixture
def check(tmp_path):
    def run(monitor, gap, status=0):
        (tmp_path / "c.yaml").write_text(json.dumps({"monitors": {"m": {"topic": "s/+", **monitor}}}))
        result = CliRunner().invoke(app, ["check", str(tmp_path / "c.yaml"), "--every", f"{gap}s"])
        assert result.exit_code == status
        return result.output

    return run


def wait(said, before):
    """The duration that follows these words, to the precision that it is printed with."""
    [text] = re.findall(rf"{before} (?:after )?(at once|[\d.]+[smhd])", said)
    return 0 if text == "at once" else parse_duration(text)


def about(printed):
    return pytest.approx(printed, rel=0.025)


@paces
@pytest.mark.parametrize(
    ("monitor", "healthy", "faulty"),
    [
        (FREEZER, -19, -4),
        (PRESSURE, 5, -9),
        (FREEZER | {"alarm": {"for": "20m"}}, -19, -4),
        (FREEZER | {"alarm": {"raise_after": 4, "clear_after": 12}}, -19, -4),
    ],
)
def test_a_limit_raises_and_clears_when_it_says(check, rng, monitor, healthy, faulty, gap):
    said = check(monitor, gap)
    story = Story(monitor, every(gap, noise(rng, np.repeat([healthy, faulty, healthy], [200, 150, 50]), 0.15, 400)))
    [raised], [_, cleared] = story.starts("alarm"), story.starts("ok")
    assert raised - 200 * gap == about(wait(said, "raises the alarm"))
    assert cleared - 350 * gap == pytest.approx(wait(said, "the alarm clears"), abs=1.03 * gap)


@pytest.mark.parametrize("gap", [MINUTE, 20 * MINUTE])
@pytest.mark.parametrize("reports", ["auto", "regular", "on_change"])
@pytest.mark.parametrize("early", [False, True])
def test_a_lone_reading_raises_when_it_says(check, rng, reports, early, gap):
    monitor, last = FREEZER | {"reports": reports}, (99.3 if early else 100) * gap
    words = {"on_change": "raises the alarm", "auto": ", or" if early else "does so", "regular": "does so"}[reports]
    story = Story(monitor, every(gap, noise(rng, -19, 0.2, 100)) + sent([last], [3.5]), end=last + DAY)
    raises = re.search("Raises.*", check(monitor, gap))[0]
    assert story.starts("alarm")[0] - last == about(wait(raises, words))


def test_a_flapping_alarm_waits_as_long_as_it_says(check, rng):
    said = check(FREEZER, MINUTE)
    calm = int(wait(said, "comes back within") / MINUTE) - 10
    levels = np.repeat([-19, -4, -19, -4, -19], [50, 10, calm, 10, 300])
    story = Story(FREEZER, every(MINUTE, noise(rng, levels, 0.15, len(levels))))
    assert story.starts("ok")[-1] - (70 + calm) * MINUTE == pytest.approx(
        wait(said, "up to(?= .{3} of)"), abs=2 * MINUTE
    )


@paces
def test_a_sensor_is_silent_when_it_says(check, rng, gap):
    said = check(FREEZER, gap)
    settled, at_first = wait(said, "no reading for"), wait(said, "given up to")
    enough = int(re.search(r"Until it has sent (\d+)", said)[1])

    def silent_after(readings, then=()):
        story = Story(FREEZER, every(gap, [*noise(rng, -19, 0.2, readings).tolist(), *then]), end=30 * DAY)
        return story.starts("silent")[0] - (readings - 1) * gap

    assert [silent_after(count) for count in (1, enough, 300)] == about([at_first, settled, settled])
    assert silent_after(enough - 1) > settled
    errors = wait(said, "only errors for") if "only errors" in said else settled
    assert silent_after(300, ["ERR"] * 100) == about(errors)


@paces
@pytest.mark.parametrize("monitor", [{}, {"test": {"learn": "50m"}}, {"value": ["a", "b"]}, {"costs": {"miss": 20}}])
def test_an_anomaly_is_judged_raised_and_cleared_when_it_says(check, rng, monitor, gap):
    said = check(monitor, gap)
    a, b = noise(rng, np.repeat([50, 70, 50], [500, 1, 59]), 0.5, 560), noise(rng, 7, 0.2, 560)
    story = Story(
        monitor, every(gap, [{"a": x, "b": y} for x, y in zip(a, b, strict=True)] if "value" in monitor else a)
    )
    [judged, cleared], [raised] = story.starts("ok"), story.starts("alarm")
    assert judged == about(wait(said, "first judged"))
    assert raised - 500 * gap == wait(said, "raises the alarm")
    assert cleared - 501 * gap == pytest.approx(wait(said, "the alarm clears"), abs=2.03 * gap)


@pytest.mark.parametrize(
    ("view", "words"), [("level", "lasts for hours"), ("error", "for the hour"), ("drift", "slow drift")]
)
def test_a_slow_view_gives_its_first_evidence_when_it_says(check, rng, view, words):
    """Where a miss is this dear, every decision is H1 and names its evidence."""
    gap, monitor = 10 * MINUTE, {"costs": {"miss": 1000}}
    ready = wait(check(monitor, gap), words)
    times, first = np.arange(0, ready + 1.5 * DAY, gap), []
    cycle = np.sin(2 * np.pi * times / DAY) * np.where((view == "error") & (times > ready + 0.5 * DAY), -1, 1)
    for sign in (1, -1):
        values = 20 + cycle + sign * 0.4 * times / DAY + rng.normal(0, 0.3, len(times))
        decisions = Story(monitor, sent(times, values)).payloads("decision")
        first += [seconds(d["time"]) for d in decisions if d.get("evidence", {}).get("view", "").startswith(view)]
    assert ready - 0.5 * DAY <= min(first) <= ready + DAY


@pytest.mark.parametrize(("accept_after", "gap"), [("6h", 5 * MINUTE), (40, 5 * MINUTE), (40, HOUR)])
def test_a_change_is_accepted_when_it_says(check, rng, accept_after, gap):
    monitor = {"test": {"accept_after": accept_after}}
    story = Story(monitor, every(gap, noise(rng, np.repeat([50, 70], [300, 100]), 0.5, 400)))
    accepted = [time for time, alarm in story.changes() if alarm["reason"] == "accepted"]
    assert accepted[0] - 300 * gap == about(wait(check(monitor, gap), "Any change becomes normal"))


def test_only_what_applies_is_said(check):
    def headings(monitor):
        return set(re.findall(r"^  (\w+)", check(monitor, MINUTE), re.MULTILINE))

    assert headings({}) - headings(FREEZER) == {"Learns", "Accepts"}
    assert "raises at the first unhealthy reading.\n" in check({"test": {"to": "open"}}, MINUTE)
    assert "One such reading" not in check(FREEZER | {"alarm": {"for": "1h"}}, MINUTE)
    assert "jump" not in check(FREEZER | {"model": {"tracking": False}}, MINUTE)


@pytest.mark.parametrize(("gap", "cause"), [("five minute", "should be a duration"), (0, "should be from 1s to 1d")])
def test_a_bad_pace_is_refused(check, gap, cause):
    assert check({}, gap, status=2).startswith(f"--every {cause}")
