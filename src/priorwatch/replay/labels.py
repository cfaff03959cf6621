"""Decisions and alarms scored against the truth, where a recording has it."""

from collections.abc import Iterator
from typing import Any, Final

from priorwatch.config.alarm import CostSettings
from priorwatch.config.monitor import MonitorSettings
from priorwatch.config.settings import Settings
from priorwatch.core.costs import Costs
from priorwatch.core.reading import show
from priorwatch.engine.decode.numbers import excerpt, to_number
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.durations import show_duration
from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Detail, Event, ReadingJudged
from priorwatch.engine.messages import Rejected
from priorwatch.engine.output.columns import aligned
from priorwatch.engine.output.sentences import counted

MISS_FACTORS: Final = (0.1, 10.0)
"""The recording is also run with a miss costing this many times what the config says."""

_WORDS: Final = dict.fromkeys(["true", "yes", "on", "h1", "alarm", "anomaly", "fault"], True) | dict.fromkeys(
    ["false", "no", "off", "h0", "ok", "normal"], False
)
_HEADINGS: Final = ("", "cost", "false H1", "missed H1", "false alarms", "faults found", "mean delay")


def truth(label: Any) -> bool | None:
    """Whether H1 holds, or None if the label does not say.

    >>> [truth(label) for label in (1, "0.0", "TRUE", "normal", None, "maybe")]
    [True, False, True, False, None, None]
    """
    if isinstance(label, bool):
        return label
    if isinstance(label, str) and label.strip().lower() in _WORDS:
        return _WORDS[label.strip().lower()]
    try:
        number = to_number(label)
    except Rejected:
        return None
    return None if number is None or number < 0 else number > 0


class Score:
    """How well one way of deciding did, over all of a monitor's streams. A fault is a run of readings labelled H1."""

    def __init__(self) -> None:
        self.counts = [[0, 0], [0, 0]]  # Readings, by what was said and what was true.
        self.cost = 0.0
        self.false_alarms = 0  # Changes to H1 outside a fault.
        self.faults = 0
        self.found = 0
        self.delay = 0.0  # The total over the faults that were found.
        self._last: dict[str, tuple[bool, bool]] = {}
        self._unfound_since: dict[str, float] = {}

    def add(self, stream: str, time: float, said: bool, true: bool, costs: Costs) -> None:
        self.counts[said][true] += 1
        self.cost += (costs.c11 if true else costs.c10) if said else (costs.c01 if true else costs.c00)
        said_before, true_before = self._last.get(stream, (False, False))
        if said == said_before and true == true_before:
            return
        self._last[stream] = said, true
        self.false_alarms += said and not said_before and not true
        if true and not true_before:
            self.faults += 1
            self._unfound_since[stream] = time
        if true and said and stream in self._unfound_since:
            self.found += 1
            self.delay += max(0.0, time - self._unfound_since.pop(stream))

    def readings(self) -> int:
        return sum(map(sum, self.counts))


class Scores:
    """The scores of one monitor in one engine."""

    def __init__(self) -> None:
        self.decision, self.alarm, self.threshold = Score(), Score(), Score()
        self.unread = ""  # The last label that could not be understood.


class Scorer:
    """Scores the events of one engine, at the costs that each stream has in the engine `priced_by`."""

    def __init__(self, priced_by: Engine, field: Path) -> None:
        self.scores = {name: Scores() for name in priced_by.monitors}
        self._monitors = priced_by.monitors
        self._field = field

    def take(self, events: list[Event]) -> None:
        for event in events:
            if type(event) is ReadingJudged:
                self._score(event)

    def _score(self, event: ReadingJudged) -> None:
        rule, name = event.stream.rule, event.stream.name
        scores, label = self.scores[rule.name], self._field.find(event.record)
        true = truth(label)
        if true is None:
            scores.unread = scores.unread if label is None else str(label)
            return
        costs = self._monitors[rule.name].rule.for_stream(name).costs
        scores.decision.add(name, event.time, event.decision.h1, true, costs)
        scores.alarm.add(name, event.time, event.in_alarm, true, costs)
        if event.observed is not None and (beyond := rule.example.test.plain_verdict(event.observed)) is not None:
            scores.threshold.add(name, event.time, beyond, true, costs)


class Comparison:
    """Scores the engine, and `rivals` that differ from it only in the cost of a miss.

    What a test learns can depend on its alarm, and so on the costs. That is why each rival is a whole engine.
    """

    def __init__(self, settings: Settings, engine: Engine, field: Path) -> None:
        self.field = field
        self._settings = settings
        self._engine = engine
        self.scorer = Scorer(engine, field)
        self.rivals = [_with_miss_times(settings, factor).engine(Detail()) for factor in MISS_FACTORS]
        self._rival_scorers = [Scorer(engine, field) for _ in self.rivals]

    def take(self, events: list[Event]) -> None:
        """Score the engine's events, and those that the rivals have made of the same readings."""
        self.scorer.take(events)
        for rival, scorer in zip(self.rivals, self._rival_scorers, strict=True):
            scorer.take(rival.take_events())

    def found_labels(self) -> bool:
        return any(scores.decision.readings() for scores in self.scorer.scores.values())

    def report(self, monitor: str) -> Iterator[str]:
        scores, settings = self.scorer.scores[monitor], self._settings.monitors[monitor]
        costs = settings.costs.build()
        labelled = scores.decision.readings()
        if unlabelled := self._engine.monitors[monitor].stats.readings - labelled:
            example = f"; {excerpt(scores.unread)} is not a label such as 0, 1, true or false" if scores.unread else ""
            yield f"  unlabelled {unlabelled:,}{example}"
        if not labelled:
            return
        rows = {"decisions": scores.decision, "alarm": scores.alarm}
        if scores.threshold.readings():
            rows["plain threshold"] = scores.threshold
        for factor, scorer in zip(MISS_FACTORS, self._rival_scorers, strict=True):
            rows[f"decisions at miss {show(factor * costs.miss)}"] = scorer.scores[monitor].decision
            rows[f"alarm at miss {show(factor * costs.miss)}"] = scorer.scores[monitor].alarm
        prices = f"a false H1 costs {show(costs.false_alarm)} and a miss {show(costs.miss)}"
        if any(own.costs for own in settings.streams.values()):
            prices += ", except where a stream has its own costs, which the last rows scale alike"
        yield f"  labelled   {counted(labelled, 'reading')}; in every row, {prices}"
        yield from aligned([_HEADINGS, *(_cells(name, score) for name, score in rows.items())], "<>>>>>>", "    ")


def _with_miss_times(settings: Settings, factor: float) -> Settings:
    def scaled(own: CostSettings) -> dict[str, Any]:
        costs = own.build()
        return {"costs": CostSettings.model_construct(false_alarm=costs.false_alarm, miss=factor * costs.miss)}

    def changed(monitor: MonitorSettings) -> MonitorSettings:
        streams = {
            name: own.model_copy(update=scaled(own.costs)) if own.costs else own
            for name, own in monitor.streams.items()
        }
        return monitor.model_copy(update=scaled(monitor.costs) | {"streams": streams})

    return settings.model_copy(update={"monitors": {name: changed(one) for name, one in settings.monitors.items()}})


def _cells(name: str, score: Score) -> tuple[str, ...]:
    counts = (f"{count:,}" for count in (score.counts[True][False], score.counts[False][True], score.false_alarms))
    delay = show_duration(score.delay / score.found) if score.found else "-"
    return name, show(score.cost), *counts, f"{score.found:,} of {score.faults:,}", delay
