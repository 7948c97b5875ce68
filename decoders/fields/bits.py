"""A run of bits in a 32-bit word."""

from typing import NamedTuple


class Bits(NamedTuple):
    lsb: int
    width: int

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.lsb

    def __str__(self) -> str:
        return f"bit {self.lsb}" if self.width == 1 else f"bits {self.lsb + self.width - 1}:{self.lsb}"
