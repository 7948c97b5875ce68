"""What a patched libane prints before a buffer: `ANE NN {…}`, `ANE SUBMIT {…}` and a `CMD_BUF` line.

The format is that of the dumps in allbilly/ane.
"""

import re
from dataclasses import dataclass, field

_BUFFER = re.compile(r"(\w+)\s+\(handle\[(\d{1,2})\]\)\s+\(size=(\d{1,12})\):")
_SIZE = re.compile(r"\b(td_size|td_count|tsk_size)=(\d{1,12})\b")
_CHANNEL = re.compile(r"(\d\d):\s+\{map=\S+\s+size=(\d{1,12})\s")
_OTHER = re.compile(r"(?:fd|data|btsp_chan|btsp_handle|pad|chans|handles)=|[\]}]\s*$")


@dataclass
class LibaneHeading:
    """One submit's sizes, by libane's names, and the buffer whose rows come next."""

    sizes: dict[str, int] = field(default_factory=dict)
    slot_sizes: dict[int, int] = field(default_factory=dict)
    slot: int = 0
    buffer_size: int = 0
    line_numbers: tuple[int, ...] = ()  # of the lines that state these sizes


class LibaneScanner:
    """Follows the lines between dumps. `ANE NN` is printed once for a model that is submitted often."""

    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}
        self._slot_sizes: dict[int, int] = {}
        self._line_numbers: list[int] = []
        self._inside = False

    def heading(self, text: str, number: int) -> LibaneHeading | None:
        """The heading that a `CMD_BUF` line completes."""
        match = _BUFFER.match(text)
        if not match:
            return None
        self._inside = False
        numbers, self._line_numbers = (*self._line_numbers, number), []
        return LibaneHeading(dict(self._sizes), dict(self._slot_sizes), int(match[2]), int(match[3]), numbers)

    def takes(self, text: str, number: int) -> bool:
        """Whether the line belongs to an `ANE NN` or `ANE SUBMIT` block."""
        if opening := re.match(r"ANE\s+(NN|SUBMIT)\s+\{", text):
            if opening[1] == "NN":
                self._sizes, self._slot_sizes = {}, {}
            self._inside = True
            return True
        if not self._inside:
            return False
        if channel := _CHANNEL.match(text):
            if size := int(channel[2]):
                self._slot_sizes[int(channel[1])] = size
            return True
        sizes = {key: int(value) for key, value in _SIZE.findall(text)}
        if sizes:
            self._sizes |= sizes
            self._line_numbers.append(number)
        self._inside = text.rstrip() != "}"
        return bool(sizes or _OTHER.match(text))


def with_sizes(line: str, sizes: dict[str, int], buffer_size: int) -> str:
    """A line of a heading, made to state other sizes."""
    line = _SIZE.sub(lambda size: f"{size[1]}={sizes[size[1]]}", line)
    return re.sub(r"\(size=\d+\):", f"(size={buffer_size}):", line)
