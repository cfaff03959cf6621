"""Groups and signals across crashes and edits."""

import math
import random

import pytest

from priorwatch.daemon.state import checkpoint as checkpoint_module
from priorwatch.daemon.state import ledger as ledger_module
from tests.rig.bench import published_by
from tests.rig.compared import as_messages
from tests.rig.ledgers import Rig, config
from tests.rig.stories import DAY, HOUR, MONDAY

ALONE = {"topic": "s/+/+", "value": "x", "test": {"learn": 20}, "pause": {"topic": "off/+/+", "is": 1, "settle": "1h"}}
BOTH = ALONE | {"given": ["load", {"topic": "air/+"}], "peers": 1}


def plant(rng, hours):
    """Two branches. Messages are lost, sensors die, pause and are forgotten, and one grows warm in the last hours."""
    story = []
    for hour in range(hours):
        air = 5 * math.sin(hour / 4) + rng.gauss(0, 1)
        story += [(hour * HOUR + 0.5, f"air/{branch}", round(air, 1)) for branch in "ns" if not 30 < hour < 45]
        for k, name in enumerate(["n/0", "n/1", "n/2", "n/3", "s/0", "s/1", "s/2"]):
            time, load, luck = hour * HOUR + 60 * k + rng.uniform(1, 90), rng.randrange(10), rng.random()
            x = air + k + load / 5 + rng.gauss(0, 0.1) + 50 * (name == "n/0" and hour > hours - 12)
            if k and luck < 0.01:
                story += [(time, f"off/{name}", 1), (time + 2 * HOUR, f"off/{name}", 0)]
            elif k and luck < 0.015:
                story.append((time, f"priorwatch/command/m/{name}", "forget"))
            elif luck < 0.95 and not (name == "s/2" and 50 < hour < 70):
                story.append((time, f"s/{name}", {"x": round(x, 2), "load": load}))
    return as_messages(story)


@pytest.mark.parametrize("seed", range(2))
def test_a_kill_at_any_point_of_a_checkpoint_changes_no_median_and_no_output(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(ledger_module, "SLICE", 0.0)
    monkeypatch.setattr(checkpoint_module, "AT_ONCE", 1)  # So that the streams are saved at different steps.
    monkeypatch.setattr(ledger_module, "MANY_STREAMS", 0 if seed % 2 else 10**9)  # Whether shelves are closed.
    rng = random.Random(seed)
    messages, rig = plant(rng, 200), Rig(tmp_path / "state.db", {"m": BOTH}, MONDAY)
    for i in range(0, len(messages), 3):
        rig.feed(messages[i : i + 3])
        if rng.random() < 0.08:
            sent = list(rig.sent)
            rig.restart({"m": BOTH}, messages[i : i + 3][-1].time)
            rig.sent = sent
    undisturbed = config({"m": BOTH}).settings.engine()
    for message in messages:
        undisturbed.receive(message)
    expected = [(message.topic, message.payload) for message in published_by(undisturbed)]
    assert sorted(m for m in rig.sent if "/error/" not in m[0]) == sorted(m for m in expected if "/error/" not in m[0])
    assert rig.ledger.engine.saved() == undisturbed.saved()
    assert sum(topic == "priorwatch/decision/m/n" for topic, _ in expected) > 150


@pytest.mark.parametrize(
    ("before", "after", "groups"),
    [(ALONE, BOTH, {"n", "s"}), (BOTH, ALONE, set()), (BOTH, BOTH | {"peers": True}, {""})],
)
def test_adding_or_removing_the_keys_keeps_the_streams_and_their_alarms(tmp_path, before, after, groups):
    messages, rig = plant(random.Random(1), 200), Rig(tmp_path / "state.db", {"m": before}, MONDAY)
    rig.feed(messages[:-30])
    sensors = {name: seq for name, seq in rig.seqs().items() if "/" in name}
    since = rig.ledger.engine.find("m/n/0").status.since
    rig.ledger.reconfigure(config({"m": after}))
    assert rig.seqs() == sensors
    assert (("priorwatch/alarm/m/n", b"") in rig.sent) == ("peers" in before)
    rig.feed(messages[-30:])
    status = rig.ledger.engine.find("m/n/0").status
    assert (status.state, status.since) == ("alarm", since)
    assert rig.ledger.engine.find("m/n/1").last.p_h1 is not None
    assert {name for name in rig.seqs() if "/" not in name} == groups


def test_another_edit_leaves_the_groups_and_the_signals_as_they_are(tmp_path):
    rig = Rig(tmp_path / "state.db", {"m": BOTH}, MONDAY)
    rig.feed(plant(random.Random(1), 1 + DAY // HOUR))
    before = rig.seqs(), rig.ledger.engine.saved()
    rig.ledger.reconfigure(config({"m": BOTH | {"severity": "critical", "model": {"tracking": False}}}))
    assert (rig.seqs(), rig.ledger.engine.saved()) == before
