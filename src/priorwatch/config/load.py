"""Reading a config file, with errors that say where and what to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from priorwatch.config.document import ConfigError, Document, Key
from priorwatch.config.fields import Invalid
from priorwatch.config.settings import Settings

MOST_PROBLEMS = 20
_REMEDIES = {
    "missing": "is required",
    "float_parsing": "should be a number, such as -15 or 0.5, with no unit and no comma",
    "float_type": "should be a number",
    "int_parsing": "should be a whole number",
    "string_type": "should be one piece of text; quote it if it has [ or {",
    "model_type": "should hold keys and values, indented beneath it or in {braces}",
    "list_type": "should be a list, as in [a, b]",
    "bool_parsing": "should be true or false",
}
_REMEDIES["dict_type"] = _REMEDIES["model_attributes_type"] = _REMEDIES["model_type"]


@dataclass(frozen=True)
class Config:
    settings: Settings
    rules: str
    """The settings that the engine depends on, as JSON with no secret in it. `settings_from_rules` reads them back."""


def load(path: Path, connects: bool = True) -> Config:
    """Raise ConfigError unless the file is valid. If the caller `connects`, check certificates and passwords too."""
    document = Document(path)
    if not isinstance(document.data, dict):
        raise ConfigError(document.problem((), "should start with `monitors:`, and a monitor indented beneath"))
    section = "mqtt"
    try:
        settings = Settings.model_validate(document.data, context=path.absolute().parent)
        for broker in (settings.mqtt, settings.output) if connects else ():
            if not isinstance(broker, bool):
                section = broker.section
                broker.check_files()
        section = "http"
        if connects and settings.http:
            settings.http.read_password()
    except ValidationError as error:
        problems = dict(_problem(document, details) for details in reversed(error.errors()))
        lines = [document.problem(key, text) for key, text in reversed(problems.items())]
        raise ConfigError("\n".join(lines[:MOST_PROBLEMS])) from None
    except Invalid as error:
        raise ConfigError(document.problem((section, *error.key), str(error))) from None
    rules = {key: document.data.get(key) for key in ("monitors", "timezone", "homeassistant")}
    rules |= {"country": settings.country} if settings.country else {}
    rules["mqtt"] = {"prefix": settings.mqtt.prefix, "status_topic": settings.mqtt.status_topic}
    return Config(settings, orjson.dumps(rules).decode())


def settings_from_rules(rules: str) -> Settings:
    """Rules that an earlier release stored may have a section that could never work, and is now refused. It goes."""
    stored = orjson.loads(rules) | {"http": False}
    while True:
        try:
            return Settings.model_validate(stored)
        except ValidationError as error:
            details = error.errors()[0]
            place = (*details["loc"], *getattr(details.get("ctx", {}).get("error"), "key", ()))
            is_futile = len(place) > 2 and place[0] == "monitors" and place[2] in ("pause", "alarm", "streams")
            if not is_futile or stored["monitors"][place[1]].pop(place[2], None) is None:
                raise


def _problem(document: Document, details: ErrorDetails) -> tuple[Key, str]:
    context: dict[str, Any] = details.get("ctx", {})
    key: Key = ()
    for part in details["loc"]:  # pydantic adds steps of its own, such as which kind it tried.
        if document.has((*key, part)):
            key += (part,)
    cause = context.get("error")
    if isinstance(cause, Invalid):
        for part in cause.key:  # A list of one may have been written without its brackets.
            key += (part,) if part != 0 or document.has((*key, part)) else ()
    if details["type"] == "missing" and key[-1:] != details["loc"][-1:]:
        key += details["loc"][-1:]
    if details["type"] == "union_tag_invalid":
        return (*key, "kind"), f"should be one of {context['expected_tags']}"
    if details["type"] == "too_short":
        return key, f"needs at least {context['min_length']}"
    if details["type"] == "too_long":
        return key, f"has {context['actual_length']} entries, but at most {context['max_length']} are allowed"
    if details["type"].startswith(("greater_than", "less_than")):
        [(relation, bound)] = context.items()
        words = {"gt": "more than", "ge": "at least", "lt": "less than", "le": "at most"}
        return key, f"should be {words[relation]} {bound:g}"
    return key, str(cause or _REMEDIES.get(details["type"]) or details["msg"].removeprefix("Input "))
