"""`python shifted.py FILE ARGUMENTS` runs priorwatch on a clock that is as many seconds ahead as that file says."""

import sys
import time
from pathlib import Path

from priorwatch.daemon import clock

if __name__ == "__main__":
    ahead = Path(sys.argv.pop(1))
    clock.SYSTEM_CLOCK = lambda: time.time() + float(ahead.read_text())

    from priorwatch.cli import main

    main()
