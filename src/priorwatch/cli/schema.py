"""`priorwatch schema`"""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from priorwatch.config.settings import Settings


class _AsTyped(GenerateJsonSchema):
    """Describes what people type, which is looser than what it is read into."""

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])  # Defaults are in seconds and tuples, not as typed.

    def tagged_union_schema(self, schema: Any) -> JsonSchemaValue:
        choices = [self.generate_inner(choice) for choice in schema["choices"].values()]
        return {"anyOf": [*choices, {"enum": list(schema["choices"])}]}

    def model_fields_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().model_fields_schema(schema)
        result["required"] = [key for key in result.get("required", []) if key != "kind"]
        return result


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    described = Settings.model_json_schema(schema_generator=_AsTyped)
    print(json.dumps({"$schema": _AsTyped.schema_dialect, **described, "title": "priorwatch"}, indent=2))
