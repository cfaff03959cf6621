"""A series beside other signals, or beside its peers."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.anomaly.channel import Channel
from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.profile import Profile
from priorwatch.core.anomaly.readings import JITTERS
from priorwatch.core.anomaly.relocation import APART
from priorwatch.core.anomaly.trouble import Ending, Trouble
from priorwatch.core.anomaly.view import View
from priorwatch.core.models.circumstances import Circumstances
from priorwatch.core.reading import LARGEST
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY, HOUR

READY_AFTER: Final = 3 * DAY
"""What the signals leave unexplained is learned for this long before the series is judged by it."""

SEASON_LEFT: Final = 0.1
"""The signals bring most of the seasons, and leave about this share of their variance unexplained."""

LEFT_ERROR_FLOOR: Final = 0.25
"""The floor of the views of errors. It is lower than alone, as the signals explain the odd days."""

PROVEN_AFTER: Final = 6 * HOUR
"""A machine that stops is well once it has run well for this long. A loss of power hardly shows at dusk or at dawn."""

LONGEST_LACK: Final = HOUR
"""A wider predictive makes up for an unknown signal for this long. After that, the error would look like a fault."""

SURE_ENOUGH: Final = 0.5
"""A reading is learned only if the signals are familiar enough to give it this certainty."""

UNSURE: Final = 0.1
"""Below this certainty, the signals say next to nothing of where the series should be."""

CATCH_UP: Final = 0.3
"""A series may lag behind its signals. With each reading it is taken to make up this share of a change in them."""

MISTIMED: Final = 0.15
"""A cloud reaches one panel before the next. So a step is uncertain by this share of the signals' recent change."""


@mypyc_attr(serializable=True, acyclic=True)
class SignalContext(Stateful):
    """Takes the signals' effect off each reading, and keeps a profile of what is left.

    `origins` says which signals it has learned from.
    """

    layout = Layout(
        "context", 1, "origins circumstances profile is_informed _lacked _effect _lag _ran_well _certainty _usual"
    )

    def __init__(self, origins: list[str], has_peers: bool = False) -> None:
        self.origins = origins
        self.circumstances = Circumstances(len(origins), has_peers)
        self.profile = Profile(LEFT_ERROR_FLOOR)
        self.is_informed = False  # Whether the last reading could be compared with its signals.
        self._lacked = 0.0  # The seconds for which a signal that matters has been unknown.
        self._effect = 0.0
        self._lag = 0.0  # How much of the effect may be yet to show.
        self._ran_well = 0.0  # The seconds for which it has run, in a trouble, with no view objecting.
        self._certainty = 1.0
        self._usual = 0.0  # What an uncertain reading was drawn towards.

    def can_judge(self) -> bool:
        return self.is_informed and self.profile.blocks.age >= READY_AFTER

    def see(self, channel: Channel, signals: list[float], local_time: float, troubled: bool) -> None:
        """Take the reading that the channel has just seen. A signal that is unknown, or is left out here, is NaN."""
        circumstances, profile, alone = self.circumstances, self.profile, channel.profile
        offset = profile.relocation.offset
        if profile.blocks.age >= READY_AFTER:
            circumstances.leave_out_foreign(signals, local_time)
        if _any_known(signals):
            circumstances.add(alone.tamed + alone.relocation.offset - offset, signals, local_time)
        self._lacked = self._lacked + channel.gap if self._lacks_much(signals) else 0.0
        self.is_informed = circumstances.is_ready() and _any_known(signals) and self._lacked <= LONGEST_LACK
        if not self.is_informed:
            self._certainty = 1.0
            return
        effect, certainty = circumstances.effect(signals, local_time)
        self._lag, self._effect = (1.0 - CATCH_UP) * self._lag + effect - self._effect, effect
        self._certainty = certainty if profile.spread.is_known() else 1.0
        left = channel.value - effect
        if troubled and self.is_unsure() and self.has_fault():
            self.is_informed = False  # So wide a predictive would take in the fault, and call it repaired.
            return
        if self._certainty < 1.0:
            # Widening the predictive of every view is the same as drawing the reading towards what is usual.
            self._usual = profile.usual(local_time) + offset
            # Under very unfamiliar signals it is no fault to stay as it was, as a fridge on a generator does in a cut.
            stayed = self.is_unsure() and not troubled and abs(alone.error()) < APART * alone.scatter()
            left = self._usual + (0.0 if stayed else self._certainty * (left - self._usual))
        stride = channel.stride * circumstances.certainty(MISTIMED * MISTIMED * self._lag * self._lag)
        profile.see(min(max(left, -LARGEST), LARGEST), local_time, stride, channel.stopped, troubled)
        if abs(self._lag) > JITTERS * math.sqrt(profile.spread.square_step):
            self.skip_sudden()
            profile.readings.noise.skip()
        if not troubled or self.has_fault():
            self._ran_well = 0.0
        elif not channel.stopped:
            self._ran_well += channel.gap

    def _lacks_much(self, signals: list[float]) -> bool:
        """Whether the unknown signals usually have more effect than the views of errors allow for."""
        allowed = LEFT_ERROR_FLOOR * LEFT_ERROR_FLOOR * self.circumstances.regression.variance
        return self.circumstances.unknown_variance(signals) > allowed

    def is_unsure(self) -> bool:
        """Whether the last signals were known, but so unfamiliar that they said next to nothing."""
        return self._certainty < UNSURE

    def has_fault(self) -> bool:
        """Whether a view still objected, at the last reading that could be compared."""
        return any(view.holds() for view in self.profile.views())

    def is_unproven(self, channel: Channel) -> bool:
        return channel.starts_and_stops and self._ran_well < PROVEN_AFTER

    def skip_sudden(self) -> None:
        readings = self.profile.readings
        readings.high.skip()
        readings.low.skip()
        readings.step.skip()

    def learn(self, gap: float, channel: Channel) -> None:
        if self.is_informed and self._certainty >= SURE_ENOUGH:
            self.profile.learn(gap, channel.step(), channel.standby.runs_seldom())
        self.circumstances.learn()

    def end_trouble(self, ending: Ending, trouble: Trouble, channel: Channel) -> None:
        self.profile.end_trouble(ending, trouble, channel.standby.runs_seldom(), channel.has_been_wild())
        if ending is Ending.REPAIRED:
            self.circumstances.discard()

    def close_shelves(self) -> None:
        self.profile.close_shelf()
        self.circumstances.close_shelf()

    def as_read(self, left: float) -> float:
        """The reading that would have left this much under the last signals."""
        if self._certainty < 1.0:
            left = self._usual + (left - self._usual) / max(self._certainty, 1.0 / LARGEST)
        return left + self._effect

    def finding(self, view: View, usual_gap: float) -> Finding:
        """Its levels are given as how far the series has been from what the signals explain."""
        profile = self.profile
        finding = profile.finding(view, usual_gap)
        low, high = profile.usual_band()
        finding.low, finding.high, finding.width = self.as_read(low), self.as_read(high), high - low
        return finding


def _any_known(signals: list[float]) -> bool:
    return any(not math.isnan(signal) for signal in signals)
