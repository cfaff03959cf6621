"""What a stream's card says. It is true at the moment of asking, where an alarm's message is true of its own time."""

import math
from typing import Any

from priorwatch.core.hypotheses.findings import LimitFinding
from priorwatch.core.reading import show
from priorwatch.daemon.web.charts import chart_of
from priorwatch.engine.inputs.unread import Unread
from priorwatch.engine.lifecycle import ALARM, UNHEARD
from priorwatch.engine.output import sentences
from priorwatch.engine.output.listing import shown_label, shown_state, unread_of
from priorwatch.engine.record.chart import Chart, channel_count
from priorwatch.engine.record.point import Point
from priorwatch.engine.watched import WatchedStream

TAKE_UP_EDIT = "restart the daemon or send it SIGHUP"


def card_of(stream: WatchedStream, points: list[Point], channel: int | None = None) -> dict[str, Any]:
    """`channel` is the one to draw, if someone has chosen one."""
    status, unread, crossing = stream.status, unread_of(stream), _crossing(stream)
    blamed = stream.chronicle.blamed_channel()
    count = channel_count(stream.rule)
    usual = count - 1 if stream.rule.peers is not None else blamed or 0
    drawn = channel if channel is not None and channel < count else usual
    value, value_time = _value(stream, blamed)
    name = shown_label(stream.rule, stream.id.label)
    return {
        "label": stream.id.label,
        "name": name,
        "state": shown_state(stream),
        "since": None if status.state == UNHEARD else status.since,
        "severity": stream.rule.severity,
        "acknowledged": status.acknowledged_at and {"by": status.acknowledged_by, "time": status.acknowledged_at},
        "acknowledged_earlier_by": _acknowledged_earlier_by(stream),
        "note": stream.chronicle.episode and stream.chronicle.episode.note,
        "muted_until": status.muted_until,
        "pending_until": stream.pending_until(),
        "pause": _pause(stream),
        "crossing": crossing,
        "last_heard": stream.last_heard(),
        "quiet": status.quiet,
        "unread": unread and {"time": unread.time, "remedy": _remedy(unread)},
        "can_accept": stream.rule.can_accept,
        "message": name + _message(stream, unread, crossing, blamed),
        "value": value,
        "value_time": value_time,
        "channels": _signals(stream, points, drawn) if stream.rule.compared_with else _channels(stream, blamed, drawn),
        "chart": chart_of(stream, points, drawn, crossing is not None),
    }


def _acknowledged_earlier_by(stream: WatchedStream) -> str | None:
    """Who did so before the alarm escalated. An unsigned note is theirs."""
    episode, status = stream.chronicle.episode, stream.status
    return episode.acknowledged_by if episode and episode.acknowledged_by != status.acknowledged_by else None


def _value(stream: WatchedStream, blamed: int | None) -> tuple[str, float | None]:
    """The latest reading, judged or not, and its time. Of a vector it is the channel that is to blame, if one is."""
    last, rule = stream.judge.latest(), stream.rule
    if not last.values:
        return "", None
    if last.sent is not None:
        return sentences.as_sent(last.sent, rule.unit), last.time or None
    if blamed is not None:
        return f"{rule.channel_names[blamed]} {sentences.values([last.values[blamed]], rule.unit)}", last.time or None
    return "" if len(last.values) > 1 else sentences.values(last.values, rule.unit), last.time or None


def _channels(stream: WatchedStream, blamed: int | None, drawn: int) -> list[dict[str, Any]]:
    """Those of a vector, beginning with the one to blame."""
    rule, values = stream.rule, stream.judge.latest().values
    if len(values) < 2:
        return []
    channels = [
        {
            "index": index,
            "name": name,
            "value": sentences.values([value], rule.unit),
            "blamed": index == blamed,
            "drawn": index == drawn if rule.has_distance else None,
        }
        for index, (name, value) in enumerate(zip(rule.channel_names, values, strict=True))
    ]
    return sorted(channels, key=lambda channel: not channel["blamed"])


def _signals(stream: WatchedStream, points: list[Point], drawn: int) -> list[dict[str, Any]]:
    """What the last of these points was compared with."""
    chart, last = Chart(stream.rule), points[-1].verdict if points else None
    values = last.channels if last and last.channels else [math.nan] * len(chart.channels)
    return [
        {
            "index": index,
            "name": name,
            "value": "–" if math.isnan(value) else show(value, unit, digits=4),
            "blamed": False,
            "drawn": index == drawn,
        }
        for index, (name, value, unit) in enumerate(zip(chart.channels, values, chart.channel_units, strict=True))
    ]


def _message(stream: WatchedStream, unread: Unread | None, crossing: dict[str, Any] | None, blamed: int | None) -> str:
    """What follows the stream's name."""
    status, value = stream.status, stream.narrator().value()
    if unread is not None:
        last = f"Its last reading was {value}" if value else "It has never given a reading"
        stands = f", and its alarm ({status.cause}) stands" if status.state == ALARM else ""
        return f" sends messages with no reading in them: {unread.what}. {last}{stands}."
    is_heading = stream.last.h1 and stream.last.cause.startswith("heading")
    if crossing is not None and is_heading and not (status.quiet or stream.judge.is_paused()):
        return f" reads {value}, and is {stream.last.cause} of {crossing['limit']}."
    message = stream.sentence_now().removeprefix(stream.id.label)
    if blamed is not None and value:
        named = f"{sentences.values([stream.values[blamed]], stream.rule.unit)} on {stream.rule.channel_names[blamed]}"
        message = message.replace(value, named, 1)
    return message


def _remedy(unread: Unread) -> str:
    if unread.lacks_field:
        return (
            f"If the field has been renamed, whoever keeps the config should change `value`, and then {TAKE_UP_EDIT}."
        )
    return "The messages get through, so whoever looks after the sensor should check it."


def _pause(stream: WatchedStream) -> dict[str, Any] | None:
    if not stream.judge.is_paused():
        return None
    why, until = stream.pause_now() or ("the next reading will be judged", None)
    return {"why": why, "until": until}


def _crossing(stream: WatchedStream) -> dict[str, Any] | None:
    """When it will reach a limit, if it is heading for one and its last reading still lies on that course."""
    eta, course = stream.maths.test.eta(), stream.forecast()
    if eta is None or not course or not 0.0 < eta[0] <= course[-1][0] - stream.time:
        return None
    finding = stream.maths.test.finding(stream.maths.model)
    if isinstance(finding, LimitFinding) and finding.is_set_back:
        return None
    limit = stream.maths.test.limits()[-1 if course[-1][1] > course[0][1] else 0]
    time, earliest, latest = (stream.time + ahead for ahead in eta)
    return {"limit": show(limit, stream.rule.unit), "time": time, "earliest": earliest, "latest": latest}
