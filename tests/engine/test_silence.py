import pytest

from tests.rig.bench import NOW, Bench
from tests.rig.stories import DAY


def changes(bench, at):
    """The alarm messages that the passing of time brings, as (stream, state, reason)."""
    bench.wait_until(at)
    return [(alarm["stream"], alarm["state"], alarm["reason"]) for alarm in bench.payloads("alarm")]


def heard_every(gap, count, **monitor):
    bench = Bench(**monitor)
    for i in range(count):
        bench.send(1, at=NOW - gap * (count - 1 - i))
    return bench


def test_a_stream_goes_silent_once_and_comes_back():
    bench = heard_every(1, 1, silent_after="10m")
    assert changes(bench, NOW + 599) == []
    assert changes(bench, NOW + DAY) == [("", "silent", "silent")]
    [alarm] = bench.payloads("alarm")
    assert (alarm["time"], alarm["message"]) == (
        "2025-06-04T10:15:00Z",
        "m has been silent since 12:05 on 4 Jun; its last value was 1.",
    )
    bench.send(1, at=NOW + DAY)
    assert [alarm["state"] for alarm in bench.payloads("alarm")] == ["learning"]


@pytest.mark.parametrize(
    ("gap", "count", "patience"),
    [
        (30, 2, DAY),
        (30, 3, DAY / 4),
        (10, 7, 300),
        (30, 12, 300),
        (1, 100, 300),
        (3600, 12, 4 * 3600),
        (DAY - 1, 3, 4 * DAY),
    ],
)
def test_auto_learns_from_the_gaps(gap, count, patience):
    bench = heard_every(gap, count)
    assert changes(bench, NOW + 0.99 * patience) == []
    assert changes(bench, NOW + 1.01 * patience) == [("", "silent", "silent")]


def test_an_outage_does_not_teach_it_to_wait_as_long():
    bench = heard_every(30, 20)
    bench.send(1, at=NOW + 3 * DAY)
    assert changes(bench, NOW + 3 * DAY + 1201) == [("", "silent", "silent")]


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        ({"v": 1, "ok": True, "t": NOW}, "unreadable"),
        ({"v": 2, "ok": False}, "unreadable"),
        ({"v": -127, "ok": True}, "unreadable"),
        ({"v": "ERR", "ok": True}, "unreadable"),
        ("{broken", "unreadable"),
        ("unavailable", "silent"),
        ({"ok": True}, "silent"),
    ],
)
def test_only_a_reading_is_a_sign_of_life(payload, reason):
    bench = Bench(value="v", time="t", where={"ok": "true"}, invalid="-127", silent_after="60s")
    bench.send({"v": 1, "ok": True, "t": NOW})
    assert bench.send(payload, at=NOW + 50) == []
    assert changes(bench, NOW + 100) == [("", "silent", reason)]
    assert changes(bench, NOW + 200) == [("", "silent", "silent")] * (reason == "unreadable")


def test_a_sensor_never_heard_goes_silent():
    bench = Bench(topic="t/+", expect=["a", "b"], silent_after="60s")
    changes(bench, NOW)
    bench.send(1, topic="t/a", at=NOW + 30)
    assert changes(bench, NOW + 60) == [("b", "silent", "silent")]
    assert (bench.payloads("alarm")[0]["seq"], bench.payloads("alarm")[0]["value"]) == (0, None)


@pytest.mark.parametrize(("silent_after", "expected"), [("auto", [("", "silent", "silent")]), (False, [])])
def test_a_plain_topic_expects_its_stream(silent_after, expected):
    bench = Bench(silent_after=silent_after)
    changes(bench, NOW)
    assert changes(bench, NOW + 1.01 * DAY) == expected


def test_an_alarm_stays_an_alarm_through_silence():
    bench = heard_every(1, 3, test={"above": 0}, silent_after="60s")
    assert changes(bench, NOW + 60) == [("", "alarm", "silent")]
    bench.send(1, at=NOW + 70)
    assert [(a["state"], a["reason"]) for a in bench.payloads("alarm")] == [("alarm", "above the limit")]


def test_time_away_is_no_silence():
    bench = heard_every(1, 1, silent_after="60s")
    changes(bench, NOW + 20)
    bench.engine.clock.resume(NOW + DAY)
    assert changes(bench, NOW + DAY + 39) == []
    assert changes(bench, NOW + DAY + 40) == [("", "silent", "silent")]
    assert "silent since 12:05 on 4 Jun" in bench.payloads("alarm")[0]["message"]


def test_a_held_raise_comes_by_the_clock():
    bench = heard_every(1, 2, test={"above": 0}, alarm={"for": "15m"})
    assert changes(bench, NOW + 898) == []
    assert changes(bench, NOW + 899) == [("", "alarm", "above the limit")]


def test_one_dead_channel_of_a_message_is_silence():
    bench = Bench(value=["a", "b"], silent_after="60s")
    bench.send({"a": 1, "b": 1})
    bench.send({"a": 2, "b": "unavailable"}, at=NOW + 50)
    assert changes(bench, NOW + 60) == [("", "silent", "silent")]
    assert "silent on b since" in bench.payloads("alarm")[0]["message"]


def twins(**monitor):
    inputs = [{"topic": "left/+"}, {"topic": "right/+"}]
    return Bench(inputs=inputs, **{"model": "difference", "test": {"above": 1}} | monitor)


def test_silence_is_judged_per_input():
    bench = twins(silent_after="60s")
    bench.send(1, topic="right/a")
    for second in range(0, 60, 10):
        bench.send(1, topic="left/a", at=NOW + second)
    assert changes(bench, NOW + 60) == [("a", "silent", "silent")]
    assert "silent on right/a" in bench.payloads("alarm")[0]["message"]


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("difference", [[2, 3]]),
        ("multivariate", [[2, 3]]),
        ({"kind": "difference", "tracking": False}, [[1, None], [2, None], [None, 3]]),
        ({"kind": "linear", "matrix": [[1], [1]], "noise": [[1, 0], [0, 1]]}, [[1, None], [2, None], [None, 3]]),
    ],
)
def test_inputs_wait_for_each_other_only_where_the_model_needs_it(model, values):
    bench = twins(model=model, test="anomaly")
    sent = [("left/a", 1), ("left/a", 2), ("right/a", 3)]
    assert [value for topic, x in sent for value in bench.values(x, topic=topic)] == values


def test_probes_pair_up_again_after_a_lost_message():
    bench, pairs = twins(), []
    for i in range(20):
        for delay, side in enumerate(["left", "right"]):
            if (i, side) != (10, "left"):
                pairs += bench.values(i, topic=f"{side}/a", at=NOW + 60 * i + delay)
    assert pairs == [[i, i] for i in range(20) if i != 10]
