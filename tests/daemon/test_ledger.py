"""Crashes and failures at each step of a commit, with no broker."""

import json
import random
import sqlite3

import pytest

from priorwatch.config.load import settings_from_rules
from priorwatch.daemon.state import checkpoint as checkpoint_module
from priorwatch.daemon.state import ledger as ledger_module
from priorwatch.engine.events import EpisodeChanged, Notice, StateChanged, StreamRemoved
from priorwatch.engine.messages import Message
from priorwatch.engine.output.mqtt import MqttEncoder
from tests.rig.bench import published_by
from tests.rig.ledgers import Rig, config, packet
from tests.rig.recording import MONITORS, RULES, START, recording
from tests.rig.stories import DAY

LIMIT = {"topic": "s/+", "value": "a", "test": {"kind": "limit", "above": 3}}


def full(*_):
    raise sqlite3.OperationalError("database or disk is full")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.db"


@pytest.mark.parametrize("seed", range(4))
def test_crashes_at_any_point_of_a_checkpoint_change_no_output(path, monkeypatch, seed):
    monkeypatch.setattr(ledger_module, "SLICE", 0.0)
    monkeypatch.setattr(checkpoint_module, "AT_ONCE", 1)  # So that most crashes come during a checkpoint.
    monkeypatch.setattr(ledger_module, "MANY_STREAMS", 0 if seed % 2 else 10**9)  # Whether shelves are closed.
    rng, messages = random.Random(seed), recording()
    for at in rng.sample(range(len(messages)), 30):
        topic = f"priorwatch/command/{rng.choice(list(MONITORS))}/{rng.randrange(2)}"
        messages.insert(at, Message(topic, rng.choice([b"forget", b"accept"]), 1, False, messages[at].time))
    undisturbed, rig = settings_from_rules(RULES).engine(), Rig(path, RULES)
    for i in range(0, len(messages), 3):
        rig.feed(messages[i : i + 3])
        if rng.random() < 0.03:
            sent = list(rig.sent)
            rig.restart(RULES, messages[i : i + 3][-1].time)
            assert set(rig.sent[len(sent) :]) <= set(sent)  # Only what the outbox held, byte for byte.
            rig.sent = sent
    for message in messages:
        undisturbed.receive(message)
    expected = [(message.topic, message.payload) for message in published_by(undisturbed)]
    assert sorted(m for m in rig.sent if "/error/" not in m[0]) == sorted(m for m in expected if "/error/" not in m[0])


@pytest.mark.parametrize("step", ["add_step", "enrol", "save_streams", "trim_journal", "trim_outbox", "add_to_outbox"])
@pytest.mark.parametrize("then", ["retry", "crash"])
def test_a_commit_that_fails_at_any_step_releases_and_saves_nothing(path, monkeypatch, step, then):
    rig, messages = Rig(path, {"m": LIMIT}), recording()
    rig.feed(messages[:10])
    sent = list(rig.sent)
    rig.ledger.take([(message, None) for message in messages[10:20]])

    with monkeypatch.context() as patch:
        patch.setattr(rig.store, step, full)
        with pytest.raises(sqlite3.OperationalError):
            rig.ledger.commit(checkpoint=True)
    assert rig.sent == sent
    if then == "retry":
        rig.ledger.commit()
        assert sum("/decision/" in topic for topic, _ in rig.sent) == 20
    rig.restart({"m": LIMIT}, START)
    assert rig.seqs() == dict.fromkeys("01", 10 if then == "retry" else 5)


def test_a_checkpoint_rewrites_the_hourly_part_of_a_stream_only_once_an_hour_has_ended(path):
    rig, rng, start = Rig(path, {"m": {"topic": "s/+"}}), random.Random(1), START - START % 3600 + 3600

    def rewrites_after(minutes):
        rig.feed([Message("s/a", b"%.2f" % rng.uniform(0, 1), time=start + 60 * minute) for minute in minutes])
        rig.ledger.commit(checkpoint=True)
        return rig.store.database.execute("SELECT count(*) FROM rewrites").fetchone()[0]

    rig.store.database.executescript(
        "CREATE TEMP TABLE rewrites (name); "
        "CREATE TEMP TRIGGER noted AFTER UPDATE ON shelves BEGIN INSERT INTO rewrites VALUES (new.name); END"
    )
    assert [rewrites_after(minutes) for minutes in (range(6005), range(6005, 6010), range(6010, 6065))] == [0, 0, 1]


def test_work_alone_calls_for_a_checkpoint_only_once_that_is_worth_its_writes(path, monkeypatch):
    monkeypatch.setattr(ledger_module, "ENOUGH_WORK", 0.0)
    rig = Rig(path, {"m": {"topic": "s/+"}})
    rig.feed([])
    saved = []
    for second in range(2 * ledger_module.WORTH_SAVING):
        rig.feed([Message(f"s/{k}", b"1", time=START + second) for k in range(20)])
        saved.append(rig.store.database.execute("SELECT max(step) FROM streams").fetchone()[0])
    assert 1 <= len(set(saved) - {None}) <= 3


def test_what_the_broker_never_answered_is_sent_again(path):
    rig = Rig(path, {"m": LIMIT})
    rig.answers = False
    rig.feed(recording()[:4])
    rig.ledger.commit(checkpoint=True)
    promised, rig.sent = [message for message in rig.sent if "/posterior/" not in message[0]], []
    rig.restart({"m": LIMIT}, START)
    assert rig.sent == promised


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_second_copy_counts_only_in_a_new_session(path, checkpoint):
    rig, message = Rig(path, {"m": LIMIT}), recording()[0]
    rig.ledger.take([(message, packet(7))])
    rig.ledger.commit(checkpoint)
    for lost_session, seq in [(False, 1), (True, 2)]:
        if lost_session:
            rig.ledger.connected(has_session=False)
            rig.ledger.commit()
        rig.restart({"m": LIMIT}, START)
        rig.ledger.take([(message, packet(7, dup=True))])
        assert rig.seqs() == {"0": seq}


@pytest.mark.parametrize(
    ("edit", "kept"),
    [
        (
            {"test": {"kind": "limit", "below": 0}, "costs": {"miss": 9}, "unit": "V", "alarm": {"for": "1m"}},
            ["0", "1"],
        ),
        ({"model": {"kind": "normal", "tracking": True}, "silent_after": "1h", "publish": "changes"}, ["0", "1"]),
        ({"max_streams": 2, "expect": ["2"]}, ["0", "1"]),
        ({"exclude": ["s/0"]}, ["1"]),
        ({"topic": "s/#"}, ["0", "1"]),
        ({"value": "b"}, []),
        ({"rate": "1h"}, []),
        ({"model": {"tracking": False}}, ["0", "1"]),
        ({"test": "anomaly"}, []),
    ],
)
def test_an_edit_after_a_crash_keeps_what_still_applies(path, edit, kept):
    rig = Rig(path, {"m": LIMIT})
    rig.feed(recording()[:20])
    rig.restart({"m": LIMIT | edit}, START + DAY)
    assert rig.seqs() == dict.fromkeys(kept, 10)
    assert [topic[-1] for topic, payload in rig.sent if not payload] == [name for name in "01" if name not in kept]


@pytest.mark.parametrize(("days", "seqs"), [(29, {"0": 10, "1": 10}), (31, {})])
def test_a_removed_monitor_is_kept_for_30_days_and_was_not_silent_meanwhile(path, days, seqs):
    rig = Rig(path, {"m": LIMIT})
    rig.feed(recording()[:20])
    rig.ledger.reconfigure(config({"typo": LIMIT}))
    rig.ledger.engine.advance(START + days * DAY)
    rig.ledger.commit()
    rig.sent = []
    rig.ledger.reconfigure(config({"m": LIMIT}))
    rig.feed([Message("other", b"", time=START + days * DAY + 60)])
    announced = [(topic, json.loads(payload)["state"]) for topic, payload in rig.sent]
    assert (rig.seqs(), announced) == (seqs, [(f"priorwatch/alarm/m/{name}", "learning") for name in seqs])


def test_every_consumer_gets_each_change_once_and_only_after_the_commit(path, monkeypatch):
    rig, first, second = Rig(path, {"m": LIMIT | {"silent_after": "5m"}}), [], []
    rig.ledger.consumers += [first.extend, second.extend]
    rig.ledger.take([(recording()[0], None)])
    with monkeypatch.context() as patch:
        patch.setattr(rig.store, "add_step", full)
        with pytest.raises(sqlite3.OperationalError):
            rig.ledger.commit()
    assert first == []
    rig.ledger.engine.advance(START + DAY)
    rig.ledger.reconfigure(config({"other": LIMIT}))
    assert first == second
    assert [type(event) for event in first] == [
        StateChanged,
        StateChanged,
        EpisodeChanged,
        StreamRemoved,
        Notice,
    ]
    assert first[1].status.state == "silent"


def test_a_long_batch_keeps_the_order_of_its_events_and_sends_nothing_before_its_commit(path):
    undisturbed, rig, watched = settings_from_rules(RULES).engine(), Rig(path, RULES), []
    rig.ledger.watchers.append(watched.extend)
    rig.ledger.take([(message, None) for message in recording()[:200]])
    rig.ledger.commit()
    sent, seen = list(rig.sent), len(watched)
    rig.ledger.take([(message, None) for message in recording()[200:]])
    assert (rig.sent, len(watched) > seen) == (sent, True)
    rig.ledger.commit()
    for message in recording():
        undisturbed.receive(message)
    events = undisturbed.take_events()
    assert [type(event) for event in watched] == [type(event) for event in events]
    assert rig.sent == [(one.topic, one.payload) for one in MqttEncoder(undisturbed.topics).encode(events)]


@pytest.mark.parametrize(("publish", "taken"), [("every", ledger_module.ENOUGH_TO_PUBLISH), ("changes", 2000)])
def test_a_batch_ends_once_it_has_enough_to_publish_and_the_rest_is_left_waiting(path, publish, taken):
    rig = Rig(path, {"m": LIMIT | {"publish": publish}})
    batch = iter([(Message("s/a", b'{"a": 1}', time=START + i), None) for i in range(2000)])
    rig.ledger.take(batch, in_haste=True)
    assert (rig.seqs(), len(list(batch))) == ({"a": taken}, 2000 - taken)
