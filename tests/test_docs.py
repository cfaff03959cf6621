"""The docs' code runs and their links lead somewhere. tests/cli/test_check.py checks their configs."""

import math
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from priorwatch.cli import app
from priorwatch.core.anomaly.odds import log_odds, surprise_of

ROOT = Path(__file__).parents[1]
pages = pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("name", ["alarms.md", "anomaly.md"])
def test_what_check_is_shown_to_say(name, tmp_path, monkeypatch):
    page = (ROOT / "docs" / name).read_text()
    monkeypatch.chdir(tmp_path)
    Path("priorwatch.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    command, shown = re.search(r"```console\n\$ priorwatch (.*?)\n(.*?)```", page, re.DOTALL).groups()
    said = CliRunner().invoke(app, command.split()).stdout
    for line in re.split(r"\n(?=  \w)", shown):
        assert " ".join(line.split()) in " ".join(said.split())


def test_the_odds_in_the_methods_are_the_engines():
    [code], names = re.findall(r"```python\n(.*?)```", (ROOT / "docs/methods.md").read_text(), re.DOTALL), {}
    exec(code, names)
    e = names["e"]
    surprise = surprise_of((e["value"] - e["centre"]) / e["scale"], e["dof"])
    assert names["odds"] == pytest.approx(math.exp(log_odds(surprise, e["prior_h1"])), rel=1e-3)
