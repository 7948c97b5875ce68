"""What a plugin's reader gives."""

from collections.abc import Callable, Iterable
from typing import BinaryIO, Literal, NamedTuple


class Access(NamedTuple):
    """One register access of a trace."""

    op: Literal["read", "write"]
    address: int | None  # None only in the window, where a log gave just a name
    value: int
    width: int = 4  # in bytes
    pc: int | None = None
    symbol: str = ""  # in the window: the code that made it, as `function+0x10`


ReadFunction = Callable[[BinaryIO], bytes | Iterable[Access]]
"""Returns a program as the bytes of any container or of a bare task chain, or a trace as its accesses."""
