"""The types that settings are made of."""

import difflib
import math
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from priorwatch.core.reading import LARGEST
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.durations import parse_duration
from priorwatch.engine.routing.topics import check_filter

_OFF = ("false", "no", "off")
_ON = ("true", "yes", "on")


class Invalid(ValueError):
    """A problem with one key of the section being checked."""

    def __init__(self, *key: str | int, text: str) -> None:
        super().__init__(text)
        self.key = key


class Section(BaseModel):
    """A mapping in the config. A key left empty takes its default."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    belongs_under: ClassVar[dict[str, str]] = {}
    """Keys that people put here by mistake, each with the inner section where it belongs."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        valid = [field.alias or name for name, field in cls.model_fields.items()]
        for key, value in data.items():
            if key not in valid:
                raise Invalid(key, text=f"unknown key; {cls._remedy(key, valid)}")
            if value is None and key in ("topic", "value"):
                raise Invalid(key, text="is empty; a value that starts with # needs quotes")
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def _remedy(cls, key: str, valid: list[str]) -> str:
        if key in cls.belongs_under:
            return f"it belongs under {cls.belongs_under[key]}, indented further"
        if key.isdigit():
            return "write numbers with a decimal point and no comma"
        near = difflib.get_close_matches(key.strip().lower(), valid, n=1, cutoff=0.5)
        return f"did you mean `{near[0]}`?" if near else f"the keys here are {', '.join(valid)}"


def is_off(value: Any) -> bool:
    return value is False or (isinstance(value, str) and value.lower() in _OFF)


def is_on(value: Any) -> bool:
    return value is True or (isinstance(value, str) and value.lower() in _ON)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def duration_or(words: dict[str, float], zero: bool = True) -> BeforeValidator:
    """Reads a duration as seconds, and each of these words as its number."""

    def read(value: Any) -> float:
        word = "false" if is_off(value) else str(value).lower()
        if word in words:
            return words[word]
        total = parse_duration(value, f"{', '.join(words)} or " if words else "")
        if not total and not zero:
            raise ValueError("should be longer than 0")
        return total

    return BeforeValidator(read, json_schema_input_type=str | bool if "false" in words else str)


def checked_by(check: Callable[[str], object]) -> AfterValidator:
    def validate(text: str) -> str:
        check(text)
        return text

    return AfterValidator(validate)


def one_or_more(item: Any) -> BeforeValidator:
    """Lets a list of one be written without its brackets."""
    return BeforeValidator(as_list, json_schema_input_type=item | list[item])


def of_kind(default: str) -> BeforeValidator:
    """Lets a section leave out its `kind`, and lets `model: normal` stand for `model: {kind: normal}`."""

    def complete(value: Any) -> Any:
        if isinstance(value, str):
            return {"kind": value}
        return {"kind": default, **value} if isinstance(value, dict) else value

    return BeforeValidator(complete)


def _check_typed_filter(text: str) -> None:
    check_filter(text)
    if "*" in text.split("/"):
        raise ValueError("MQTT's wildcards are + for one level and # for the rest, not *")
    if text.strip(" ") != text.strip() or text[0] in "“”‘’„«":  # A plain blank had to be quoted, so is meant.
        raise ValueError("starts or ends with a no-break space or a curly quote; use straight quotes, or none")


Number = Annotated[float, Field(allow_inf_nan=False, ge=-LARGEST, le=LARGEST)]
Positive = Annotated[float, Field(allow_inf_nan=False, gt=0, le=LARGEST)]
Sd = Annotated[float, Field(allow_inf_nan=False, ge=1 / LARGEST, le=LARGEST)]
NotNegative = Annotated[float, Field(allow_inf_nan=False, ge=0, le=LARGEST)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Matrix = list[list[Number]]
Duration = Annotated[float, duration_or({})]
FieldPath = Annotated[str, checked_by(Path)]
TopicFilter = Annotated[str, checked_by(_check_typed_filter)]
NEVER = math.inf


class Beyond(Section):
    """The values that are above one number, below another, or either."""

    above: Number | None = None
    below: Number | None = None

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.above is None and self.below is None:
            raise ValueError("a limit needs `above`, `below` or both")
        above, below = self.bounds()
        if below >= above:
            raise Invalid("below", text="must be less than `above`, or every value would be beyond one of them")
        return self

    def bounds(self) -> tuple[float, float]:
        """Return `above` and `below`. One that was left out is infinite."""
        return math.inf if self.above is None else self.above, -math.inf if self.below is None else self.below
