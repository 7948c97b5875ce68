"""A plugin's file format, which its reader turns into one that the workbench knows."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from operator import index
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from decoders.progress import Progress
from workbench.plugin_host.access import Access

if TYPE_CHECKING:
    from captures.reader import Capture, LoadOptions, Reader
    from captures.source import CaptureBytes
    from captures.trace.grammars import Site
    from workbench.plugin_host.discovery import Plugin
    from workbench.plugin_host.host import PluginHost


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
            if not isinstance(content, bytes | bytearray):
                from captures.trace.accesses import trace_of_accesses

                return trace_of_accesses(source.name, _sites(content, name), options, progress)
        return load_bytes(bytes(content), source.name, options, (), progress)

    return Reader(name, sniff, read)


def _sites(accesses: Iterable[Access], format: str) -> Iterator[tuple[Site, int]]:
    from captures.trace.grammars import Site

    for count, access in enumerate(accesses):
        if access.address is None:
            raise WorkbenchError(f"access {count} has no address")
        write = {"read": False, "write": True}[access.op]
        site = Site(format, write, access.width, index(access.address), pc=index(access.pc or 0))
        yield site, index(access.value)
