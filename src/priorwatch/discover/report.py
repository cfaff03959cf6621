"""What was heard, in words."""

from collections.abc import Sequence

from priorwatch.discover.heard import Census
from priorwatch.discover.proposals import Proposal, left_out
from priorwatch.engine.decode.numbers import printable
from priorwatch.engine.output.columns import aligned
from priorwatch.engine.output.sentences import counted

MOST_ROWS = 40


def progress(census: Census) -> str:
    return f"Heard {counted(census.messages, 'message')} on {counted(len(census.topics), 'topic')}"


def findings(census: Census, proposals: Sequence[Proposal]) -> str:
    """A table of the monitors, and what they do not cover."""
    rows = [("monitor", "topic", "sensors", "example")]
    rows += [(p.name, p.topic, str(p.sensors()), p.example()) for p in proposals[:MOST_ROWS]]
    lines = [f"{progress(census)}.", "", *aligned(rows, "<<<<", indent="", widest=60)]
    if len(proposals) > MOST_ROWS:
        lines.append(f"and {len(proposals) - MOST_ROWS:,} more")
    return "\n".join(map(printable, [*lines, "", *_gaps(census, proposals)]))


def why_nothing(census: Census, filters: Sequence[str]) -> str:
    if not census.messages:
        lines = [
            f"Nothing was heard on {', '.join(filters)}, so no config was written.",
            "Some sensors report only every few minutes: try more --seconds, and check what this user may read.",
        ]
    else:
        lines = [f"{progress(census)}, but no sensor's readings, so no config was written.", *_gaps(census, [])]
    return "\n".join(map(printable, lines))


def _gaps(census: Census, proposals: Sequence[Proposal]) -> list[str]:
    lines = [f"Not read: {topic}: {cause}" for cause, topic in census.unreadable.items()]
    lines += [f"Left out {cause}: {', '.join(fields)}" for cause, fields in left_out(census, proposals).items()]
    if census.is_full:
        lines.append("There was more than init keeps track of: use --topic to take one part of the broker at a time.")
    return lines
