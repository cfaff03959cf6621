"""Messages shaped like those of real devices. The expected results are model-labelled."""

import base64
import json
from datetime import datetime
from pathlib import Path

import pytest

from tests.rig.bench import Bench

CASES = [json.loads(line) for line in Path(__file__).with_name("payloads.jsonl").read_bytes().splitlines()]


def epoch(text):
    return datetime.fromisoformat(text).timestamp()


def send(bench, message):
    payload = message["payload"] if "payload" in message else base64.b64decode(message["payload_base64"])
    return bench.send(payload, message["topic"], epoch(message["tst"]), bool(message.get("retain")))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    as_text = {path: json.dumps(value) for path, value in case["monitor"].get("where", {}).items()}
    invalid = [str(value) for value in case["monitor"].get("invalid", [])]
    bench = Bench(**case["monitor"] | {"where": as_text, "invalid": invalid})
    for message in case.get("before", []):
        send(bench, message)
    wanted = [(r["stream"], r["value"], pytest.approx(epoch(r["time"]), abs=1e-5)) for r in case["readings"]]
    assert send(bench, case["message"]) == wanted
    assert bool(bench.payloads("error")) == ("rejected" in case)
