"""Forecasts that release 0.2.0 saved open whole, and go on.

`forecasts-2.json.gz` has, for each of STOPS, the story's forecast as that release's `Writer` dumped it after so many
readings, and the chance and the eta that the release gave then.
"""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from priorwatch.core.forecast import Forecast
from priorwatch.core.state import Reader, Writer

EVERY, WEEK, REFILL_AT, COUNT = 7200.0, 604800.0, 600, 700
STOPS = {"new": 0, "one reading": 1, "draining": REFILL_AT, "a refill in doubt": REFILL_AT + 1}


def fed(forecast, start, end):
    """A tank that drains with a daily swing, is read in steps of a half, and is topped up at REFILL_AT."""
    n = np.arange(COUNT)
    levels = 80 - n / 12 + np.sin(2 * np.pi * n / 12) + 30 * (n >= REFILL_AT)
    levels = np.round(2 * (levels + np.random.default_rng(7).normal(0, 0.3, COUNT))) / 2
    for i in range(start, end):
        forecast.update(float(levels[i]), i * EVERY, i * EVERY)
    return forecast


def tank():
    return Forecast(WEEK, below=23.0)


def released(name):
    """The forecast, loaded, and what the release said."""
    case = json.loads(gzip.decompress(Path(__file__).with_name("forecasts-2.json.gz").read_bytes()))[name]
    case["layouts"] = {kind: tuple(layout) for kind, layout in case["layouts"].items()}
    forecast = tank()
    Reader(case["layouts"]).load(forecast, bytes.fromhex(case["state"]))
    return forecast, case


@pytest.mark.parametrize("name", ["draining", "a refill in doubt"])
def test_it_says_what_the_release_said(name):
    forecast, case = released(name)
    assert case["chance"] > 0.5
    assert [forecast.chance(), *forecast.eta()] == pytest.approx([case["chance"], *case["eta"]], rel=0.05)


@pytest.mark.parametrize("name", STOPS)
def test_nothing_that_it_had_learned_is_lost(name):
    forecast, case = released(name)
    then = Reader(case["layouts"]).read(bytes.fromhex(case["state"])).fields["past"].fields
    writer = Writer()
    blob = writer.dump(forecast.past)
    now = Reader(writer.layouts).read(blob).fields
    assert [one.fields for one in now["bins"]] == [one.fields for one in then["bins"]]
    assert now["filling"].fields == then["filling"].fields
    assert now["days"].fields | {"days": list(now["days"].fields["days"])} == then["days"].fields
    assert forecast.past.last_value() == then["last_value"]
    assert (now["closed_step"], now["resolution"].fields["step"]) == (then["resolution"], then["smallest_step"])
    assert now["quarantine"].fields == {"deviation": then["deviation"], "held": then["doubted"]}
    assert bool(then["doubted"]) == (name == "a refill in doubt")


@pytest.mark.parametrize("name", STOPS)
def test_it_goes_on_to_foretell_the_crossing(name):
    forecast = fed(released(name)[0], STOPS[name], COUNT)
    assert forecast.past.closed_step == 0.5
    # 110 − n/12 + sin(2πn/12) first falls to 23 at the trough n = 1041.
    assert forecast.eta()[0] == pytest.approx((1041 - COUNT) * EVERY, rel=0.05)
