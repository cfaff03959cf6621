"""What the anomaly tests of one number and of several share: from their views to odds, and through a trouble."""

import math
from typing import Final

from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.odds import PRIOR_H1, UNUSUAL, Evidence, log_odds
from priorwatch.core.anomaly.trouble import Ending, Trouble
from priorwatch.core.anomaly.view import FLAT, SUDDEN, View
from priorwatch.core.costs import Costs
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, X
from priorwatch.core.times import DAY

LEARN: Final = 100
ACCEPT_READINGS: Final = 50.0
ACCEPT_SECONDS: Final = 2 * DAY
CLEAR_AFTER: Final = 20.0

HARMFUL_SIDES: Final = {"both": 0, "up": 1, "down": -1}

HARMLESS_FOR: Final = DAY
"""A move the harmless way becomes normal once it has lasted this long."""

LEAST_ALARMING: Final = 0.25
"""However dear a miss is, a reading whose chance of H1 is less than this raises no alarm."""

SHARED_FIELDS: Final = "trouble seen judging _watched _time _harmful_at _alarmed _healthy_gap"


class AnomalyTest(HypothesisTest[X]):
    """Turns the surprise of the view that is furthest out into odds. docs/methods.md gives the equations.

    It gives no odds for the first `learn` readings, nor for `learn_seconds`. With `accept_readings` or
    `accept_seconds`, any trouble is overdue once it has lasted both. With neither, only a mild one ever is.
    """

    def __init__(
        self,
        prior_h1: float = PRIOR_H1,
        learn: int = LEARN,
        accept_readings: float | None = None,
        accept_seconds: float | None = None,
        direction: str = "both",
    ) -> None:
        super().__init__(raise_after=0.0, clear_after=CLEAR_AFTER)
        if not 0.0 < prior_h1 < 1.0:
            raise ValueError("prior_h1 must be between 0 and 1")
        if direction not in HARMFUL_SIDES:
            raise ValueError("direction must be 'up', 'down' or 'both'")
        self.prior_h1 = prior_h1
        self.learn = learn
        self.learn_seconds = 0.0
        self.accepts_gross = accept_readings is not None or accept_seconds is not None
        self.accept_readings = ACCEPT_READINGS if accept_readings is None else accept_readings
        self.accept_seconds = ACCEPT_SECONDS if accept_seconds is None else accept_seconds
        self.direction = HARMFUL_SIDES[direction]
        self.trouble = Trouble()
        self.seen = 0
        self.judging = False  # Once it is, a larger `learn` does not send it back to learning.
        self._watched = 0.0  # Seconds.
        self._time = math.nan
        self._harmful_at = -math.inf  # When a view that may raise the alarm was last unusual.
        self._alarmed = False
        self._healthy_gap = -1.0  # The seconds before the last reading, if that is waiting to be learned.
        self._escalated = False  # With the last reading, the trouble turned into another or got much worse.
        # What the views make of the last reading.
        self.surprise = 0.0  # The largest, among the views that may raise the alarm,
        self._harmless = 0.0  # and among the others.

    # What each kind of test provides.

    def look(self, model: Model[X], reading: Reading[X], gap: float) -> bool:
        """Show the views a reading, `gap` seconds after the last. Return False if it is not one that can be judged."""
        raise NotImplementedError

    def views(self) -> list[View]:
        """The views that judge the last reading."""
        raise NotImplementedError

    def note_surprises(self) -> None:
        """Pass each of those views to `note_view`, or the largest surprise of some of them to `note_surprise`."""
        for view in self.views():
            self.note_view(view)

    def learn_reading(self, gap: float) -> None:
        """The last reading was healthy."""
        raise NotImplementedError

    def note_trouble(self) -> None:
        """The last reading is part of a trouble."""

    def side_of(self, view: View) -> int:
        """+1 if what this view shows is a move upwards, −1 if it is downwards, and otherwise 0."""
        return view.kind.side

    def size(self) -> float:
        """How large the trouble is, where the smallest that is unusual is 1."""
        raise NotImplementedError

    def is_mild(self) -> bool:
        """Whether a season could have brought the last reading, so that no person is needed to accept it."""
        raise NotImplementedError

    def is_untested(self) -> bool:
        """Whether the trouble cannot be shown to be over, whatever the views say."""
        return False

    def is_wild(self) -> bool:
        """Whether the trouble has had a reading that may have been a sentinel."""
        raise NotImplementedError

    def return_if_home(self) -> bool:
        """Follow the readings, if they have come back to a level that was long normal. Return whether they have."""
        return False

    def move_if_displaced(self) -> None:
        """Follow the readings, if they have settled at another level."""
        raise NotImplementedError

    def end_trouble(self, ending: Ending) -> None:
        """Learn as much of the trouble as its ending allows."""
        raise NotImplementedError

    def finding_of(self, view: View) -> Finding:
        raise NotImplementedError

    # One reading.

    def weigh(self, model: Model[X], reading: Reading[X], alarmed: bool) -> float | None:
        gap = reading.time - self._time if reading.time > self._time else 0.0  # The clock may have stepped back.
        self._time, self._watched, self._alarmed = reading.time, self._watched + gap, alarmed
        self._escalated = False
        # The reading before is dealt with only now, so that until now the views have been as they judged it.
        if not alarmed and self.trouble.has_calmed():
            self._end(self._natural_ending())
        elif not alarmed and self._healthy_gap >= 0.0:
            self.learn_reading(self._healthy_gap)
        self._healthy_gap = -1.0
        if not self.look(model, reading, gap):
            return None
        self.seen += 1
        self.judging = self.judging or (self.seen > self.learn and self._watched >= self.learn_seconds)
        self._survey()
        unusual = max(self.surprise, self._harmless) > UNUSUAL
        if self.trouble.stands():
            held = self.holds_alarm() or (self.trouble.is_lasting() and self._is_held(harmless=True))
            self.trouble.go_on(gap, unusual, held, self.is_mild())
        elif unusual or alarmed:
            self.trouble.begin(self._watched)
        if self.trouble.stands():
            self._follow_trouble(unusual)
        else:
            self._healthy_gap = gap
        return log_odds(self.surprise, self.prior_h1) if self.judging else None

    def _survey(self) -> None:
        self.surprise = self._harmless = 0.0
        self.note_surprises()

    def note_view(self, view: View) -> None:
        if view.value > view.centre:
            self.note_surprise(view.surprise(), self._is_harmless(view))

    def note_surprise(self, surprise: float, harmless: bool) -> None:
        if harmless:
            self._harmless = max(self._harmless, surprise)
        else:
            self.surprise = max(self.surprise, surprise)

    def _leading(self) -> View | None:
        """The view that is furthest out, of those that may raise the alarm."""
        leading, largest = None, 0.0
        for view in self.views():
            if view.surprise() > largest and not self._is_harmless(view):
                leading, largest = view, view.surprise()
        return leading

    def _is_held(self, harmless: bool) -> bool:
        """Whether a lasting trouble is held by a view that may raise the alarm, or else by a `harmless` one."""
        return any(view.holds() and self._is_harmless(view) == harmless for view in self.views())

    def _is_harmless(self, view: View) -> bool:
        """A sensor that is stuck can show no move either way, so that is never harmless."""
        is_stuck = view.kind.rank == FLAT and view.kind.side == 0
        return self.direction != 0 and self.side_of(view) != self.direction and not is_stuck

    def _follow_trouble(self, unusual: bool) -> None:
        trouble = self.trouble
        self.note_trouble()
        if (unusual or trouble.is_lasting()) and self.return_if_home():
            self._end(Ending.REPAIRED)
            return
        if unusual and any(view.kind.rank > SUDDEN and view.value > view.limit for view in self.views()):
            trouble.confirm()
        if self.surprise > UNUSUAL:
            self._harmful_at = self._watched
            culprit = self.culprit()
            if culprit.kind.rank > SUDDEN:
                self._escalated = trouble.escalates(self._sort(culprit), self.size())
        elif not self._alarmed and self._is_due_unnoticed():
            self.accept()

    def _sort(self, culprit: View) -> str:
        """What sort of trouble it is. It stays the sort that it was for as long as a view of that sort holds."""
        told = self.trouble.sort()
        stays = any(view.holds() and _sort_of(view) == told for view in self.views())
        return told if stays else _sort_of(culprit)

    def _is_due_unnoticed(self) -> bool:
        """Whether a trouble that raises no alarm should be accepted, as nobody else will."""
        if self._is_held(harmless=True) and not self._is_held(harmless=False):
            return self._watched - max(self.trouble.start, self._harmful_at) >= HARMLESS_FOR
        return self.overdue()

    def _natural_ending(self) -> Ending:
        """Whatever passes by itself while it is learning is taken for a routine at its first time."""
        ending = self.trouble.natural_ending()
        return Ending.ACCEPTED if ending is Ending.PASSED and not self.judging and not self.is_wild() else ending

    def _end(self, ending: Ending) -> None:
        self.end_trouble(ending)
        self.trouble.end()
        self._survey()

    # The alarm.

    def can_accept(self) -> bool:
        return True

    def alarm_costs(self, costs: Costs) -> Costs:
        """Some faults do not show, so where a miss is dear, H1 is the better decision on many ordinary readings.

        The alarm must stay quiet on those. So its threshold falls from ½ only towards LEAST_ALARMING, and not to 0.
        """
        if costs.threshold >= 0.5:
            return costs
        threshold = LEAST_ALARMING + (1.0 - 2.0 * LEAST_ALARMING) * costs.threshold
        return Costs(false_alarm=threshold, miss=1.0 - threshold)

    def holds_alarm(self) -> bool:
        trouble = self.trouble
        return trouble.stands() and ((trouble.is_lasting() and self._is_held(harmless=False)) or self.is_untested())

    def escalates(self) -> bool:
        return self._escalated

    def overdue(self) -> bool:
        trouble = self.trouble
        lasted = trouble.readings >= self.accept_readings and trouble.seconds >= self.accept_seconds
        if self.accepts_gross:
            return trouble.stands() and lasted
        return (lasted and trouble.is_mild()) or trouble.has_outlived_health()

    def accept(self) -> bool:
        if self.trouble.stands():
            # After a mild change the old level is still normal too, so there the views are only widened.
            if self.accepts_gross or not self.overdue():
                self.move_if_displaced()
            self._end(Ending.ACCEPTED)
        return True

    # Explaining.

    def culprit(self) -> View:
        """The view that best says what is wrong: the most telling of those that are unusual, or else the furthest."""
        best = self._leading() or self.views()[0]
        for view in self.views():
            if view.value > view.limit and view.kind.rank > best.kind.rank and not self._is_harmless(view):
                best = view
        return best

    def reason(self) -> str:
        return self.culprit().kind.reason

    def direction_of_fault(self) -> int:
        return self.side_of(self.culprit())

    def finding(self, model: Model[X]) -> Finding:
        return self.finding_of(self.culprit())

    def evidence(self) -> Evidence | None:
        ready = [view for view in self.views() if view.scale < math.inf]
        if not self.judging or not ready:
            return None
        leading = self._leading()
        view = leading or ready[0]
        value = view.value if view is leading else view.centre  # Where no view is beyond its centre, none counts.
        kind, side = view.kind, view.kind.side or 1
        name = f"{kind.name} for {kind.hours}h" if kind.hours else kind.name
        evidence = Evidence(name, side, side * value, side * view.centre, view.scale, view.dof, self.prior_h1)
        evidence.toll = view.toll if view is leading else 0.0
        return evidence

    def restored(self) -> None:
        self._survey()


def _sort_of(view: View) -> str:
    """Views that see the same trouble are of one sort: too high, too low, or else by their reason."""
    return "high" if view.kind.side > 0 else "low" if view.kind.side < 0 else view.kind.reason
