"""The recipes in docs/devices.md read their example messages as the page says."""

import re
from pathlib import Path

import pytest

from priorwatch.config.load import load
from tests.rig.bench import Bench

PAGE = (Path(__file__).parents[1] / "docs/devices.md").read_text(encoding="utf-8")
RECIPES = re.findall(r"```text\n(\S+) (.*?)\n```\s+```yaml\n(.*?)```\s+The stream `(.*?)` reads (\S+)\.\n", PAGE, re.S)


def test_every_recipe_is_found():
    assert len(RECIPES) == PAGE.count("The stream `") == 9


@pytest.mark.parametrize(("topic", "payload", "config", "stream", "value"), RECIPES, ids=[r[0] for r in RECIPES])
def test_recipe(tmp_path, topic, payload, config, stream, value):
    (tmp_path / "config.yaml").write_text(config, encoding="utf-8")
    bench = Bench(load(tmp_path / "config.yaml").settings)
    payload = bytes.fromhex(payload[2:]) if payload.startswith("0x") else payload
    assert [reading[:2] for reading in bench.send(payload, topic)] == [(stream, float(value))]
    assert not any(m.stats.rejections or m.stats.bad_clocks for m in bench.engine.monitors.values())
