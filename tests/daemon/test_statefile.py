import gzip
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from priorwatch.cli import app, exits
from priorwatch.config.load import load
from priorwatch.daemon.start import started
from priorwatch.daemon.state.file import StateError, open_state
from priorwatch.engine.messages import Message


@pytest.fixture
async def config(tmp_path):
    """One whose state file holds a stream."""
    (tmp_path / "config.yaml").write_text("{http: false, monitors: {m: {topic: t}}}")
    config = load(tmp_path / "config.yaml")
    async with started(config) as service:
        service.engine.receive(Message("t", b"1", time=service.engine.clock.wall()))
        service.stop()
        await service.run()
    return config


def by_sql(statement):
    def spoil(path):
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute(statement)

    return spoil


def by_bytes(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (by_bytes(lambda data: b"not a database" * 100), "is corrupt"),
        (by_bytes(lambda data: data[: len(data) // 2]), "is corrupt"),
        (by_bytes(lambda data: data[:3072] + b"\xff" * 2048 + data[5120:]), "is corrupt"),
        (by_bytes(lambda data: data.replace(b"still learning", b"still learnimg")), "checksum"),
        (by_sql("PRAGMA user_version = 4"), "from a newer priorwatch"),
        (by_sql("PRAGMA application_id = 1"), "not a priorwatch state file"),
    ],
)
async def test_an_unusable_file_stops_the_start_and_is_not_touched(config, spoil, cause):
    path = config.settings.state
    spoil(path)
    before = {file.name: file.read_bytes() for file in path.parent.iterdir()}
    with pytest.raises(StateError, match=cause):
        async with started(config):
            pass
    assert {file.name: file.read_bytes() for file in path.parent.iterdir()} == before


def backup(config, target):
    return CliRunner().invoke(app, ["backup", str(config.settings.state.with_name("config.yaml")), str(target)])


async def test_a_backup_taken_while_it_runs_is_private_and_opens(config, tmp_path):
    target = tmp_path / "it's a backup.db"
    async with started(config):
        assert backup(config, target).exit_code == 0
    assert target.stat().st_mode & 0o777 == 0o600
    target.replace(config.settings.state)
    async with started(config) as service:
        assert [stream.maths.seq for stream in service.engine.streams()] == [1]


def test_a_backup_overwrites_nothing_and_names_what_is_wrong(config, tmp_path):
    assert "exists" in backup(config, config.settings.state).stderr
    assert "cannot be written" in backup(config, tmp_path / "no folder/backup.db").stderr
    config.settings.state.unlink()
    assert "holds no state" in backup(config, tmp_path / "backup.db").stderr
    assert not (tmp_path / "backup.db").exists()


@pytest.mark.parametrize("was_open_to_all", [False, True])
def test_the_file_and_its_neighbours_are_private_and_fully_flushed(tmp_path, was_open_to_all):
    path = tmp_path / "state.db"
    if was_open_to_all:
        path.write_bytes(gzip.decompress(Path(__file__).with_name("format-1.db.gz").read_bytes()))
        (tmp_path / "state.db.lock").touch()
        for file in tmp_path.iterdir():
            file.chmod(0o644)
    with open_state(path) as store:
        modes = {file.name: file.stat().st_mode & 0o777 for file in tmp_path.iterdir()}
        assert store.database.execute("PRAGMA fullfsync").fetchone() == (1,)
    assert modes == {f"state.db{suffix}": 0o600 for suffix in ("", "-wal", "-shm", ".lock")}


@pytest.mark.parametrize("arguments", [["run", "c.yaml"], ["backup", "c.yaml", "copy.db"]])
def test_windows_is_told_in_one_line(monkeypatch, arguments):
    monkeypatch.setattr(exits, "sys", SimpleNamespace(platform="win32", stderr=None))
    result = CliRunner().invoke(app, arguments)
    assert (result.exit_code, result.output) == (1, "This command needs Linux, macOS or WSL.\n")
