"""The `costs` and `alarm` sections."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from priorwatch.config.fields import Duration, Invalid, NotNegative, Number, Positive, Section
from priorwatch.core.alarm import Alarm
from priorwatch.core.costs import Costs
from priorwatch.core.hypotheses.base import HypothesisTest

Row = Annotated[list[Number], Field(min_length=2, max_length=2)]


class CostSettings(Section):
    false_alarm: Positive = 1.0
    miss: Positive = 1.0
    matrix: Annotated[list[Row], Field(min_length=2, max_length=2)] | None = None
    """[[C00, C01], [C10, C11]], where Cij is the cost of deciding Hi when Hj is true."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.matrix and len(self.model_fields_set) > 1:
            raise Invalid("matrix", text="give either the matrix, or false_alarm and miss")
        self.build()
        return self

    def build(self) -> Costs:
        return Costs(self.false_alarm, self.miss, self.matrix)


class AlarmSettings(Section):
    raise_after: NotNegative | None = None
    """The alarm raises after more than this many readings that clearly show trouble. Doubtful ones count for less."""
    clear_after: NotNegative | None = None
    """The alarm clears after more than this many readings that are clearly healthy."""
    hold: Duration = Field(default=0.0, alias="for")
    """The alarm raises only once the trouble has lasted this long."""
    clear_margin: NotNegative = 0.0
    """For a limit: how far inside it the value must come before the alarm clears."""

    def build(self, test: HypothesisTest[Any]) -> Alarm:
        raise_after = test.raise_after if self.raise_after is None else self.raise_after
        clear_after = test.clear_after if self.clear_after is None else self.clear_after
        backs_off = test.backs_off() and self.clear_after is None
        return Alarm(raise_after, clear_after, self.hold, self.clear_margin, backs_off)

    def check(self, test: HypothesisTest[Any]) -> None:
        limits = test.limits()
        if self.clear_margin and not limits:
            raise Invalid("alarm", "clear_margin", text="is only for a `limit` test; use `clear_after` here")
        room = (limits[1] - limits[0]) / 2 if len(limits) == 2 else limits[0] if test.subject() == "sd" else None
        if room is not None and self.clear_margin >= room:
            raise Invalid("alarm", "clear_margin", text=f"must be under {room:g}, or the alarm could never clear")
