"""Text as people save it, made clean: UTF-8, LF line ends, and nothing that a terminal added."""

import codecs
import re
from collections.abc import Iterable, Iterator

from decoders import limits
from decoders.errors import LimitError

SNIFF_BYTES = 1 << 16
"""How much of a file's start `find_encoding` needs."""

_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_PRINTABLE = bytes(range(32, 127)) + b"\t\n\r\f\v\a\b\x1b"
_TAR_MAGIC = slice(257, 262)
_ESCAPE = re.compile(
    rb"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    rb"|\][^\a\x1b\n]{0,2048}(?:\a|\x1b\\)"  # window titles and links
    rb"|[ -/]*[0-~]|)"
)
_SPELLED_COLOUR = re.compile(rb"\^\[\[[0-9;]*[mK]")  # as `cat -v` and editors write it
_RETURNS = re.compile(rb"\r+\n?")
_ERASED = re.compile(rb"[^\n\x08\x80-\xff]\x08")
_NOISE = (b"\0", b"\a", b"\b", b"\x1a")
_SPACES_AND_MARKS = (("\xa0", " "), ("\u202f", " "), ("\ufeff", ""), ("\u200b", ""))
_UNDECODED = re.compile("[\udc80-\udcff]")


def archive_kind(head: bytes) -> str | None:
    return "zip" if head.startswith(b"PK\x03\x04") else "tar" if head[_TAR_MAGIC] == b"ustar" else None


def find_encoding(head: bytes) -> str | None:
    """The encoding of a file that starts with `head`, or None if it is not text."""
    head = head[:SNIFF_BYTES]
    for mark, encoding in _WIDE_MARKS:
        if head.startswith(mark):
            return encoding if _is_text(head.decode(encoding, "ignore").encode()) else None
    for encoding, letters, zeros in (
        ("utf-16-le", head[::2], head[1::2]),
        ("utf-16-be", head[1::2], head[::2]),
    ):
        if len(head) >= 4 and zeros.count(0) > 0.7 * len(zeros) and letters.count(0) < 0.05 * len(letters):
            return encoding if _is_text(head.decode(encoding, "ignore").encode()) else None
    return "utf-8" if not archive_kind(head) and _is_text(head) else None


def _is_text(head: bytes) -> bool:
    """A crash leaves runs of NULs in a log and a serial line leaves noise, so a little is allowed."""
    if b"\0" in head and b"\n" not in head:
        return False
    head = re.sub(rb"\0{32,}", b"", head)
    odd = head.translate(None, _PRINTABLE).decode("utf-8", "replace")
    controls = len(re.findall("[\0-\x1f\x7f]", odd))
    return bool(head) and controls <= len(head) // 50 and odd.count("\ufffd") <= len(head) // 5


class Cleaner:
    """Makes text clean as it comes, in pieces of any size. Raises LimitError for a line past the limit."""

    def __init__(self, encoding: str, name: str) -> None:
        self._decoder = None if encoding == "utf-8" else codecs.getincrementaldecoder(encoding)("replace")
        self._name, self._rest, self._offset = name, b"", 0

    def add(self, chunk: bytes) -> bytes:
        """The lines that `chunk` completes, in UTF-8."""
        if self._decoder:
            chunk = self._decoder.decode(chunk).encode()
        data = self._rest + (chunk.replace(b"\0", b"") if b"\0" in chunk else chunk)
        end = data.rfind(b"\n") + 1
        end = max(end, data.rfind(b"\r", end, len(data.rstrip(b"\r")) if data[-1:] == b"\r" else None) + 1)
        lines, self._rest = _clean(data[:end]), data[end:]
        _check_lengths(lines, self._name, self._offset)
        self._offset += len(lines)
        _check_lengths(self._rest.removesuffix(b"\r"), self._name, self._offset)
        return lines

    def finish(self) -> bytes:
        """The last line, which may lack its LF."""
        return _clean(self._rest + (self._decoder.decode(b"", True).encode() if self._decoder else b""))


def clean_chunks(chunks: Iterable[bytes], encoding: str, name: str) -> Iterator[bytes]:
    """Clean UTF-8 in pieces of whole lines. Only the very last line may lack its LF."""
    cleaner = Cleaner(encoding, name)
    yield from filter(None, map(cleaner.add, chunks))
    if last := cleaner.finish():
        yield last


def clean_text(data: bytes | str, name: str = "the text") -> str:
    """All of a small file, or of pasted text, made clean."""
    if isinstance(data, str):
        data = data.encode("utf-8", "replace")
    return b"".join(clean_chunks([data], find_encoding(data) or "utf-8", name)).decode()


def _clean(data: bytes) -> bytes:
    """Each step first looks for one byte, which costs next to nothing on text that is already clean."""
    if b"\x1b" in data:
        data = _ESCAPE.sub(b"", data)
    if b"^" in data:
        data = _SPELLED_COLOUR.sub(b"", data)
    if b"\r" in data:
        unix = data.replace(b"\r\n", b"\n")
        data = _RETURNS.sub(_as_line_ends, data) if b"\r" in unix else unix
    for _ in range(32):
        if b"\b" not in data:
            break
        data = _ERASED.sub(b"", data)
    for noise in _NOISE:
        if noise in data:
            data = data.replace(noise, b"")
    return data if data.isascii() else _tidy_unicode(data)


def _as_line_ends(returns: re.Match[bytes]) -> bytes:
    """Terminal recorders double the CR before an LF; CRs alone each end a line."""
    return b"\n" if returns[0].endswith(b"\n") else b"\n" * len(returns[0])


def _tidy_unicode(data: bytes) -> bytes:
    try:
        text = data.decode()
    except UnicodeDecodeError:  # stray bytes are most often from a Windows editor
        text = _UNDECODED.sub(_as_windows_character, data.decode("utf-8", "surrogateescape"))
    for odd, plain in _SPACES_AND_MARKS:
        text = text.replace(odd, plain)
    return text.encode()


def _as_windows_character(match: re.Match[str]) -> str:
    return match[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace")


def _check_lengths(data: bytes, name: str, offset: int) -> None:
    start = 0
    while len(data) - start > limits.MAX_LINE_BYTES:
        end = data.rfind(b"\n", start, start + limits.MAX_LINE_BYTES + 1)
        if end < 0:
            raise LimitError(
                f"{name}: the line at byte {offset + start:,} of its text is longer than "
                f"the limit of {limits.MAX_LINE_BYTES:,} bytes"
            )
        start = end + 1
