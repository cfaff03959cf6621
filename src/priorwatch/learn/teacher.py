"""Learning from a recording in an engine of its own, and handing the lessons to the live streams."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Final

from priorwatch.config.settings import Settings
from priorwatch.core.times import DAY, HOUR
from priorwatch.engine.clock import Timer
from priorwatch.engine.decode.numbers import printable
from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Detail
from priorwatch.engine.lifecycle import LEARNING
from priorwatch.engine.messages import Rejected
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.output.sentences import counted
from priorwatch.engine.sampler import AHEAD
from priorwatch.engine.watched import WatchedStream
from priorwatch.learn.lessons import Lessons
from priorwatch.replay.feeding import feed
from priorwatch.replay.recording import Recording, Unreadable
from priorwatch.replay.summary import losses, mergers, no_readings
from priorwatch.replay.table.options import TableOptions
from priorwatch.replay.terminal import Terminal

RETIRED: Final = 7 * DAY
"""A sensor that has been silent this long when the recording ends is left out. It would only be reported as silent."""

CALM_EVERY: Final = 200
"""While a stream is calm, what it has learned is noted after every so many readings."""

MOST_NAMED: Final = 10


class Teacher:
    """Plays a recording to an engine of its own, the pupil, and then hands what that has learned to the live engine.

    When the recording reaches a live stream's last reading, the pupil goes on from whichever of the two has had more
    readings. So a live stream never loses what is newer than the recording, unless `replace` is set.
    """

    def __init__(self, live: Engine, fitted: Settings, replace: bool, terminal: Terminal) -> None:
        self.taught = 0
        self._live = live
        self._pupil = fitted.engine(Detail(readings=False))
        self._calm: dict[str, Lessons] = {}  # By label. A stream that ends in alarm teaches these instead.
        self._replace = replace
        self._terminal = terminal
        for stream in live.streams():
            if stream.maths.seq and stream.rule.name in self._pupil.monitors and not replace:
                self._pupil.clock.set(Timer(partial(self._catch_up, stream)), stream.last.time + 0.001)

    def _catch_up(self, live: WatchedStream) -> None:
        learned = self._pupil.find(live.id.label)
        if learned is None or learned.maths.seq < live.maths.seq:
            with suppress(Rejected):  # The pupil is at max_streams, so it will not learn this stream anyway.
                lessons = self._calm[live.id.label] = Lessons(live, self._live)  # An alarm falls back to this.
                lessons.pass_to(self._pupil, live.last.time)

    def study(self, recording: Recording, options: TableOptions) -> None:
        """Play the recording to the pupil. Raise Unreadable if several sensors were taken for one."""
        feed(recording, options, [self._pupil], self._pass_on, for_learning=True)
        self._pass_on()
        if merged := mergers(self._pupil):
            raise Unreadable("\n".join(merged) + "\nFor a CSV file, --id and --where do the same.")

    def has_read(self) -> bool:
        return any(monitor.stats.readings for monitor in self._pupil.monitors.values())

    def _pass_on(self) -> None:
        for label in self._pupil.take_changes():
            stream, kept = self._pupil.find(label), self._calm.get(label)
            if stream is None:
                self._calm.pop(label, None)
            elif _is_calm(stream) and stream.maths.seq >= (kept.seq if kept else 0) + CALM_EVERY:
                self._calm[label] = Lessons(stream, self._pupil)
        self._terminal.warn_of(self._pupil.take_events())

    def teach(self) -> Iterator[str]:
        """Hand the lessons over, and say what became of each stream."""
        for name, monitor in self._pupil.monitors.items():
            if not monitor.stats.readings:
                yield no_readings(monitor)
                continue
            outcomes = defaultdict(list)
            for stream in monitor.streams.values():
                if stream.maths.seq:
                    outcomes[self._hand_over(stream, self._live.monitors[name])].append(stream.id.label)
            last = max((stream.last.time for stream in monitor.streams.values()), default=0.0)
            until = datetime.fromtimestamp(last, self._live.zone.info)
            yield f"{name}: {counted(monitor.stats.readings, 'reading')}, up to {until:%Y-%m-%d %H:%M}"
            if last > time.time() + AHEAD:
                yield "  That is in the future: if the times are in another zone, mend `timezone` and pass --replace."
            for outcome, labels in outcomes.items():
                more = f" and {len(labels) - MOST_NAMED:,} more" if len(labels) > MOST_NAMED else ""
                yield printable(f"  {outcome}: {', '.join(labels[:MOST_NAMED])}{more}")
            yield from (f"  {kind}: {text}" for kind, text in losses(monitor))

    def _hand_over(self, learned: WatchedStream, monitor: Monitor) -> str:
        name, live = learned.id.name, monitor.streams.get(learned.id.name)
        if live is None:
            if not learned.rule.is_group:
                _check_name(name, monitor)
            if learned.status.quiet and self._pupil.clock.wall() - learned.last.time > RETIRED:
                return "left out, as they fell silent over a week before the end"
        elif live.maths.seq and live.last.time + 0.001 >= learned.last.time and not self._replace:
            return "kept as they are, as their state is as new as the recording (--replace overwrites it)"
        lessons = (None if _is_calm(learned) else self._calm.get(learned.id.label)) or Lessons(learned, self._pupil)
        try:
            lessons.pass_to(self._live, learned.last.time)
        except Rejected as cause:
            return f"left out ({cause})"
        self.taught += 1
        if learned.last.time % HOUR == 0 and learned.inputs[0].silence.pace.beat == HOUR:
            return "taught from hourly rows (if these are means, live readings will seem noisy for a while)"
        return "taught, but still learning" if learned.status.state == LEARNING else "taught"


def _is_calm(stream: WatchedStream) -> bool:
    """A stream that forecasts always counts as calm: its alarm is about the future, and it needs its latest trend."""
    return stream.rule.forecasts or not (stream.maths.alarm.tripped or stream.last.h1)


def _check_name(name: str, monitor: Monitor) -> None:
    """Refuse a name that no live message could give, because that stream would only be reported as silent."""
    source = monitor.rule.sources[0]
    fewest, most = source.name_levels()
    if not max(fewest, bool(source.ids)) <= (name.count("/") + 1 if name else 0) <= most:
        remedy = "name them with --id, --match or --stream" if most else "pick its rows with --where"
        raise Unreadable(
            f"{monitor.rule.name}: the rows make a stream named {name!r}, "
            f"which no message on {source.filter.text} would reach: {remedy}"
        )
