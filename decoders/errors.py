"""The errors that a user may meet, and faults found in a file that is still worth showing."""

from dataclasses import dataclass
from typing import Literal


class WorkbenchError(Exception):
    """Bad input, a refusal or a failed run. The message says where, what, and what to do next."""


class DecodeError(WorkbenchError):
    """A file that cannot be read at all. `offset` is the byte of the file at which reading stopped."""

    def __init__(self, message: str, offset: int | None = None) -> None:
        super().__init__(message)
        self.offset = offset


class LimitError(WorkbenchError):
    """Input that is past one of the documented limits."""


class WeightsError(WorkbenchError):
    """Bytes that do not hold a task's kernel, or values that its packing cannot store."""


class BuildError(WorkbenchError):
    """A layer or a shape that the hardware cannot take, or that no known program shows how to write."""


class Cancelled(WorkbenchError):
    """The user stopped the work."""

    def __init__(self, message: str = "cancelled") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Problem:
    """A fault at a byte offset of a file. An error means that the file is damaged; a warning does not."""

    offset: int
    message: str
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        return f"at {self.offset:#x}: {self.message}"
