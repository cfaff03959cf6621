"""A report as one HTML file."""

from collections.abc import Iterator
from html import escape

from priorwatch.daemon.report.content import Report
from priorwatch.daemon.report.section import SUMMARY_COLUMNS, StreamSection
from priorwatch.daemon.report.style import POLICY, STYLE
from priorwatch.daemon.report.tables import table
from priorwatch.daemon.report.words import moment
from priorwatch.engine.output.sentences import counted

MOST_POINTS, FEWEST_POINTS, SHARED_POINTS = 1400, 200, 200_000
"""Of one chart, and of all."""

METHOD = (
    "Every reading counts, also one that came late or during a pause. A reading stands until the next, so the time "
    "beyond the limit runs from a reading that is beyond it to the next that is not, whether or not an alarm was "
    "raised. Each day has its own part of a gap. A chart shows real readings, among them the lowest and the highest."
)


def document(report: Report) -> Iterator[str]:
    days = sorted({day.day for stream in report.streams for day in stream.days})
    dates = dict.fromkeys(str(report.calendar.date_of(day)) for day in days[:1] + days[-1:])
    title = f"Monitoring record{', ' if dates else ''}{' to '.join(dates)}"
    zone, time = report.zone.info, report.snapshot.time
    facts = [counted(len(report.streams), "stream"), f"times in {escape(str(zone))}"]
    facts.append(f"recorded by priorwatch up to {moment(time, zone)}" if time else "")
    yield (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n<title>{title}</title>\n'
        f"<style>{STYLE}</style>\n<body>\n"
        f'<header><h1>{title}</h1><p class="soft">{" · ".join(filter(None, facts))}</p></header>\n'
    )
    sections = [StreamSection(report, stream, number) for number, stream in enumerate(report.streams)]
    if sections[1:]:
        yield table(SUMMARY_COLUMNS, [section.summary() for section in sections])
    yield f'<p class="soft">{METHOD}</p>\n'
    most = max(FEWEST_POINTS, min(MOST_POINTS, SHARED_POINTS // max(1, len(sections))))
    for section in sections:
        yield "".join(section.parts(most))
    yield '<footer class="sign"><span>Checked by</span><span>Date</span><span>Signature</span></footer>\n</html>\n'
