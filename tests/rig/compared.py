"""What an engine compares each reading with."""

from collections import defaultdict

from priorwatch.config.settings import Settings
from priorwatch.engine.events import ReadingJudged, StateChanged
from priorwatch.engine.messages import Message
from tests.rig.bench import encoded
from tests.rig.stories import MONDAY


def as_messages(story):
    return [Message(topic, encoded(x), 1, False, MONDAY + time) for time, topic, x in sorted(story, key=lambda m: m[0])]


class Compared:
    """For each stream, the (time, value, signals) of its readings and the (time, status) of its changes."""

    def __init__(self, monitor, story, end=0):
        settings = Settings.model_validate({"timezone": "UTC", "monitors": {"m": {"topic": "s/+", **monitor}}})
        self.engine, self.readings, self.changes = settings.engine(), defaultdict(list), defaultdict(list)
        for message in as_messages(story):
            self.engine.receive(message)
        self.engine.advance(MONDAY + end)
        self.stats = self.engine.monitors["m"].stats
        for event in self.engine.take_events():
            if type(event) is ReadingJudged:
                self.readings[event.stream.name].append((event.time - MONDAY, event.value, list(event.signals)))
            elif type(event) is StateChanged:
                self.changes[event.stream.name].append((event.status.time - MONDAY, event.status))

    def signals(self, stream="a"):
        return [signals for _, _, signals in self.readings[stream]]

    def medians(self, stream, start=0, end=float("inf")):
        return [signals[-1] for time, _, signals in self.readings[stream] if start <= time < end]

    def values(self, stream="", start=0, end=float("inf")):
        return [value for time, value, _ in self.readings[stream] if start <= time < end]
