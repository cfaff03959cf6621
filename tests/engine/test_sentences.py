"""What each kind of test says of a trouble. Those of an anomaly are in test_anomaly_alarms.py."""

import numpy as np
import pytest

from priorwatch.engine.record.chart import Chart
from tests.rig.bench import Bench
from tests.rig.stories import HOUR, MINUTE, Story, every, noise

PAIR = {"value": ["[0]", "[1]"]}
UNIT = [[1, 0], [0, 1]]
STATES = {"kind": "states", "h0": {"mean": 0, "sd": 0.5}, "h1": {"mean": 5, "sd": 1}}
VECTOR_STATES = {"kind": "states", "h0": {"mean": [0, 1.5], "cov": UNIT}, "h1": {"mean": [7, 2], "cov": UNIT}}
MEANS = PAIR | {"model": {"kind": "multivariate", "tracking": False}}


def sentence(story):
    return story.engine.find("m/a").sentence_now()


@pytest.mark.parametrize(
    ("monitor", "said"),
    [
        ({"test": STATES}, "reads 7 V (more like h1); expected 0 ± 0.5 V"),
        (
            PAIR | {"model": "difference", "test": STATES},
            "reads [7, 2] V (more like h1); expected 0 ± 0.5 V for the difference",
        ),
        (PAIR | {"test": VECTOR_STATES}, "reads [7, 2] V (more like h1); expected about [0, 1.5] V"),
        (
            MEANS | {"test": {"below": 3, "of": 1}},
            "reads [7, 2] V, with an estimate of 2 V (below the limit); expected at least 3 V for component 1",
        ),
        (
            MEANS | {"test": {"above": 3, "of": [1, 1]}},
            "reads [7, 2] V, with an estimate of 9 V (above the limit); expected a weighted sum of at most 3 V",
        ),
    ],
)
def test_it_says_what_was_judged_and_what_was_expected(monitor, said):
    readings = every(MINUTE, [[7, 2] if "value" in monitor else 7] * 20)
    assert sentence(Story(monitor | {"unit": "V"}, readings)) == f"m/a {said}."


@pytest.mark.parametrize(("sign", "side", "way"), [(1, "below", "falls"), (-1, "above", "rises")])
def test_a_forecast_says_when(sign, side, way):
    tank = every(HOUR, sign * (80 - np.arange(20 * 24 + 1) / 24))
    story = Story({"unit": "%", "test": {side: sign * 55, "within": "7d"}}, tank)
    said = f"m/a {way} towards its limit of {sign * 55} %, and will reach it in about 5 days (4 to 6), around "
    assert sentence(story).startswith(said) and sentence(story).endswith(" Jan.")


@pytest.mark.parametrize(("sign", "side"), [(1, "below"), (-1, "above")])
@pytest.mark.parametrize(("last", "is_set_back"), [(95, True), (57, False)])
def test_a_tank_that_may_have_been_refilled_is_given_no_time(sign, side, last, is_set_back):
    tank = every(HOUR, sign * np.append(80 - np.arange(20 * 24) / 24, last))
    said = sentence(Story({"unit": "%", "test": {side: sign * 55, "within": "7d"}}, tank))
    assert said.startswith(f"m/a reads {sign * last} %, which is far from its earlier trend") == is_set_back
    assert ("will reach" in said) != is_set_back


def test_a_reading_that_is_back_inside_the_limit_is_not_called_beyond_it(rng):
    readings = [*noise(rng, 3.5, 0.005, 60, places=3).tolist(), 4.164]
    story = Story({"unit": "V", "test": {"below": 3.7}}, every(MINUTE, readings))
    assert story.engine.find("m/a").last.h1  # It may yet be a glitch.
    assert (
        sentence(story)
        == "m/a reads 4.164 V, but its alarm (below the limit) stands until it is clearly back to normal."
    )


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ({"to": ["open", "ajar"]}, "anything but open or ajar"),
        ({"not": ["idle", "running"]}, "idle or running"),
        ({"contains": "leak"}, "nothing with leak in it"),
        ({"bit": [2, 5]}, "no value with bit 2 or 5 set"),
    ],
)
def test_a_chart_of_states_says_what_is_healthy(test, expected):
    chart = Chart(Bench(test={"kind": "equals"} | test).engine.monitors["m"].rule)
    assert (chart.expected, chart.quantity) == (expected, "match")


@pytest.mark.parametrize(
    ("monitor", "quantity"),
    [
        ({"test": {"above": 1}}, ""),
        (PAIR | {"model": "difference", "test": {"above": 1}}, "first − second"),
        (MEANS | {"test": {"above": 3, "of": [1, 1]}}, "weighted sum"),
    ],
)
def test_a_chart_names_what_is_not_the_reading_itself(monitor, quantity):
    assert Chart(Bench(**monitor).engine.monitors["m"].rule).quantity == quantity
