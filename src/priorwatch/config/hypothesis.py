"""What the settings of every kind of test offer."""

from collections.abc import Iterator
from typing import Any

from priorwatch.config.fields import Section
from priorwatch.config.models import AnyModel
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.stream import Stream
from priorwatch.engine.decode.words import StateReader

Line = tuple[str, str]
"""A heading and a sentence, as `check` prints them."""


class HypothesisSettings(Section):
    kind: str

    def build(self, model: AnyModel, names: list[str], held: list[bool]) -> HypothesisTest[Any]:
        """Make a test for channels with these `names`. Raise BadParameter if it does not suit the model.

        A channel is `held` if it is sent only when it changes, so that its last value stands meanwhile.
        """
        raise NotImplementedError

    def describe(self, stream: Stream, unit: str) -> Iterator[Line]:
        """What the test of this new stream will do, in words."""
        raise NotImplementedError

    def states(self) -> list[str]:
        """The words that the test looks for, such as `open`. A test of numbers has none."""
        return []

    def reader(self, states: list[str]) -> StateReader | None:
        """What reads the fields of a monitor whose tests name these states. A test of numbers needs none."""
        return None

    def check_hold(self, seconds: float) -> None:
        """Raise Invalid if an alarm whose `for` is this long could never raise."""
