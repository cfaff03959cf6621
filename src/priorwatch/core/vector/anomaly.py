"""H1: a vector is doing something that it has not done before, in one channel or in how they go together."""

import math
from collections.abc import Sequence
from typing import Any, Final

from priorwatch.core.anomaly.base import CLEAR_AFTER, LEARN, AnomalyTest
from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.odds import PRIOR_H1, UNUSUAL, Evidence, log_odds
from priorwatch.core.anomaly.trouble import ONSET
from priorwatch.core.anomaly.view import FLAT, SUDDEN, ViewKind
from priorwatch.core.costs import Costs
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, Vector, listed
from priorwatch.core.state import Layout, Saved
from priorwatch.core.vector.arrays import checked_channels
from priorwatch.core.vector.base import VectorModel
from priorwatch.core.vector.parts.channel import ChannelTest
from priorwatch.core.vector.parts.relations import RelationTest
from priorwatch.core.vector.parts.released import adopt_vector
from priorwatch.core.vector.parts.rows import Rows
from priorwatch.core.vector.parts.yardstick import MOST_BLAMED

READINGS_PER_CHANNEL: Final = 10
"""A covariance needs more readings the more channels it has, so by default it learns from at least so many for each."""


class VectorAnomaly(HypothesisTest[Vector]):
    """Has a part for each channel, which is the scalar test, and one for their relations. The most surprised decides.

    Each part has its own trouble, so that a fault in one channel does not stop the others from learning. A channel
    that is `held` is a setting, which is sent only when it changes. docs/vectors.md gives the equations.

    >>> import numpy as np
    >>> from priorwatch import Multivariate, Stream
    >>> stream = Stream(Multivariate(3), VectorAnomaly(["flow", "power", "heat"]))
    >>> for load, *noise in np.random.default_rng(1).normal(size=(300, 4)):
    ...     decision = stream.update(load * np.array([1.0, 2.0, 3.0]) + 0.1 * np.array(noise))
    >>> stream.update([1.0, 2.0, 3.0]).h1, stream.update([1.0, -2.0, 3.0]).reason
    (False, 'spike in power')
    """

    layout = Layout("vector anomaly", 3, "channels relations _troubled _leader _told _alarm_readings _distance")

    def __init__(
        self,
        names: Sequence[str],
        prior_h1: float = PRIOR_H1,
        learn: int | None = None,
        accept_readings: float | None = None,
        accept_seconds: float | None = None,
        held: Sequence[bool] = (),
        direction: str = "both",
    ) -> None:
        super().__init__(raise_after=0.0, clear_after=CLEAR_AFTER)
        size = checked_channels("names", len(names))
        held = list(held) or [False] * size
        if len(held) != size:
            raise ValueError("held: must have one flag for each name")
        self.names = list(names)
        self._measured = [i for i in range(size) if not held[i]]
        among = max(len(self._measured), 1)
        self.channels = [  # Those of settings see nothing. They keep the places, in case the user edits `held`.
            ChannelTest(among, any(held), prior_h1, accept_readings, accept_seconds, direction) for _ in names
        ]
        learn = max(LEARN, READINGS_PER_CHANNEL * size) if learn is None else max(learn, size + 4)
        rows = Rows(self._measured, self.channels)
        self.relations = RelationTest(rows, prior_h1, learn, accept_readings, accept_seconds, direction)
        self._parts: list[AnomalyTest[Any]] = [*self.channels, self.relations]
        self._troubled = False  # Whether any part is.
        self._leader = size  # The part that answers for the alarm.
        self._told: list[int] = []  # The channels that have had a lasting trouble during the alarm,
        self._alarm_readings = 0.0  # and how long that has stood.
        self._escalated = False
        self._blame: list[int] = []  # The channels that are to blame for the last reading, once that is asked.
        self._distance = math.nan

    @property
    def learn_seconds(self) -> float:
        return self.relations.learn_seconds

    @learn_seconds.setter
    def learn_seconds(self, seconds: float) -> None:
        self.relations.learn_seconds = seconds

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        return adopt_vector(saved, self.relations, self.channels)

    # One reading.

    def weigh(self, model: Model[Vector], reading: Reading[Vector], alarmed: bool) -> float | None:
        if not isinstance(model, VectorModel):
            raise TypeError("a vector anomaly test needs a multivariate or a linear model")
        value, relations = reading.value, self.relations
        distance = model.distance(value)
        self._distance, self._escalated = math.nan if distance is None else distance, False
        self._blame.clear()
        if self._troubled:
            self._accept_overdue_parts()
        missing = 0
        for x in value:
            missing += x is None
        if missing == len(value) or (missing and not model.takes_partial()):
            return None
        self._weigh_channels(model, reading, alarmed)
        if not relations.rows.take(value, model):
            return None
        relations.weigh(model, reading, alarmed and self._parts[self._leader] is relations)
        if alarmed and model.tracks and relations.yardstick.weight > 0.0:
            self._distance = relations.mahalanobis()  # The model has followed the fault.
        surprise = self._follow_parts(alarmed)
        return log_odds(surprise, relations.prior_h1) if relations.judging else None

    def _accept_overdue_parts(self) -> None:
        """The stream accepts the whole vector once all of it is due. Until then, no channel waits for another.

        The relations do wait for the channels, or they would learn a channel's fault.
        """
        for part in self._parts:
            waits = part is self.relations and self.relations.rows.is_doubtful
            if part.trouble.stands() and not waits and part.overdue():
                part.accept()

    def _weigh_channels(self, model: Model[Any], reading: Reading[Vector], alarmed: bool) -> None:
        one = Reading(0.0, reading.time, reading.utc_offset)
        for i in self._measured:
            x = reading.value[i]
            if x is not None:
                one.value = x
                self.channels[i].weigh(model, one, alarmed and i == self._leader)

    def _follow_parts(self, alarmed: bool) -> float:
        """Choose the leader, and return the largest surprise."""
        parts, furthest, surprise, troubled = self._parts, self._leader, 0.0, False
        for k, part in enumerate(parts):
            part.judging = self.relations.judging
            troubled = troubled or part.trouble.stands()
            if part.surprise > surprise:
                furthest, surprise = k, part.surprise
        if not alarmed or surprise > UNUSUAL:
            self._leader = furthest
        elif not parts[self._leader].holds_alarm():
            self._leader = next((k for k, part in enumerate(parts) if part.holds_alarm()), self._leader)
        if troubled or self._troubled:
            self._escalated = self._has_spread(alarmed) or parts[self._leader].escalates()
        self._troubled = troubled
        return surprise

    def _has_spread(self, alarmed: bool) -> bool:
        """Whether a channel has a lasting trouble for the first time in an alarm that had already shown its extent."""
        if not alarmed:
            self._told, self._alarm_readings = [], 0.0
            return False
        joined = [k for k, test in enumerate(self.channels) if test.holds_alarm() and k not in self._told]
        self._told += joined
        self._alarm_readings += 1.0
        return bool(joined) and self._alarm_readings > ONSET

    # The alarm.

    def _objectors(self) -> list[AnomalyTest[Any]]:
        return [part for part in self._parts if part.surprise > UNUSUAL or part.holds_alarm()]

    def can_accept(self) -> bool:
        return True

    def alarm_costs(self, costs: Costs) -> Costs:
        return self.relations.alarm_costs(costs)

    def holds_alarm(self) -> bool:
        return any(part.holds_alarm() for part in self._parts)

    def escalates(self) -> bool:
        return self._escalated

    def overdue(self) -> bool:
        """Where the user has said when to accept, that counts from the first part's trouble."""
        overdue = [part.overdue() for part in self._objectors() or [self._parts[self._leader]]]
        return any(overdue) if self.relations.accepts_gross else all(overdue)

    def accept(self) -> bool:
        for part in self._parts:
            part.accept()
        self._blame = []
        return True

    # Explaining.

    def _furthest(self) -> AnomalyTest[Any]:
        return max(self._parts[::-1], key=lambda part: part.surprise)

    def _speaker(self) -> AnomalyTest[Any]:
        """The part that best says what is wrong. On a tie the relations do, as they know what a channel should read."""
        objectors, relations = self._objectors() or [self._furthest()], self.relations
        best = None if relations.rows.is_stopped else relations  # A stop says nothing of the fault.
        return max(objectors, key=lambda part: (part.culprit().kind.rank, part is best, part.surprise))

    def _blamed(self) -> list[int]:
        """The channels that are to blame, worst first."""
        self._blame = self._blame or self._named_by(self._speaker())
        return self._blame

    def _named_by(self, speaker: AnomalyTest[Any]) -> list[int]:
        """A channel that speaks is joined by those that object for the same reason."""
        if speaker is self.relations:
            return self.relations.blamed(self.relations.culprit())
        word, objectors = _word(speaker.culprit().kind), self._objectors()
        alike = [
            (test is not speaker, -test.surprise, i)
            for i, test in enumerate(self.channels)
            if test is speaker or (test in objectors and _word(test.culprit().kind) == word)
        ]
        return [i for _, _, i in sorted(alike)[:MOST_BLAMED]]

    def reason(self) -> str:
        return f"{_word(self._speaker().culprit().kind)} in {listed([self.names[i] for i in self._blamed()])}"

    def blamed_channel(self) -> int | None:
        return self._blamed()[0]

    def direction_of_fault(self) -> int:
        return self._speaker().direction_of_fault()

    def finding(self, model: Model[Vector]) -> Finding:
        speaker = self._speaker()
        finding = speaker.finding_of(speaker.culprit())
        finding.channels = [self.names[i] for i in self._blamed()]
        return finding

    def evidence(self) -> Evidence | None:
        return self._furthest().evidence()

    def has_distance(self) -> bool:
        return True

    def distance(self) -> float | None:
        return None if math.isnan(self._distance) else self._distance


def _word(kind: ViewKind) -> str:
    if kind.rank == SUDDEN:
        return "jump" if kind.name == "step" else kind.reason
    return "no change" if kind.rank == FLAT else "change"
