"""Sparkplug B through a real broker, and through the recording that the manual describes."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.engine.test_formats import BIRTH, DATA
from tests.rig.daemons import PRIORWATCH
from tests.rig.sparkplug import session

CHILLER = {"topic": "spBv1.0/plant/DDATA/e1/+", "format": "sparkplug", "where": {"name": "Brine/Temp"}}


def test_aliases_are_read_and_a_nodes_death_is_silence(start, client):
    start({"chiller": CHILLER})
    client.publish_all([("spBv1.0/plant/NBIRTH/e1", session(4)), ("spBv1.0/plant/DBIRTH/e1/c", BIRTH)])
    client.publish_all([("spBv1.0/plant/DDATA/e1/c", DATA), ("spBv1.0/plant/NDEATH/e1", session(4))])
    assert [decision["value"] for decision in client.expect("decision", 2)] == [-8, -9]
    assert client.expect("alarm/chiller/c", 2)[-1]["state"] == "silent"


@pytest.mark.skipif(not shutil.which("mosquitto_sub"), reason="needs mosquitto_sub, which is not installed")
def test_a_recording_in_hex_is_replayed(tmp_path, broker, client):
    [form] = re.findall(r"-F '(.*payload_hex.*)'", (Path(__file__).parents[2] / "docs/replay.md").read_text())
    client.publish("spBv1.0/plant/DBIRTH/e1/c", BIRTH, retain=True)
    record = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker.port), "-t", "spBv1.0/#", "-C", "1", "-F", form]
    recording = subprocess.run(record, capture_output=True, check=True, timeout=30).stdout
    (tmp_path / "config.yaml").write_text(json.dumps({"monitors": {"m": CHILLER | {"reports": "on_change"}}}))
    replay = [*PRIORWATCH, "replay", tmp_path / "config.yaml", "-", "--only", "decision"]
    done = subprocess.run(replay, input=recording, capture_output=True, check=True)
    assert json.loads(done.stdout)["payload"]["value"] == -8
