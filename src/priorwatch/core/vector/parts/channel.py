"""The test of one channel of a vector, by itself."""

from typing import Final

from priorwatch.core.anomaly.odds import toll_among
from priorwatch.core.anomaly.scalar import Anomaly
from priorwatch.core.anomaly.view import View
from priorwatch.core.series.glitches import WILD
from priorwatch.core.state import Layout
from priorwatch.core.vector.parts.plateau import Plateau

UNTIL_TOLD: Final = 10**18
"""A channel learns until its vector has done so."""


class ChannelTest(Anomaly):
    """The scalar test, with odds that pay for being one of so many `channels`.

    A setting decides where the other channels are and for how long. So one that is `driven` by settings is only
    watched for being flat, and the rest is left to the relations.
    """

    layout = Layout("channel test", 1, " ".join(Anomaly.layout.names) + " _plateau")

    def __init__(
        self,
        channels: int,
        driven: bool,
        prior_h1: float,
        accept_readings: float | None,
        accept_seconds: float | None,
        direction: str,
    ) -> None:
        super().__init__(prior_h1, UNTIL_TOLD, accept_readings, accept_seconds, direction)
        self._driven = driven
        self._plateau = Plateau()
        self.channel.set_toll(toll_among(channels))

    def views(self) -> list[View]:
        return self.channel.flat_views() if self._driven else super().views()

    def note_surprises(self) -> None:
        if self._driven:
            for view in self.views():
                self.note_view(view)
        else:
            super().note_surprises()

    def reads_wild(self) -> bool:
        """Whether the last reading may have been a sentinel."""
        profile = self.channel.profile
        is_far = abs(profile.reading - profile.spread.mean()) > WILD * profile.spread.sd
        return is_far and self.trouble.stands() and self.is_wild()

    def note_trouble(self) -> None:
        super().note_trouble()
        self._plateau.note(self)

    def _is_outlived(self) -> bool:
        return self._plateau.has_outlived(self, self.channel.profile.blocks.age)

    def overdue(self) -> bool:
        return super().overdue() or self._is_outlived()

    def move_if_displaced(self) -> None:
        if not self._is_outlived():  # Both levels are then normal.
            super().move_if_displaced()
