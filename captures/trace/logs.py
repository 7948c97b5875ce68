"""The reader of text logs: m1n1, ftrace, mmiotrace, strace and the kernel log, alone or mixed."""

import re

from captures.reader import LoadOptions, Reader
from captures.source import CaptureBytes
from captures.trace import cache
from captures.trace.columns import Columns
from captures.trace.events import Trace
from captures.trace.lines import Log
from captures.trace.messages import LONGEST_MESSAGE, TELLING_MESSAGE
from captures.trace.one_line import has_access
from decoders.errors import DecodeError
from decoders.progress import Progress

_SNIFFED_CHUNKS = 8
_SNIFFED_LINES = 200
_TRACER_HEADER = re.compile(r"# tracer: |cpus=[0-9]+\n|VERSION 20070824")


def looks_like_log(source: CaptureBytes) -> bool:
    """An access in the first few MiB makes a log, whatever dumps lie between. So do mostly messages."""
    if has_access(source.text_head):
        return True
    lines = [line[:LONGEST_MESSAGE] for line in source.text_head.split("\n")[:_SNIFFED_LINES] if line.strip()]
    if 2 * sum(bool(re.search(TELLING_MESSAGE, line)) for line in lines) > len(lines):
        return True
    chunks = zip(range(_SNIFFED_CHUNKS), source.text_chunks(on_damage=lambda error: None), strict=False)
    return any(has_access(chunk.decode()) for _, chunk in chunks)


def read_log(source: CaptureBytes, options: LoadOptions, progress: Progress) -> Trace:
    """A compressed log that is cut or damaged gives what comes before the fault, and says so in `damage`."""
    damage: list[DecodeError] = []

    def trace(log: Log, partial: bool = False) -> Trace:
        faults = tuple(map(str, damage))
        size = 0 if source.compression else source.size
        return Trace(
            source.name, *log, options.table, options.base, damage=faults, partial=partial, log_bytes=size
        )

    if log := cache.fetch(options.cache_folder, source):
        return trace(log)
    from captures.trace.importer import import_log

    show = options.on_partial
    log = import_log(
        source, progress, damage.append, (lambda start: show(trace(start, True))) if show else None
    )
    if damage and not log[0].format:
        raise damage[0]
    check_is_log(source, log[0])
    if not damage:
        cache.store(options.cache_folder, source, log)
    return trace(log)


def check_is_log(source: CaptureBytes, columns: Columns) -> None:
    """Refuse text in which nothing was found."""
    if columns.format:
        return
    if not source.head:
        raise DecodeError(f"{source.name} is empty", 0)
    if _TRACER_HEADER.match(source.text_head):
        raise DecodeError(
            f"{source.name} has a tracer's header but no register accesses: was tracing on? For ftrace, "
            "enable events/rwmmio, which needs CONFIG_TRACE_MMIO_ACCESS",
            0,
        )
    first_line = source.text_head.strip().partition("\n")[0][:60]
    raise DecodeError(
        f"{source.name} is text that starts {first_line!r}, but none of its lines is from a register "
        "trace, an strace or kernel log of the ANE, or a hex dump",
        0,
    )


READER = Reader("log", looks_like_log, read_log)
