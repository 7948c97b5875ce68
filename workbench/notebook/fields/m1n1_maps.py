"""m1n1's `RegMap` and `Register32` classes, read as data. The file is parsed, and none of it is ever run.

What the classes mean is from AsahiLinux/m1n1, proxyclient/m1n1/utils.py.
"""

from __future__ import annotations

import ast
import operator
import warnings
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from decoders.fields.devices import ADDRESS_END, MapField, MapRegister
from decoders.fields.field import FieldError

_DEEPEST = 50
_MEANING_CHARACTERS = 500
_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
    ast.LShift: lambda number, bits: number << min(bits, 128),
    ast.RShift: operator.rshift,
}


class _Kind(Enum):
    REGISTER = auto()
    MAP = auto()
    ENUM = auto()
    OTHER = auto()


@dataclass(frozen=True)
class _Unknown:
    """A value that only running the file would give."""

    reason: str


@dataclass(frozen=True)
class _Member:
    value: _Value
    line: int
    comment: str


@dataclass(frozen=True, eq=False)
class _Class:
    name: str
    kind: _Kind
    bits: int = 0
    members: dict[str, _Member] = field(default_factory=dict)  # its bases' too
    remarks: tuple[str, ...] = ()  # what it may have that was not read


_Value = int | range | _Class | _Unknown | tuple["_Value", ...]
_GIVEN: dict[str, _Value] = {
    "Register": _Class("Register", _Kind.REGISTER, 32),
    **{f"Register{bits}": _Class(f"Register{bits}", _Kind.REGISTER, bits) for bits in (8, 16, 32, 64)},
    "RegMap": _Class("RegMap", _Kind.MAP),
    **{name: _Class(name, _Kind.ENUM) for name in ("Enum", "IntEnum")},
    **{name: _Class(name, _Kind.OTHER) for name in ("int", "bool", "object", "Flag", "IntFlag")},
}


class M1n1File:
    """The register maps of one Python file."""

    def __init__(self, text: str, name: str) -> None:
        self._lines = text.split("\n")
        self._names: dict[str, _Value] = dict(_GIVEN)
        self._maps: dict[str, _Class] = {}
        self._extended: set[str] = set()
        self._read_block(_parsed(text, name).body)

    @property
    def map_names(self) -> list[str]:
        """Those that no other map extends come first."""
        return sorted(self._maps, key=lambda name: name in self._extended)

    def registers(self, map_name: str) -> tuple[list[MapRegister], list[str]]:
        """The registers of one map, and what was left out of them, with the reason."""
        chosen, registers, name_count = self._maps[map_name], [], 0
        skipped, fields_of = list(chosen.remarks), dict[_Class, tuple[MapField, ...]]()
        for name, member in chosen.members.items():
            if isinstance(member.value, int | _Class):
                continue
            try:
                register, kind = _register(name, member)
                if isinstance(kind, _Unknown):
                    skipped.append(f"line {member.line}: the fields of {name}: {kind.reason}")
                else:
                    if kind not in fields_of:
                        fields_of[kind] = _fields(kind, skipped)
                    register = replace(register, fields=fields_of[kind])
                name_count += register.name_count
                if name_count > limits.MAX_DEVICE_NAMES:
                    raise LimitError(f"{map_name} is past the limit of {limits.MAX_DEVICE_NAMES:,} names")
                register.check()
                registers.append((member.line, register))
            except FieldError as error:
                skipped.append(f"line {member.line}: {error}")
        return _without_clashes(registers, skipped), skipped

    def _read_block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if isinstance(statement, ast.ClassDef):
                self._names[statement.name] = self._read_class(statement)
            for name, value in _assignments(statement):
                self._names[name] = _evaluated(value, self._names)

    def _read_class(self, node: ast.ClassDef) -> _Class:
        bases = [_evaluated(base, self._names) for base in node.bases]
        known = [base for base in bases if isinstance(base, _Class)]
        parent = next((base for base in known if base.kind is not _Kind.OTHER), _Class("", _Kind.OTHER))
        members = {name: member for base in reversed(known) for name, member in base.members.items()}
        remarks = [remark for base in known for remark in base.remarks]
        remarks += [
            f"line {node.lineno}: what {node.name} inherits: {base.reason}"
            for base in bases
            if isinstance(base, _Unknown)
        ]
        scope: ChainMap[str, _Value] = ChainMap({}, self._names)
        bits, last = parent.bits, 0
        for statement in node.body:
            if isinstance(statement, ast.For | ast.While | ast.If | ast.Try | ast.With):
                remarks.append(f"line {statement.lineno}: a block of code in {node.name}, which is not run")
            for name, expression in _assignments(statement):
                scope[name] = value = last + 1 if _is_auto(expression) else _evaluated(expression, scope)
                last = value if isinstance(value, int) else last
                if name == "__WIDTH__" and isinstance(value, int):
                    bits = value
                elif not name.startswith("_"):
                    members[name] = _Member(value, statement.lineno, self._comment(statement))
        kind = parent.kind
        if kind is _Kind.OTHER and len(known) < len(bases) and any(map(_names_a_register, members.values())):
            kind = _Kind.MAP  # its base is in another file
        made = _Class(node.name, kind, bits, members, tuple(dict.fromkeys(remarks)))
        if kind is _Kind.MAP:
            self._maps[node.name] = made
            self._extended.update(base.name for base in known)
        return made

    def _comment(self, statement: ast.stmt) -> str:
        """The comment after it on its line, or else the comment lines just above it."""
        after = self._lines[(statement.end_lineno or 1) - 1].encode()[statement.end_col_offset :]
        parts = [after.decode(errors="replace").partition("#")[2]]
        if not parts[0].strip():
            for line in reversed(self._lines[max(statement.lineno - 11, 0) : statement.lineno - 1]):
                if not line.lstrip().startswith("#"):
                    break
                parts.insert(0, line.strip().lstrip("#"))
        return " ".join(" ".join(parts).split())[:_MEANING_CHARACTERS]


def _parsed(text: str, name: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes in strings that are never used
            return ast.parse(text)
    except SyntaxError as error:
        place = f"{name}, line {error.lineno}" if error.lineno else name
        raise WorkbenchError(f"{place}: this is neither Python nor a JSON export ({error.msg})") from None
    except (ValueError, RecursionError, MemoryError):
        raise WorkbenchError(f"{name} is nested too deeply to read, or is not text") from None


def _assignments(statement: ast.stmt) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(statement, ast.Assign):
        yield from ((name.id, statement.value) for name in statement.targets if isinstance(name, ast.Name))
    elif isinstance(statement, ast.AnnAssign) and statement.value and isinstance(statement.target, ast.Name):
        yield statement.target.id, statement.value


def _is_auto(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and _last_name(node.func) == "auto"


def _last_name(node: ast.expr) -> str:
    """`irange` of both `irange` and `utils.irange`."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _evaluated(node: ast.expr, names: Mapping[str, _Value], depth: int = 0) -> _Value:
    """Numbers, arithmetic, names, tuples and ranges. Anything else is unknown."""

    def inner(part: ast.expr) -> _Value:
        return _evaluated(part, names, depth + 1)

    match node:
        case _ if depth > _DEEPEST:
            return _Unknown("it is nested too deeply")
        case ast.Constant(int(number)):
            return _bounded(int(number))
        case ast.Name(name):
            return names.get(name, _Unknown(f"{name} is not defined in this file"))
        case ast.Attribute(owner, name):
            if isinstance(found := inner(owner), _Class) and name in found.members:
                return found.members[name].value
            return _GIVEN.get(name, _Unknown(f"{name} is not defined in this file"))
        case ast.Tuple(parts) | ast.List(parts):
            return tuple(map(inner, parts))
        case ast.UnaryOp(ast.USub(), operand):
            return _calculated(operator.sub, [0, inner(operand)])
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _calculated(_OPERATORS[type(sign)], [inner(left), inner(right)])
        case ast.Call(function, arguments, keywords) if _last_name(function) in _RANGES:
            given = {keyword.arg or "": inner(keyword.value) for keyword in keywords}
            return _calculated(_RANGES[_last_name(function)], list(map(inner, arguments)), given)
    return _Unknown("it is worked out by code, which is not run")


def _irange(start: int, count: int, step: int = 1) -> range:
    return range(start, start + count * step, step)


_RANGES: dict[str, Callable[..., range]] = {"range": range, "irange": _irange}


def _calculated(
    function: Callable[..., int | range], arguments: list[_Value], keywords: dict[str, _Value] | None = None
) -> _Value:
    for value in (*arguments, *(keywords or {}).values()):
        if not isinstance(value, int):
            return value if isinstance(value, _Unknown) else _Unknown("it calculates with what is no number")
    try:
        result = function(*arguments, **(keywords or {}))
    except (TypeError, ValueError, ZeroDivisionError) as error:
        return _Unknown(str(error))
    return _bounded(result) if isinstance(result, int) else result


def _bounded(number: int) -> int | _Unknown:
    return number if abs(number) < ADDRESS_END else _Unknown("it has a number of more than 64 bits")


def _names_a_register(member: _Member) -> bool:
    match member.value:
        case (_, _Class(kind=_Kind.REGISTER)):
            return True
    return False


def _register(name: str, member: _Member) -> tuple[MapRegister, _Class | _Unknown]:
    """A map's `NAME = offset, Class`, still without the fields; and that class."""
    match member.value:
        case (place, (_Class(kind=_Kind.REGISTER) | _Unknown()) as kind):
            register = MapRegister(
                name, 0, kind.bits if isinstance(kind, _Class) else 32, meaning=member.comment
            )
        case (place, _Class(name=other)):
            kind = _Unknown(f"{other} does not derive from a register class of this file")
            register = MapRegister(name, 0, meaning=member.comment)
        case other_value:
            raise _unreadable(name, other_value, "an offset and a register class")
    if isinstance(place, int) and place >= 0:
        return replace(register, offset=place), kind
    ranges = []
    for part in place if isinstance(place, tuple) and place else (place,):
        if not (isinstance(part, range) and 0 <= part.start < part.stop < ADDRESS_END and part.step > 0):
            raise _unreadable(name, part, "at an offset, or a range of them")
        # A step of 1 stands for the register's own size.
        ranges.append(
            range(part.start, part.stop, max(register.bits // 8, 1) if part.step == 1 else part.step)
        )
    counts = tuple((part.stop - part.start - 1) // part.step + 1 for part in ranges)
    start, strides = sum(part.start for part in ranges), tuple(part.step for part in ranges)
    return replace(register, offset=start, counts=counts, strides=strides), kind


def _fields(kind: _Class, skipped: list[str]) -> tuple[MapField, ...]:
    """Of fields that overlap, the first is kept."""
    register, fields = MapRegister(kind.name, 0, kind.bits), tuple[MapField, ...]()
    skipped += kind.remarks
    for name, member in kind.members.items():
        try:
            found = _field(f"{kind.name}.{name}", name, member, skipped)
            register.check_field(found, fields)
            fields += (found,)
        except FieldError as error:
            skipped.append(f"line {member.line}: {error}")
    return fields


def _field(label: str, name: str, member: _Member, skipped: list[str]) -> MapField:
    """`NAME = bit`, `NAME = msb, lsb`, or `NAME = msb, lsb, Enum`."""
    match member.value:
        case int(bit):
            return MapField(name, bit, 1, meaning=member.comment)
        case (int(msb), int(lsb), *rest) if len(rest) < 2 and 0 <= lsb <= msb < 64:
            plain = MapField(name, lsb, msb - lsb + 1, meaning=member.comment)
        case other:
            raise _unreadable(label, other, "a bit, or its highest and lowest bits")
    match rest:
        case [_Class(kind=_Kind.ENUM, members=members)]:
            values: dict[int, str] = {}
            for own, each in members.items():
                if isinstance(each.value, int) and 0 <= each.value < 1 << plain.width:
                    values.setdefault(each.value, own)  # a later name for a number is an alias
                else:
                    skipped.append(f"line {each.line}: {own} is no value that {label} can hold")
            return replace(plain, type="enum", values=tuple(values.items())) if values else plain
        case [_Unknown(reason)]:
            skipped.append(f"line {member.line}: the values of {label}: {reason}")
    return plain


def _unreadable(name: str, value: _Value, expected: str) -> FieldError:
    parts = value if isinstance(value, tuple) else (value,)
    reason = next((part.reason for part in parts if isinstance(part, _Unknown)), f"it is not {expected}")
    return FieldError(f"{name}: {reason}")


def _without_clashes(registers: list[tuple[int, MapRegister]], skipped: list[str]) -> list[MapRegister]:
    """As in m1n1, a single register comes before an array that it lies in. Otherwise the first is kept."""
    singles = {
        offset for _, register in registers if not register.counts for offset in register.word_offsets()
    }
    owners: dict[int | str, str] = {}  # by offset and by name
    kept = []
    for line, register in registers:
        if register.counts:
            register = replace(register, gaps=tuple(at for _, at in register.elements() if at in singles))
        wanted: list[int | str] = [*register.word_offsets()]
        wanted += [name.casefold() for name, _, _ in register.words()]
        if len(set(wanted)) < len(wanted):
            skipped.append(f"line {line}: {register.name}: the registers of this array overlap")
        elif owner := next((owners[each] for each in wanted if each in owners), None):
            skipped.append(f"line {line}: {register.name} has the offset or the name of {owner}")
        else:
            owners.update(dict.fromkeys(wanted, register.name))
            kept.append(register)
    return kept
