"""Monitors for what was heard: one for each field, with like topics folded into wildcards."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from priorwatch.discover import names
from priorwatch.discover.choice import chosen, is_appliances_use
from priorwatch.discover.heard import MOST_LEFT_OUT, Census, Content, HeardField
from priorwatch.discover.switches import Trouble
from priorwatch.engine.routing.subscriptions import covers
from priorwatch.engine.routing.topics import DEEPEST_NAME, LONGEST_NAME, Router

T = TypeVar("T")

MOST_EXCLUDED = 10
"""A wildcard that needs more exceptions than this is no help."""

ZIGBEE = "zigbee2mqtt"
_ZIGBEE_OTHERS = [f"{ZIGBEE}/{rest}" for rest in ("bridge/#", "+/set", "+/+/set", "+/get", "+/+/get")]


class Recipe(NamedTuple):
    """How a field is read. Fields that share a monitor have all of this in common."""

    value: str
    each: str
    ids: tuple[str, ...]
    unit: str
    is_counter: bool
    has_quality: bool
    radio: bool
    unit_path: str
    trouble: Trouble | None
    is_battery: bool
    is_direction: bool

    @classmethod
    def of(cls, heard: HeardField) -> "Recipe":
        first = heard.first
        is_direction = names.is_direction(heard.name()) and all(0 <= one.last <= 360 for one in heard.series.values())
        return cls(
            first.value,
            first.each,
            heard.ids(),
            heard.unit,
            heard.is_counter() and not is_direction,
            first.has_quality,
            first.radio,
            first.unit_path if heard.unit else "",
            heard.trouble(),
            heard.is_battery(),
            is_direction,
        )


@dataclass
class Proposal:
    fields: list[HeardField]
    exclude: list[str] = field(default_factory=list)
    name: str = ""
    folds: bool = True

    def __post_init__(self) -> None:
        self.recipe = Recipe.of(self.fields[0])
        self.topics = {heard.topic for heard in self.fields}
        columns = zip(*(topic.split("/") for topic in self.topics), strict=False)
        self.levels = [column[0] if len(set(column)) == 1 else "+" for column in columns]
        if self.folds and all(map(_is_zigbee, self.fields)):  # This also covers devices not heard yet.
            self.levels = [ZIGBEE, "+" if all(topic.count("/") == 1 for topic in self.topics) else "#"]
            self.exclude += _ZIGBEE_OTHERS if "#" in self.levels else []
        self.topic = "/".join(self.levels)

    def time(self) -> str:
        times = {heard.time for heard in self.fields}
        return times.pop() if len(times) == 1 else ""

    def sensors(self) -> int:
        return sum(heard.sensors() for heard in self.fields)

    def example(self) -> str:
        """A value that was heard."""
        series = next(iter(self.fields[0].series.values()))
        if switch := self.fields[0].first.switch:
            return switch[int(series.last)]
        return f"{series.last:.10g} {self.recipe.unit}".rstrip()


def propose(census: Census, everything: bool = False) -> list[Proposal]:
    """Propose monitors, in order of topic, for each device's main fields or for `everything` that it measures."""
    # `each: .` also reads a record that comes alone, so that needs no monitor of its own.
    fields = [
        f for (topic, each, value), f in census.fields.items() if each or (topic, ".", value) not in census.fields
    ]
    folded = [proposal for alike in _grouped(chosen(fields, everything), _likeness) for proposal in _fold(alike)]
    _exclude_strangers(folded, census)
    proposals = []
    for proposal in folded:
        unfold = len(proposal.exclude) > MOST_EXCLUDED
        proposals += [Proposal([heard], folds=False) for heard in proposal.fields] if unfold else [proposal]
    proposals.sort(key=lambda proposal: (proposal.topic, proposal.recipe.value, proposal.recipe.each))
    _name(proposals)
    return proposals


def left_out(census: Census, proposals: Iterable[Proposal]) -> dict[str, list[str]]:
    """The names of the fields that no monitor reads, by the cause."""
    read = {(heard.topic, heard.first.value) for proposal in proposals for heard in proposal.fields}
    unread = [heard for heard in census.fields.values() if (heard.topic, heard.first.value) not in read]

    def named(fields: Iterable[HeardField]) -> list[str]:
        return sorted({heard.first.value if heard.first.keys else heard.name() for heard in fields})[:MOST_LEFT_OUT]

    appliances = {heard.topic for heard in unread if is_appliances_use(heard)}
    unread = [heard for heard in unread if not is_appliances_use(heard)]
    causes = {
        "as appliances that people switch on (--all keeps them)": sorted(appliances)[:MOST_LEFT_OUT],
        "as housekeeping": sorted(census.left_out),
        "as switches that may be on or off": named(heard for heard in unread if heard.first.switch),
        "beside a device's main fields (--all keeps them)": named(heard for heard in unread if not heard.first.switch),
    }
    return {cause: found for cause, found in causes.items() if found}


def _is_zigbee(heard: HeardField) -> bool:
    return heard.topic.startswith(f"{ZIGBEE}/") and bool(heard.first.keys)


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _likeness(heard: HeardField) -> Hashable:
    depth = heard.topic.count("/")
    if len(heard.topic.encode()) > LONGEST_NAME or depth >= DEEPEST_NAME:
        return id(heard)  # Under wildcards, its stream's name could be too long.
    name = heard.name()
    numbered = name if names.is_gauge(name) else re.sub(r"\d+", "0", name)  # probe1 is like probe2; pm1 is not pm10.
    return Recipe.of(heard), ZIGBEE if _is_zigbee(heard) else depth, numbered


def _fold(alike: list[HeardField]) -> list[Proposal]:
    """Fold `home/a/t` and `home/b/t` into `home/+/t`. Topics that differ only in their first level fold too."""

    def tail(proposal: Proposal) -> Hashable:
        rest = tuple(proposal.levels[1:])
        return rest if set(rest) - {"+"} else proposal.topic

    by_root = [Proposal(fields) for fields in _grouped(alike, lambda heard: heard.topic.split("/")[0])]
    return [Proposal([heard for part in parts for heard in part.fields]) for parts in _grouped(by_root, tail)]


def _exclude_strangers(proposals: list[Proposal], census: Census) -> None:
    """Keep wildcards off the topics that they would misread, or that another monitor reads."""
    router: Router[Proposal] = Router()
    for proposal in proposals:
        router.add(proposal.levels, proposal)
    for topic, content in sorted(census.topics.items()):
        for proposal in router.match(topic.split("/")):
            if topic in proposal.topics or len(proposal.exclude) > MOST_EXCLUDED:
                continue
            if any(covers(text, topic) for text in proposal.exclude):
                continue
            recipe = proposal.recipe
            wants_bare = recipe.value == "." and not recipe.each
            taken = (topic, recipe.each, recipe.value) in census.fields
            if taken or content is Content.NO_SENSOR or (wants_bare and content is Content.DOCUMENT):
                proposal.exclude.append(topic)


def _name(proposals: list[Proposal]) -> None:
    """Name each by what it measures; where that is not enough, by its path, its topic, and at last a number."""
    for detail in range(3):
        unnamed = [proposal for proposal in proposals if not proposal.name]
        taken = {proposal.name for proposal in proposals}
        for namesakes in _grouped([(_slug(p, detail), p) for p in unnamed], lambda pair: pair[0]):
            name = namesakes[0][0]
            if detail == 2 or (len(namesakes) == 1 and name not in taken):
                for _, proposal in namesakes:
                    proposal.name = name
    for namesakes_left in _grouped(proposals, lambda proposal: proposal.name):
        for number, proposal in enumerate(namesakes_left[1:], 2):
            proposal.name += f"-{number}"


def _slug(proposal: Proposal, detail: int) -> str:
    heard = proposal.fields[0]
    path = [key for key in heard.first.keys if not names.is_generic(key)][-2:]
    parts = (path if detail else path[-1:]) or [heard.name()]
    if detail == 2:
        parts = [level for level in proposal.levels if level not in parts and not names.is_generic(level)] + parts
    slug = "_".join(names.words(" ".join(parts)).split())
    return slug.encode()[-100:].decode(errors="ignore") or "sensor"
