"""What Python programs use. It must hold on the compiled build too."""

import copy
import pickle
import pydoc
import re
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import priorwatch
from priorwatch import Anomaly, Limit, Normal, Stream, Tracking
from priorwatch.config.settings import Settings

START = 1_750_000_000
TIMES = {
    "datetime": lambda second: datetime.fromtimestamp(second, UTC),
    "naive": lambda second: datetime.fromtimestamp(second, UTC).replace(tzinfo=None),
    "pandas": lambda second: pd.Timestamp(second, unit="s"),
    "datetime64": lambda second: np.datetime64(second * 10**9, "ns"),
    "int64": np.int64,
    "nanoseconds": lambda second: second * 10**9,
    "milliseconds": lambda second: np.float64(second * 1000),
}


def alarms(as_time, as_value=float):
    stream = Stream(Tracking(Normal()), Limit(above=5), alarm=priorwatch.Alarm(1, 1, hold=600))
    return [(stream.update(as_value(9 + i % 2), as_time(START + 60 * i)).p_h1, stream.alarm.on) for i in range(20)]


@pytest.mark.parametrize("kind", TIMES)
def test_any_type_of_time_is_the_same_time(kind):
    assert alarms(TIMES[kind], np.float32) == alarms(float)
    assert 10 <= [on for _, on in alarms(float)].index(True) <= 13


def test_a_datetime_brings_its_offset():
    zone, rng = timezone(timedelta(hours=9)), np.random.default_rng(1)
    one, other = (Stream(Tracking(Normal()), Anomaly()) for _ in range(2))
    for second in range(START, START + 9 * 86400, 1800):
        value = np.sin(second / 86400 * 2 * np.pi) + rng.normal(0, 0.1)
        assert one.update(value, datetime.fromtimestamp(second, zone)).p_h1 == other.update(value, second, 32400).p_h1


@pytest.mark.parametrize("time", [pd.NaT, np.datetime64("NaT", "s"), float("nan"), "noon"])
def test_what_is_no_time_is_refused(time):
    with pytest.raises((ValueError, TypeError), match="time"):
        Stream(Normal(), Limit(above=1)).update(1.0, time)


PAIR = {"value": ["a", "b"]}
MONITORS = [
    {},
    {"test": {"above": 3}},
    {"test": {"above": 3, "within": "1d"}},
    {"test": {"kind": "equals", "to": "1"}},
    {"test": {"kind": "states", "h0": {"mean": 0, "sd": 1}, "h1": {"mean": 3, "sd": 1}}},
    PAIR,
    PAIR | {"model": {"kind": "difference"}, "test": {"above": 3}},
    PAIR | {"model": {"kind": "linear", "matrix": [[1], [1]], "noise": [[1, 0], [0, 1]]}},
]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda stream: pickle.loads(pickle.dumps(stream))])
@pytest.mark.parametrize("monitor", MONITORS)
def test_a_copy_goes_on_as_the_original_does(monitor, duplicate):
    rule = Settings.model_validate({"monitors": {"m": {"topic": "t", **monitor}}}).monitors["m"].rule("m")
    values = np.random.default_rng(1).normal(size=(700, 2) if rule.vector else 700)
    original = rule.new_stream()
    for i, value in enumerate(values[:600]):
        original.update(value, 900 * i)
    twin = duplicate(original)
    for i, value in enumerate(values[600:], 600):
        assert duplicate(twin.update(value, 900 * i)).p_h1 == original.update(value, 900 * i).p_h1


@pytest.mark.parametrize("name", priorwatch.__all__)
def test_every_export_has_its_help(name):
    assert getattr(priorwatch, name).__doc__


def test_methods_have_their_help():
    assert "Decide on a number or a vector" in pydoc.render_doc(Stream, renderer=pydoc.plaintext)


def test_the_examples_in_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    page, names = (Path(__file__).parents[1] / "docs/python.md").read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert names["result"]["state"].iloc[[800, -1]].tolist() == ["ok", "alarm"]
    assert names["freezer"].alarm.on and (tmp_path / "freezer.png").exists()
