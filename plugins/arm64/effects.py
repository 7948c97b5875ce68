"""Follows every path through a small function, to learn what it returns and what it changes."""

from __future__ import annotations

from dataclasses import dataclass

from plugins.arm64.binary import ADDRESS_MASK, Binary, CodeFunction, Instruction
from plugins.arm64.bits import Word, as_integer, constant
from plugins.arm64.machine import STACK, Place, SymbolicCpu, Unsupported, immediate, split_operands

MAX_STEPS = 200
"""Instructions followed in one function, over all its paths. Accessors take far fewer; loops run out."""

_TRAPS = ("brk", "udf")
_READ_AHEAD = 16
_LARGEST_CHECKED_BYTES = 192  # longer functions that call out are no setters, and are slow to follow


@dataclass(frozen=True)
class Effect:
    result: Word  # x0, or d0 if only that was set
    changed: dict[Place, Word]  # the bytes outside the stack that differ from what they were


def effect_of(binary: Binary, function: CodeFunction) -> tuple[SymbolicCpu, Effect] | None:
    """None if any of it cannot be followed exactly. The machine says what the unknowns stand for."""
    machine = SymbolicCpu()
    try:
        effect = _Walk(binary).run(machine, function.address)
    except Unsupported:
        return None
    return None if effect is None else (machine, effect)


def branch_target(binary: Binary, instruction: Instruction) -> int | None:
    """Where a direct branch leads. In a file that is not linked yet, its relocation says."""
    if relocation := binary.relocations.get(instruction.address):
        return relocation.target
    return immediate(split_operands(instruction.operands)[-1]) & ADDRESS_MASK


def is_direct_branch(mnemonic: str) -> bool:
    return mnemonic in ("b", "bl", "cbz", "cbnz", "tbz", "tbnz") or mnemonic.startswith("b.")


class _Walk:
    def __init__(self, binary: Binary, probing: bool = False) -> None:
        self._binary, self._probing = binary, probing
        self._branched = False
        self._steps = 0
        self._decoded: dict[int, Instruction] = {}

    def run(self, machine: SymbolicCpu, address: int | None) -> Effect | None:
        """The effect of going on from `address`; None if that ends in a trap."""
        while True:
            instruction = self._fetch(address)
            mnemonic, operands = instruction.mnemonic, split_operands(instruction.operands)
            address = instruction.address + 4
            if mnemonic in _TRAPS or (mnemonic == "bl" and self._never_returns(address)):
                return None
            if mnemonic in ("ret", "retaa", "retab"):
                link = machine.read(operands[0] if operands else "x30")
                if link == machine.on_entry("x30"):
                    return _finish(machine)
                address = as_integer(link)
            elif is_direct_branch(mnemonic):
                taken, target = _taken(machine, mnemonic, operands), branch_target(self._binary, instruction)
                if mnemonic in ("b", "bl") and self._calls_out(machine, instruction, target):
                    machine.call_out()
                    if mnemonic == "b":
                        return _finish(machine)
                    continue
                if mnemonic == "bl":
                    machine.write("x30", constant(address, 64))
                if taken > 1:
                    self._branched = True
                    return _merge(
                        machine, taken, self.run(machine.fork(), target), self.run(machine, address)
                    )
                address = target if taken else address
            elif mnemonic.startswith("mov") and instruction.address in self._binary.relocations:
                raise Unsupported("a constant that the linker fills in")
            else:
                machine.step(mnemonic, operands)

    def _fetch(self, address: int | None) -> Instruction:
        self._steps += 1
        if address is None or self._steps > MAX_STEPS:
            raise Unsupported("too long, or it leaves the file")
        if address not in self._decoded:
            self._decoded |= {i.address: i for i in self._binary.instructions(address, _READ_AHEAD)}
        if address not in self._decoded:
            raise Unsupported("it leaves the code")
        return self._decoded[address]

    def _calls_out(self, machine: SymbolicCpu, branch: Instruction, target: int | None) -> bool:
        """Whether this is a call after a test that cannot be followed, as when a failed check is logged."""
        if self._probing or not self._branched or any(place[0] != STACK for place in machine.written):
            return False
        caller = self._binary.function_at(branch.address)
        if caller is None or caller.size > _LARGEST_CHECKED_BYTES:
            return False
        if target is None:
            return True
        if caller.address <= target < caller.end:
            return False
        callee = machine.fork()
        if branch.mnemonic == "bl":
            callee.write("x30", machine.on_entry("x30"))
        try:
            _Walk(self._binary, probing=True).run(callee, target)
        except Unsupported:
            return True
        return False

    def _never_returns(self, return_address: int) -> bool:
        """A compiler puts nothing, or a trap, after a call that cannot come back, such as a failed assert."""
        function = self._binary.function_at(return_address - 4)
        is_last = function is not None and function.end == return_address and bool(function.symbol)
        return is_last or self._fetch(return_address).mnemonic in _TRAPS


def _taken(machine: SymbolicCpu, mnemonic: str, operands: list[str]) -> int:
    if mnemonic in ("b", "bl"):
        return 1
    if mnemonic.startswith("b."):
        return machine.condition(mnemonic[2:])
    tested = machine.read(operands[0])
    is_set = tested[immediate(operands[1])] if mnemonic[0] == "t" else machine.algebra.any_set(tested)
    return is_set ^ (not mnemonic.endswith("nz"))


def _finish(machine: SymbolicCpu) -> Effect:
    changed = {
        place: byte
        for place, byte in machine.written.items()
        if place[0] != STACK and byte != machine.byte_on_entry(place)
    }
    if machine.called_out:
        if changed:
            raise Unsupported("a write beside a call whose effect is unknown")
        return Effect(machine.algebra.unknown(64), {})
    result = machine.read("x0")
    return Effect(machine.read("d0") if result == machine.on_entry("x0") else result, changed)


def _merge(machine: SymbolicCpu, condition: int, taken: Effect | None, other: Effect | None) -> Effect | None:
    """One effect for both sides of a branch. A side that traps, or skips the write, is only a check."""
    if taken is None or other is None:
        return taken or other
    if bool(taken.changed) != bool(other.changed):
        return taken if taken.changed else other
    choose = machine.algebra.choose
    changed = {
        place: choose(
            condition, *(e.changed.get(place) or machine.byte_on_entry(place) for e in (taken, other))
        )
        for place in taken.changed | other.changed
    }
    return Effect(choose(condition, taken.result, other.result), changed)
