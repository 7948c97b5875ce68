"""The instructions around one place, with the register access that a trace saw there."""

from __future__ import annotations

import re
from dataclasses import dataclass

from plugins.arm64.binary import Binary, CodeFunction, Instruction
from plugins.arm64.effects import branch_target, is_direct_branch
from plugins.arm64.machine import split_operands
from workbench.plugin_api import Access, WorkbenchError

MAX_LINES = 4096
"""Of one listing. A longer function is shown around the place that was asked for."""

_LINES_WITHOUT_FUNCTION = 64
_FURTHEST_ACCESS = 48  # instructions after a caller's address
_TRANSFER = re.compile(r"(ld|st)(?:u?r|ar|lr|(p))s?([bhw]?)")
_BYTES = {"b": 1, "h": 2, "w": 4, "s": 4, "x": 8, "d": 8, "q": 16}


@dataclass(frozen=True)
class ListingLine:
    instruction: Instruction
    comment: str
    target: int | None  # of a branch, if it is code in this file


@dataclass(frozen=True)
class Listing:
    function: CodeFunction | None
    lines: list[ListingLine]
    address: int  # the place that was asked for
    access: int | None = None  # the load or store
    remark: str = ""

    def marker(self, address: int) -> str:
        if address == self.access:
            return "access"
        return "here" if address == self.address else ""


def list_code(binary: Binary, address: int, count: int | None = None) -> Listing:
    """The function that holds `address`; or `count` instructions from there."""
    region, function = binary.code_range(address), binary.function_at(address)
    if not region:
        first, last = binary.extent
        raise WorkbenchError(
            f"{address:#x} is outside the code of {binary.name}, from {first:#x} to {last:#x}: "
            "is the load address right?"
        )
    if address % 4:
        raise WorkbenchError(f"{address:#x} is not the start of an instruction: it is not a multiple of 4")
    start = address
    if count is None:
        count, bounds = (
            (MAX_LINES, range(function.address, function.end))
            if function
            else (_LINES_WITHOUT_FUNCTION, region)
        )
        start = max(bounds.start, min(address - 2 * count, bounds.stop - 4 * count)) // 4 * 4
        count = min(count, -(-(bounds.stop - start) // 4))
    return Listing(function, [_line(binary, each) for each in binary.instructions(start, count)], address)


def list_access(binary: Binary, access: Access) -> Listing:
    """The code behind a trace event. A PC is the access itself; a `symbol+offset` is only near it."""
    if access.pc is not None and not access.symbol:
        return mark_access(list_code(binary, access.pc), access.op, access.width, exact=True)
    if not access.symbol:
        raise WorkbenchError("the log does not say which code made this access")
    failures = []
    for caller in reversed(access.symbol.split(" -> ")):  # innermost first
        try:
            return mark_access(list_code(binary, binary.locate(caller)), access.op, access.width, exact=False)
        except WorkbenchError as error:
            failures.append(error)
    raise failures[0]


def mark_access(listing: Listing, op: str, width: int | None, *, exact: bool) -> Listing:
    """Mark the load or store at the listing's place or, unless `exact`, the first that follows it."""
    following = [line.instruction for line in listing.lines if line.instruction.address >= listing.address]
    candidates = following[: 1 if exact else _FURTHEST_ACCESS]
    matches = [at for at, instruction in enumerate(candidates) if _does(instruction, op, width)]
    # readl() and writel() have a barrier beside them, which tells them from loads of the driver's own data.
    beside = (1, 4) if op == "read" else (-6, 0)
    fenced = [at for at in matches if _has_barrier(following[max(at + beside[0], 0) : at + beside[1]])]
    kind = f"{f'{width}-byte ' if width else ''}{'load' if op == 'read' else 'store'}"
    if not matches:
        where = "This instruction is no" if exact else "Nothing near here is a"
        remark = f"{where} {kind}: is it the same build, at the right load address?"
        return Listing(listing.function, listing.lines, listing.address, None, remark)
    found = following[(fenced or matches)[0]].address
    remark = (
        ""
        if found == listing.address
        else f"The place is approximate: the likeliest {kind} after it is marked."
    )
    return Listing(listing.function, listing.lines, listing.address, found, remark)


def _has_barrier(instructions: list[Instruction]) -> bool:
    return any(instruction.mnemonic in ("dmb", "dsb") for instruction in instructions)


def _does(instruction: Instruction, op: str, width: int | None) -> bool:
    form = _TRANSFER.fullmatch(instruction.mnemonic)
    if (
        not form
        or (form[1] == "ld") != (op == "read")
        or not re.search(r"\[(?!sp|x29)", instruction.operands)
    ):
        return False
    size = _BYTES.get(form[3] or instruction.operands[0], 0)
    return width in (None, size, 2 * size if form[2] else size)


def _line(binary: Binary, instruction: Instruction) -> ListingLine:
    relocation = binary.relocations.get(instruction.address)
    comment = relocation.name if relocation else ""
    if not is_direct_branch(instruction.mnemonic):
        return ListingLine(instruction, comment, None)
    target = branch_target(binary, instruction)
    if target is not None and not binary.code_range(target):
        target = None
    if relocation:  # the encoded offset is only a blank for the linker to fill
        place = comment if target is None else f"#{target:#x}"
        instruction = instruction._replace(
            operands=", ".join([*split_operands(instruction.operands)[:-1], place])
        )
        comment = ""
    if target is not None and binary.function_at(target):
        comment = binary.describe(target)
    return ListingLine(instruction, comment, target)
