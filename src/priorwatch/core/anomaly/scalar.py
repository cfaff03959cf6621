"""H1: a stream of single numbers is doing something that it has not done before."""

import math
from collections.abc import Sequence
from typing import Any, Final

from priorwatch.core.anomaly.base import LEARN, SHARED_FIELDS, AnomalyTest
from priorwatch.core.anomaly.channel import Channel
from priorwatch.core.anomaly.context import SEASON_LEFT, SignalContext
from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.hourly import FEW_HOURS
from priorwatch.core.anomaly.odds import PRIOR_H1
from priorwatch.core.anomaly.profile import Profile
from priorwatch.core.anomaly.released import adopt_anomaly
from priorwatch.core.anomaly.trouble import Ending
from priorwatch.core.anomaly.view import FLAT, LASTING, TIMELY, View
from priorwatch.core.distributions import StudentT
from priorwatch.core.hypotheses.base import Coefficients
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, Vector, or_nan
from priorwatch.core.series.spread import FIRST_READINGS
from priorwatch.core.state import Layout, Saved, Stateful
from priorwatch.core.times import HOUR

PEERS: Final = "peers"
"""The name of the signal that is the median of a stream's peers."""


class Anomaly(AnomalyTest[float]):
    """Judges a stream by itself, or by what the signals in `given` and the median of its `peers` leave unexplained.

    Each reading then brings those signals, the median last. What it has learned of them is filed under `origins`,
    which are their names unless they are given.

    >>> from priorwatch import Normal, Stream
    >>> room = Stream(Normal(), Anomaly())
    >>> for minute in range(1000):
    ...     decision = room.update(21.0 + minute * 7 % 11 / 10, time=60.0 * minute)
    >>> spike = room.update(25.3, time=60000.0)
    >>> decision.h1, spike.reason, spike.evidence.view, spike.evidence.value, round(spike.evidence.centre, 1)
    (False, 'spike', 'reading', 25.3, 22.0)
    """

    layout = Layout("anomaly", 3, SHARED_FIELDS + " channel context _in_context _began_in_context _unknown")

    def __init__(
        self,
        prior_h1: float = PRIOR_H1,
        learn: int = LEARN,
        accept_readings: float | None = None,
        accept_seconds: float | None = None,
        direction: str = "both",
        given: Sequence[str] = (),
        peers: bool = False,
        origins: Sequence[str] = (),
    ) -> None:
        super().__init__(prior_h1, learn, accept_readings, accept_seconds, direction)
        self.given = tuple(given)
        self.peers = peers
        self._names = (*self.given, PEERS) if peers else self.given
        self._origins = tuple(origins) or self._names
        if len(set(self._origins)) != len(self._names):
            raise ValueError("each signal needs a name of its own")
        self.channel = Channel()
        self.channel.profile.spread.first_readings = min(FIRST_READINGS, max(learn, 4))
        self.context: SignalContext | None = None
        self._in_context = False  # Whether the last reading was judged by the context,
        self._began_in_context = False  # and whether the first of the trouble was.
        self._unknown: tuple[str, ...] = ()  # The signals that the last reading lacked.
        self._places: tuple[int, ...] = ()  # Where each of the context's signals is among a reading's.
        self._summarised = -1  # The revision of the slopes that the coefficients were made from.
        self._coefficients: Coefficients | None = None

    def look(self, model: Model[float], reading: Reading[float], gap: float) -> bool:
        if reading.signals and len(reading.signals) != len(self._names):
            raise ValueError(f"the test was told of {len(self._names)} signals, but got {len(reading.signals)}")
        local_time, troubled = reading.time + reading.utc_offset, self.trouble.stands()
        self.channel.see(reading.value, local_time, gap, troubled)
        if self._names:
            self._compare(reading.signals or [None] * len(self._names), local_time, troubled)
        return True

    def _compare(self, signals: Vector, local_time: float, troubled: bool) -> None:
        self._unknown = ()
        for i, signal in enumerate(signals):
            if signal is None:
                self._unknown = (*self._unknown, self._names[i])
        if len(self._places) < len(signals) and not (troubled and self._began_in_context):
            self._take_new_signals(signals)
        context = self.context
        if context is None:
            return
        used = [or_nan(signals[i]) for i in self._places]
        context.see(self.channel, used, local_time, troubled)
        for k, i in enumerate(self._places):
            if math.isnan(used[k]) and signals[i] is not None:
                self._unknown = (*self._unknown, self._names[i])
        if self.peers:
            context.skip_sudden()  # When a whole group jumps, its median follows only once half of it has reported.
        if not troubled:
            self._began_in_context = context.can_judge()
        self._in_context = self._began_in_context and context.is_informed

    def _take_new_signals(self, signals: Vector) -> None:
        """A signal that never comes must not hold up the others, so the context has those that have been heard."""
        places = [i for i, signal in enumerate(signals) if signal is not None or i in self._places]
        if len(places) > len(self._places):
            has_peers = self.peers and places[-1] == len(self.given)
            self._use(SignalContext([self._origins[i] for i in places], has_peers))

    def _use(self, context: SignalContext) -> None:
        self.context, self._summarised = context, -1
        self._places = tuple([self._origins.index(origin) for origin in context.origins])

    def _profile(self) -> Profile:
        """The one that judges."""
        return self.context.profile if self.context is not None and self._in_context else self.channel.profile

    def _profiles(self) -> list[Profile]:
        context = self.context
        is_seen = context is not None and context.is_informed and context.profile.spread.is_known()
        return [self.channel.profile, context.profile] if context is not None and is_seen else [self.channel.profile]

    def views(self) -> list[View]:
        return self._profile().views() + self.channel.flat_views()

    def note_surprises(self) -> None:
        profile = self._profile()
        for view in profile.readings.views:
            self.note_view(view)
        self.note_view(self.channel.stuck.view)
        self.note_view(self.channel.off.view)
        self.note_surprise(profile.hourly_above, harmless=self.direction < 0)
        self.note_surprise(profile.hourly_below, harmless=self.direction > 0)

    def close_shelves(self) -> None:
        if self.trouble.stands():
            return  # Each reading of a trouble needs them.
        self.channel.profile.close_shelf()
        if self.context is not None:
            self.context.close_shelves()

    def learn_reading(self, gap: float) -> None:
        before = self.channel.starts_and_stops
        self.channel.learn(gap)
        if self.context is not None:
            if self.channel.starts_and_stops != before:
                self.context.profile.readings.reset_averages()
            self.context.learn(gap, self.channel)

    def note_trouble(self) -> None:
        for profile in self._profiles():
            profile.note_error()

    def side_of(self, view: View) -> int:
        readings = self._profile().readings
        return (1 if readings.moved > 0.0 else -1) if view is readings.step else view.kind.side

    def size(self) -> float:
        readings = self._profile().readings
        return max(max(readings.above.excess(), readings.below.excess()), readings.noise.excess())

    def is_mild(self) -> bool:
        channel, profile = self.channel, self._profile()
        if channel.is_flat() or self._cannot_show():
            return False
        return profile.is_mild(self.trouble.seconds, channel.gap, SEASON_LEFT if self._in_context else 1.0)

    def is_untested(self) -> bool:
        """Besides these cases, a jump that has stayed is not over, though the hourly views take hours to see it."""
        context = self.context if self._in_context and self.trouble.is_lasting() else None
        if self._cannot_show() or (context is not None and not self.direction and context.is_unproven(self.channel)):
            return True
        side = 0 if self.channel.stopped else self._profile().plain_side()
        return side != 0 and side != -self.direction and self.trouble.seconds < (FEW_HOURS + 1) * HOUR

    def _cannot_show(self) -> bool:
        """Whether the conditions in which the trouble could show are missing.

        What was wrong beside the signals is well only once they are back. A machine that was already off, or had just
        stopped, when the trouble began is well only once it runs.
        """
        if self._began_in_context and not self._in_context and self.trouble.is_lasting():
            return True
        return self.direction <= 0 and self.channel.has_not_run_in(self.trouble)

    def is_wild(self) -> bool:
        return self.channel.has_been_wild()

    def return_if_home(self) -> bool:
        if self.channel.can_be_moved():
            return self._profile().return_if_home(self.trouble.seconds)
        is_back = self._profile().is_repaired(self.channel.running_share())
        if is_back:
            for profile in self._profiles():
                profile.forget_what_has_passed()
            self.end_trouble(Ending.ACCEPTED)  # Its views are widened instead.
        return is_back

    def move_if_displaced(self) -> None:
        if self._began_in_context:
            self._drop_context()  # Its slopes may have changed too, so it is judged alone while it learns them again.
        if self.channel.can_be_moved():
            for profile in self._profiles():
                profile.move_if_displaced()

    def _drop_context(self) -> None:
        self.context, self._places = None, ()
        self._in_context = self._began_in_context = False

    def end_trouble(self, ending: Ending) -> None:
        ending = self.channel.ending_of(ending)
        if self.context is not None:
            self.context.end_trouble(ending, self.trouble, self.channel)
        self.channel.end_trouble(ending, self.trouble)

    def culprit(self) -> View:
        view, readings = super().culprit(), self._profile().readings
        if view is readings.step:  # Being out of range says more than having jumped.
            return next((side for side in (readings.high, readings.low) if side.value > side.limit), view)
        if view.kind.rank in (TIMELY, LASTING) and readings.is_thrown_about():
            return readings.noise
        if view is readings.noise:  # A step makes some noise too.
            return next((side for side in (readings.above, readings.below) if side.value > side.limit), view)
        return view

    def finding_of(self, view: View) -> Finding:
        context = self.context
        if context is None or not self._in_context or view.kind.rank == FLAT:
            return self.channel.finding(view)
        finding = context.finding(view, self.channel.gap)
        used = [self._names[i] for i in self._places if self._names[i] not in self._unknown]
        finding.reading = self.channel.value
        finding.given = [name for name in used if name in self.given]
        finding.beside_peers = len(used) > len(finding.given)
        return finding

    def usual_range(self) -> tuple[float, float] | None:
        low, high = self._profile().ordinary_range(self.trouble.readings > 0.0)
        if not self.judging or high == math.inf:
            return None
        if self.context is not None and self._in_context:
            return self.context.as_read(low), self.context.as_read(high)
        return low, high

    def unknown_signals(self) -> list[str] | None:
        return list(self._unknown) if self._unknown else None

    def coefficients(self) -> Coefficients | None:
        context = self.context
        if context is None or not context.circumstances.is_ready():
            return None
        if context.circumstances.revision != self._summarised:
            self._summarised = context.circumstances.revision
            self._coefficients = {
                self._names[place]: _summary(context.circumstances.slope(i)) for i, place in enumerate(self._places)
            }
        return self._coefficients

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        return adopt_anomaly(saved, self.channel, self.trouble, self.learn)

    def blank(self, field: str) -> Stateful | None:
        return SignalContext([])

    def restored(self) -> None:
        """What was learned of some signals is dropped if one of them has been edited away."""
        if self.context is not None and all(origin in self._origins for origin in self.context.origins):
            self._use(self.context)
        else:
            self._drop_context()
        self._unknown = tuple([name for name in self._unknown if name in self._names])
        super().restored()


def _summary(slope: StudentT) -> dict[str, Any]:
    return {"estimate": slope.centre, "scale": slope.scale, "dof": slope.dof, "interval": slope.interval(exact=False)}
