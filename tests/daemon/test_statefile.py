import sqlite3
from contextlib import closing

import pytest

from priorwatch.config.load import load
from priorwatch.daemon.start import started
from priorwatch.daemon.state.file import StateError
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
        (by_sql("PRAGMA user_version = 3"), "from a newer priorwatch"),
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


async def test_a_backup_taken_while_it_runs_opens(config, tmp_path):
    async with started(config):
        by_sql(f"VACUUM INTO '{tmp_path}/backup.db'")(config.settings.state)
    (tmp_path / "backup.db").replace(config.settings.state)
    async with started(config) as service:
        assert [stream.maths.seq for stream in service.engine.streams()] == [1]
