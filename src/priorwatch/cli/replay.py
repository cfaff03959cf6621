"""`priorwatch replay`"""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import orjson
import typer

from priorwatch.cli.exits import ConfigArgument, load_or_fail
from priorwatch.engine.messages import KINDS, Message


def replay(config: ConfigArgument, file: Path, only: Annotated[str, typer.Option()] = ",".join(KINDS)) -> None:
    """Run the engine on recorded data."""
    engine = load_or_fail(config, connects=False).settings.engine(frozenset(only.split(",")))
    for line in file.open("rb"):
        row = orjson.loads(line)
        time = row["tst"] if isinstance(row["tst"], int | float) else datetime.fromisoformat(row["tst"]).timestamp()
        engine.receive(Message(row["topic"], row["payload"].encode(), 0, bool(row.get("retain")), time))
        for m in engine.outputs.take()[0]:
            sys.stdout.buffer.write(b'{"topic":%b,"payload":%b}\n' % (orjson.dumps(m.topic), m.payload))
