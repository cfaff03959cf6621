"""Sections that hold a secret."""

import difflib
from typing import Any

from pydantic import model_validator

from priorwatch.config.fields import Section


class SecretSection(Section):
    """A comma or a colon can turn a piece of a secret into a key, so errors name a key only if it looks like a typo."""

    @model_validator(mode="before")
    @classmethod
    def _hide_stray_keys(cls, data: Any) -> Any:
        keys = list(cls.model_fields)
        if isinstance(data, dict) and not all(difflib.get_close_matches(key, keys, cutoff=0.7) for key in data):
            raise ValueError(f"has an unknown key; the keys here are {', '.join(keys)}. A value may need quotes")
        return data
