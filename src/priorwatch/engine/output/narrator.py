"""The sentence that says how one stream is doing."""

from datetime import tzinfo
from typing import Final

from priorwatch.core.anomaly.context import SignalContext
from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.scalar import Anomaly
from priorwatch.core.hypotheses.findings import EqualsFinding, LimitFinding
from priorwatch.core.models.base import JUMP
from priorwatch.core.stream import Stream
from priorwatch.engine.circumstances.wording import TOO_FEW
from priorwatch.engine.durations import show_duration
from priorwatch.engine.last_reading import LastReading
from priorwatch.engine.lifecycle import ALARM, LEARNING, PAUSED
from priorwatch.engine.output import findings, hypotheses, sentences

WITHOUT_HEDGE: Final = 0.9
"""Below this chance, a sentence says "may be"."""


class Narrator:
    def __init__(self, label: str, unit: str, zone: tzinfo, maths: Stream, last: LastReading) -> None:
        self._label = label
        self._unit = unit
        self._zone = zone
        self._maths = maths
        self._last = last

    def value(self) -> str:
        last = self._last
        return (
            sentences.values(last.values, self._unit) if last.sent is None else sentences.as_sent(last.sent, self._unit)
        )

    def state(self, state: str, recovered: bool = False, accepted: bool = False) -> str:
        """For a stream that is not silent."""
        without = None if state == PAUSED else self._maths.test.unknown_signals()
        said = self._state(state, recovered, accepted) + findings.judged_without(without or [])
        return said + self._what_blinds_it() if state == ALARM else said

    def _what_blinds_it(self) -> str:
        """A sentence on why no reading can end the alarm for now, or ""."""
        if self._last.doubt == TOO_FEW:
            return f" The alarm cannot clear while {TOO_FEW}."
        context = self._awaited_context()
        if context is None:
            return ""
        if context.is_unsure():
            return " What it is compared with is too far out to show a repair, so the alarm cannot clear yet."
        return " Until that is mended, only `accept` can clear the alarm."

    def _awaited_context(self) -> SignalContext | None:
        """The context in which its trouble was found, if that cannot be used now."""
        test = self._maths.test
        if not isinstance(test, Anomaly) or test.context is None or test.context.is_informed:
            return None
        return test.context if test.context.has_fault() and test.is_untested() else None

    def _state(self, state: str, recovered: bool, accepted: bool) -> str:
        label, value, alarm = self._label, self.value(), self._maths.alarm
        if state == PAUSED:
            return f"{label} is paused, so its readings are not judged."
        if not value:
            return f"{label} has no reading yet."
        if state == ALARM:
            return self._trouble() if self._speaks_of_trouble() else f"{label} reads {value}, {self._why_it_stands()}."
        if self._last.doubt:
            return f"{label} last read {value}, but later readings may be lost: {self._last.doubt}."
        if accepted:
            return f"{label} reads {value}, which is now accepted as normal."
        if alarm.is_pending():
            return f"{self._trouble()} The alarm will raise if that lasts."
        if self._last.h1 or self._maths.is_unsettled():
            return f"{label} reads {value}, which is in doubt until later readings settle it."
        if state == LEARNING:
            return f"{label} reads {value} and is still learning."
        return self._all_is_well(recovered)

    def _all_is_well(self, recovered: bool) -> str:
        test, value, ignored = self._maths.test, self.value(), ""
        if isinstance(test, Anomaly) and test.channel.ignored_last():
            ignored = f" Its last reading, {value}, is an error code that it has sent before, and is ignored."
            value = sentences.values([test.channel.value], self._unit)
        if circumstances := self._circumstances():  # A fridge that thaws with all the others is not normal.
            return f"{self._label} reads {value}, as expected {'again ' if recovered else ''}{circumstances}.{ignored}"
        return f"{self._label} reads {value}, {'back to normal' if recovered else 'as expected'}.{ignored}"

    def _circumstances(self) -> str:
        test = self._maths.test
        if not isinstance(test, Anomaly) or test.context is None:
            return ""
        return findings.circumstances(test.finding_of(test.channel.profile.readings.high))

    def _trouble(self) -> str:
        label, last, unit = self._label, self._last, self._unit
        finding = self._maths.test.finding(self._maths.model)
        if isinstance(finding, Finding):
            return f"{label} {findings.anomaly(finding, self.value(), unit)}."
        if isinstance(finding, EqualsFinding):
            return f"{label} reads {finding.matched}, and should not."
        said = f"{label} reads {self.value()}"
        if isinstance(finding, LimitFinding):
            if finding.eta is not None and finding.is_set_back:
                return f"{said}, which is far from its earlier trend. The next readings will give a new forecast."
            if finding.eta is not None:
                return f"{label} {hypotheses.heading(finding, unit)}, {self._arrival(finding.eta)}."
            said += hypotheses.with_estimate(finding, unit)
        if last.p_h1 is not None and is_tentative(self._maths, last):
            said += f", and may be {last.cause.removeprefix('sd ')} (a chance of {sentences.chance(last.p_h1)})"
        else:
            said += f" ({last.cause})"
        return f"{said}; expected {hypotheses.expected(finding, unit)}."

    def _arrival(self, eta: tuple[float, float, float]) -> str:
        seconds, earliest, latest = eta
        when = f", around {sentences.moment(self._last.time + seconds, self._zone)}" if 0 < seconds < 1e9 else ""
        return hypotheses.reaching(seconds, earliest, latest) + when

    def _speaks_of_trouble(self) -> bool:
        """Whether the last reading does, in an alarm. A jump back inside a limit is H1 while it may be a glitch."""
        maths = self._maths
        jumped_back = maths.test.subject() is not None and maths.is_unsettled() and maths.model.explanation() == JUMP
        return self._last.h1 and not jumped_back

    def _why_it_stands(self) -> str:
        if self._awaited_context() is not None:
            return f"but its alarm ({self._last.cause}) stands"
        if self._maths.alarm.is_backing_off():
            return f"but its alarm ({self._last.cause}) keeps coming back, and stands until it has been calm for longer"
        return f"but its alarm ({self._last.cause}) stands until it is clearly back to normal"

    def stuck_pause(self, since: float, longest: float, alarmed: bool) -> str:
        before = f", far longer than usual (at most {show_duration(round(longest))})" if longest else ""
        said = f"{self._label} has been paused since {sentences.moment(since, self._zone)}{before}"
        stands = f", and its alarm ({self._last.cause}) stands" if alarmed else ""
        return f"{said}; its signal may be stuck, its readings are not judged{stands}."

    def silence(self, unreadable: bool, where: str, since: float | None, alarmed: bool) -> str:
        """`since` is when it last gave a reading, and `where` the part of it that is silent, if it has several."""
        said = "has sent nothing readable" if unreadable else "has been silent"
        said += f" on {where}" if where else ""
        said += "" if since is None else f" since {sentences.moment(since, self._zone)}"
        last = f"its last value was {self.value()}" if self.value() else "it has never given a reading"
        return f"{self._label} {said}; {last}{f', and its alarm ({self._last.cause}) stands' if alarmed else ''}."


def is_tentative(maths: Stream, last: LastReading) -> bool:
    """Whether all that speaks for a limit's alarm is a suspicion."""
    return last.p_h1 is not None and last.p_h1 < WITHOUT_HEDGE and maths.test.subject() is not None
