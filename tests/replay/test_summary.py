import random

import pytest

from priorwatch.core.costs import Costs
from priorwatch.replay.alarms import MOST_SPANS, TimeInState
from priorwatch.replay.labels import Score

START = 1_750_000_000
# With no tracking and no persistence, each reading is judged alone, and the alarm follows at once.
STATES = {
    "test": {"kind": "states", "h0": {"mean": 0, "sd": 1}, "h1": {"mean": 10, "sd": 1}},
    "alarm": {"raise_after": 0, "clear_after": 0},
}


def hourly(payloads):
    return [{"topic": "s/a", "payload": payload, "tst": START + 3600 * i} for i, payload in enumerate(payloads)]


def scores(text):
    """The rows of the table of scores, by name."""
    rows = [[cell.strip() for cell in line.split("  ") if cell] for line in text.splitlines() if line[:4] == "    "]
    return {name: cells for name, *cells in rows[1:]}


@pytest.mark.parametrize("only", ["alarm", "error"])
def test_summary(replay, only):
    done = replay(hourly([0] * 10 + [10] * 3 + [0] * 7 + ["offline", "junk"] + [10] * 3), "--only", only, **STATES)
    assert done.err.split("\n\n")[0].splitlines()[-5:] == [
        "m: 23 readings of 1 stream over 24h",
        "  alarms     2 (2 a day)",
        "  in alarm   5h (20.8% of the time)",
        "  skipped    1 (no value)",
        "  rejected   1, the last on s/a: 'junk' is not a number",
    ]
    assert bool(done.payloads("alarm")) == (only == "alarm")


def test_it_ends_with_the_episodes_and_the_noisiest_streams(replay):
    lines = hourly([0, 10, 10, 0, 10, 10]) + [{**line, "topic": "s/b"} for line in hourly([0, 0, 10, 0, 0, 0])]
    _, episodes, noisiest = replay(sorted(lines, key=lambda line: line["tst"]), **STATES).err.split("\n\n")
    assert [line.split()[:7] for line in episodes.splitlines()[2:]] == [
        ["2025-06-15", "16:06:40", "2h", "m/a", "alarm", "reads", "10"],
        ["2025-06-15", "17:06:40", "1h", "m/b", "alarm", "reads", "10"],
        ["2025-06-15", "19:06:40", "1h+", "m/a", "alarm", "reads", "10"],
    ]
    assert [line.split()[:3] for line in noisiest.splitlines()[2:]] == [["m/a", "2", "3h"], ["m/b", "1", "1h"]]


def test_of_many_episodes_the_longest_are_listed(replay):
    err = replay(hourly([0, 10] * 30 + [10] * 5 + [0]), **STATES).err
    assert "The 20 longest of 30 episodes" in err and "  6h  m/a" in err


def test_senders_that_gave_no_reading_are_listed(replay):
    lines = [*hourly([{"v": 1}]), {"topic": "s/b", "payload": {"w": 1}, "tst": START}]
    assert "not read   s/b, which has w" in replay(lines, value="v").err


def test_forgetting_a_stream_ends_its_alarm_then(replay):
    lines = hourly([10, 10, "forget", 0, 0])
    lines[2]["topic"] = "priorwatch/command/m/a"
    assert "in alarm   2h (50.0% of the time)" in replay(lines, **STATES).err


def test_an_alarm_is_timed_by_the_senders_clock_however_far_behind(replay):
    lines = hourly([{"v": v, "t": START - 30 * 86400 + 3600 * i} for i, v in enumerate([0, 0, 10, 10, 10])])
    assert "in alarm   2h (50.0% of the time)" in replay(lines, value="v", time="t", **STATES).err


def test_silence(replay):
    lines = hourly([0] * 5)
    assert "silent     1 time, 3h (75.0% of the time)" in replay(lines[::4], silent_after="1h", **STATES).err


def test_a_monitor_with_no_reading_says_why(replay):
    done = replay(hourly([{"[bold]temp": 1}]), value="v")
    assert done.err.startswith("m: no readings: 1 skipped")
    assert 'looked for v, but the numeric fields seen are "[bold]temp"' in done.err
    assert replay([]).err == "m: no readings: no messages on s/+\n"


def test_labels_price_every_row_at_the_configured_costs(replay):
    values, labels = [0, 10, 0, 0, 10, 0, 4.9, 0, 0], [0, 0, 0, 1, 1, 0, 1, 0, "?"]
    lines = hourly([{"v": v, "bad": bad} for v, bad in zip(values, labels, strict=True)])
    done = replay(lines, "--labels", "bad", value="v", costs={"false_alarm": 2, "miss": 3}, **STATES)
    assert done.status == 0
    assert "unlabelled 1; '?' is not a label" in done.err
    table = scores(done.err)
    assert table["decisions"] == ["8", "1", "2", "1", "1 of 2", "1h"]
    assert table["decisions at miss 30"] == ["5", "1", "1", "1", "2 of 2", "30m"]
    assert "plain threshold" not in table


def test_a_stream_with_its_own_costs_scores_as_a_monitor_with_them_does(replay):
    lines = hourly([{"v": v, "bad": bad} for v, bad in [(0, 0), (10, 0), (0, 1), (4.7, 1), (5, 0), (10, 1)]])
    costs = {"costs": {"false_alarm": 2, "miss": 7}}
    own, shared = (
        list(scores(replay(lines, "--labels", "bad", value="v", **keys, **STATES).err).values())
        for keys in ({"streams": {"a": costs}}, costs)
    )
    assert own == shared and [row[0] for row in own[::2]] == ["18", "16", "11"]


def test_a_limit_beats_the_plain_threshold_on_noise(replay):
    rng = random.Random(1)
    rows = [(rng.gauss(1 if i >= 300 else -1, 1), i >= 300) for i in range(600)]
    text = "v,Fault\n" + "".join(f"{x},{bad}\n" for x, bad in rows)
    table = scores(replay(text, "--labels", "fault", value="v", test={"above": 0}).err)
    assert int(table["plain threshold"][0]) == sum((x > 0) != bad for x, bad in rows)
    assert int(table["decisions"][0]) < int(table["plain threshold"][0]) / 2


def test_labels_that_are_nowhere_are_an_error(replay):
    done = replay(hourly([1]), "--labels", "bad")
    assert done.status == 2
    assert "--labels: no reading has a label at bad" in done.err


def test_streams_are_scored_apart():
    score = Score()
    for time, (stream, said, true) in enumerate([("a", 0, 1), ("b", 1, 0), ("b", 0, 0), ("a", 1, 1), ("a", 1, 0)]):
        score.add(stream, time, bool(said), bool(true), Costs())
    assert (score.faults, score.found, score.delay, score.false_alarms) == (1, 1, 3, 1)


def test_spans_are_bounded_and_still_cover_every_alarm():
    state, starts = TimeInState(), sorted(random.Random(1).sample(range(0, 10**6, 2), 3000))
    for start in starts:
        state.add(start, start + 1)
    assert (state.count, state.seconds) == (3000, 3000)
    assert len(state.spans) <= MOST_SPANS
    assert all(any(left <= start < right for left, right in state.spans) for start in starts)
