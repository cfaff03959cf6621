"""Which of a monitor's settings an edit can change without losing what was learned."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from priorwatch.config.models import AnyModel
from priorwatch.config.sources import SourceSettings
from priorwatch.engine.decode.units import prefix_power

_OF_NUMBERS = ("value", "rate", "where", "id", "each")


@dataclass(frozen=True)
class LearningBasis:
    """The settings on which what a stream learns depends. Each method gives digests of some of them."""

    sources: Sequence[SourceSettings]
    wrap: float | None
    model: AnyModel
    test_kind: str

    def identity(self) -> str:
        """Saved streams are filed under this, so the same settings must give the same text in every release."""
        powers = [prefix_power(source.unit) for source in self.sources]
        return _digest([self.identity_without_unit(), powers]) if any(powers) else self.identity_without_unit()

    def identity_without_unit(self) -> str:
        return _digest([self.meaning(), self.model_digest(), [source.topic for source in self.sources]])

    def meaning(self) -> dict[str, str]:
        """A digest for each key that says what the numbers are."""
        keys: dict[str, Any] = {key: [getattr(source, key) for source in self.sources] for key in _OF_NUMBERS}
        keys["wrap"] = self.wrap
        keys["test.kind"] = self.test_kind
        keys["model.kind"] = self.model.kind if self.model.reads_vector else None
        if any(source.scaling() for source in self.sources):  # Monitors without it keep their saved identity.
            keys["scale"] = [source.scaling() for source in self.sources]
        return {key: _digest(value) for key, value in keys.items()}

    def model_digest(self) -> str:
        """A tracking model soon forgets its prior and can change its rates as it runs, so neither is in its digest."""
        tracks = self.model.tracking is not None
        given = self.model.model_dump(exclude_defaults=True, exclude={"tracking", "prior"} if tracks else {"tracking"})
        return _digest(given | {"kind": self.model.kind, "tracks": tracks})


def _digest(value: Any) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
