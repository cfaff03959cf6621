"""The settings of the `equals` test."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from priorwatch.config.fields import Invalid, as_list, one_or_more
from priorwatch.config.hypothesis import HypothesisSettings, Line
from priorwatch.config.models import AnyModel
from priorwatch.config.sources import Scalar
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.hypotheses.equals import Contains, Equals, HasBit, NoneOf
from priorwatch.core.stream import Stream
from priorwatch.engine.decode.words import AnyStateReader, FaultListReader, RegisterReader, StateReader

# For each key: its test, what reads a field for that test, and what trouble is.
_FORMS = {
    "to": (Equals, StateReader, "is {}"),
    "not": (NoneOf, AnyStateReader, "is anything but {}"),
    "contains": (Contains, FaultListReader, "has {} as a whole word or an item"),
    "bit": (HasBit, RegisterReader, "has bit {} set"),
}


def _as_text(value: Any) -> Any:
    return [str(state).lower() if isinstance(state, int | float) else state for state in as_list(value)]


States = Annotated[
    list[str],
    Field(min_length=1, max_length=100),
    BeforeValidator(_as_text, json_schema_input_type=Scalar | list[Scalar]),
]
Bits = Annotated[list[Annotated[int, Field(ge=0, le=63)]], Field(min_length=1, max_length=64), one_or_more(int)]


class EqualsSettings(HypothesisSettings):
    """H1: the reading is in a state that one of `to`, `not`, `contains` and `bit` describes."""

    kind: Literal["equals"]
    to: States | None = None
    """A word, a number or a truth value, or a list of them. Case does not matter."""
    healthy: States | None = Field(default=None, alias="not")
    """Any reading but this one, or one of this list, is trouble."""
    contains: States | None = None
    """This, or one of this list, is a whole word of the text or an item of the array."""
    bit: Bits | None = None
    """This bit, or one of this list, is set. Bit 0 is the lowest."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        keys = list(self._given())
        if not keys:
            raise Invalid("to", text="is required, or else one of `not`, `contains` and `bit`")
        if len(keys) > 1:
            raise Invalid(keys[1], text=f"cannot go with `{keys[0]}`: give each a monitor of its own")
        if not all(word.strip() for word in self.contains or []):
            raise Invalid("contains", text="needs a word to look for")
        return self

    def _given(self) -> dict[str, list[str]]:
        lists = {"to": self.to, "not": self.healthy, "contains": self.contains, "bit": self.bit}
        return {key: [str(one) for one in some] for key, some in lists.items() if some}

    def _key(self) -> str:
        return next(iter(self._given()))

    def build(self, model: AnyModel, names: list[str], held: list[bool]) -> HypothesisTest[Any]:
        return _FORMS[self._key()][0](self.states())

    def states(self) -> list[str]:
        return self._given()[self._key()]

    def reader(self, states: list[str]) -> StateReader:
        return _FORMS[self._key()][1](states)

    def describe(self, stream: Stream, unit: str) -> Iterator[Line]:
        trouble = _FORMS[self._key()][2].format(" or ".join(self.states()))
        yield "Test", f"Trouble (H1) means that the reading {trouble}."
