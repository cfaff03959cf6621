"""`priorwatch learn`"""

import signal
from typing import Annotated

import typer

from priorwatch.cli import recordings
from priorwatch.cli.exits import FAILED, ConfigArgument, fail, load_or_fail, require_posix
from priorwatch.engine.output.sentences import counted
from priorwatch.learn.teacher import Teacher
from priorwatch.replay.recording import Unreadable, open_recording
from priorwatch.replay.terminal import Terminal

INTERRUPTED = 130


def learn(
    context: typer.Context,
    config: ConfigArgument,
    file: recordings.FileArgument,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite even what was learned more recently.")] = False,
    skip_broken: Annotated[bool, typer.Option("--skip-broken", help="Skip lines that cannot be read.")] = False,
    monitor: recordings.MonitorOption = None,
    encoding: recordings.EncodingOption = "utf-8",
    value: recordings.ValueOption = None,
    time: recordings.TimeOption = None,
    id: recordings.IdOption = None,
    match: recordings.MatchOption = None,
    stream: recordings.StreamOption = None,
    where: recordings.WhereOption = None,
    day_first: recordings.DayFirstOption = False,
    month_first: recordings.MonthFirstOption = False,
    year_first: recordings.YearFirstOption = False,
    decimal: recordings.DecimalOption = None,
) -> None:
    """Teach the state file from a recording, so that streams need not start from nothing. Nothing is published."""
    require_posix()
    from priorwatch.daemon.state.file import StateError
    from priorwatch.learn.state_copy import state_copy

    options, terminal, live = recordings.table_options(context), Terminal(), load_or_fail(config, connects=False)
    outcome = f"{live.settings.state} is unchanged."
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        fitted = options.settings(live.settings)
        with state_copy(live) as state:
            teacher = Teacher(state.engine, fitted, replace, terminal)
            with open_recording(file, recordings.codec(encoding), terminal) as recording:
                teacher.study(recording, options)
            if (problem := recording.problem()) and not skip_broken:
                raise Unreadable(f"{problem}: mend the file, or pass --skip-broken")
            terminal.say("\n".join(teacher.teach()))
            if not teacher.has_read():
                raise Unreadable(f"{recording.name}: holds no reading for this config")
            if teacher.taught:
                outcome = f"{live.settings.state} is intact: it has learned either the whole recording or none of it."
                state.put_back()
                outcome = f"Taught {counted(teacher.taught, 'stream')} in {live.settings.state}."
    except Unreadable as error:
        fail(f"{error}\n{outcome}")
    except (StateError, OSError) as error:
        fail(error, FAILED)
    except KeyboardInterrupt:
        fail(f"Interrupted. {outcome}", INTERRUPTED)
    finally:
        signal.signal(signal.SIGTERM, handler)
    terminal.say(outcome)
