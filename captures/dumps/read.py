"""The reader: from a text to a program, snapshots or plain bytes."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache
from itertools import islice

from captures.dumps.blocks import Block, Expanded
from captures.dumps.byte_dump import ByteDump, DumpedRegion
from captures.dumps.libane import LibaneHeading
from captures.dumps.order import AmbiguousByteOrder, Settled, settle
from captures.dumps.polls import read_polls
from captures.dumps.prefixes import find_prefix, without_prefix
from captures.dumps.programs import DumpContainer, decode_dumped, find_program
from captures.dumps.rows import BYTE_ORDERS, ByteOrder
from captures.dumps.scan import Scanned, scan, scan_bare
from captures.dumps.snapshots import Snapshots
from captures.reader import Capture, LoadOptions, Reader
from captures.source import CaptureBytes
from decoders import limits
from decoders.errors import DecodeError, LimitError, Problem, WorkbenchError
from decoders.program import Program
from decoders.progress import Progress

_CHUNKS_SNIFFED = 8  # of a MiB each, as for logs: a dump may follow a long console session
_ROW_START = re.compile(rb"[0-9a-f]{4}:? +[0-9a-f]{2,16} [0-9a-f]{2}")


def dump_of(capture: Capture) -> ByteDump | Snapshots | None:
    """The capture if it is a dump, or the dump that a program was read from."""
    if isinstance(capture, Program) and isinstance(capture.container, DumpContainer):
        return capture.container.dump
    return capture if isinstance(capture, ByteDump | Snapshots) else None


def _sniff(source: CaptureBytes) -> bool:
    if source.encoding is None:
        return False
    head = source.text_head.split("\n")
    if scan(head).items or scan_bare(head).items or find_prefix(head):
        return True
    chunks = islice(source.text_chunks(), _CHUNKS_SNIFFED)
    return any(_ROW_START.search(chunk) and scan(chunk.decode().split("\n")).items for chunk in chunks)


def read_dump(
    source: CaptureBytes, options: LoadOptions, progress: Progress
) -> Program | ByteDump | Snapshots:
    name, text = source.name, bytes(source.data(progress))
    scanned = _scan_any_way(CaptureBytes.from_bytes(text, name), progress)
    if not scanned.items:
        raise DecodeError(f"{name} starts like a hex dump, but most of it is other text", 0)
    # Over several polls the changes are what the log is for, even if tasks lie in a range.
    if sum(block.is_polled for block in scanned.blocks) > 1:
        return read_polls(name, scanned, options, progress)
    regions, unsettled = _regions(scanned, name, options, progress)
    if program := _program(regions, scanned, text, name, options, progress):
        return program
    if scanned.polled:
        return read_polls(name, scanned, options, progress)
    if unsettled:
        raise AmbiguousByteOrder(name, unsettled[0])
    return ByteDump(name, tuple(regions), scanned.unparsed_lines)


def _scan_any_way(source: CaptureBytes, progress: Progress) -> Scanned:
    scanned = scan(source.lines(progress))
    if not scanned.items and (prefix := find_prefix(source.lines(progress))):
        scanned = replace(scan(without_prefix(source.lines(progress), prefix)), prefix=prefix)
    return scanned if scanned.items else scan_bare(source.lines(progress))


def _regions(
    scanned: Scanned, name: str, options: LoadOptions, progress: Progress
) -> tuple[list[DumpedRegion], list[Block]]:
    """The dumps whose byte order is known, and the rest."""
    chosen = _chosen_order(options.byte_order)
    regions: list[DumpedRegion] = []
    unsettled: list[Block] = []
    room, blocks = limits.MAX_DUMP_BYTES, scanned.blocks
    for done, block in enumerate(blocks):
        progress(done, len(blocks))
        if region := _region(block, name, room, chosen, options.generation):
            regions.append(region)
            room -= len(region.data)
        else:
            unsettled.append(block)
    return regions, unsettled


def _region(
    block: Block, name: str, room: int, chosen: ByteOrder | None, generation: str | None
) -> DumpedRegion | None:
    @cache
    def expanded(order: ByteOrder) -> Expanded:
        return block.expand(order, name, room)

    def holds_tasks(order: ByteOrder) -> bool:
        return find_program(expanded(order).data, block, generation) is not None

    settled: Settled | None = settle(block, chosen, holds_tasks)
    return settled and DumpedRegion(block, expanded(settled.order), settled)


def _chosen_order(text: str | None) -> ByteOrder | None:
    for order in BYTE_ORDERS:
        if text == order:
            return order
    if text is not None:
        raise WorkbenchError(f"unknown byte order {text!r}: choose little or big")
    return None


def _program(
    regions: list[DumpedRegion],
    scanned: Scanned,
    text: bytes,
    name: str,
    options: LoadOptions,
    progress: Progress,
) -> Program | None:
    """The chosen one of the dumps that hold tasks."""
    starts = ((region, find_program(region.data, region.block, options.generation)) for region in regions)
    found = [(region, start) for region, start in starts if start is not None]
    # libane may print the bootstrap buffer too, which is a copy of the first task.
    found = [pair for pair in found if not _is_other_buffer(pair[0].block)] or found
    if not found:
        return None
    if options.submit >= len(found):
        raise WorkbenchError(f"{name} has no dump {options.submit}: {len(found)} hold tasks, counted from 0")
    region, start = found[options.submit]
    problems = [replace(problem, offset=max(problem.offset - start, 0)) for problem in region.problems]
    if start:
        message = (
            f"the tasks start at {region.start + start:#x}; the {start:,} bytes before them are not shown"
        )
        problems.append(Problem(0, message, "warning"))
    if len(found) > 1:
        message = (
            f"{len(found):,} dumps hold tasks, and this is number {options.submit}; --submit chooses another"
        )
        problems.append(Problem(0, message, "warning"))
    try:
        program = decode_dumped(region.data[start:], region.block, name, options.generation, progress)
    except LimitError as error:
        raise LimitError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None
    dump = ByteDump(name, (region,), scanned.unparsed_lines)
    container = DumpContainer(
        program.container, dump, start, text, scanned.prefix, options.submit, len(found), tuple(problems)
    )
    return container.wrap(program).with_table(options.table)


def _is_other_buffer(block: Block) -> bool:
    return isinstance(block.heading, LibaneHeading) and block.heading.slot != 0


READERS = (Reader("hex dump", _sniff, read_dump),)
