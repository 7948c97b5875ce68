"""The 128-byte lookup table that starts a core's kernel stream when a task's activation is a table."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

TABLE_BYTES = 128
KNOT_COUNT = 33
NO_KNOTS = 0x40  # in place of the spacing: the function is the two lines alone
ENTRY_NAMES = (
    "low limit",
    "high limit",
    "output at the low limit",
    "output at the high limit",
    *(f"knot {index}" for index in range(KNOT_COUNT)),
    "left slope",
    "left intercept",
    "right slope",
    "right intercept",
)
"""The table's fp16 entries, in order. Two integers follow them: the knots' spacing, and the mode."""
FIRST_KNOT = ENTRY_NAMES.index("knot 0")


class TableKind(IntEnum):
    """What the knots are spread over. The first three name the knot that lies at x = 0."""

    FROM_ZERO = 0
    AROUND_ZERO = 1
    UP_TO_ZERO = 2
    FRACTION = 3  # this and the next have no use for knots
    WHOLE_PART = 4
    SQUARE_ROOT = 5
    RECIPROCAL_ROOT = 6
    RECIPROCAL = 7
    LOG2 = 9
    EXP2 = 10


class Sign(IntEnum):
    PLAIN = 0
    ODD = 6  # evaluated at the magnitude, and the sign restored
    NEGATIVE_IS_ZERO = 0xC


@dataclass(frozen=True)
class LookupTable:
    data: bytes

    @classmethod
    def of(cls, entries: NDArray, exponent: int, kind: TableKind, sign: Sign = Sign.PLAIN) -> "LookupTable":
        """A table from the values of ENTRY_NAMES."""
        integers = np.array([exponent, sign << 4 | kind], "<i2")
        return cls((entries.astype("<f2").tobytes() + integers.tobytes()).ljust(TABLE_BYTES, b"\0"))

    @property
    def entries(self) -> NDArray[np.float16]:
        return np.frombuffer(self.data, "<f2", len(ENTRY_NAMES))

    @property
    def exponent(self) -> int:
        """Knots are 2 ** -exponent apart, unless it is NO_KNOTS."""
        return self._integer(0)

    @property
    def kind(self) -> int:
        return self._integer(1) & 0xF

    @property
    def sign(self) -> int:
        """Every bit above the kind, so that one of unknown meaning makes the mode unknown."""
        return self._integer(1) >> 4 & 0xFFF

    @property
    def zero_knot(self) -> int | None:
        """The index of the knot at x = 0, for the kinds whose knots are evenly spread over x."""
        return self.kind * (KNOT_COUNT // 2) if self.kind <= TableKind.UP_TO_ZERO else None

    @property
    def unknown(self) -> str:
        """What is not understood about it, or ""."""
        if self.kind not in set(TableKind):
            return f"its kind is {self.kind}"
        if self.sign not in set(Sign):
            return f"its sign mode is {self.sign:#x}"
        if self.kind in (TableKind.FRACTION, TableKind.WHOLE_PART) and self.sign != Sign.ODD:
            return f"its kind, {self.kind}, is known only as an odd function"
        if self.exponent != NO_KNOTS and abs(self.exponent) > 8:
            return f"its knot spacing is 2^{-self.exponent}"
        return ""

    def _integer(self, index: int) -> int:
        return int(np.frombuffer(self.data, "<i2")[len(ENTRY_NAMES) + index])
