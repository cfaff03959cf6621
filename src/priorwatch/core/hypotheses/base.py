"""What every test of H0 against H1 offers."""

from typing import Any, Generic

from mypy_extensions import mypyc_attr

from priorwatch.core.anomaly.odds import Evidence
from priorwatch.core.costs import Costs
from priorwatch.core.hypotheses.findings import AnyFinding
from priorwatch.core.models.base import Model, Of
from priorwatch.core.reading import Reading, X, checked
from priorwatch.core.state import Stateful

Coefficients = dict[str, dict[str, Any]]
"""For each signal, Student's t: its `estimate`, `scale` and `dof`, and its 95% `interval`."""


@mypyc_attr(serializable=True)
class HypothesisTest(Stateful, Generic[X]):
    """Turns readings into the log-odds of H1. It belongs to one stream and knows nothing of costs."""

    def __init__(self, raise_after: float, clear_after: float, reads_posterior: bool = False) -> None:
        # The alarm settings that suit this test, where the user gives none.
        self.raise_after = raise_after
        self.clear_after = clear_after
        # Whether `weigh` is called after the model has taken the reading in, or before.
        self.reads_posterior = reads_posterior

    def backs_off(self) -> bool:
        """Whether by default its alarm waits longer to clear once it has flapped."""
        return False

    def can_accept(self) -> bool:
        """Whether H0 is learned, so that a person may declare what the stream does now to be normal."""
        return False

    def subject(self) -> Of | None:
        """The unknown that the hypotheses are about, if they are about one."""
        return None

    def limits(self) -> list[float]:
        """The values of that unknown at which H0 ends."""
        return []

    def has_distance(self) -> bool:
        """Whether it judges all the channels together, by their `distance`."""
        return False

    def observe(self, value: Any) -> Any:
        """What the model is to be given for a reading. Raise ValueError if it cannot be one."""
        return checked(value)

    def weigh(self, model: Model[X], reading: Reading[X], alarmed: bool) -> float | None:
        """log P(H1)/P(H0) given this reading, or None while learning. `alarmed` is as it was before."""
        raise NotImplementedError

    def reweigh(self, model: Model[X], x: X, margin: float = 0.0) -> float | None:
        """The log-odds for the last reading under the present settings, with H0 narrowed by `margin` on each side.

        This learns nothing. It gives None where a reading cannot be judged twice.
        """
        return None

    def side(self, model: Model[X], x: X, margin: float = 0.0) -> bool | None:
        """Whether H1 would hold if this reading were the exact truth, where that alone settles it."""
        return None

    def plain_verdict(self, observed: float) -> bool | None:
        """What a plain threshold on one reading would say, where there is such a threshold."""
        return None

    def leans_to_h1(self, model: Model[X], x: X) -> bool:
        """The decision while learning."""
        return False

    def reason(self) -> str:
        """A few words on what speaks for H1 in the last reading weighed."""
        raise NotImplementedError

    def finding(self, model: Model[X]) -> AnyFinding:
        """What H0 expected of the last reading and what was found, as values from which a sentence can be made."""
        raise NotImplementedError

    def looks_ahead(self) -> bool:
        """Whether H1 includes that a limit will be crossed soon."""
        return False

    def eta(self) -> tuple[float, float, float] | None:
        """Seconds from the last reading until a limit is crossed, and their 95% interval, if it is heading for one."""
        return None

    def forecast(self) -> list[tuple[float, float, float, float]]:
        """Where it is heading: at some seconds from the last reading, the estimate and the ends of its 95% band."""
        return []

    def usual_range(self) -> tuple[float, float] | None:
        """The range in which the last reading would by itself have been ordinary, for tests that learn one."""
        return None

    def distance(self) -> float | None:
        """The last reading's Mahalanobis distance, for tests that have one."""
        return None

    def blamed_channel(self) -> int | None:
        """The channel of a vector that speaks most for H1 in the last reading, for tests that can tell."""
        return None

    def direction_of_fault(self) -> int:
        """+1 if the last reading is above what was learned to be usual, −1 if it is below, and otherwise 0."""
        return 0

    def evidence(self) -> Evidence | None:
        """What the last reading's odds follow from, for tests that do not take them from the published posterior."""
        return None

    def unknown_signals(self) -> list[str] | None:
        """The signals that the last reading should have been compared with and was not, if there are any."""
        return None

    def coefficients(self) -> Coefficients | None:
        """For each signal that it compares readings with, the posterior of how much a unit of it adds to them."""
        return None

    def close_shelves(self) -> None:
        """Save memory until the next hour ends, by keeping what only that needs in its saved form."""

    def alarm_costs(self, costs: Costs) -> Costs:
        """The costs by which the alarm adds up this test's verdicts."""
        return costs

    def holds_alarm(self) -> bool:
        """Whether the last reading, whatever its own verdict, is no sign that a standing trouble is over."""
        return False

    def escalates(self) -> bool:
        """Whether with the last reading a standing trouble has turned into another, or has got much worse."""
        return False

    def faults(self) -> list[str]:
        """What the last reading in favour of H1 shows to be wrong, for a test that can name its troubles."""
        return []

    def overdue(self) -> bool:
        """Whether the present alarm has lasted so long that it should be accepted."""
        return False

    def accept(self) -> bool:
        """Take what the stream does now as normal. False where H0 is the user's to define."""
        return False
