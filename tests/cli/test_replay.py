"""The command's options, and its life as a process among pipes and terminals."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

from priorwatch.cli import app

COMMAND = [sys.executable, "-m", "priorwatch", "replay", "config.yaml"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
LINE = b'{"topic": "s", "payload": {"v": 1}, "tst": 1750000000}\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text("timezone: UTC\nmonitors: {m: {topic: s, value: v}}")
    Path("in.jsonl").write_bytes(LINE)


def replay(*arguments):
    return CliRunner().invoke(app, ["replay", "config.yaml", *arguments], catch_exceptions=False)


@pytest.mark.parametrize(
    ("options", "kinds"),
    [([], ["posterior", "decision", "alarm"]), (["--only", "alarm, decision"], ["decision", "alarm"])],
)
def test_only_picks_kinds_and_no_state_file_is_made(options, kinds):
    lines = replay("in.jsonl", *options).stdout.splitlines()
    assert [json.loads(line)["topic"] for line in lines] == [f"priorwatch/{kind}/m" for kind in kinds]
    assert {path.name for path in Path().iterdir()} == {"config.yaml", "in.jsonl"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "absent.csv: No such file or directory"),
        ("in.jsonl --only alarms", "--only: 'alarms' is no kind of message: choose from alarm, decision,"),
        ("in.jsonl --encoding hex", "--encoding: 'hex' is not known"),
        ("in.jsonl --day-first --month-first", "give only one of --day-first and --month-first"),
        ("in.jsonl --plot out.gif", "--plot: out.gif should end in .png or .svg"),
        ("in.jsonl --plot absent/out.png", "--plot: there is no folder absent"),
    ],
)
def test_bad_arguments(arguments, message):
    result = replay(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith(message)


def test_plot_without_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = replay("in.jsonl", "--plot", "out.png")
    assert result.exit_code == 2
    assert "--plot needs matplotlib" in result.stderr


def test_keeps_up_with_a_live_pipe_and_sums_up_when_interrupted():
    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([*COMMAND, "-", "--only", "decision"], preexec_fn=interruptible, **PIPES) as process:
        for seq in (1, 2):
            process.stdin.write(LINE)
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["payload"]["seq"] == seq
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        assert process.stderr.read().startswith(b"m: 2 readings")


def test_a_table_on_standard_input_into_a_closed_pipe():
    with subprocess.Popen([*COMMAND, "-"], **PIPES) as process:
        process.stdin.write(b"v\n" + b"1\n2\n" * 2000)
        process.stdin.close()
        assert json.loads(process.stdout.readline())["topic"] == "priorwatch/posterior/m"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(30)) == (b"", 0)


def test_a_long_file_shows_progress_on_a_terminal():
    Path("long.csv").write_text("v,note\n" + f"1,{'x' * 10_000}\n" * 110)
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, "long.csv"], stdout=subprocess.DEVNULL, stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # How Linux ends a terminal.
            while block := os.read(screen, 65536):
                shown += block
    os.close(screen)
    assert shown.index(b"Replaying") < shown.index(b"m: 110 readings")
    assert "Replaying" not in replay("long.csv").stderr
