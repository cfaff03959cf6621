"""`priorwatch schema`"""

import ast
import inspect
import itertools
import json
from functools import cache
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

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        result, section = super().model_schema(schema), schema["cls"]
        for name, field in section.model_fields.items():
            owner = next(base for base in section.__mro__ if name in inspect.get_annotations(base))
            if text := _docstrings_of_fields(owner).get(name):
                result["properties"][field.alias or name]["description"] = text
        return result

    def model_fields_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().model_fields_schema(schema)
        result["required"] = [key for key in result.get("required", []) if key != "kind"]
        return result


@cache
def _docstrings_of_fields(section: type) -> dict[str, str]:
    """pydantic can collect these too, but on import, which would slow the start of every command."""
    [definition] = ast.parse(inspect.getsource(section)).body
    found = {}
    for pair in itertools.pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = inspect.cleandoc(text)
    return found


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    described = Settings.model_json_schema(schema_generator=_AsTyped)
    print(json.dumps({"$schema": _AsTyped.schema_dialect, **described, "title": "priorwatch"}, indent=2))
