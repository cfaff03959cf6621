import subprocess
import sys

from tests.rig import station as rig

station = rig.station

TERMINATED_WHILE_COPYING = """
import os, signal
from priorwatch.cli import main
os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)
main()
"""


async def test_a_backup_that_is_terminated_leaves_nothing(station, tmp_path):
    folder = tmp_path / "backups"
    folder.mkdir()
    command = [sys.executable, "-c", TERMINATED_WHILE_COPYING, "backup", station.start().config, folder / "copy.db"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "was not written" in done.stderr, list(folder.iterdir())) == (1, True, [])
