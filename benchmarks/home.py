"""How the config that `init` writes does in a simulated home, from nothing and after `learn`."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import UTC
from pathlib import Path

from benchmarks.household import DAY, MONDAY, Faults, Household, Season
from priorwatch.config.load import load
from priorwatch.config.mqtt import MqttSettings
from priorwatch.daemon.health import Health
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.state.file import open_state
from priorwatch.daemon.state.ledger import Ledger
from priorwatch.discover.draft import draft
from priorwatch.discover.heard import Census
from priorwatch.discover.proposals import left_out, propose
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.events import Detail, StateChanged
from priorwatch.engine.lifecycle import TROUBLE

LISTENING = 2 / 24
"""In days. It is long enough for every device to speak."""

AUTUMN = Season(holiday=range(28, 42), heated_from=56, outdoors=17, warming_a_day=-1 / 8)
AUTUMN_DAYS = 112

FOUND_BY = {"leak": "water_leak/sink", "dead_fridge": "power/fridge", "flat_battery": "battery/office"}


def write_config(folder, household):
    census = Census(Zone(UTC))
    for message in household.messages(0, LISTENING):
        census.hear(message)
    proposals, path = propose(census), folder / "priorwatch.yaml"
    text = draft(MqttSettings(), proposals, left_out(census, proposals))
    path.write_text(f"timezone: UTC\nstate: priorwatch.db\n{text}")
    return path


def learn(config, messages):
    lines = (json.dumps({"tst": m.time, "topic": m.topic, "payload": m.payload.decode()}) for m in messages)
    command = [sys.executable, "-m", "priorwatch", "learn", config, "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True, capture_output=True)


def alarms(config, messages):
    """The (minute, stream, reason) of each alarm and each silence of a daemon that hears these messages."""
    loaded = load(config)
    with open_state(loaded.settings.state) as store:
        engine = Ledger(store, Outbox(Health()), loaded, messages[0].time).engine
    engine.want(Detail(readings=False))
    for message in messages:
        engine.receive(message)
    changes = [event for event in engine.take_events() if type(event) is StateChanged]
    return [
        ((event.status.time - MONDAY) / 60, event.stream.label, event.status.reason)
        for event in changes
        if event.status.state in TROUBLE and event.status.state != event.before.state
    ]


def measure(folder, days, seed):
    """The healthy home's alarms from nothing and after `learn`, and the minutes that each fault took to be found."""
    healthy, start = Household(2 * days, seed), (1.7 * days) * DAY
    faulty = Household(2 * days, seed, Faults(start, start, start))
    config = write_config(folder, healthy)
    fresh, troubled = (alarms(config, home.messages(days)) for home in (healthy, faulty))
    (folder / "taught").mkdir()
    config = write_config(folder / "taught", healthy)
    learn(config, healthy.messages(0, days))
    delays = {
        fault: min((at - start for at, label, _ in troubled if at >= start and label.endswith(stream)), default=None)
        for fault, stream in FOUND_BY.items()
    }
    return fresh, alarms(config, healthy.messages(days)), delays


def autumn(folder, seed):
    """The alarms of a healthy home, through a holiday and into the heating season."""
    home = Household(AUTUMN_DAYS, seed, season=AUTUMN)
    (folder / "autumn").mkdir()
    return alarms(write_config(folder / "autumn", home), home.messages())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    for seed in parser.parse_args().seeds:
        with tempfile.TemporaryDirectory() as folder:
            fresh, taught, delays = measure(Path(folder), 30, seed)
            long = autumn(Path(folder), seed)
        print(f"seed {seed}")
        for name, found in (("first month", fresh), ("after learn", taught), (f"{AUTUMN_DAYS} days", long)):
            causes = Counter(f"{label} ({reason})" for _, label, reason in found)
            print(f"  {name}: {len(found)} alarms", *(f"{count} {cause}" for cause, count in causes.items()), sep="; ")
        for fault, minutes in delays.items():
            print(f"  {fault}: {'missed' if minutes is None else f'found in {minutes:.0f} minutes'}", flush=True)


if __name__ == "__main__":
    main()
