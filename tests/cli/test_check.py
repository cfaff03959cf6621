"""`check` and `schema`, on every config that is shipped or shown."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML
from scipy import stats
from typer.testing import CliRunner

from priorwatch.cli import app

ROOT = Path(__file__).parents[2]
FILES = [*ROOT.glob("examples/**/*.yaml"), *ROOT.glob("docker/*.yaml"), ROOT / "src/priorwatch/demo/monitors.yaml"]
CONFIGS = {str(path.relative_to(ROOT)): path.read_text() for path in FILES} | {
    f"{page.name}:{i}": block
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    for i, block in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL))
}


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def schema():
    described = json.loads(run("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(described)
    return jsonschema.Draft202012Validator(described)


@pytest.mark.parametrize("name", sorted(CONFIGS))
def test_it_passes_check_and_fits_the_schema(name, schema, tmp_path):
    (tmp_path / "c.yaml").write_text(CONFIGS[name])
    result, plain = run("check", tmp_path / "c.yaml"), YAML(typ="safe").load(CONFIGS[name])
    assert result.exit_code == 0, result.output
    assert result.stdout.count("  Decides ") == len(plain["monitors"])
    schema.validate(plain)


@pytest.mark.parametrize("monitor", [{"topik": "a"}, {"topic": "a", "test": {"kind": "limit", "above": "warm"}}])
def test_the_schema_catches_slips(schema, monitor):
    assert not schema.is_valid({"monitors": {"m": monitor}})


def test_two_densities_get_their_region_and_errors():
    edge = 1.35956
    false_alarm, miss = 2 * stats.norm.sf(edge), 1 - 2 * stats.norm.sf(edge / 2)
    said = run("check", ROOT / "examples/textbook.yaml").stdout
    assert f"x < -{edge} or x > {edge}" in said
    assert (
        f"P(false alarm) = {false_alarm:.4g}, P(miss) = {miss:.4g}, expected cost {(false_alarm + miss) / 2:.4g}"
        in said
    )


def test_a_cold_chain_in_words():
    said = " ".join(run("check", ROOT / "examples/cold-chain.yaml").stdout.split())
    assert "Healthy (H0) means at most -15 °C" in said
    assert "P(H1), is over 4.762%" in said
    assert "raises the alarm after 15m (16 readings). Trouble that comes and goes must last 15m longer" in said
    assert "not judged while shop/freezer/+/defrost is true, and for 20m after that. Judging resumes after 40m" in said
    assert "ice-cream-*: Healthy (H0) means at most -18 °C" in said
    assert "no reading for 10m. It expects to hear from aisle-1, aisle-2." in said


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_bad_config_exits_2_with_no_traceback(tmp_path, command):
    (tmp_path / "c.yaml").write_text("monitors:\n  m: {topik: a}")
    result = run(command, tmp_path / "c.yaml")
    assert result.exit_code == 2
    assert result.stderr == f"{tmp_path}/c.yaml:2: monitors.m.topik: unknown key; did you mean `topic`?\n"


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ("test: {to: open}, model: mean", "model.sd: is required"),
        ("test: {to: open}, model: normal", "model.kind: the `share` model and the `equals` test go only together"),
        ("test: {to: open}, rate: 1h", "rate: is for counters"),
        ("test: {kind: equals}", "test.to: is required"),
        ("test: {above: 1, of: sd, within: 1d}", "test.within: cannot forecast an sd"),
        ("wrap: 360, test: {above: 20}", "wrap: needs two limits less than a turn apart"),
        ("wrap: 360, value: [a, b]", "wrap: is for a single angle"),
        ("alarm: {clear_margin: 1}", "alarm.clear_margin: is only for a `limit` test"),
        ("test: {below: 2, above: 8}, alarm: {clear_margin: 3}", "alarm.clear_margin: must be under 3"),
        ("pause: {is: true}", "pause: needs the signal's `topic`"),
        ("pause: {topic: a/+/+, is: true}", "pause.topic: has too many wildcards to name a stream"),
        ("pause: {value: a, is: {}}", "pause.is: a limit needs `above`, `below` or both"),
        ("pause: {value: a, is: {under: 1}}", "pause.is.under: unknown key"),
        ("streams: {a: {test: {above: 1}}}", "streams.a.test.above: unknown key"),
        ("test: {above: 1}, streams: {a: {test: anomaly}}", "streams.a.test.kind: cannot change"),
        ("test: {above: 1}, streams: {a: {test: {below: 2}}}", "streams.a.test.below: must be less than `above`"),
        ("streams: {a: {topic: b}}", "streams.a.topic: unknown key"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(tmp_path, keys, problem):
    (tmp_path / "c.yaml").write_text(f"monitors:\n  m: {{topic: s/+, {keys}}}")
    result = run("check", tmp_path / "c.yaml")
    assert (result.exit_code, f"monitors.m.{problem}" in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    ("keys", "warns"),
    [
        ({"id": "n"}, True),
        ({"where": {"n": "flow"}}, True),
        ({"id": "n", "format": "senml"}, False),
        ({"id": "n", "format": "json"}, False),
        ({"id": "id"}, False),
    ],
)
def test_the_keys_of_senml_with_no_format_get_a_warning(tmp_path, keys, warns):
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps({"monitors": {"m": {"topic": "a", "each": ".", "value": "v"} | keys}}))
    assert ("Give it `format: senml`" in run("check", config).stdout) == warns
