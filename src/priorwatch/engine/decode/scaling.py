"""From the number that a device sends to the reading that it stands for."""

import math

from priorwatch.engine.messages import Rejected


class Scaling:
    """`bits` is the width of an unsigned register that holds a signed value, or 0. Valid readings are `low` to `high`.

    >>> tenths = Scaling(bits=16, scale=0.1, low=-40, high=80)
    >>> tenths.reading(65516.0), tenths.reading(35.0), tenths.reading(32767.0)
    (-2.0, 3.5, None)
    """

    def __init__(
        self, bits: int = 0, scale: float = 1.0, offset: float = 0.0, low: float = -math.inf, high: float = math.inf
    ) -> None:
        self._bits = bits
        self._scale = scale
        self._offset = offset
        self._low = low
        self._high = high

    def reading(self, number: float, field: object = None) -> float | None:
        """None if it is not valid. A whole `field` has digits that its `number` may have lost."""
        if self._bits:
            number = self._signed(field if isinstance(field, int) else _whole(number))
        if self._scale != 1.0 or self._offset != 0.0:
            scaled = self._scale * number
            size = max(abs(scaled), abs(self._offset))
            number = scaled + self._offset
            if 0.0 < size < math.inf:  # Without this, 401 tenths less 40 would be 0.10000000000000142.
                number = round(number, 14 - math.floor(math.log10(size)))
        return number if self._low <= number <= self._high else None

    def _signed(self, register: int) -> float:
        """A gateway may already have given it its sign."""
        half = 1 << (self._bits - 1)
        if not -half <= register < 2 * half:
            raise Rejected(f"{register} does not fit in {self._bits} bits: check `signed`")
        return float(with_sign(register, self._bits))


def with_sign(register: int, bits: int) -> int:
    """Its lowest bits in two's complement.

    >>> with_sign(0xFFEC, 16), with_sign(0xFFFFFFEC, 16), with_sign(20, 16)
    (-20, -20, 20)
    """
    half = 1 << (bits - 1)
    return (register + half) % (2 * half) - half


def _whole(number: float) -> int:
    if not number.is_integer():
        raise Rejected(f"{number:g} is not a whole number, so it is no register: check `signed`")
    return int(number)
