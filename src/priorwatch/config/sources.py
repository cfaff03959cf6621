"""Where readings come from."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from priorwatch.config.fields import (
    NEVER,
    Duration,
    FieldPath,
    Invalid,
    Number,
    Section,
    TopicFilter,
    duration_or,
    one_or_more,
)
from priorwatch.config.formats import Format, check_topic, decoder_for, with_format_defaults
from priorwatch.engine.decode.scaling import Scaling
from priorwatch.engine.decode.source import Source
from priorwatch.engine.decode.words import StateReader
from priorwatch.engine.inputs.silence import AUTO


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


Scalar = str | float | bool | None
ShownName = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^\x00-\x1f]*$")]
SilentAfter = Annotated[float, duration_or({"auto": AUTO, "false": NEVER}, zero=False)]
Words = Annotated[list[str], one_or_more(Scalar)]


class SourceSettings(Section):
    topic: TopicFilter | None = None
    """One MQTT filter. Each topic that its wildcards match is a stream."""
    format: Format = "json"
    """How payloads are written."""
    value: Annotated[list[FieldPath], one_or_more(str), Field(min_length=1, max_length=128)] = ["."]
    """The path to the number, or a list of paths for a vector. Left out, the payload is the number."""
    time: FieldPath | None = None
    """The path to the timestamp. Left out, readings are timed on arrival."""
    id: Annotated[list[FieldPath], one_or_more(str)] = []
    """Paths that tell sensors on one topic apart. `#` is a record's position in the array of `each`."""
    each: FieldPath | None = None
    """The path to an array of records; `.` is the payload itself."""
    where: Annotated[
        dict[FieldPath, str | None], BeforeValidator(lambda v: v, json_schema_input_type=dict[str, Scalar])
    ] = {}
    """Paths and the values they must have; other records are skipped."""
    exclude: Annotated[list[TopicFilter], one_or_more(str)] = []
    """Topic filters to ignore."""
    invalid: Words = []
    """Values that mean "no reading"."""
    signed: Annotated[int, Field(ge=2, le=64)] | None = None
    """The number is an unsigned register of this many bits that holds a signed value: with 16, 65516 is -20."""
    scale: Number = 1.0
    """The reading is `scale` × number + `offset`."""
    offset: Number = 0.0
    valid: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    """The lowest and the highest reading that can be real, after scaling. Any other is no reading."""
    unit: Annotated[str, Field(max_length=32, pattern=r"^[^\x00-\x1f]*$")] = ""
    """Shown with values, and allowed after the number in a payload."""
    repeat_window: Duration = 0.0
    """The same value again within this time is one reading."""
    rate: Annotated[float, duration_or({}, zero=False)] = 0.0
    """For counters: use the increase per this duration."""
    reports: Literal["auto", "regular", "on_change"] = "auto"
    """With `on_change`, a value counts as current until the next one arrives, even if it was a retained message."""
    rebirth: bool = True
    """For Sparkplug: ask a node for its births when one may have been missed, at most once a minute."""

    @model_validator(mode="before")
    @classmethod
    def _format_defaults(cls, data: Any) -> Any:
        return with_format_defaults(data)

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        check_topic(self.format, self.topic)
        if "rebirth" in self.model_fields_set and self.format != "sparkplug":
            raise Invalid("rebirth", text="is only for `format: sparkplug`")
        if not self.scale:
            raise Invalid("scale", text="cannot be 0, or every reading would be the same")
        if self.valid and self.valid[0] > self.valid[1]:
            raise Invalid("valid", text="should be the lowest reading and then the highest, as in [-40, 80]")
        return self

    def source(self, words: StateReader | None = None) -> Source:
        assert self.topic is not None
        settings: dict[str, Any] = {name: getattr(self, name) for name in SourceSettings.model_fields}
        settings["invalid"] = [_number_or_word(text) for text in self.invalid]
        scaling = None
        if self.scaling() or self.valid:
            low, high = self.valid or (-math.inf, math.inf)
            scaling = Scaling(self.signed or 0, self.scale, self.offset, low, high)
        for key in ("format", "signed", "scale", "offset", "valid"):
            del settings[key]
        return Source(decoder=decoder_for(self.format), words=words, scaling=scaling, **settings)

    def looks_like_senml(self) -> bool:
        """Whether it names no format, and reads the values of records by the keys that SenML gives them."""
        reads_values = self.each is not None and set(self.value) <= {"v", "s"}
        return "format" not in self.model_fields_set and reads_values and bool({"n", "bn"} & {*self.id, *self.where})

    def scaling(self) -> dict[str, float]:
        """The keys that change what a number means, where they do."""
        neutral = {"signed": None, "scale": 1.0, "offset": 0.0}
        return {key: getattr(self, key) for key in neutral if getattr(self, key) != neutral[key]}


class InputSettings(SourceSettings):
    """One component of a vector."""

    name: ShownName | None = None
    """What messages and charts call this channel."""

    @model_validator(mode="after")
    def _one_component(self) -> Self:
        if self.topic is None:
            raise Invalid("topic", text="is required")
        if len(self.value) > 1:
            raise Invalid("value", text="each input is one component: give one path, and add inputs for the rest")
        return self
