"""What history holds in memory: the readings that are not yet in their streams' own rows of the state file.

A reading is `fresh` while the journal can still bring it back. When its stream is saved, the fresh readings are
digested: all are counted into stretches, and as many as there is room for are kept as points.
"""

import bisect
import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.engine.decode.times import Zone
from priorwatch.engine.events import EpisodeChanged, Event, ReadingHeard
from priorwatch.engine.record.chart import Chart, point_of
from priorwatch.engine.record.gaps import Gaps
from priorwatch.engine.record.point import BEYOND, POINT_SIZE, Point, pack_points, unpack_points, without_copies
from priorwatch.engine.record.stretches import Stretch, extend, pack_stretches, stretches_of, unpack_stretches
from priorwatch.engine.record.thinning import FEWEST_POINTS, thin
from priorwatch.engine.rule import Rule

FINEST_SPAN: Final = 10.0
"""A digest keeps two points for each span of so many seconds,"""

SPARE_POINTS: Final = 5000
"""and so many more, shared among its streams."""

AROUND_EDGE: Final = 60
"""So many readings on each side of an episode's start and end are kept as well, as far as SPARE_POINTS go again."""

MOST_HELD: Final = 400_000
"""Points, which are 10 MB. If more come than can be filed, each stream is thinned to its share of these."""


@mypyc_attr(acyclic=True)
class Digest:
    """Some readings of one stream: the `points` that are kept of them, and the figures of all. Both are packed."""

    def __init__(self, points: bytes, figures: bytes) -> None:
        self.points = points
        self.figures = figures

    def stretches(self) -> list[Stretch]:
        return unpack_stretches(self.figures)

    def add(self, later: "Digest") -> None:
        stretches = self.stretches()
        extend(stretches, later.stretches())
        self.points, self.figures = self.points + later.points, pack_stretches(stretches)


@mypyc_attr(acyclic=True)
class Fresh:
    """A stream's readings as they came, and the times at which its episodes started or ended."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.points = bytearray()
        self.edges: list[float] | None = None


class Unfiled:
    """Streams are known by their labels."""

    def __init__(self) -> None:
        self.held: dict[str, Digest] = {}
        self.held_points = 0
        self.gaps = Gaps()
        self._fresh: dict[str, Fresh] = {}
        self._edges = 0

    def take(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, ReadingHeard):
                label, point = event.stream.label, point_of(event)
                fresh = self._fresh.get(label)
                if fresh is None:
                    fresh = self._fresh[label] = Fresh(event.stream.rule)
                self.gaps.close(label, point)
                fresh.points.extend(point.pack())
            elif isinstance(event, EpisodeChanged):
                self._note_edge(event.episode.label, event.episode.end or event.episode.start)
            else:
                self.gaps.take(event)

    def _note_edge(self, label: str, time: float) -> None:
        fresh = self._fresh.get(label)
        if fresh is not None:
            edges = fresh.edges = fresh.edges or []
            if not edges or edges[-1] != time:
                edges.append(time)
                self._edges += 1

    def digest(self, zone: Zone, labels: list[str] | None = None) -> dict[str, Digest]:
        """What the fresh readings of these streams, or of all, come to. They stay fresh until `hold` is called."""
        spare = SPARE_POINTS // max(1, len(self._fresh))
        around = min(AROUND_EDGE, SPARE_POINTS // max(1, 2 * self._edges))
        charts: dict[Rule, Chart] = {}
        digests: dict[str, Digest] = {}
        for label in self._fresh if labels is None else labels:
            fresh = self._fresh.get(label)
            if fresh is None:
                continue
            chart = charts.get(fresh.rule)
            if chart is None:
                chart = charts[fresh.rule] = Chart(fresh.rule)
            points = without_copies(unpack_points(bytes(fresh.points)))
            for point in points:
                if chart.is_beyond(point.value):
                    point.flags |= BEYOND
            stretches = stretches_of(points, zone, chart.below, chart.above)
            most = FEWEST_POINTS + spare + 2 * math.ceil((points[-1].time - points[0].time) / FINEST_SPAN)
            if len(points) > most:
                points = thin(points, most, _near(points, fresh.edges or [], around))
            digests[label] = Digest(pack_points(points), pack_stretches(stretches))
        return digests

    def hold(self, digests: dict[str, Digest]) -> None:
        """These are on disk, so their streams have no fresh readings any more."""
        share = max(FEWEST_POINTS, MOST_HELD // max(1, len(self.held)))
        for label, digest in digests.items():
            fresh = self._fresh.pop(label, None)
            if fresh is not None and fresh.edges is not None:
                self._edges -= len(fresh.edges)
            held = self.held.setdefault(label, digest)
            self.held_points += len(digest.points) // POINT_SIZE
            if held is not digest:
                held.add(digest)
            count = len(held.points) // POINT_SIZE
            if self.held_points > MOST_HELD and count > 2 * share:
                held.points = pack_points(thin(unpack_points(held.points), share))
                self.held_points -= count - len(held.points) // POINT_SIZE

    def let_go(self, label: str) -> None:
        """What was held of this stream is filed."""
        self.held_points -= len(self.held.pop(label).points) // POINT_SIZE

    def points(self, label: str) -> bytes:
        """All that it has of a stream, packed and in no order."""
        held, fresh = self.held.get(label), self._fresh.get(label)
        return (b"" if held is None else held.points) + (b"" if fresh is None else bytes(fresh.points))


def _near(points: list[Point], edges: list[float], around: int) -> set[int]:
    """The indices of so many points on each side of each of these times."""
    times = [point.time for point in points] if edges else []
    places = [bisect.bisect_left(times, edge) for edge in edges]
    return {index for place in places for index in range(place - around, place + around)}
