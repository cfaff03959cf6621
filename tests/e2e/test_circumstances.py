import json
import random
import time

import pytest

from tests.rig.processes import until
from tests.rig.stories import HOUR

ROUNDS, PUMPS = 150, 5
MONITOR = {"topic": "s/+", "value": "x", "time": "t", "peers": True, "test": {"learn": 20}}
MONITOR["given"] = ["load", {"topic": "roof", "value": "c", "time": "t"}]


@pytest.mark.usefixtures("needs_mosquitto")
def test_a_daemon_that_is_killed_twice_decides_as_a_replay_does(start, client):
    rng, first, messages = random.Random(1), time.time() // HOUR * HOUR - ROUNDS * HOUR, []
    for hour in range(ROUNDS):
        air = round(rng.gauss(10, 3), 1)
        messages.append(("roof", json.dumps({"c": air, "t": first + hour * HOUR})))
        for k in range(PUMPS):
            load = rng.randrange(10)
            record = {"x": round(air + k + load + rng.gauss(0, 0.1), 2), "load": load, "t": first + hour * HOUR + k}
            messages.append((f"s/{k}", json.dumps(record)))
    daemon = start({"m": MONITOR})
    for part in (messages[:301], messages[301:604]):
        client.publish_all(part)
        daemon.kill()
        daemon.start().ready()
    client.publish_all(messages[604:])

    def by_reading(decisions):
        return {(one["stream"], one["seq"]): (one["value"], one["p_h1"], one.get("expected")) for one in decisions}

    expected = by_reading(daemon.replay(messages, "decision"))
    assert len(expected) == ROUNDS * (PUMPS + 1)
    until(lambda: len(by_reading(client.payloads("decision"))) >= len(expected))
    assert by_reading(client.payloads("decision")) == expected
