"""What was heard, in words."""

from collections.abc import Sequence

from priorwatch.discover.heard import Census
from priorwatch.discover.proposals import Proposal, left_out
from priorwatch.engine.decode.numbers import printable
from priorwatch.engine.output.sentences import counted

MOST_ROWS = 40


def progress(survey: Census) -> str:
    return f"Heard {counted(survey.messages, 'message')} on {counted(len(survey.topics), 'topic')}"


def findings(survey: Census, proposals: Sequence[Proposal]) -> str:
    """A table of the monitors, and what they do not cover."""
    rows = [("monitor", "topic", "sensors", "example")]
    rows += [(p.name, p.topic, str(p.sensors()), p.example()) for p in proposals[:MOST_ROWS]]
    widths = [min(60, max(map(len, column))) for column in zip(*rows, strict=True)]
    lines = [f"{progress(survey)}.", ""]
    lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if len(proposals) > MOST_ROWS:
        lines.append(f"and {len(proposals) - MOST_ROWS:,} more")
    return "\n".join(map(printable, [*lines, "", *_gaps(survey, proposals)]))


def why_nothing(survey: Census, filters: Sequence[str]) -> str:
    if not survey.messages:
        lines = [
            f"Nothing was heard on {', '.join(filters)}, so no config was written.",
            "Some sensors report only every few minutes: try more --seconds, and check what this user may read.",
        ]
    else:
        lines = [f"{progress(survey)}, but no sensor's readings, so no config was written.", *_gaps(survey, [])]
    return "\n".join(map(printable, lines))


def _gaps(survey: Census, proposals: Sequence[Proposal]) -> list[str]:
    lines = [f"Not read: {topic}: {cause}" for cause, topic in survey.unreadable.items()]
    lines += [f"Left out {cause}: {', '.join(fields)}" for cause, fields in left_out(survey, proposals).items()]
    if survey.is_full:
        lines.append("There was more than init keeps track of: use --topic to take one part of the broker at a time.")
    return lines
