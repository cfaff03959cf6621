"""State that the first release saved opens whole.

That release wrote `format-1.db.gz` as a crash leaves it. It holds a checkpoint after 540 messages of the recording,
a journal of ten more with their receipts, an outbox, and a monitor named `removed` that had left the config.
`format-1.json.gz` has the attributes of each stream's objects at that checkpoint, by their names in that release.
"""

import gzip
import json
import math
import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import pytest

from priorwatch.config.load import settings_from_rules
from priorwatch.core.state import Saved
from priorwatch.daemon.state import format1
from priorwatch.daemon.state.file import open_state
from priorwatch.daemon.state.store import Store
from tests.rig.bench import published_by
from tests.rig.ledgers import Rig, config, packet
from tests.rig.recording import recording

RELEASED = json.loads(gzip.decompress(Path(__file__).with_name("format-1.json.gz").read_bytes()))
RULES, MESSAGES = RELEASED["rules"], recording()
MONITORS = json.loads(RULES)["monitors"]


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "state.db"
    path.write_bytes(gzip.decompress(Path(__file__).with_name("format-1.db.gz").read_bytes()))
    return path


def regrouped(watch):
    """A stream of the first release, with its attributes grouped as they are now."""
    alarm, publisher = json.loads(watch["publisher"]["alarm_payload"] or "null"), watch["publisher"]
    if alarm:
        alarm |= {"time": datetime.fromisoformat(alarm["time"]).timestamp(), "quiet": watch["silent"]}
        alarm |= {"since": alarm["time"], "cause": watch["reason"] if alarm["state"] == "alarm" else None}
    if "root" in watch["stream"]["model"]:
        watch["stream"]["model"]["proper"] = watch["stream"]["model"]["root"] is not None
    for feed in watch["feeds"]:
        pairs = zip(feed["counters"][::2], feed["counters"][1::2], strict=True)
        feed |= {"silence": feed["pulse"], "topic": feed["topic"] or None}
        feed["counters"] = [{"count": count, "time": time} for count, time in pairs]
    judge = {"maths": watch["stream"], "h1": publisher["h1"], "published": publisher["published"]}
    judge["clock"] = {"lag": watch["lag"], "time": watch["time"] if watch["values"] else math.nan}
    judge["last"] = watch | {"cause": watch["reason"], "h1": publisher["h1"]}
    intake = {"inputs": watch["feeds"], "assembly": watch["assembly"], "heard": min(watch["stream"]["seq"], 10)}
    return {"intake": intake, "judge": judge, "life": {"status": alarm}}


def differences(migrated, released, where):
    if isinstance(migrated, Saved):
        for name, value in migrated.fields.items():
            yield from differences(value, released[name], f"{where}.{name}")
    elif hasattr(migrated, "tolist"):
        yield from differences(migrated.tolist(), released, where)
    elif isinstance(migrated, list):
        for i, pair in enumerate(zip(migrated, released, strict=True)):
            yield from differences(*pair, f"{where}[{i}]")
    elif migrated != released and not (math.isnan(migrated) and math.isnan(released)):
        yield where


def wrong_fields(path):
    wrong, expected = [], json.loads(json.dumps(RELEASED["streams"]))
    with open_state(path) as store:
        for monitor in settings_from_rules(RULES).engine().monitors.values():
            for saved in store.streams(monitor.rule):
                label = f"{monitor.rule.name}/{saved.name}"
                wrong += differences(saved.state(), regrouped(expected.pop(label)), label)
    return wrong + list(expected)


def test_every_field_keeps_its_value(path):
    assert wrong_fields(path) == []


def test_the_fixture_tells_every_two_neighbouring_fields_apart(path, monkeypatch):
    """Otherwise the test above would pass with those two swapped."""
    neighbours, told_apart, part = set(), set(), format1._StreamReader._part

    def noting(self, kind, /, **fields):
        for (first, a), (second, b) in pairwise(fields.items()):
            neighbours.add((kind, first, second))
            if repr(a) != repr(b):
                told_apart.add((kind, first, second))
        return part(self, kind, **fields)

    monkeypatch.setattr(format1._StreamReader, "_part", noting)
    wrong_fields(path)
    assert len(neighbours) > 150
    assert neighbours - told_apart == set()


def test_the_journal_the_outbox_and_the_receipts_carry_over(path):
    rig = Rig(path, RULES, MESSAGES[549].time)
    assert [[topic, payload.decode()] for topic, payload in rig.sent] == RELEASED["outbox"]
    rig.ledger.take([(MESSAGES[549], packet(10, dup=True))])
    for name in MONITORS:
        assert rig.seqs(name) == ({"0": 298, "1": 250} if name in ("rate", "inputs") else {"0": 299, "1": 251})
    assert {stream.id.label: stream.status.state for stream in rig.ledger.engine.announced()} == RELEASED["states"]


def of_same_maths(messages, number=float):
    """The posteriors and decisions of the monitors whose maths is still that of the first release."""
    exact = {"mean", "two-samples", "linear-exact", "multivariate-exact", "vector-states", "linear"}
    chosen = [m for m in messages if m[0].split("/")[2] in exact and m[0].split("/")[1] != "alarm"]
    return [(topic, json.loads(payload, parse_float=number)) for topic, payload in sorted(chosen)]


def test_every_stream_goes_on_judging_and_its_alarm_stands_until_the_fault_ends(path):
    rig = Rig(path, RULES, MESSAGES[549].time)
    faulty = [f"{name}/0" for name in ("anomaly", "limit", "states", "difference", "linear", "multivariate")]
    rig.sent = []
    rig.feed(MESSAGES[550:600])
    assert not any(json.loads(payload)["learning"] for topic, payload in rig.sent if "/decision/" in topic)
    assert {rig.ledger.engine.find(label).status.state for label in faulty} == {"alarm"}
    rig.feed(MESSAGES[600:])
    assert {rig.ledger.engine.find(label).status.state for label in faulty} == {"ok"}


def test_what_follows_is_what_an_undisturbed_run_gives(path):
    rig, undisturbed = Rig(path, RULES, MESSAGES[549].time), settings_from_rules(RULES).engine()
    rig.sent = []
    rig.feed(MESSAGES[550:])
    for i, message in enumerate(MESSAGES):
        if i == 550:
            undisturbed.take_events()
        undisturbed.receive(message)
    expected = [(message.topic, message.payload) for message in published_by(undisturbed)]
    assert of_same_maths(rig.sent) == of_same_maths(expected, lambda text: pytest.approx(float(text), 1e-9)) != []


def test_a_monitor_that_had_been_removed_comes_back_with_its_streams(path):
    rig = Rig(path, RULES, MESSAGES[549].time)
    rig.restart(RULES, MESSAGES[549].time)
    rig.ledger.reconfigure(config(MONITORS | {"removed": MONITORS["limit"]}))
    assert rig.seqs("removed") == {"0": 50, "1": 50}


def die_while_migrating(path, call):
    add_layouts, calls = Store.add_layouts, iter(range(call))

    def add_or_die(self, layouts):
        return os.kill(os.getpid(), signal.SIGKILL) if next(calls, None) is None else add_layouts(self, layouts)

    Store.add_layouts = add_or_die
    with open_state(path):
        pass


@pytest.mark.parametrize("call", [0, len(MONITORS) - 1])
def test_a_kill_during_the_migration_loses_nothing(path, call):
    child = multiprocessing.get_context("fork").Process(target=die_while_migrating, args=(path, call))
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
    assert wrong_fields(path) == []
