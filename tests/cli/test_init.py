"""How `init` fails before it hears anything. tests/e2e/test_init.py gives it a broker."""

import os
import socket
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("zone", "options", "problem"),
    [
        ("CET-1CEST,M3.5.0,M10.5.0/3", [], "Cannot connect to mqtt://127.0.0.1"),
        ("UTC", ["--username", "sam", "--password-file", "~no-such-user/secret"], "--password-file cannot be read"),
    ],
)
def test_a_nameless_zone_or_an_unknown_home_gives_no_traceback(zone, options, problem):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"mqtt://127.0.0.1:{deaf.getsockname()[1]}"
        command = [sys.executable, "-m", "priorwatch", "init", "--url", url, "-o", "-", *options]
        result = subprocess.run(command, env=os.environ | {"TZ": zone}, capture_output=True, text=True)
    assert result.stderr.startswith(problem), result.stderr
