"""What an edit of the config keeps, and what survives a crash."""

import json
import logging
import random

import pytest

from priorwatch.config.load import settings_from_rules
from priorwatch.engine.messages import Message
from tests.rig.bench import encoded, published_by
from tests.rig.ledgers import Rig, config
from tests.rig.recording import START

LIMIT = {"topic": "s/+", "value": "v", "test": {"above": 3}}


def message(time, topic, payload):
    return Message(topic, encoded(payload), 1, False, START + time)


def edited(tmp_path, monitor, edit, values):
    """Stream `a` reads these values, a minute apart, and then the monitor is edited."""
    rig = Rig(tmp_path / "state.db", {"m": monitor})
    rig.feed([message(60 * i, "s/a", {"v": value, "id": "x", "kind": "t"}) for i, value in enumerate(values)])
    rig.sent = []
    rig.ledger.reconfigure(config({"m": monitor | edit}))
    return rig


def announced(rig):
    alarms = [(topic, json.loads(payload or "{}")) for topic, payload in rig.sent if "/alarm/" in topic]
    return [(topic.removeprefix("priorwatch/alarm/"), alarm.get("state")) for topic, alarm in alarms]


@pytest.mark.parametrize(
    "edit",
    [
        {"topic": "s/#"},
        {"model": {"tracking": {"change_rate": 0.05}}},
        {"model": {"kind": "mean", "sd": 0.2}},
        {"costs": {"miss": 5}, "unit": "V", "invalid": "-127", "time": "t", "reports": "regular"},
    ],
)
def test_an_alarm_stands_while_the_numbers_mean_the_same(tmp_path, edit):
    rig = edited(tmp_path, LIMIT, edit, [0] * 20 + [9] * 5)
    rig.restart({"m": LIMIT | edit}, START + 1500)
    rig.feed([message(1500, "s/a", {"v": 9})])
    stream = rig.ledger.engine.find("m/a")
    assert (stream.maths.seq, stream.status.state, stream.status.since) == (26, "alarm", START + 22 * 60)


def test_an_alarm_stands_when_learn_is_raised(tmp_path):
    rng, monitor = random.Random(1), {"topic": "s/+", "value": "v"}
    rig = edited(tmp_path, monitor, {"test": {"learn": 5000}}, [rng.gauss(50 * (i > 600), 1) for i in range(610)])
    rig.feed([message(60 * i, "s/a", {"v": rng.gauss(50, 1)}) for i in range(610, 700)])
    assert rig.ledger.engine.find("m/a").status.state == "alarm"


def test_an_alarm_follows_its_stream_to_a_new_name(tmp_path):
    rig = edited(tmp_path, LIMIT | {"topic": "s/a"}, {"topic": "s/+"}, [9] * 9)
    assert announced(rig) == [("m", None), ("m/a", "alarm")]


@pytest.mark.parametrize("edit", [{"where": {"kind": "t"}}, {"id": "id"}, {"each": "."}, {"value": "w"}])
def test_other_numbers_start_afresh_and_the_log_says_so(tmp_path, caplog, edit):
    with caplog.at_level(logging.WARNING):
        rig = edited(tmp_path, LIMIT, edit, [9] * 9)
    assert (rig.seqs(), announced(rig)) == ({}, [("m/a", None)])
    assert caplog.messages[-2:] == [
        f"m: the edit has reset 1 stream, because `{next(iter(edit))}` changed",
        "m: the edit has ended the alarm of m/a",
    ]


def test_a_mistyped_topic_loses_nothing_once_it_is_put_right(tmp_path):
    rig = edited(tmp_path, LIMIT, {"topic": "typo/+"}, [9] * 9)
    assert rig.seqs() == {}
    rig.ledger.reconfigure(config({"m": LIMIT}))
    assert (rig.seqs(), rig.ledger.engine.find("m/a").status.state) == ({"a": 9}, "alarm")


@pytest.mark.parametrize(
    ("values", "edit", "state"),
    [
        ([2] * 9, {"test": {"above": 1}}, "alarm"),
        ([2], {"test": {"above": 1}}, "alarm"),
        ([2] * 9, {"streams": {"a": {"test": {"above": 1}}}}, "alarm"),
        ([5] * 9, {"test": {"above": 8}}, "ok"),
    ],
)
def test_an_edited_limit_judges_a_quiet_stream_again(tmp_path, values, edit, state):
    assert announced(edited(tmp_path, LIMIT, edit, values)) == [("m/a", state)]


def test_an_edited_pause_does_not_keep_the_old_signal(tmp_path):
    rig = Rig(tmp_path / "state.db", {"m": LIMIT | {"pause": {"topic": "p/+", "is": "1"}}})
    rig.feed([message(0, "p/a", 1), message(1, "s/a", {"v": 1})])
    rig.ledger.reconfigure(config({"m": LIMIT | {"pause": {"topic": "other/+", "is": "1"}}}))
    rig.feed([message(2, "s/a", {"v": 1})])
    assert rig.seqs() == {"a": 1}


SITUATIONS = {
    "paused": LIMIT | {"pause": {"topic": "p/+", "is": "1", "settle": "5m", "at_most": "1h"}, "alarm": {"for": "10m"}},
    "all-paused": LIMIT | {"pause": {"topic": "p/0", "is": "1"}, "forget_after": "1h", "silent_after": "30m"},
    "state": {"topic": "p/+", "test": {"to": "1"}, "alarm": {"for": "20m"}},
    "angle": {"topic": "s/+", "value": "v", "wrap": 6, "test": {"below": -2, "above": 2}},
    "trend": {"topic": "s/+", "value": "n", "test": {"above": 700, "within": "3h"}},
    "meter": {"topic": "s/+", "value": "n", "rate": "1h", "reports": "on_change", "test": {"above": 9}},
    "held": {"inputs": [{"topic": "p/+", "reports": "on_change"}, {"topic": "s/+", "value": "v"}]},
}


@pytest.mark.parametrize("seed", range(3))
def test_crashes_change_nothing_in_any_situation(tmp_path, seed):
    rng, time, messages = random.Random(seed), 0, []
    for i in range(600):
        time += rng.choice([20, 60, 60, 300, 4000 * (i % 50 == 0)])
        reading = {"v": rng.gauss(5 * (i // 60 % 2), 0.5), "n": i}
        command = f"priorwatch/command/{rng.choice(list(SITUATIONS))}/*", rng.choice(["ack", "mute 1h"])
        choices = [(f"s/{rng.randrange(3)}", reading), (f"p/{rng.randrange(3)}", rng.randrange(2)), command]
        messages.append(message(time, *rng.choices(choices, [20, 3, 1])[0]))
    rig, undisturbed = Rig(tmp_path / "state.db", SITUATIONS), config(SITUATIONS).settings.engine()
    undisturbed.advance(START)
    for one in messages:
        undisturbed.receive(one)
        rig.feed([one])
        if rng.random() < 0.05:
            rig.ledger.commit(checkpoint=rng.random() < 0.5)
            sent = list(rig.sent)
            rig.restart(SITUATIONS, one.time)
            rig.sent = sent
    expected = [(one.topic, one.payload) for one in published_by(undisturbed)]
    assert sorted(m for m in rig.sent if "/error/" not in m[0]) == sorted(m for m in expected if "/error/" not in m[0])


def test_a_state_that_was_withheld_is_judged_when_its_pause_is_removed(tmp_path):
    door = {"topic": "s/+", "test": {"to": "open"}}
    rig = Rig(tmp_path / "state.db", {"m": door | {"pause": {"topic": "p", "is": "1"}}})
    rig.feed([message(0, "s/a", "closed"), message(1, "p", 1), message(2, "s/a", "open")])
    rig.ledger.reconfigure(config({"m": door}))
    rig.feed([message(3, "other", 0)])
    assert rig.ledger.engine.find("m/a").status.state == "alarm"


def test_the_log_says_who_acknowledged_and_does_not_repeat_the_alarm(tmp_path, caplog):
    rig = edited(tmp_path, LIMIT, {}, [9] * 9)
    with caplog.at_level(logging.INFO):
        caplog.clear()
        rig.feed([message(500, "priorwatch/command/m/a", command) for command in ("ack Sam", "mute 1h", "unmute")])
    assert caplog.messages == ["m/a is acknowledged by Sam", "m/a is muted", "m/a is no longer muted"]


def test_a_monitor_that_comes_back_is_not_ok_until_its_next_reading(tmp_path):
    rig = edited(tmp_path, LIMIT, {}, [0] * 20)
    rig.ledger.reconfigure(config({"other": LIMIT | {"topic": "o"}}))
    rig.ledger.reconfigure(config({"m": LIMIT}))
    assert announced(rig) == [("m/a", None), ("m/a", "learning")]
    rig.feed([message(1200, "s/a", {"v": 0})])
    assert announced(rig)[-1] == ("m/a", "ok")


@pytest.mark.parametrize("edit", [{"unit": "kW"}, {"scale": 0.001}])
def test_a_stream_starts_afresh_when_its_numbers_change_their_size(tmp_path, edit):
    rng, monitor = random.Random(1), {"topic": "s/+", "value": "v", "unit": "W"}
    rig = edited(tmp_path, monitor, edit, [f"{rng.gauss(640, 5):.0f} W" for _ in range(300)])
    rig.feed([message(60 * i, "s/a", {"v": f"{rng.gauss(640, 5):.0f} W"}) for i in range(300, 400)])
    assert rig.seqs() == {"a": 100} and ("m/a", "alarm") not in announced(rig)


def test_each_prefix_of_a_unit_keeps_its_own_streams(tmp_path):
    watts, kilowatts = LIMIT | {"unit": "W"}, LIMIT | {"unit": "kW"}
    rig = edited(tmp_path, watts, {}, [0] * 20)
    rig.ledger.reconfigure(config({"other": LIMIT | {"topic": "o"}}))
    rig.ledger.reconfigure(config({"m": kilowatts}))
    assert rig.seqs() == {}
    rig.ledger.reconfigure(config({"m": watts}))
    assert rig.seqs() == {"a": 20}


def test_a_unit_that_is_only_added_resets_nothing(tmp_path):
    assert edited(tmp_path, LIMIT, {"unit": "kW"}, [0] * 20).seqs() == {"a": 20}


@pytest.mark.parametrize(
    ("section", "keys"),
    [
        ("pause", {"format": "sparkplug", "pause": {"topic": "spBv1.0/g/NDATA/+", "is": "on"}}),
        ("alarm", {"test": {"accept_after": 10}, "alarm": {"for": "20m"}}),
    ],
)
def test_stored_rules_open_without_a_section_that_is_now_refused(section, keys):
    rules = json.dumps({"monitors": {"m": {"topic": "spBv1.0/g/NDATA/+"} | keys}})
    assert settings_from_rules(rules).monitors["m"].model_fields_set & keys.keys() == keys.keys() - {section}
