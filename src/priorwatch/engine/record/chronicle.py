"""One stream's episodes, as they happen."""

import math
from typing import Final

from priorwatch.core.alarm import Alarm
from priorwatch.core.reading import or_nan
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.stream import Decision
from priorwatch.engine.context import Context
from priorwatch.engine.events import EpisodeChanged, StreamId
from priorwatch.engine.lifecycle import ALARM, TROUBLE, Status
from priorwatch.engine.output.sentences import as_sent, moment
from priorwatch.engine.record.chart import Chart, value_of
from priorwatch.engine.record.episode import NO_NAME, WRONG_CLOCK, Episode
from priorwatch.engine.record.excursion import Excursion

LONGEST_MESSAGE: Final = 300
LONGEST_NOTES: Final = 2000
LONGEST_WORD: Final = 16

UNKNOWN_WORDS: Final = ("fine", "trouble")
_PAIRS: Final = [("open", "closed"), ("on", "off"), ("true", "false"), ("1", "0")]
_OPPOSITES: Final = dict(_PAIRS + [(second, first) for first, second in _PAIRS])


class Chronicle(Stateful):
    """It emits `EpisodeChanged` when an episode starts, gets worse, is acknowledged and ends."""

    layout = Layout("chronicle", 1, "episode _excursion _words")

    def __init__(self, stream: StreamId, context: Context) -> None:
        self.episode: Episode | None = None
        self._excursion: Excursion | None = None
        self._words: list[str] | None = None  # What a sensor of words says when fine, and when not.
        self._stream = stream
        self._context = context

    def take(
        self, time: float, values: list[float | None], before: list[float | None], decision: Decision, alarm: Alarm
    ) -> None:
        """A reading has been judged, and the `alarm` told of it. `before` is the reading before it."""
        excursion = self._excursion
        if not (alarm.is_stirred() or decision.h1 or self._is_odd(values, decision)):
            if self.episode is None or self.episode.state != ALARM:
                self._excursion = None
            return
        if excursion is None:
            expected = decision.expected
            usual = self._numbers(before or values, None) if expected is None else [(expected[0] + expected[1]) / 2.0]
            excursion = self._excursion = Excursion(time, usual)
        excursion.lag = self._context.clock.wall() - time
        if decision.h1:
            excursion.blame(decision, self.episode is not None and self.episode.state == ALARM)
        if excursion.include(self._numbers(values, decision.distance)):
            self._tell_if_worse(excursion)

    def take_unjudged(self, time: float, values: list[float | None]) -> None:
        """A reading that is paused or late begins nothing, but it may be the worst of an alarm."""
        excursion, episode = self._excursion, self.episode
        in_alarm = episode is not None and episode.state == ALARM and time >= episode.began
        if in_alarm and excursion is not None and excursion.include(self._numbers(values, None)):
            self._tell_if_worse(excursion)

    def _is_odd(self, values: list[float | None], decision: Decision) -> bool:
        """Whether the reading is beyond a limit or outside what was expected, though it has decided nothing yet."""
        rule, value, expected = self._stream.rule, values[0], decision.expected
        if rule.vector or value is None:
            return False
        if expected is not None:
            return not expected[0] <= value <= expected[1]
        return rule.subject != "sd" and bool(rule.example.test.plain_verdict(value))

    def _numbers(self, values: list[float | None], distance: float | None) -> list[float]:
        """The number that is drawn. Where that is a distance, the channels come before it."""
        rule = self._stream.rule
        if rule.has_distance:
            return [*[or_nan(value) for value in values], or_nan(distance)]
        return [value_of(rule, values)]

    def note_word(self, word: object, is_trouble: bool) -> None:
        """Points do not keep their words, so a side that has had two different ones is called by neither."""
        words = self._words = self._words or ["", ""]
        said = as_sent(word, "")[:LONGEST_WORD] if isinstance(word, (str, bool, int, float)) else ""
        known = words[is_trouble]
        if said != known:
            words[is_trouble] = UNKNOWN_WORDS[is_trouble] if known and said.lower() != known.lower() else said

    def words(self) -> tuple[str, str]:
        """What a sensor of words says when it is fine, and when it is not, as far as that is known."""
        fine, bad = self._words or ["", ""]
        return fine or _OPPOSITES.get(bad.lower(), UNKNOWN_WORDS[0]), bad or _OPPOSITES.get(
            fine.lower(), UNKNOWN_WORDS[1]
        )

    def blamed_channel(self) -> int | None:
        return None if self._excursion is None else self._excursion.channel

    def follow(self, status: Status, values: list[float | None], heard: float | None) -> None:
        """The stream has announced this. `values` are its last reading, and `heard` is when that came."""
        if self.episode is not None and (self.episode.state, self.episode.start) != (status.state, status.since):
            self._end(status.since + self._shift(self.episode.start, self.episode.noticed) - self._shift(status.since))
        if status.state not in TROUBLE:
            return
        episode = self.episode
        if episode is None:
            episode = self.episode = self._new_episode(status, values, heard)
        elif episode.acknowledged_at is not None or status.acknowledged_at is None:  # The first stays on record.
            return
        episode.acknowledged_by, episode.acknowledged_at = status.acknowledged_by, status.acknowledged_at
        self._tell(episode)

    def resume(self, status: Status, values: list[float | None], heard: float | None) -> None:
        """The stream announced this before it had a chronicle."""
        if status.state in TROUBLE:
            episode = self.episode = self._new_episode(status, values, heard)
            episode.noticed = episode.start
            episode.acknowledged_by, episode.acknowledged_at = status.acknowledged_by, status.acknowledged_at

    def _new_episode(self, status: Status, values: list[float | None], heard: float | None) -> Episode:
        stream = self._stream
        episode = Episode(stream.rule.name, stream.name, status.state, status.since)
        episode.noticed = self._context.clock.wall()
        episode.reason, episode.severity = status.cause or status.reason or "", status.severity
        episode.message = status.message[:LONGEST_MESSAGE]
        if status.state != ALARM:
            episode.began = min(heard or episode.start, episode.start)
            return episode
        if self._excursion is None and values:  # No reading led up to it: the settings were edited.
            numbers = self._numbers(values, None)
            self._excursion = Excursion(episode.start, numbers)
            self._excursion.include(numbers)
        if self._excursion is not None:
            episode.began = min(self._excursion.began + self._shift(episode.start), episode.start)
            self._update_extreme(episode, self._excursion)
        return episode

    def _shift(self, time: float, noticed: float | None = None) -> float:
        """How far the clock that gave this time is ahead of the sensor's.

        A timer gives the daemon's time and a reading the sensor's, but an episode's times must be on one clock.
        """
        lag = 0.0 if self._excursion is None else self._excursion.lag
        is_own = (self._context.clock.wall() if noticed is None else noticed) - time < lag / 2
        return lag if lag > WRONG_CLOCK and is_own else 0.0

    def _update_extreme(self, episode: Episode, excursion: Excursion) -> bool:
        """Return whether it has changed."""
        rule, channel, before = self._stream.rule, excursion.channel, episode.extreme
        chart = Chart(rule)
        if chart.is_match:  # Readings are not more or less, but only the wrong word.
            return False
        episode.quantity, episode.unit = chart.quantity, chart.unit
        if not chart.is_distance:
            episode.extreme = excursion.worst(0, chart.below, chart.above)
        elif channel is None:
            episode.extreme = excursion.worst(len(rule.held), -math.inf, 0.0)
        else:
            episode.extreme = excursion.worst(channel, math.nan, math.nan)
            episode.quantity, episode.unit = chart.channels[channel], rule.unit
        if rule.wrap and episode.extreme is not None:
            episode.extreme %= rule.wrap
        return episode.extreme != before

    def _tell_if_worse(self, excursion: Excursion) -> None:
        episode = self.episode
        if episode is not None and episode.state == ALARM and self._update_extreme(episode, excursion):
            self._tell(episode)

    def recall(self, stored: Episode) -> None:
        """Take over what history knows of the present episode, which may have started before a chronicle was kept."""
        episode, excursion, rule = self.episode, self._excursion, self._stream.rule
        if episode is None:
            return
        episode.began, episode.noticed = stored.began, stored.noticed
        episode.reason, episode.severity, episode.message = stored.reason, stored.severity, stored.message
        if excursion is not None and stored.extreme is not None and stored.quantity == Chart(rule).quantity:
            channels = [math.nan] * len(rule.held) if rule.has_distance else []
            if not rule.wrap and excursion.include([*channels, stored.extreme]):
                self._update_extreme(episode, excursion)

    def note_if_acknowledged_before(self, by: str | None, cause: str) -> None:
        """An alarm that has escalated is acknowledged anew. The first stays on record, and this joins the notes."""
        if self.episode is not None and self.episode.acknowledged_at is not None:
            when = moment(self._context.clock.wall(), self._context.zone.info)
            self.add_note(by, f"acknowledged its escalation ({cause}) at {when}")

    def add_note(self, by: str | None, note: str) -> None:
        """Each is signed, but for an episode's first note if that is from the first to acknowledge it."""
        episode = self.episode
        if episode is None or not note:
            return
        is_first = by == episode.acknowledged_by and episode.note in ("", note)
        signed = note if is_first else f"{by or NO_NAME}: {note}"
        if not f"; {episode.note}".endswith(f"; {signed}"):
            episode.note = (f"{episode.note}; {signed}" if episode.note else signed)[:LONGEST_NOTES]
            self._tell(episode)

    def end_now(self) -> None:
        """Its stream is going. The end is on the clock that the start was on."""
        if self.episode is not None:
            self._end(self.episode.on_its_clock(self._context.clock.wall()))

    def _end(self, time: float) -> None:
        episode, self.episode = self.episode, None
        if episode is not None:
            episode.end = max(episode.start, time)
            self._context.emit(EpisodeChanged(episode))
            if episode.state == ALARM:
                self._excursion = None

    def _tell(self, episode: Episode) -> None:
        self._context.emit(EpisodeChanged(episode.copy()))

    def blank(self, field: str) -> Stateful | None:
        return Episode(self._stream.rule.name, self._stream.name) if field == "episode" else Excursion(0.0, [])
