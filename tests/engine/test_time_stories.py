"""Clocks that freeze or leap, outages, silences and sensors that are only passing by."""

import numpy as np
import pytest

from priorwatch.engine.messages import Message
from tests.rig.bench import NOW, Bench, encoded
from tests.rig.stories import DAY, FREEZER, HOUR, MINUTE, MONDAY, Story, every, noise, sent

STAMPED = FREEZER | {"value": "v", "time": "t"}
HELD = {"alarm": {"for": "15m"}}


def stamped(values, times):
    return [{"v": v, "t": MONDAY + t} for v, t in zip(values.tolist(), np.asarray(times).tolist(), strict=True)]


def test_a_frozen_timestamp_does_not_stop_for(rng):
    values = np.r_[noise(rng, -18, 0.3, 30, 3), noise(rng, -5, 0.3, 60, 3)]
    assert Story(STAMPED | HELD, every(MINUTE, stamped(values, MINUTE * np.minimum(np.arange(90), 29)))).raises() == 1


def test_timestamps_in_whole_minutes_do_not_hurry_for(rng):
    values, times = np.r_[noise(rng, -18, 0.3, 60, 3), noise(rng, -5, 0.3, 200, 3)], 10 * np.arange(260)
    [raised] = Story(STAMPED | HELD, sent(times, stamped(values, times // 60 * 60))).starts("alarm")
    assert 24 * MINUTE <= raised <= 26 * MINUTE


def test_a_sender_whose_clock_is_put_right_does_not_fire_for(rng):
    values, times = np.r_[noise(rng, -18, 0.3, 30), noise(rng, -5, 0.3, 8), noise(rng, -18, 0.3, 9)], np.arange(47)
    assert Story(STAMPED | HELD, every(MINUTE, stamped(values, MINUTE * times - DAY * (times < 34)))).raises() == 0


@pytest.mark.parametrize("wrong", [[20], [20, 21, 22], [1]])
def test_timestamps_that_are_ahead_in_a_backlog_discard_nothing(rng, wrong):
    minutes = np.arange(180)
    values = np.where((minutes >= 30) & (minutes < 110), -5, -20) + noise(rng, 0, 0.2, 180)
    records = stamped(values, MINUTE * minutes + 2 * HOUR * np.isin(minutes, wrong))
    story = Story(STAMPED | HELD, every(0.001, records, start=3 * HOUR))
    assert (story.raises(), len(story.payloads("decision"))) == (1, 180)


@pytest.mark.parametrize(("stood", "raises"), [(MINUTE, 0), (3 * HOUR, 1)])
def test_a_lone_reading_in_a_backlog_is_believed_if_it_stood_for_long(rng, stood, raises):
    values = np.r_[noise(rng, -18, 0.3, 30), -5, noise(rng, -18, 0.3, 10)]
    times = np.r_[MINUTE * np.arange(31), 30 * MINUTE + stood + MINUTE * np.arange(10)]
    assert Story(STAMPED, every(0.001, stamped(values, times), start=4 * HOUR)).raises() == raises


def states_after_an_outage(before, queued):
    """Readings come each minute. The daemon is away for as long as the queued ones took, or else an hour."""
    bench = Bench(**FREEZER | HELD)
    for i, value in enumerate(before):
        bench.send(value, at=NOW + MINUTE * i)
    back = NOW + MINUTE * (len(before) + max(len(queued), 60))
    bench.engine.clock.resume(back)
    for value in queued:
        bench.engine.receive(Message("t", encoded(value), 1, False, back, delayed=True))
    bench.wait_until(back + 1)
    return [alarm["state"] for alarm in bench.payloads("alarm")]


def test_a_thaw_that_was_queued_fires_for_and_a_door_does_not():
    assert states_after_an_outage([-18] * 30, [-18] * 10 + [-5] * 30 + [-18] * 20) == ["alarm", "ok"]
    assert states_after_an_outage([-18] * 30 + [-5] * 4, [-5] * 3 + [-18] * 57) == []
    assert states_after_an_outage([-18] * 30 + [-5] * 4, [-5]) == []


def test_a_step_of_the_clock_accepts_no_fresh_alarm(rng):
    bench = Bench(test={"accept_after": "2h"})
    for i, value in enumerate(np.r_[noise(rng, 20, 0.1, 600, 2), noise(rng, 30, 0.1, 60, 2)].tolist()):
        at = NOW + MINUTE * i + 30 * DAY * (i >= 610)
        if i == 610:
            bench.engine.clock.resume(at)
        bench.send(value, at=at)
    assert bench.engine.find("m").status.state == "alarm"


@pytest.mark.parametrize("silent_after", ["10m", "auto"])
@pytest.mark.parametrize("ending", [{"v": -18, "q": False}, {"v": "ERR", "q": True}, {"v": -127, "q": True}, "cached"])
def test_messages_without_a_reading_are_not_health(rng, ending, silent_after):
    good = [record | {"q": True} for record in stamped(noise(rng, -18, 0.3, 60), MINUTE * np.arange(60))]
    monitor = STAMPED | {"where": {"q": "true"}, "invalid": "-127", "silent_after": silent_after}
    story = Story(monitor, every(MINUTE, good + [good[-1] if ending == "cached" else ending] * 60))
    assert (story.last(70 * MINUTE)["state"], story.last(119 * MINUTE)["reason"]) == ("silent", "unreadable")


@pytest.mark.parametrize("payload", ["ERR", "{broken", -127])
def test_a_sensor_that_has_sent_only_junk_is_known_by_name(payload):
    alarm = Story(FREEZER | {"invalid": "-127"}, every(MINUTE, [payload] * 10)).last(6 * MINUTE)
    assert (alarm["reason"], alarm["seq"]) == ("unreadable", 0)
    assert alarm["message"] == "m/a has sent nothing readable; it has never given a reading."


def test_a_slow_sensor_whose_topic_also_carries_text_is_learned():
    story = Story(FREEZER, every(HOUR, [-18] * 48) + every(5 * MINUTE, ["status: fine"] * 48 * 12, start=1))
    assert story.states(5 * HOUR, 47 * HOUR) == {"ok"}


@pytest.mark.parametrize("jitter", [0, 1])
def test_dropouts_are_not_learned(rng, jitter):
    times = np.cumsum(5 * MINUTE * (1 + jitter * rng.uniform(-0.9, 0.9, 4000)))
    starts = 2 * DAY * np.arange(1, 7) + HOUR * rng.permutation(np.arange(0, 18, 3))
    times = times[~((times[:, None] > starts) & (times[:, None] < starts + 3 * HOUR)).any(axis=1)]
    story = Story(FREEZER, sent(times, [-18] * len(times)))
    assert [story.last(start + 45 * MINUTE)["state"] for start in starts] == ["silent"] * 6


def test_nights_are_learned_and_a_death_at_noon_is_still_missed_at_once(rng):
    times = np.arange(0, 20.5 * DAY, 5 * MINUTE)
    day, hour = (times // DAY).astype(int), times % DAY / HOUR
    times = times[(hour > 7 + rng.uniform(-0.5, 0.5, 21)[day]) & (hour < 18 + rng.uniform(-0.5, 0.5, 21)[day])]
    story = Story(FREEZER, sent(times, [-18] * len(times)), 21 * DAY)
    assert story.states(4 * DAY, 20.5 * DAY) == {"ok"}
    assert story.last(20.5 * DAY + 30 * MINUTE)["state"] == "silent"


def test_weekends_are_learned():
    times = np.arange(0, 42 * DAY, 15 * MINUTE)
    times = times[(times % DAY > 8 * HOUR) & (times % DAY < 17 * HOUR) & (times // DAY % 7 < 5)]
    assert Story(FREEZER, sent(times, [-18] * len(times))).states(22 * DAY, 39 * DAY) == {"ok"}


def test_a_sensor_that_is_set_to_report_less_often_is_learned():
    story = Story(FREEZER, every(MINUTE, [-18] * 100) + every(HOUR, [-18] * 48, start=2 * HOUR))
    assert story.states(8 * HOUR, 49 * HOUR) == {"ok"}


def test_a_door_that_is_used_in_bursts_is_learned(rng):
    times = np.sort(DAY * rng.integers(0, 30, 240) + rng.uniform(7 * HOUR, 23 * HOUR, 240))
    times = np.sort(np.r_[times, times + rng.uniform(6, 40, 240)])
    assert len(Story({"test": {"to": "open"}}, sent(times, ["open", "closed"] * 240)).starts("silent")) <= 2


def test_a_fast_sensor_that_dies_young_is_missed_in_minutes():
    assert Story(FREEZER, every(10, [-18] * 8), HOUR).starts("silent") == [70 + 5 * MINUTE]


@pytest.mark.parametrize(("forget_after", "gone"), [("auto", 50), ("never", 0), ("30d", 51)])
def test_passing_strangers_are_forgotten_but_no_stream_in_alarm_or_expected(forget_after, gone):
    strangers = [(i * 600.0, f"s/x{i}", -18) for i in range(50)]
    own = every(HOUR, [-18] * 48) + every(HOUR, [-5] * 3, "s/warm") + every(HOUR, [-18], "s/expected")
    story = Story(FREEZER | {"forget_after": forget_after, "expect": "expected"}, strangers + own, 200 * DAY)
    assert story.alarms.count(None) == gone
    assert {"warm", "expected"} <= set(story.engine.monitors["m"].streams)


def test_strangers_make_room_and_a_refusal_is_a_problem():
    own = every(MINUTE, [-18] * 200) + every(MINUTE, [-18] * 99, "s/b", start=100 * MINUTE)
    messages = own + [(i * 600.0, f"s/x{i}", -18) for i in range(8)]
    story = Story(FREEZER | {"max_streams": 2}, messages)
    assert (set(story.engine.monitors["m"].streams), story.engine.problem()) == ({"a", "b"}, "")
    refusing = Story(FREEZER | {"max_streams": 2}, [*messages, (190 * MINUTE, "s/c", -18)])
    assert "m is refusing new streams" in refusing.engine.problem()


def test_two_rests_a_day_are_learned():
    times = np.arange(0, 10 * DAY, 10 * MINUTE)
    hour = times % DAY / HOUR
    times = times[((hour > 7) & (hour < 12)) | ((hour > 14) & (hour < 19))]
    assert Story(FREEZER, sent(times, [-18] * len(times))).states(4 * DAY, 9.7 * DAY) == {"ok"}


def test_for_waits_for_the_next_batch(rng):
    minutes = np.arange(600)
    values = -18 + 13 * ((minutes >= 476) & (minutes < 483)) + noise(rng, 0, 0.2, 600)
    records = stamped(values, MINUTE * minutes)
    batches = every(HOUR, [records[i : i + 60] for i in range(0, 600, 60)], start=HOUR)
    assert Story(STAMPED | HELD | {"each": "."}, batches).raises() == 0
    signal = sent([475.5 * MINUTE, 483 * MINUTE], [1, 0], "defrost")
    assert Story(STAMPED | {"each": "."}, batches).raises() == 1
    assert Story(STAMPED | {"each": ".", "pause": {"topic": "defrost", "is": 1}}, batches + signal).raises() == 0
