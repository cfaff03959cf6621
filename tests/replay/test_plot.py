import math
import random
from pathlib import Path
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from priorwatch.config.settings import Settings
from priorwatch.engine.events import Detail
from priorwatch.engine.messages import Message
from priorwatch.engine.record.point import Point
from priorwatch.replay import curves, plot


def recording(levels, length=40):
    rng = random.Random(1)
    return [
        {"topic": f"s/{name}", "payload": rng.gauss(level, 0.3), "tst": 1_750_000_000 + 60 * i}
        for i in range(length)
        for name, level in levels.items()
    ]


def texts(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_troubled_streams_come_first_and_text_stays_text(replay, monkeypatch):
    monkeypatch.setattr(plot, "MOST_PANELS", 2)
    lines = recording({"calm": -18, "also calm": -18, r"<b>$\nope$": -9}, length=80)
    lines[90]["payload"] = 65535
    assert replay(lines, "--plot", "out.svg", test={"above": -15}, unit="$°C$").status == 0
    found = texts("out.svg")
    assert [text for text in found if text.startswith("m/")] == [r"m/<b>$\nope$", "m/calm"]
    assert {"the 2 most troubled of 3 streams · times in UTC", "reading ($°C$)", "-15", "65535"} <= set(found)


def test_png_of_a_single_reading(replay):
    assert replay("v\n0\n", "--plot", "out.PNG", value="v").status == 0
    assert Path("out.PNG").read_bytes().startswith(b"\x89PNG")


def test_a_limit_on_the_sd_gets_axes_of_its_own_and_a_silence_is_drawn(replay):
    lines = recording({"a": 0})
    del lines[10:30]
    assert replay(lines, "--plot", "out.svg", test={"above": 2, "of": "sd"}, silent_after="5m").status == 0
    assert {"reading", "sd", "P(H1)"} <= set(texts("out.svg"))


def test_what_was_expected_and_the_forecast_are_drawn_where_there_are_any(replay):
    draining = [
        {"topic": "s/a", "payload": 80 - i / 24 + i % 3 / 9, "tst": 1_750_000_000 + 3600 * i} for i in range(400)
    ]
    for test, drawn in [({"kind": "anomaly"}, "expected"), ({"below": 20, "within": "7d"}, "forecast")]:
        assert replay(draining, "--plot", "out.svg", test=test).status == 0
        assert {"expected", "forecast"} & set(texts("out.svg")) == {drawn}


def test_nothing_to_draw(replay):
    done = replay([], "--plot", "out.png")
    assert (done.status, done.err.splitlines()[-1]) == (2, "--plot: there are no readings to draw")


@given(st.lists(st.floats(-1e6, 1e6) | st.just(math.nan), min_size=1, max_size=200), st.integers(8, 32))
def test_a_curve_keeps_the_extremes_of_its_readings(values, most):
    curve = curves.Curve("", chart=None)
    for time, value in enumerate(values):
        curve.points.append(Point(float(time), value))
        curve.keep_to(most)
    assert len(curve.points) <= most
    known, kept = ([x for x in xs if not math.isnan(x)] for xs in (values, [point.value for point in curve.points]))
    assert not known or (min(kept), max(kept)) == (min(known), max(known))


def test_many_streams_share_a_budget_but_one_in_alarm_keeps_its_detail(monkeypatch):
    monkeypatch.setattr(curves, "POINTS_IN_ALL", 200)
    monitors = {"m": {"topic": "s/+", "test": {"above": 5}}}
    engine, seen = (
        Settings.model_validate({"monitors": monitors}, context=Path()).engine(Detail(charts=True)),
        curves.Curves(),
    )
    for line in recording({"hot": 9} | dict.fromkeys(range(20), 0), length=50):
        engine.receive(Message(line["topic"], str(line["payload"]).encode(), time=float(line["tst"])))
    seen.take(engine.take_events())
    assert len(seen.streams.pop(("m", "hot")).points) == 50
    assert sum(len(curve.points) for curve in seen.streams.values()) <= 200


def test_a_stream_is_drawn_above_its_signals_and_its_peers(replay):
    lines = [*recording({"a": 1, "b": 2, "c": 3}), {"topic": "roof", "payload": 7, "tst": 1750003000}]
    outdoor = {"topic": "roof", "name": "outdoor", "unit": "K"}
    assert replay(lines, "--plot", "out.svg", given=outdoor, peers=True).status == 0
    found = texts("out.svg")
    assert (found.count("outdoor (K)"), found.count("median of peers"), found.count("reading")) == (3, 3, 4)
