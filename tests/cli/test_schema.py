import json

from typer.testing import CliRunner

from priorwatch.cli import app


def test_keys_are_described_also_where_they_are_inherited_or_have_another_name_in_the_source():
    sections = json.loads(CliRunner().invoke(app, ["schema"]).stdout)["$defs"]
    assert sections["InputSettings"]["properties"]["format"]["description"] == "How payloads are written."
    assert "lasted this long" in sections["AlarmSettings"]["properties"]["for"]["description"]
