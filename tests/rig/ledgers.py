"""A ledger with no broker."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

from priorwatch.config.load import Config, settings_from_rules
from priorwatch.daemon.state.file import open_state
from priorwatch.daemon.state.ledger import Ledger
from tests.rig.recording import START


def config(monitors):
    rules = monitors if isinstance(monitors, str) else json.dumps({"timezone": "UTC", "monitors": monitors})
    return Config(settings_from_rules(rules), rules)


class Rig:
    """A ledger, and an outbox whose broker answers at once unless told not to."""

    def __init__(self, path, monitors, now=START):
        self.path, self.answers, self.sent, self._stack = path, True, [], ExitStack()
        self.rewrites = []
        self.restart(monitors, now)

    def restart(self, monitors, now):
        """As after kill -9: nothing more is written."""
        self._stack.close()
        self._row = 0
        self.store = self._stack.enter_context(open_state(self.path))
        self.ledger = Ledger(self.store, self, config(monitors), now)

    def add(self, messages, row):
        self.sent += [(message.topic, message.payload) for message in messages]
        self._row = max(self._row, row)

    def delivered(self):
        return self._row if self.answers else 0

    def feed(self, messages):
        self.ledger.take([(message, None) for message in messages])
        self.ledger.commit()

    def seqs(self, monitor="m"):
        streams = self.ledger.engine.monitors[monitor].streams
        return {name: stream.maths.seq for name, stream in streams.items() if stream.maths.seq}


def packet(mid, dup=False):
    return SimpleNamespace(mid=mid, dup=dup)
