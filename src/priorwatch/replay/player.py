"""Feeds a recording to the engine, and passes on what the engine says."""

from collections.abc import Iterator

from priorwatch.config.settings import Settings
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.events import Consumer, Detail, Event
from priorwatch.engine.output.mqtt import MqttEncoder
from priorwatch.replay.alarms import AlarmLog
from priorwatch.replay.curves import Curves
from priorwatch.replay.feeding import feed
from priorwatch.replay.labels import Comparison
from priorwatch.replay.recording import Recording
from priorwatch.replay.summary import episodes, noisiest, summary
from priorwatch.replay.table.options import TableOptions
from priorwatch.replay.terminal import Terminal


class Player:
    """Prints these `kinds` of message. It scores against `labels` and fills in `curves`, if it is given them."""

    def __init__(
        self,
        settings: Settings,
        kinds: frozenset[str],
        terminal: Terminal,
        labels: Path | None = None,
        curves: Curves | None = None,
    ) -> None:
        charts = bool(labels or curves)
        readings = charts or not kinds.isdisjoint(["posterior", "decision"])
        self.engine = settings.engine(Detail("posterior" in kinds, charts, readings))
        self.alarms = AlarmLog(self.engine)
        self.comparison = Comparison(settings, self.engine, labels) if labels else None
        self._rivals = self.comparison.rivals if self.comparison else []
        self._encoder = MqttEncoder(self.engine.topics, kinds)
        self._terminal = terminal
        self._consumers: list[Consumer] = [self._print, self.alarms.take]
        self._consumers += [consumer.take for consumer in (self.comparison, curves) if consumer]

    def play(self, recording: Recording, options: TableOptions) -> None:
        labels = self.comparison.field if self.comparison else None
        feed(recording, options, [self.engine, *self._rivals], self._pass_on, labels)

    def _pass_on(self) -> None:
        events = self.engine.take_events()
        for consume in self._consumers:
            consume(events)

    def _print(self, events: list[Event]) -> None:
        self._terminal.publish(self._encoder.encode(events))
        self._terminal.warn_of(events)

    def finish(self) -> Iterator[str]:
        """End the replay where it stands, and give the lines of its summary."""
        self._pass_on()
        self.alarms.close()
        for name, monitor in self.engine.monitors.items():
            yield from summary(monitor, self.alarms.records[name].values())
            if self.comparison:
                yield from self.comparison.report(name)
        yield from episodes(self.alarms, self.engine.zone.info)
        yield from noisiest(self.alarms)
