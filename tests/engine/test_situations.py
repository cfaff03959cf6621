"""States, pauses, held inputs, overrides, angles and forecasts."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from tests.rig.bench import NOW, Bench
from tests.rig.stories import DAY, FREEZER, HOUR, MINUTE, Story, every, noise, seconds, sent

DEFROST = FREEZER | {"pause": {"topic": "defrost/+", "is": True, "settle": "20m", "at_most": "45m"}}


def test_a_leak_alarms_and_clears_on_one_reading():
    readings = sent([0, HOUR, 3 * HOUR], [{"leak": wet} for wet in (False, True, False)])
    story = Story({"value": "leak", "test": {"kind": "equals", "to": True}}, readings)
    assert [(time, alarm["state"], alarm["value"]) for time, alarm in story.changes()] == [
        (0, "ok", False),
        (HOUR, "alarm", True),
        (3 * HOUR, "ok", False),
    ]
    assert story.last(HOUR)["message"] == "m/a reads true, and should not."


def test_a_door_alarms_once_it_has_stood_open():
    readings = sent([0, 600, 660, HOUR], ["closed", "open", "closed", "OPEN"])
    assert Story({"test": {"to": "open"}, "alarm": {"for": "5m"}}, readings, 2 * HOUR).starts("alarm") == [HOUR + 300]


@pytest.mark.parametrize(
    ("to", "payloads", "decisions"),
    [
        (True, ["ON", "off", 1, 0, "True", "unavailable", "offline", "ERR", "wet"], "10101"),
        (["fault", 3], ["Fault", "ready", 3, "3.0", 30, "none"], "101100"),
        ("offline", ["online", "offline", "unknown"], "01"),
        ("open", [True, {"a": 1}, "Error"], ""),
    ],
)
def test_states_are_the_same_however_they_are_written(to, payloads, decisions):
    story = Story({"test": {"to": to}}, every(MINUTE, payloads))
    assert "".join(decision["decision"][1] for decision in story.payloads("decision")) == decisions


@pytest.mark.parametrize(("ones", "zeros"), [(0, 1), (3, 8), (0, 400), (300, 2)])
def test_the_posterior_of_a_state_is_beta(ones, zeros):
    bench = Bench(test={"to": "on"}, model={"tracking": False})
    for state in ["on"] * ones + ["off"] * zeros:
        bench.send(state)
    [posterior] = bench.payloads("posterior")
    assert posterior["params"] == {"alpha": ones + 1, "beta": zeros + 1}
    assert posterior["interval"] == pytest.approx(stats.beta(ones + 1, zeros + 1).interval(0.95), rel=1e-5)


@pytest.mark.parametrize("monitor", [{"test": {"to": 1}}, {"test": {"above": 0.5}, "reports": "on_change"}])
def test_a_retained_state_counts_once(monitor):
    bench = Bench(**monitor)
    assert [bench.values(value, retain=True) for value in (0, 0, 1)] == [[0], [], [1]]
    bench.wait_until(NOW + 3 * MINUTE)
    assert bench.engine.find("m").status.state == "alarm"


def defrosts(rng, stuck):
    times = np.arange(0, 2 * DAY, MINUTE)
    heater = (times % (6 * HOUR) >= 5.5 * HOUR) | (times >= stuck)
    flips = np.flatnonzero(np.diff(1 * heater, prepend=1))
    air = np.round(-20 + lfilter([0.15], [1, -0.85], 20.0 * heater), 1) + noise(rng, 0, 0.1, len(times))
    return sent(times[flips] - 1, heater[flips], "defrost/a") + sent(times, air)


def test_a_defrost_pauses_the_limit_but_not_for_ever(rng):
    stuck = DAY + 5.5 * HOUR
    story = Story(DEFROST, defrosts(rng, stuck))
    assert (story.raises(0, stuck), story.last(5.7 * HOUR)["state"]) == (0, "paused")
    assert story.stands(stuck + 50 * MINUTE, 2 * DAY)
    assert max(d["value"] for d in story.payloads("decision") if seconds(d["time"]) < stuck) < -18


def test_a_signal_that_chatters_cannot_pause_for_ever():
    signal = every(5 * MINUTE, [True, False, False] * 20, "defrost/a")
    assert Story(DEFROST | {"alarm": {"for": "15m"}}, signal + every(MINUTE, [-5] * 300)).raises(0, 90 * MINUTE) == 1


def test_a_lost_off_message_does_not_cost_the_next_pause(rng):
    messages = [m for m in defrosts(rng, np.inf) if m[1:] != ("defrost/a", False) or m[0] != 12 * HOUR - 1]
    assert Story(DEFROST | {"alarm": {"for": "10m"}}, messages).raises() == 0


def test_a_held_input_that_sends_only_errors_is_unreadable():
    inputs = [{"topic": "speed/+", "reports": "on_change"}, {"topic": "s/+"}]
    story = Story({"inputs": inputs}, every(MINUTE, [30] + ["ERR"] * 30, "speed/a") + every(MINUTE, [9] * 30))
    assert story.last(10 * MINUTE)["reason"] == "unreadable"


def test_the_words_of_a_doubt_are_replaced_once_it_is_settled():
    story = Story({"test": {"to": "open"}, "alarm": {"for": "5m"}}, sent([0, 60], ["open", "closed"]))
    assert [alarm["message"] for alarm in story.alarms] == [
        "m/a reads open, and should not. The alarm will raise if that lasts.",
        "m/a reads closed, as expected.",
    ]


def test_a_limit_on_the_spread_of_an_angle(rng):
    degrees = np.r_[rng.normal(0, 3, 200), rng.normal(0, 40, 100)] % 360
    story = Story({"wrap": 360, "test": {"above": 15, "of": "sd"}}, every(MINUTE, degrees))
    assert (story.raises(0, 200 * MINUTE), story.raises()) == (0, 1)


@pytest.mark.parametrize("topic", ["defrost/+", "defrost/a"])
def test_a_retained_signal_pauses_a_stream_that_comes_later_until_nothing_is_known(topic):
    bench = Bench(topic="s/+", test={"above": 0}, pause={"topic": topic, "is": "on"})
    assert "defrost/a" in [text.replace("+", "a") for text in bench.engine.subscriptions()]
    bench.send("ON", topic="defrost/a", retain=True)
    assert bench.values(5, topic="s/a") == []
    assert bench.values(5, topic="s/b") == [5] * (topic == "defrost/+")
    bench.send("unavailable", topic="defrost/a")
    assert bench.values(6, topic="s/a") == [6]


def test_a_state_that_began_in_a_pause_is_judged_after_it():
    monitor = {"test": {"to": "open"}, "pause": {"topic": "delivery", "is": True}}
    story = Story(monitor, sent([0, 200], ["closed", "open"]) + sent([100, 900], [True, False], "delivery"), HOUR)
    assert [(time, alarm["state"]) for time, alarm in story.changes()] == [(0, "ok"), (100, "paused"), (900, "alarm")]


def test_a_probe_that_dies_in_a_pause_is_silent_after_it():
    story = Story(DEFROST, [*every(MINUTE, [-18] * 30), (25 * MINUTE, "defrost/a", True)], DAY)
    assert story.starts("silent") == [75 * MINUTE]


def test_a_pump_that_reports_only_while_it_runs_is_not_silent_at_rest():
    monitor = {"value": "[1]", "test": {"below": 2}, "pause": {"value": "[0]", "is": {"below": 1}}}
    runs = [one for start in (0, 9, 14) for one in every(MINUTE, [[12, 4]] * 30 + [[0, 0]], start=start * HOUR)]
    story = Story(monitor, runs, 3 * DAY)
    assert story.states(HOUR, DAY + 14 * HOUR) == {"ok", "paused"}
    assert story.last(2 * DAY)["state"] == "silent"


def test_a_bad_reading_does_not_end_a_silence_with_ok():
    story = Story(FREEZER, every(MINUTE, [-18] * 30) + every(MINUTE, [-5] * 5, start=HOUR))
    assert story.states(HOUR, 2 * HOUR) == {"learning", "alarm"}


@pytest.mark.parametrize("hold", ["0s", "25m"])
def test_a_stop_neither_clears_a_worn_pump_nor_starts_for_again(rng, hold):
    times = np.arange(0, 12 * HOUR, MINUTE)
    running = times % HOUR < 20 * MINUTE
    vibration = running * (2 + 4 * (times >= 5 * HOUR)) + noise(rng, 0, 0.05, len(times), 2)
    monitor = {"value": "[1]", "test": {"above": 4.5}, "pause": {"value": "[0]", "is": {"below": 1}}}
    story = Story(monitor | {"alarm": {"for": hold}}, sent(times, np.c_[12 * running, vibration]))
    assert (story.raises(), story.stands(6 * HOUR + 10 * MINUTE, 12 * HOUR)) == (1, True)


def test_some_streams_have_their_own_settings_and_the_first_match_wins(rng):
    names = ["a", "ice-1", "ice-2", "[b]"]
    messages = [one for name in names for one in every(MINUTE, noise(rng, -18, 0.2, 30), f"s/{name}")]
    own = {"ice-2": {"severity": "info"}, "ice-*": {"test": {"above": -22}}, "[b]": {"test": {"above": -22}}}
    story = Story(FREEZER | {"streams": own | {"ice-1": {"severity": "critical"}}}, messages)
    assert [story.raises(stream=name) for name in names] == [0, 1, 0, 1]
    assert [story.last(HOUR, name)["severity"] for name in names] == ["warning", "warning", "info", "warning"]
    assert {decision["threshold"] for decision in story.payloads("decision")} == {1 / 21}


def test_a_speed_that_is_sent_on_change_is_held_and_never_silent(rng):
    inputs = [{"topic": "speed/+", "name": "speed", "reports": "on_change"}, {"topic": "s/+", "name": "current"}]
    current = np.r_[noise(rng, 9, 0.1, 600, 2), noise(rng, 20, 0.1, 5, 2)]
    messages = [(0, "speed/a", 30), *every(MINUTE, current, start=1)]
    story = Story({"inputs": inputs, "silent_after": "10m"}, messages)
    assert [decision["value"] for decision in story.payloads("decision")] == [[30, x] for x in current]
    assert (story.starts("silent"), "current" in story.last(DAY)["message"]) == ([], True)


def test_north_is_no_jump_and_south_is(rng):
    degrees = np.round(np.r_[rng.normal(350, 3, 700), rng.normal(170, 3, 30)] % 360)
    degrees[600:602] = 1
    story = Story({"wrap": 360}, every(MINUTE, degrees))
    assert (story.raises(0, 699 * MINUTE), story.stands(705 * MINUTE, 729 * MINUTE)) == (0, True)
    assert [decision["value"] for decision in story.payloads("decision")] == degrees.tolist()


def test_a_limit_on_a_heading_is_an_arc(rng):
    degrees = np.r_[rng.normal(0, 3, 100), np.linspace(0, 360, 60), rng.normal(0, 3, 100)] % 360
    story = Story({"wrap": 360, "test": {"below": -30, "above": 30}}, every(MINUTE, degrees))
    assert (story.raises(), story.stands(110 * MINUTE, 150 * MINUTE)) == (1, True)
    assert story.states(170 * MINUTE, DAY) == {"ok"}


def test_a_tank_will_be_empty_within_a_week(rng):
    times, monitor = np.arange(0, 58 * DAY, 2 * HOUR), {"test": {"below": 20, "within": "7d"}, "unit": "%"}
    swing = 3 * np.sin(2 * np.pi * times / DAY) + noise(rng, 0, 1, len(times))
    story = Story(monitor, sent(times, np.round(80 - times / DAY + swing, 1)))
    decision = story.payloads("decision")[50 * 12]
    assert 57 * DAY <= seconds(decision["eta"]) <= 58 * DAY  # At a trough. The level itself takes 60 days.
    assert seconds(decision["eta_interval"][0]) < seconds(decision["eta"]) < seconds(decision["eta_interval"][1])
    assert (story.raises(0, 47 * DAY), story.stands(55 * DAY, 58 * DAY)) == (0, True)
    assert "m/a falls towards its limit of 20 %, and will reach it in about " in story.last(55 * DAY)["message"]
    steady = Story(monitor, sent(times, np.round(30 + swing, 1)))
    assert (steady.raises(), steady.payloads("decision")[-1]["eta"]) == (0, None)
