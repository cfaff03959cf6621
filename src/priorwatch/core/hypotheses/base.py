"""What every test of H0 against H1 offers."""

from typing import Generic

from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, X
from priorwatch.core.tape import Tape


class HypothesisTest(Generic[X]):
    """Turns readings into the log-odds of H1. It belongs to one stream and knows nothing of costs."""

    def __init__(self, raise_after: float, clear_after: float, reads_posterior: bool = False) -> None:
        # The alarm settings that suit this test, where the user gives none.
        self.raise_after = raise_after
        self.clear_after = clear_after
        # Whether `weigh` is called after the model has taken the reading in, or before.
        self.reads_posterior = reads_posterior

    def weigh(self, model: Model[X], reading: Reading[X], alarmed: bool) -> float | None:
        """log P(H1)/P(H0) given this reading, or None while learning. `alarmed` is as it was before."""
        raise NotImplementedError

    def leans_to_h1(self, model: Model[X], x: X) -> bool:
        """The decision while learning."""
        return False

    def reason(self) -> str:
        """A few words on what speaks for H1 in the last reading weighed."""
        raise NotImplementedError

    def expected(self, unit: str) -> str:
        """What H0 expected of the last reading, to follow the word "expected"."""
        raise NotImplementedError

    def finding(self, model: Model[X], unit: str) -> str:
        """What was judged, where that is not the reading itself: "an sd of 3.4 mm/s"."""
        return ""

    def distance(self) -> float | None:
        """The last reading's Mahalanobis distance, for tests that have one."""
        return None

    def overdue(self) -> bool:
        """Whether the present alarm has lasted so long that it should be accepted."""
        return False

    def accept(self) -> bool:
        """Take what the stream does now as normal. False where H0 is the user's to define."""
        return False

    def persist(self, tape: Tape) -> None:
        raise NotImplementedError
