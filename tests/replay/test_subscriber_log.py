"""What `mosquitto_sub -v` prints cannot be replayed, and the error says how to record."""

import pytest
from typer.testing import CliRunner

from priorwatch.cli import app


@pytest.mark.parametrize("payload", ["-18.1", '{"t":-18.1,"rh":40}'])
@pytest.mark.parametrize(
    "time", ["", "2026-03-14T09:00:00+0100 ", "[2026-03-14 09:00:00] ", "1773475200.5 ", "Mar 14 09:00:00 "]
)
def test_a_subscribers_log_is_named(tmp_path, time, payload):
    (tmp_path / "config.yaml").write_text("monitors: {m: {topic: kitchen/+, value: t}}")
    (tmp_path / "input.log").write_text(f"{time}kitchen/chest {payload}\n" * 4)
    result = CliRunner().invoke(app, ["replay", str(tmp_path / "config.yaml"), str(tmp_path / "input.log")])
    assert result.exit_code != 0 and "-F %j" in result.stderr
    assert ("keeps no times" in result.stderr) == (not time)
