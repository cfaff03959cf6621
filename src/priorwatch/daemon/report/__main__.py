"""Writes the printable report to standard output. The page runs this, so that making one never holds up a reading.

Its argument is a JSON list: the state file, and then the fields of a `Selection`.
"""

import json
import os
import sys
from datetime import UTC
from pathlib import Path

from priorwatch.daemon.history.snapshot import Selection, snapshot_of
from priorwatch.daemon.report.content import Report
from priorwatch.daemon.report.document import document
from priorwatch.daemon.state.file import StateError


def main() -> None:
    os.nice(10)
    state, *selection = json.loads(sys.argv[1])
    try:
        with snapshot_of(Path(state)) as snapshot:
            report = Report(snapshot, Selection(*selection), snapshot.engine.zone.info if snapshot.engine else UTC)
            sys.stdout.buffer.writelines(part.encode() for part in document(report))
    except StateError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
