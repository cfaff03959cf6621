import json
import math
import random

import pytest

from priorwatch.config.settings import Settings
from priorwatch.core.state import Reader, Writer
from priorwatch.engine.events import Detail
from priorwatch.engine.messages import Message
from priorwatch.engine.output.mqtt import MqttEncoder
from priorwatch.engine.record.recent import FAVOURITES, MOST_POINTS, RecentPoints

LIMIT = {"test": {"kind": "limit", "above": 10}, "model": {"kind": "mean", "sd": 1, "tracking": False}}
PAIR = {"value": ["a", "b"]}


def engine_of(monitor):
    settings = Settings.model_validate({"timezone": "UTC", "monitors": {"m": {"topic": "s/+", **monitor}}})
    return settings.engine(Detail(posteriors=True, charts=True))


class Watched:
    def __init__(self, monitor=LIMIT, **bounds):
        self.engine = engine_of(monitor)
        self.history = RecentPoints(self.engine, **bounds)
        self.events = []
        self.time = 1_700_000_000.0

    def receive(self, message):
        self.engine.receive(message)
        events = self.engine.take_events()
        self.history.take(events)
        self.events += events

    def send(self, values, stream="x", apart=1.0):
        for value in values:
            self.time += apart
            self.receive(Message(f"s/{stream}", json.dumps(value).encode(), time=self.time))

    def command(self, word, stream="x"):
        self.receive(Message(f"priorwatch/command/m/{stream}", word, time=self.time))

    def points(self, stream="x"):
        return self.history.look_at(self.engine.monitors["m"].streams[stream])

    def published(self, kind):
        return [
            json.loads(m.payload) for m in MqttEncoder(self.engine.topics).encode(self.events) if f"/{kind}/" in m.topic
        ]

    def reload(self, monitor):
        old, self.engine = self.engine, engine_of(monitor)
        self.engine.advance(self.time)
        writer = Writer()
        for stream in old.streams():
            self.engine.monitors["m"].restore(stream.id.name, Reader(writer.layouts).read(writer.dump(stream)))
        self.history.follow(self.engine)


def noisy_pairs(count):
    noise = random.Random(0)
    return [{"a": noise.gauss(5, 1), "b": noise.gauss(2, 1)} for _ in range(count)]


@pytest.mark.parametrize("publish", ["every", "changes"])
def test_the_points_are_what_the_messages_say(publish):
    values = [0, 1, 0, 20, 20, 21, 20, 20]
    told, watched = Watched(), Watched(LIMIT | {"publish": publish})
    told.send(values)
    watched.send(values)
    points = watched.points()
    assert [point.value for point in points] == values
    assert [[point.verdict.low, point.verdict.high] for point in points] == [
        m["interval"] for m in told.published("posterior")
    ]
    assert [point.verdict.estimate for point in points] == [m["estimate"] for m in told.published("posterior")]
    assert [point.verdict.p_h1 for point in points] == [m["p_h1"] for m in told.published("decision")]
    assert (points[0].verdict.alarm, points[-1].verdict.alarm) == (False, True)


def test_what_is_undefined_while_learning_is_nan():
    watched = Watched({})
    watched.send([3])
    [point] = watched.points()
    assert point.value == 3
    assert all(
        math.isnan(x) for x in (point.verdict.estimate, point.verdict.low, point.verdict.high, point.verdict.p_h1)
    )


@pytest.mark.parametrize(
    ("monitor", "labels", "value", "estimate"),
    [
        ({"model": {"kind": "difference"}}, ("first − second", "mean of first − second"), 3, 3),
        ({"test": {"kind": "limit", "above": 9, "of": 1}}, ("b", "mean of b"), 2, 2),
        ({"test": {"kind": "limit", "above": 9, "of": [1, 2]}}, ("weighted sum", "mean of weighted sum"), 9, 9),
    ],
)
def test_a_vector_is_drawn_as_the_number_that_is_tested(monitor, labels, value, estimate):
    watched = Watched(PAIR | monitor)
    watched.send([*noisy_pairs(100), {"a": 5, "b": 2}])
    chart, point = watched.history.charts["m"], watched.points()[-1]
    assert (chart.value_label, chart.band_label, chart.one_scale) == (*labels, True)
    assert point.value == value
    assert point.verdict.low < point.verdict.estimate == pytest.approx(estimate, abs=1)


def test_a_vector_anomaly_is_drawn_as_its_distance():
    watched = Watched(PAIR)
    watched.send(noisy_pairs(200))
    chart = watched.history.charts["m"]
    assert (chart.value_label, chart.one_scale) == ("Mahalanobis distance", False)
    assert watched.points()[-1].value == watched.published("decision")[-1]["distance"]
    assert [point.verdict.channels for point in watched.points()] == [[x["a"], x["b"]] for x in noisy_pairs(200)]


def test_under_a_limit_on_the_sd_the_band_is_of_the_sd():
    watched = Watched({"unit": "g", "model": {"tracking": False}, "test": {"kind": "limit", "above": 4, "of": "sd"}})
    watched.send([98, 100, 102])
    chart, point = watched.history.charts["m"], watched.points()[-1]
    assert (chart.value_label, chart.band_label, chart.limits, chart.one_scale) == ("reading (g)", "sd (g)", [4], False)
    assert (point.value, point.verdict.estimate) == (102, 2)


def test_only_the_newest_points_are_kept():
    watched = Watched()
    watched.send(range(-1000, 0))
    assert [point.value for point in watched.points()] == list(range(-MOST_POINTS, 0))


def test_a_fast_stream_is_thinned_but_keeps_its_spike_and_its_last_reading():
    watched = Watched({"test": {"kind": "states", "h0": {"mean": 0, "sd": 1}, "h1": {"mean": 9, "sd": 1}}})
    watched.send([0] * MOST_POINTS)
    watched.send([1] * 500 + [9] + [1] * 500 + [2], apart=0.001)
    values = [point.value for point in watched.points()]
    assert values.count(1) < 25
    assert (values.count(9), values[-1]) == (1, 2)


@pytest.fixture
def crowded():
    watched = Watched(shared_points=1000)
    for stream in range(200):
        watched.send([0] * 20, stream)
    return watched


def test_the_streams_share_one_bound(crowded):
    assert 1000 <= crowded.history.size() <= 1250
    assert 5 <= len(crowded.points("0")) <= 6


def test_a_stream_keeps_more_while_it_is_looked_at(crowded):
    crowded.points("7")
    crowded.send([0] * 100, "7")
    assert len(crowded.points("7")) > 100
    for other in range(100, 100 + FAVOURITES):
        crowded.points(str(other))
    assert len(crowded.points("7")) <= 6


def test_a_stream_in_alarm_keeps_more_but_not_every_one_can(crowded):
    for stream in range(200):
        crowded.send([1000] * 30, stream)
    assert crowded.history.size() <= 1250 + FAVOURITES * 30
    assert sum(point.verdict.alarm for point in crowded.points("199")) > 25


def test_a_forgotten_stream_starts_afresh_and_is_let_go():
    watched = Watched()
    for _ in range(100):
        watched.send([1, 2, 3])
        watched.command(b"forget")
    watched.send([4])
    assert [point.value for point in watched.points()] == [4]
    assert watched.history.size() < 60


def test_a_reload_keeps_the_points_and_moves_the_limit():
    watched = Watched()
    watched.send([1, 2])
    watched.reload(LIMIT | {"test": {"kind": "limit", "above": 7, "below": -7}, "costs": {"miss": 3}})
    watched.send([3, 4])
    chart = watched.history.charts["m"]
    assert [point.value for point in watched.points()] == [1, 2, 3, 4]
    assert (chart.limits, chart.threshold) == ([-7, 7], 0.25)


def test_a_reload_drops_points_of_another_quantity():
    watched = Watched(PAIR | {"test": {"kind": "limit", "above": 9, "of": 0}})
    watched.send([{"a": 5, "b": 2}] * 3)
    watched.reload(PAIR | {"test": {"kind": "limit", "above": 9, "of": 1}})
    assert [point.value for point in watched.points()] == [2]


def test_a_torrent_that_is_not_published_is_charted_thinly_but_with_its_spike():
    watched = Watched(LIMIT | {"publish": "changes", "model": {"kind": "mean", "sd": 1}})
    watched.engine.want(Detail(posteriors=True, charts=True, chart_gap=1.0))
    watched.send([0] * 50 + [20] * 3 + [0] * 47, apart=0.125)
    values = [point.value for point in watched.points()]
    assert 12 <= len(values) <= 20
    assert 20 in values


def test_each_stream_publishes_its_own_covariance_as_it_changes():
    watched, covariances = Watched(PAIR), []
    for i, pair in enumerate(noisy_pairs(300)):
        watched.send([pair], stream=i % 2)
        cov = watched.engine.find(f"m/{i % 2}").maths.model.posterior().params["cov"]
        covariances.append(None if cov is None else cov.tolist())
    assert [posterior["params"]["cov"] for posterior in watched.published("posterior")] == covariances


def test_among_too_many_streams_only_those_looked_at_or_alarmed_keep_points():
    watched = Watched(shared_points=100)
    for stream in range(100):
        watched.send([1, 2], stream)
    assert watched.history.size() == 0
    assert [point.value for point in watched.points("7")] == [2]
    watched.send([3, 4], "7")
    watched.send([90] * 5, "8")
    assert [point.value for point in watched.points("7")] == [3, 4]
    assert len(watched.points("8")) > 1 and len(watched.points("9")) == 1
