"""ARM64 registers and memory whose bits are unknowns, and the instructions that accessors are made of."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence

from plugins.arm64.bits import Algebra, Word, as_integer, constant, inverted, resized, shifted

Place = tuple[str, int]
"""A byte of memory: the register that pointed at its object on entry, and the offset from there."""

STACK = "sp"
ARGUMENTS = frozenset(f"{bank}{number}" for bank in "xv" for number in range(8))

_CALLER_SAVED = (*(f"x{n}" for n in (*range(19), 30)), *(f"v{n}" for n in range(32)))
_LOST: Word = ()  # its unknowns are made only if it is read, as each one slows the algebra
_WIDTHS = {"w": 32, "x": 64, "b": 8, "h": 16, "s": 32, "d": 64, "q": 128}
_SIZES = {"b": 8, "h": 16, "w": 32, "x": 64}
_REGISTER = re.compile(r"[wxbhsdq]\d{1,2}")
_OPERAND = re.compile(r"\[[^\]]*\]!?|[^,\s][^,]*")
_TRANSFER = re.compile(r"(ld|st)(?:u?r|ar|apu?r|lu?r|n?(p))(s?)([bhw]?)")
_EXTEND = re.compile(r"([us])xt([bhwx])")
_NO_EFFECT = frozenset(
    ("nop", "hint", "bti", "paciasp", "pacibsp", "autiasp", "autibsp", "dmb", "dsb", "isb", "prfm")
)
_LOGIC = {"and": "and", "bic": "and", "orr": "or", "orn": "or", "eor": "xor", "eon": "xor"}
_SHORTHAND = {"cmp": "subs", "cmn": "adds", "tst": "ands"}
_FROM_ZERO = {"neg": "sub", "negs": "subs", "mvn": "orn"}
_OPPOSITES = {"eq": "ne", "pl": "mi", "ge": "lt", "le": "gt", "lo": "hs", "ls": "hi", "vc": "vs"}


class Unsupported(Exception):
    """The function does something whose effect cannot be followed exactly."""


def split_operands(text: str) -> list[str]:
    return _OPERAND.findall(text)


def immediate(operand: str) -> int:
    try:
        return int(operand.removeprefix("#"), 0)
    except ValueError:
        raise Unsupported(operand) from None


class SymbolicCpu:
    """One path through a function. An unknown that is labelled `("register", name)` or `("memory", place)`
    is what was there on entry."""

    def __init__(self) -> None:
        self.algebra = Algebra()
        self.written: dict[Place, Word] = {}
        self.called_out = False
        self._registers: dict[str, Word] = {}
        self._conditions: dict[str, int] = {}
        self._pointers: dict[Word, Place] = {}

    def fork(self) -> SymbolicCpu:
        other = copy.copy(self)
        other.written, other._registers = dict(self.written), dict(self._registers)
        other._conditions = dict(self._conditions)
        return other

    def call_out(self) -> None:
        """Pass over a call that cannot be followed: all that the callee need not keep is lost."""
        self.called_out, self._conditions = True, {}
        self._registers |= dict.fromkeys(_CALLER_SAVED, _LOST)

    def read(self, operand: str) -> Word:
        name, width = _register(operand)
        if name == "zr":
            return constant(0, width)
        if self._registers.get(name) == _LOST:
            self._registers[name] = self.algebra.unknown(128 if name[0] == "v" else 64)
        return (self._registers.get(name) or self.on_entry(name))[:width]

    def write(self, operand: str, word: Word) -> None:
        name, width = _register(operand)
        self._registers[name] = resized(word[:width], 128 if name[0] == "v" else 64)

    def on_entry(self, name: str) -> Word:
        word = self.algebra.unknown(128 if name[0] == "v" else 64, ("register", name))
        if name == STACK or name in ARGUMENTS:
            self._pointers[word] = (name, 0)
        return word

    def byte_on_entry(self, place: Place) -> Word:
        return self.algebra.unknown(8, ("memory", place))

    def byte(self, place: Place) -> Word:
        return self.written.get(place) or self.byte_on_entry(place)

    def condition(self, code: str) -> int:
        positive = _OPPOSITES.get(code, code)
        if code in ("al", "nv"):
            return 1
        if positive not in self._conditions:
            self._conditions[positive] = self.algebra.unknown(1)[0]
        return self._conditions[positive] ^ (code != positive)

    def step(self, mnemonic: str, operands: list[str]) -> None:
        """Carry out an instruction that is not a branch."""
        if mnemonic in _NO_EFFECT:
            return
        if mnemonic in _SHORTHAND:
            mnemonic, operands = _SHORTHAND[mnemonic], [_zero_like(operands[0]), *operands]
        elif mnemonic in _FROM_ZERO:
            mnemonic, operands = _FROM_ZERO[mnemonic], [operands[0], _zero_like(operands[0]), *operands[1:]]
        if transfer := _TRANSFER.fullmatch(mnemonic):
            self._transfer(transfer, operands)
        elif len(operands) < 2:
            raise Unsupported(mnemonic)
        else:
            self.write(operands[0], self._compute(mnemonic, operands))

    def _compute(self, mnemonic: str, operands: list[str]) -> Word:
        width = _register(operands[0])[1]
        if mnemonic in ("mov", "movz", "fmov"):
            if mnemonic == "fmov" and operands[1].startswith("#"):
                raise Unsupported(mnemonic)
            return self._flexible(operands[1:], width)
        if mnemonic == "movn":
            return inverted(self._flexible(operands[1:], width))
        if mnemonic == "movk":
            lsb = immediate(operands[2].split()[1]) if len(operands) > 2 else 0
            return _inserted(self.read(operands[0]), lsb, constant(immediate(operands[1]), 16))
        if mnemonic in ("adr", "adrp"):
            return self.algebra.unknown(width)
        if _EXTEND.fullmatch(mnemonic):
            return self._flexible([operands[1], mnemonic], width)
        if mnemonic in ("lsl", "lsr", "asr", "ror"):
            amount = as_integer(self._flexible(operands[2:], width))
            if amount is None:
                raise Unsupported("a variable shift")
            return shifted(self.read(operands[1]), mnemonic, amount)
        if mnemonic == "extr":
            return (self.read(operands[2]) + self.read(operands[1]))[immediate(operands[3]) :][:width]
        if mnemonic in ("bfi", "bfxil", "bfc", "ubfx", "sbfx", "ubfiz", "sbfiz"):
            return self._bit_field(mnemonic, operands, width)
        if mnemonic in ("cset", "csetm", "csel", "csinc", "csinv", "cinc", "cinv"):
            return self._select(mnemonic, operands, width)
        if mnemonic.removesuffix("s") in (*_LOGIC, "add", "sub"):
            return self._arithmetic(mnemonic, self.read(operands[1]), self._flexible(operands[2:], width))
        raise Unsupported(mnemonic)

    def _flexible(self, operands: Sequence[str], width: int) -> Word:
        """An immediate or a register, with the shift or extension that may follow it."""
        source = operands[0]
        word = constant(immediate(source), width) if source.startswith("#") else self.read(source)
        kind, _, amount = (operands[1] if len(operands) > 1 else "lsl").partition(" ")
        if extend := _EXTEND.fullmatch(kind):
            word, kind = resized(word[: _SIZES[extend[2]]], width, signed=extend[1] == "s"), "lsl"
        if kind not in ("lsl", "lsr", "asr", "ror"):
            raise Unsupported(kind)
        return shifted(resized(word, width), kind, immediate(amount or "0"))

    def _bit_field(self, mnemonic: str, operands: list[str], width: int) -> Word:
        lsb, size = immediate(operands[-2]), immediate(operands[-1])
        source = constant(0, width) if mnemonic == "bfc" else self.read(operands[1])
        if mnemonic in ("bfi", "bfc"):
            return _inserted(self.read(operands[0]), lsb, source[:size])
        if mnemonic == "bfxil":
            return _inserted(self.read(operands[0]), 0, source[lsb : lsb + size])
        moved = source[lsb : lsb + size] if mnemonic.endswith("x") else constant(0, lsb) + source[:size]
        return resized(moved, width, signed=mnemonic[0] == "s")

    def _select(self, mnemonic: str, operands: list[str], width: int) -> Word:
        condition, zero = self.condition(operands[-1]), constant(0, width)
        if mnemonic in ("cset", "csetm"):
            return resized((condition,), width, signed=mnemonic == "csetm")
        first, second = self.read(operands[1]), self.read(operands[-2])
        if mnemonic.endswith("inc"):
            second = self.algebra.add(second, zero, 1)
        elif mnemonic.endswith("inv"):
            second = inverted(second)
        return self.algebra.choose(condition ^ (mnemonic in ("cinc", "cinv")), first, second)

    def _arithmetic(self, mnemonic: str, a: Word, b: Word) -> Word:
        name, algebra = mnemonic.removesuffix("s"), self.algebra
        if name in _LOGIC:
            combine = {"and": algebra.both, "or": algebra.either, "xor": int.__xor__}[_LOGIC[name]]
            result = tuple(map(combine, a, inverted(b) if name in ("bic", "orn", "eon") else b))
        elif mnemonic == name and (moved := self._moved_pointer(a, b, -1 if name == "sub" else 1)):
            result = moved
        else:
            result = algebra.add(a, inverted(b), 1) if name == "sub" else algebra.add(a, b)
        if mnemonic != name:
            differing = map(int.__xor__, a, b) if name == "sub" else result
            self._conditions = {"ne": algebra.any_set(differing), "mi": result[-1]}
            if name in _LOGIC or not any(b):  # no overflow, so "less than" is the sign
                self._conditions["lt"] = result[-1]
            elif name == "add" and as_integer(b) == 1:  # cmn x, #1 asks whether x > -1
                self._conditions["gt"] = a[-1] ^ 1
        return result

    def _moved_pointer(self, pointer: Word, distance: Word, sign: int = 1) -> Word | None:
        """`pointer` plus a known distance, if it points into an argument or the stack."""
        if sign > 0 and pointer not in self._pointers:
            pointer, distance = distance, pointer
        place, amount = self._pointers.get(pointer), as_integer(distance)
        if place is None or amount is None:
            return None
        place = (place[0], place[1] + sign * (amount - (amount >> 63 << 64)))
        word = self.algebra.unknown(64, ("pointer", place)) if place[1] else self.on_entry(place[0])
        self._pointers[word] = place
        return word

    def _transfer(self, form: re.Match[str], operands: list[str]) -> None:
        direction, pair, signed, size = form.groups()
        registers, addressing = operands[: 2 if pair else 1], operands[2 if pair else 1 :]
        place = self._address(addressing)
        for register in registers:
            width = _register(register)[1]
            count = (_SIZES[size] if size else width) // 8
            places = [(place[0], place[1] + index) for index in range(count)] if place else []
            if direction == "ld":
                loaded = sum(map(self.byte, places), ()) if place else self.algebra.unknown(8 * count)
                self.write(register, resized(loaded, width, signed=bool(signed)))
            elif place is None:
                raise Unsupported("a store through a pointer that is no argument")
            else:
                word = self.read(register)
                self.written |= {byte: word[8 * index : 8 * index + 8] for index, byte in enumerate(places)}
            place = place and (place[0], place[1] + count)

    def _address(self, operands: list[str]) -> Place | None:
        """Where a load or store goes, if that is known. It carries out any write-back."""
        if not operands[0].startswith("["):
            return None
        base, *offset = split_operands(operands[0].strip("[]!"))
        before = self.read(base)
        distance = self._flexible(offset or operands[1:] or ["#0"], 64)
        after = self._moved_pointer(before, distance) or self.algebra.unknown(64)
        if operands[0].endswith("!") or len(operands) > 1:
            self.write(base, after)
        return self._pointers.get(before if len(operands) > 1 else after)


def _register(operand: str) -> tuple[str, int]:
    """The whole register that an operand is part of, and the operand's width."""
    if operand in ("wzr", "xzr"):
        return "zr", _WIDTHS[operand[0]]
    if operand == STACK:
        return STACK, 64
    if not _REGISTER.fullmatch(operand):
        raise Unsupported(operand)
    return ("x" if operand[0] in "wx" else "v") + operand[1:], _WIDTHS[operand[0]]


def _zero_like(operand: str) -> str:
    return "wzr" if operand.startswith("w") else "xzr"


def _inserted(word: Word, lsb: int, bits: Word) -> Word:
    return word[:lsb] + bits + word[lsb + len(bits) :]
