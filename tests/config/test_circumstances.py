"""The keys `given` and `peers`: their errors, and `check`."""

import json

import pytest
from typer.testing import CliRunner

from priorwatch.cli import app


@pytest.fixture
def check(tmp_path):
    def run(**keys):
        (tmp_path / "c.yaml").write_text(json.dumps({"monitors": {"m": {"topic": "s/+", "value": "x", **keys}}}))
        result = CliRunner().invoke(app, ["check", str(tmp_path / "c.yaml")])
        return result.exit_code, " ".join(result.output.split())

    return run


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"given": "load", "test": {"above": 3}}, "m.given: is for the anomaly test, not `limit`"),
        ({"peers": True, "value": ["a", "b"]}, "m.peers: is for a single `value`"),
        ({"peers": True, "topic": "s"}, "m.peers: needs a wildcard or an `id`"),
        ({"peers": 1}, "m.peers: would make a group of each stream"),
        ({"peers": 0}, "m.peers: should be true, or how many levels"),
        ({"peers": "north"}, "m.peers: should be true, or how many levels"),
        ({"peers": True, "wrap": 360}, "angles have no median"),
        ({"given": ["x"]}, "m.given[0]: is the monitor's own value"),
        ({"given": [{"topic": "s/+", "value": "x"}]}, "m.given[0]: is the monitor's own value"),
        ({"given": ["a", "a"]}, "m.given[1]: is listed twice"),
        ({"given": ["a", {"topic": "w", "value": "a"}]}, "m.given[1]: is called a, and so is another"),
        ({"given": ["peers"], "peers": True}, "m.given[0]: is called peers, and so is another"),
        ({"given": [{"name": "a"}]}, "needs the signal's `topic`"),
        ({"given": [{"value": "a", "time": "t"}]}, "m.given[0].time: is for a signal with a `topic`"),
        ({"given": [{"topic": "w", "value": ["a", "b"]}]}, "each signal is one number"),
        ({"given": [{"topic": "w/+/+"}]}, "m.given[0].topic: has too many wildcards"),
        ({"given": [{"topic": "w", "format": "senml"}]}, "m.given[0].where: is required"),
        ({"given": [{"topic": "priorwatch/decision/n"}]}, "m.given[0].topic: is the daemon's own output"),
        ({"given": "load", "format": "influx", "value": "fields.x"}, "should be a path into an Influx line"),
        ({"given": list("abcdefghi")}, "at most 8"),
    ],
)
def test_errors_name_the_key_and_the_cause(check, keys, error):
    status, said = check(**keys)
    assert status != 0
    assert error in said


def test_check_says_both_in_words(check):
    status, said = check(topic="s/+/+", peers=1, given=["load", {"topic": "roof", "value": "c", "name": "outdoor"}])
    assert status == 0
    assert "judged by what is usual for load (in the same record) and outdoor (c on roof, for every stream)" in said
    assert "beside the median of the other streams whose names share its first level" in said
    assert "Peers" not in check(peers=False)[1]
