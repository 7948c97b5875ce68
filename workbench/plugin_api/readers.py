"""A plugin's file format, which its reader turns into one that the workbench knows."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, BinaryIO, Literal, NamedTuple

from decoders.errors import WorkbenchError
from decoders.progress import Progress

if TYPE_CHECKING:
    from captures.reader import Capture, LoadOptions, Reader
    from captures.source import CaptureBytes
    from workbench.plugin_host import Plugin, PluginHost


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


def guarded_reader(host: PluginHost, plugin: Plugin, name: str) -> Reader:
    """The plugin's reader as the loader wants it. A WorkbenchError blames the file, not the plugin."""
    from captures.load import load_bytes
    from captures.reader import Reader

    entry = plugin.additions.readers[name]

    def sniff(source: CaptureBytes) -> bool:
        head = source.head
        if not plugin.failure:
            with host.attempt(plugin, f"looking at {source.name}"):
                return bool(host.resolve(plugin, entry.sniff)(head))
        return False

    def read(source: CaptureBytes, options: LoadOptions, progress: Progress) -> Capture:
        stream = io.BytesIO(source.data(progress))
        with host.guard(plugin, f"reading {source.name}", (WorkbenchError,)):
            content = host.resolve(plugin, entry.read)(stream)
            data = bytes(content) if isinstance(content, bytes | bytearray) else _as_log(content, progress)
        if isinstance(content, bytes | bytearray):
            return load_bytes(data, source.name, options, (), progress)
        if not data:
            raise WorkbenchError(f"{source.name} holds no register accesses")
        trace = load_bytes(data, source.name, options, (), progress)
        return replace(trace, columns=replace(trace.columns, format=name))

    return Reader(name, sniff, read)


def _as_log(accesses: Iterable[Access], progress: Progress) -> bytes:
    """In m1n1's words, so that the one importer names the registers and finds the submits."""
    log = io.BytesIO()
    for count, access in enumerate(accesses):
        if count % 10_000 == 0:
            progress(count, 0)
        if access.width not in (1, 2, 4, 8) or not 0 <= access.value < 1 << 8 * access.width:
            raise WorkbenchError(f"access {count}: {access.value:#x} is no value of {access.width} bytes")
        letter = {"read": "R", "write": "W"}[access.op]
        where = f"[cpu0] [{access.pc or 0:#018x}] "
        log.write(
            f"{where}MMIO: {letter}.{access.width}   {access.address:#x} = {access.value:#x}\n".encode()
        )
    return log.getvalue()
