"""Killing the daemon and its broker, and reloading, again and again under QoS 1 load."""

import itertools
import json
import random
import signal
import time
from contextlib import ExitStack

from tests.rig.brokers import Mosquitto
from tests.rig.daemons import Daemon
from tests.rig.processes import until
from tests.rig.wire import Publisher, Subscriber

MONITORS = {"m": {"topic": "s/+", "test": {"kind": "limit", "above": 0.3}}}


def essence(decision):
    """A message without its times, which no two runs share."""
    return json.dumps({key: value for key, value in decision.items() if key not in ("time", "since")}, sort_keys=True)


def storm(folder, protocol, constant, readings, kills, broker_kills=0, reloads=0, seed=1, broker=None, two=False):
    """Return the distinct decision payloads that were published, and the decisions of an undisturbed run.

    With `two` brokers, they are published to the second, and the brokers are killed in turn.
    """
    rng = random.Random(seed)
    messages = [("s/0", "1") if constant else (f"s/{i % 10}", f"{rng.gauss(0, 1):.4f}") for i in range(readings)]
    blows = [Storm.kill_daemon] * kills + [Storm.kill_broker] * broker_kills + [Storm.reload] * reloads
    rng.shuffle(blows)
    share = -(-readings // len(blows))
    with ExitStack() as stack:
        broker = broker or stack.enter_context(Mosquitto(folder))
        output, settings = broker, {}
        if two:
            (folder / "output").mkdir()
            output = stack.enter_context(Mosquitto(folder / "output"))
            settings["output"] = {"url": output.url, "protocol": protocol}
        daemon = Daemon(folder / "daemon", broker.url, MONITORS, {"protocol": protocol}, **settings)
        weather = Storm(stack, broker, output, stack.enter_context(daemon).ready(), rng)
        for i, blow in enumerate(blows):
            weather.await_decisions((i - 1) * share)  # Or most would be judged in the calm after the storm.
            blow(weather, messages[i * share : (i + 1) * share])
        weather.publish([("s/end", "0")])
        until(lambda: any(b'"stream":"end"' in payload for payload in weather.heard[-50:]), 120, daemon.log)
        expected = daemon.replay([*messages, ("s/end", "0")], "decision")
    return [json.loads(payload) for payload in set(weather.heard)], expected


class Storm:
    """Each blow publishes some readings, and falls while they are being judged."""

    def __init__(self, stack, broker, output, daemon, rng):
        self.heard = []
        self._stack, self._broker, self._daemon, self._rng = stack, broker, daemon, rng
        self._output = output
        self._next_killed = itertools.cycle([broker, output])
        self._edits = 0
        self._distinct, self._looked_at = set(), 0
        self._listen()

    def publish(self, messages):
        with Publisher(self._broker.port) as publisher:
            publisher.publish([(topic, payload.encode()) for topic, payload in messages])

    def await_decisions(self, count):
        def has_enough():
            news = self.heard[self._looked_at :]
            self._distinct.update(news)
            self._looked_at += len(news)
            return len(self._distinct) >= count

        until(has_enough, 120, lambda: f"{len(self._distinct)} decisions of {count}. {self._daemon.log()}")

    def kill_daemon(self, messages):
        if self._rng.random() < 0.2:
            self.publish(messages)
            time.sleep(self._rng.uniform(0, 0.8))  # While it starts and recovers.
        else:
            self._publish_until_busy(messages)
        self._daemon.kill()
        self._daemon.start()

    def reload(self, messages):
        self._daemon.ready()
        self._publish_until_busy(messages)
        self._edits += 1
        self._daemon.reload(MONITORS | {"other": {"topic": f"other/{self._edits}"}})

    def kill_broker(self, messages):
        if next(self._next_killed) is self._broker:
            self._kill_the_one_that_is_read(messages)
        else:
            self._kill_the_output(messages)

    def _kill_the_one_that_is_read(self, messages):
        """It has saved these readings in its queue, and comes back with them though many have been judged."""
        self._daemon.ready().signal(signal.SIGSTOP)
        self.publish(messages)
        self._broker.save()
        seen = len(self.heard)
        self._daemon.signal(signal.SIGCONT)
        until(lambda: len(self.heard) > seen, explain=self._daemon.log)
        time.sleep(self._rng.uniform(0, len(messages) / 10_000))
        self._kill(self._broker)
        self._revive(self._broker)

    def _kill_the_output(self, messages):
        """Half of these readings come while it is away, and are judged all the same."""
        half = len(messages) // 2
        self._daemon.ready()
        self._publish_until_busy(messages[:half])
        self._kill(self._output)
        self._daemon.signal(signal.SIGCONT)
        judged = self._daemon.metric("priorwatch_readings_total")
        self.publish(messages[half:])
        until(lambda: self._daemon.metric("priorwatch_readings_total") >= judged + half, explain=self._daemon.log)
        self._daemon.signal(signal.SIGSTOP)
        self._revive(self._output)

    def _kill(self, broker):
        """What a killed broker has not saved is lost to everyone, so the decisions that were taken come out first."""
        self._daemon.signal(signal.SIGSTOP)
        seen = len(self.heard)
        for mark in (b"1", b"2"):  # The second follows whatever the broker had yet to read when the first came.
            with Publisher(self._output.port) as publisher:
                publisher.publish([("priorwatch/decision/mark", mark)])
            until(lambda mark=mark: mark in self.heard[seen:])
            self.heard.remove(mark)
            time.sleep(0.1)
        broker.kill()

    def _revive(self, broker):
        """The daemon is held still until we listen again."""
        broker.start()
        if broker is self._output:
            self._listen()
        self._daemon.signal(signal.SIGCONT)

    def _publish_until_busy(self, messages):
        seen = len(self.heard)
        self.publish(messages)
        until(lambda: len(self.heard) > seen, explain=self._daemon.log)
        time.sleep(self._rng.uniform(0, len(messages) / 20_000))

    def _listen(self):
        subscriber = self._stack.enter_context(Subscriber(self._output.port, "priorwatch/decision/#"))
        subscriber.payloads = self.heard
