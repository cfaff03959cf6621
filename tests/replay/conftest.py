import json
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from priorwatch.cli import app


@dataclass
class Replayed:
    status: int
    out: str
    err: str

    def payloads(self, kind):
        lines = map(json.loads, self.out.splitlines())
        return [line["payload"] for line in lines if line["topic"].split("/")[1] == kind]

    def readings(self):
        return [(decision["time"], decision["value"]) for decision in self.payloads("decision")]

    def values(self):
        return [value for _, value in self.readings()]

    def times(self):
        return [time for time, _ in self.readings()]


@pytest.fixture
def replay(tmp_path, monkeypatch):
    """Run the command on text, bytes or a list of JSON lines, with one monitor `m` of these keys."""
    monkeypatch.chdir(tmp_path)

    def run(data, *options, name=None, timezone="UTC", **monitor):
        if isinstance(data, list):
            data, name = "".join(json.dumps(line) + "\n" for line in data), name or "in.jsonl"
        name = name or "in.csv"
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        config = {
            "timezone": timezone,
            "monitors": {"m": monitor if "inputs" in monitor else {"topic": "s/+", **monitor}},
        }
        (tmp_path / "config.yaml").write_text(json.dumps(config))
        result = CliRunner().invoke(app, ["replay", "config.yaml", name, *options], catch_exceptions=False)
        return Replayed(result.exit_code, result.stdout, result.stderr)

    return run
