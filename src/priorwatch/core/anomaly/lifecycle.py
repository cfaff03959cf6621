"""The life of an anomaly, which is the same for one number and for several: learning, alarm, and how it ends."""

import math
from typing import Final

from priorwatch.core.anomaly.channel import LONGEST_GAP
from priorwatch.core.anomaly.hours import WEEK
from priorwatch.core.anomaly.views import SUDDEN, AnomalyView, Ending
from priorwatch.core.anomaly.words import WEEKEND
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, X
from priorwatch.core.special import logit
from priorwatch.core.times import DAY, HOUR

PRIOR_H1: Final = 0.05
LEARN: Final = 100
ACCEPT_READINGS: Final = 50.0
ACCEPT_SECONDS: Final = 2 * DAY
CLEAR_AFTER: Final = 20.0

TAIL: Final = 6.0
"""Under H0, the chance of passing the record by a given score falls as this power of it."""

PROOF: Final = 6.0
"""So many readings of H1 while a machine runs make its alarm outlast a stop."""

LIFE_FIELDS: Final = (
    "seen judging _watched _time _in_alarm _readings _seconds _due _proof _reason _rank _score _last_start"
)


def log_bayes_factor(score: float) -> float:
    """The evidence for H1. With the default prior the odds are even at a score of 1, the view's bound.

    There is none within the record, so no cost of a miss alarms on what the stream has often done.

    >>> [round(log_bayes_factor(score), 1) for score in (-5.0, 0.5, 1.0, 2.0)]
    [-24.7, -1.2, 2.9, 7.1]
    """
    return TAIL * math.log(min(max(score, 0.01), 1e100)) + math.log((1.0 - PRIOR_H1) / PRIOR_H1)


class AnomalyTest(HypothesisTest[X]):
    """Turns the score of the view that is furthest out into odds, and sees an alarm through to its end.

    It decides nothing for the first `learn` readings, nor for `learn_seconds`. With `accept_readings` or
    `accept_seconds`, any alarm is overdue once it has lasted both. With neither, only a mild one ever is.
    """

    def __init__(
        self, prior_h1: float, learn: int, accept_readings: float | None, accept_seconds: float | None
    ) -> None:
        super().__init__(raise_after=0.0, clear_after=CLEAR_AFTER)
        if not 0.0 < prior_h1 < 1.0:
            raise ValueError("prior_h1 must be between 0 and 1")
        self.prior_h1 = prior_h1
        self.learn = learn
        self.learn_seconds = 0.0
        self.accepts_gross = accept_readings is not None or accept_seconds is not None
        self.accept_readings = ACCEPT_READINGS if accept_readings is None else accept_readings
        self.accept_seconds = ACCEPT_SECONDS if accept_seconds is None else accept_seconds
        self.seen = 0
        self.judging = False  # Once it is, a larger `learn` does not send it back to learning.
        self._prior_log_odds = logit(prior_h1)
        self._time = math.nan
        self._watched = 0.0  # Seconds.
        self._last_start = -math.inf  # Of the last alarm that lasted and then passed, in those seconds.
        self._score = 0.0
        self._in_alarm = False
        self._readings = 0.0  # These two are counted from the reading that raised the alarm.
        self._seconds = 0.0
        self._due = 0.0  # It is not mild before it has lasted this many seconds.
        self._proof = 0.0
        self._reason = ""
        self._rank = SUDDEN

    def look(self, model: Model[X], reading: Reading[X], gap: float, alarmed: bool) -> float | None:
        """Show the views a reading, `gap` seconds after the last. Return the highest score, or None if it has none."""
        raise NotImplementedError

    def culprit(self) -> AnomalyView:
        """The view that best says what is wrong with the last reading."""
        raise NotImplementedError

    def tag(self, view: AnomalyView) -> str:
        """The reason that this view gives."""
        return view.kind.reason

    def tell(self, view: AnomalyView, unit: str) -> str:
        """The story of a view that objects, or "" if it has none."""
        raise NotImplementedError

    def is_gross(self) -> bool:
        """Whether the last reading shows a fault that only a person may accept."""
        raise NotImplementedError

    def is_too_high(self) -> bool:
        """Whether what is wrong with the last reading is of a kind that a stop would hide."""
        raise NotImplementedError

    def is_stopped(self) -> bool:
        """Whether this is a machine that starts and stops, and it has stopped."""
        raise NotImplementedError

    def awaits_return(self) -> bool:
        """Whether a level that was wrong for its hour has yet to come back."""
        raise NotImplementedError

    def is_bursty(self) -> bool:
        """Whether it mostly rests, as an appliance does, so that its routines keep no timetable."""
        raise NotImplementedError

    def end_alarm(self, ending: Ending) -> None:
        """Learn as much of the alarm's readings as its ending allows."""
        raise NotImplementedError

    def move(self) -> bool:
        """Leave what was normal for where the stream is now. False if widening what is normal will do."""
        raise NotImplementedError

    def can_accept(self) -> bool:
        return True

    def weigh(self, model: Model[X], reading: Reading[X], alarmed: bool) -> float | None:
        gap = reading.time - self._time if reading.time > self._time else 0.0  # The clock may have stepped back.
        self._time, self._watched = reading.time, self._watched + gap
        if self._in_alarm and not alarmed:
            self.end_alarm(self._ending())
            self._forget_alarm()
        self._in_alarm = alarmed
        score = self.look(model, reading, gap, alarmed)
        if score is None:
            return None
        self.seen += 1
        self.judging = self.judging or (self.seen > self.learn and self._watched >= self.learn_seconds)
        self._score = self._follow_alarm(score, gap) if alarmed else score
        return self._prior_log_odds + log_bayes_factor(self._score) if self.judging else None

    def _follow_alarm(self, score: float, gap: float) -> float:
        """The score during an alarm, which only evidence from the conditions that raised it may bring down."""
        self._readings += 1.0
        self._seconds += gap
        if score > 1.0 or not self._reason:
            view = self.culprit()
            # The reason moves up in rank at once. Otherwise it is reviewed at ever longer intervals.
            review = self._readings >= PROOF and math.log2(self._readings) % 1.0 == 0.0
            if not self._reason or view.kind.rank > self._rank or (review and view.kind.rank > SUDDEN):
                self._rank, reason = view.kind.rank if score > 1.0 else SUDDEN, self.tag(view)
                if _words(reason) != _words(self._reason):  # The same channels in another order are no news.
                    self._reason = reason
        if not self.is_stopped():
            too_high = score > 1.0 and self.is_too_high()
            self._proof = min(self._proof + 1.0, 2.0 * PROOF) if too_high else max(self._proof - 1.0, 0.0)
        if self.is_gross():
            self._due = self._seconds + WEEKEND  # A fault may hide for that long.
        elif self._outlasts_stop():
            self._due += gap
        return max(score, 2.0) if self._outlasts_stop() or self.awaits_return() else score

    def _outlasts_stop(self) -> bool:
        return self._proof >= PROOF and self.is_stopped()

    def _ending(self) -> Ending:
        """Tell a routine from a fault that comes back. One that lasts recurs within a day or so, or once a week."""
        if self._seconds >= WEEKEND:
            return Ending.REPAIRED
        if self._rank == SUDDEN:
            return Ending.RECURRED
        start = self._watched - self._seconds
        apart, self._last_start = start - self._last_start, start
        on_time = apart < DAY + LONGEST_GAP or abs(apart - WEEK * HOUR) < LONGEST_GAP
        return Ending.RECURRED if on_time or start < WEEKEND or self.is_bursty() else Ending.PASSED

    def _forget_alarm(self) -> None:
        self._in_alarm, self._reason, self._rank = False, "", SUDDEN
        self._readings = self._seconds = self._due = self._proof = self._score = 0.0

    def blames(self, name: str) -> bool:
        """Whether the standing alarm's reason names this channel."""
        return _words(name) <= _words(self._reason)

    def reason(self) -> str:
        return self._reason or self.tag(self.culprit())

    def story(self, unit: str) -> str:
        view = self.culprit()
        if view.held_score() > 1.0:
            return self.tell(view, unit)
        if self._outlasts_stop():
            return f"has stopped, and was not back to normal when it last ran ({self._reason})"
        return "has not come back from a level that was unusual for the hour" if self.awaits_return() else ""

    def overdue(self) -> bool:
        lasted = self._readings >= self.accept_readings and self._seconds >= self.accept_seconds
        return lasted and (self.accepts_gross or self._seconds >= self._due)

    def accept(self) -> bool:
        if self.judging and (self._in_alarm or self._score > 1.0):
            mild = self.overdue() and not self.accepts_gross
            if mild or not self.move():
                self.end_alarm(Ending.ACCEPTED)
            self._forget_alarm()
        return True


def _words(text: str) -> set[str]:
    return set(text.replace(",", " ").split())
