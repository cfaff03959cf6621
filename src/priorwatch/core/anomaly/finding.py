"""What an anomaly test has found, as numbers from which a sentence can be made."""

import math

from priorwatch.core.anomaly.view import ViewKind
from priorwatch.core.copyable import Copyable


class Finding(Copyable):
    """`observed` is what the view of this kind shows, and `usual` is how far it goes in an ordinary block.

    Both are in the unit of the readings, or in seconds for a value that has not changed. `side` is +1 for a trouble
    that is upwards, −1 for one that is downwards, and otherwise 0. `width` says how many digits mean something.
    """

    def __init__(self, kind: ViewKind, side: int, observed: float, usual: float, width: float) -> None:
        self.kind = kind
        self.side = side
        self.observed = observed
        self.usual = usual
        self.width = width
        self.seconds = 0.0  # The length of the view's window.
        self.error = 0.0  # How far the series has been from what was expected, on average over that window.
        self.reading = math.nan  # The last one, of the series that the view looks at.
        self.low = math.nan  # Where its readings usually are: at this hour and these signals, if the view goes by them.
        self.high = math.nan
        self.is_steady = False  # Whether a value that has not changed is exactly the same, and not only near zero.
        self.given: list[str] = []  # The signals that it was judged by,
        self.beside_peers = False  # and whether it was judged by its peers.
        # For a vector: the channels that are to blame, worst first, and what the others imply that they should read.
        self.channels: list[str] = []
        self.implied: list[float] = []
        self.of_difference = False  # Whether the series is the difference of two channels.
