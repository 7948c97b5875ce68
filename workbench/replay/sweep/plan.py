"""What a sweep tries."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property

from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from decoders.fields.field import Field, Register, RegisterKey
from decoders.fields.values import format_value, parse_integer, parse_value
from decoders.patches import SetBits
from decoders.program import Program
from workbench.replay.series.case_journal import SweepHeader

WHOLE_WORD = range(32)
_WIDEST_BY_DEFAULT = 8  # bits, for a field whose values are not listed


@dataclass(frozen=True)
class Case:
    label: str  # `bit 3`, or `OpMode = max (2)`
    patch: SetBits
    word: int  # the register, with the patch
    bit: int | None = None
    value: int | None = None
    field: Field | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    """Flip each of `bits` in turn; or, given `values`, set those bits to each of them."""

    program: Program
    task: int
    key: RegisterKey
    bits: range = WHOLE_WORD
    values: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        self.program.require_h13("sweep")
        self.program.require_intact("sweep")
        self.program.require_task(self.task)
        _check_count(len(self.values or ()))

    @classmethod
    def named(
        cls,
        program: Program,
        task: int = 0,
        register: str | None = None,
        bits: str | None = None,
        field: str | None = None,
        values: str | None = None,
    ) -> Plan:
        """From a register or a field, and bits and values, as the user writes them."""
        if (register is None) == (field is None):
            raise WorkbenchError("give either --register or --field")
        program.require_h13("sweep")
        if field is not None:
            if bits is not None:
                raise WorkbenchError("--bits goes with --register")
            found = program.table.find(field, program.generation)
            run = range(found.lsb, found.lsb + found.width)
            return cls(program, task, found.register_key, run, parse_values(values or "", found))
        whole = program.table.find_register(register or "", program.generation)
        run = WHOLE_WORD if bits is None else parse_bits(bits)
        steps = None if values is None else parse_values(values, field_of(whole, run))
        return cls(program, task, whole.key, run, steps)

    @classmethod
    def of_journal(cls, program: Program, header: SweepHeader) -> Plan:
        key = RegisterKey(header.space, header.address)
        return cls(program, header.task, key, range(header.lsb, header.msb + 1), header.values)

    @cached_property
    def register(self) -> Register:
        return self.program.table.register(self.program.generation, self.key)

    @cached_property
    def field(self) -> Field:
        """The swept bits as one field: the table's, or else one that is named after them."""
        return field_of(self.register, self.bits)

    @cached_property
    def word(self) -> int | None:
        """The register before any case. If the task does not write it, each case does, from 0."""
        return self.program.chain[self.task].word(self.key)

    @property
    def title(self) -> str:
        what = self.register.full_name if self.bits == WHOLE_WORD else self.field.full_name
        return f"Sweep of {what} in {self.program.name}, task {self.task}"

    @cached_property
    def cases(self) -> tuple[Case, ...]:
        word, field = self.word or 0, self.field
        if self.values is None:
            return tuple(
                Case(
                    f"bit {bit}",
                    SetBits(self.task, self.key, ~word >> bit & 1, bit, 1),
                    word ^ 1 << bit,
                    bit=bit,
                    field=self.register.field_at(bit),
                )
                for bit in self.bits
            )
        return tuple(
            Case(
                f"{field.name} = {format_value(field, value)}",
                SetBits.of_field(self.task, field, value),
                field.insert(word, value),
                value=value,
                field=field if field in self.register.fields else None,
            )
            for value in self.values
        )

    def edited(self, case: Case) -> Program:
        """Its buffers stay as they are, even in a bare chain, where they would otherwise follow the tasks."""
        was, program = self.program, self.program.patched(case.patch)
        return replace(program, tensors=was.tensors, slot_sizes=was.slot_sizes, weights=was.weights)


def field_of(register: Register, bits: range) -> Field:
    for field in register.fields:
        if (field.lsb, field.width) == (bits.start, len(bits)):
            return field
    name = f"bit {bits.start}" if len(bits) == 1 else f"bits {bits.start}-{bits[-1]}"
    return Field(
        register.generation, *register.key, register.block, register.name, name, bits.start, len(bits)
    )


def parse_bits(text: str) -> range:
    """`7`, `2-4` or `4:2`."""
    match = re.fullmatch(r"\s*([0-9]{1,2})\s*(?:(?:[-:]|\.\.)\s*([0-9]{1,2})\s*)?", text)
    ends = sorted(int(end) for end in match.groups() if end) if match else []
    if not ends or ends[-1] not in WHOLE_WORD:
        raise WorkbenchError(f"{text!r} names no bits: write one from 0 to 31, or a run such as 2-4")
    return range(ends[0], ends[-1] + 1)


def parse_values(text: str, field: Field) -> tuple[int, ...]:
    """`all`, or a list of values, names and ranges such as `max, 8-15, 0-1024:64`. Nothing means `all`."""
    if not text.strip() and field.width > _WIDEST_BY_DEFAULT:
        raise WorkbenchError(
            f"{field.full_name} has {field.max_value + 1:,} values: say which to try, such as 0-15 or 1,2,64"
        )
    values: dict[int, None] = {}
    for item in filter(None, map(str.strip, text.split(","))) if text.strip() else ["all"]:
        steps = _range(item, field)
        _check_count(len(steps))
        values.update(dict.fromkeys(steps))
        _check_count(len(values))
    if not values:
        raise WorkbenchError(f"{text!r} lists no values")
    return tuple(values)


def _range(item: str, field: Field) -> range:
    if item.lower() == "all":
        return range(field.max_value + 1)
    match = re.fullmatch(r"(\w+)\s*(?:-|\.\.)\s*(\w+)(?:\s*:\s*(\w+))?", item)
    first, last, step = (parse_integer(part or "1") for part in match.groups()) if match else (None,) * 3
    if first is None or last is None or step is None:
        value = parse_value(field, item)
        return range(value, value + 1)
    if first > last or not step:
        raise WorkbenchError(f"{item!r} is not a range: write LOW-HIGH or LOW-HIGH:STEP, with a step above 0")
    return range(field.checked(first), field.checked(last) + 1, step)


def _check_count(cases: int) -> None:
    if cases > limits.MAX_SWEEP_CASES:
        raise LimitError(f"a sweep of {cases:,} cases is over the limit of {limits.MAX_SWEEP_CASES:,}")
