"""A field's raw number as a person reads it, and the way back."""

import math

import numpy as np

from decoders.fields.field import Field, FieldError, Register

_BOOLEANS = {"off": 0, "false": 0, "on": 1, "true": 1}
_FP19_SHIFT = 13  # an fp19 is the top 19 bits of an fp32


def as_number(field: Field, raw: int) -> int | float:
    """The quantity that `raw` stands for: a float, a signed number, or a count of bytes."""
    if field.type == "fp16":
        return float(np.uint16(raw).view(np.float16))
    if field.type in ("fp19", "fp32"):
        short = field.type == "fp19" and raw < 1 << 19
        return float(np.uint32(raw << _FP19_SHIFT if short else raw).view(np.float32))
    if field.type == "int" and raw >> (field.width - 1):
        return raw - (1 << field.width)
    return raw * (field.unit or 1)


def meaning_of(field: Field, raw: int) -> str:
    """`mul`, `0.5`, `4096 bytes`, `on`; or "" where the raw number says it all."""
    if field.values:
        return dict(field.values).get(raw, "unknown")
    if field.type == "bool":
        return "on" if raw else "off"
    if field.type.startswith("fp"):
        number = as_number(field, raw)
        return str(np.float16(number) if field.type == "fp16" else np.float32(number))
    if field.unit:
        return f"{as_number(field, raw)} bytes"
    return str(as_number(field, raw)) if field.type == "int" else ""


def format_raw(field: Field, raw: int) -> str:
    """Counts in decimal; addresses, masks and float bit patterns in hex."""
    is_count = field.type in ("uint", "bool", "enum") and (field.width < 24 or bool(field.unit))
    return str(raw) if is_count or raw == 0 else f"{raw:#x}"


def format_value(field: Field, raw: int | None) -> str:
    """The meaning beside the raw number, as in `mul (1)`; None is `not written`."""
    if raw is None:
        return "not written"
    meaning = meaning_of(field, raw)
    return f"{meaning} ({format_raw(field, raw)})" if meaning else format_raw(field, raw)


def format_word(register: Register, word: int) -> str:
    """A whole register in m1n1's notation: `0x405 (PRIORITY=5, QID=4)`, with any unknown bits."""
    parts = []
    for field in register.fields:
        raw = field.extract(word)
        parts.append(f"{field.name}={dict(field.values).get(raw) or format_raw(field, raw)}")
    if parts and word & register.unknown_mask:
        parts.append(f"unknown={word & register.unknown_mask:#x}")
    return f"{word:#x} ({', '.join(parts)})" if parts else f"{word:#x}"


def parse_integer(text: str) -> int | None:
    """Decimal, `0x`, `0b` or `0o`; None if the text is no integer."""
    for base in (0, 10):
        try:
            return int(text, base)
        except ValueError:
            continue
    return None


def parse_float(text: str, float_type: str, what: str) -> int:
    """The bits of a float. `0x…` is taken as the bits themselves; any other number as the value."""
    dtype, bits = (np.float16, np.uint16) if float_type == "fp16" else (np.float32, np.uint32)
    if text.strip().lower().startswith(("0x", "0b")) and (raw := parse_integer(text)) is not None:
        if raw > np.iinfo(bits).max:
            raise FieldError(f"{text} does not fit {what}, an {float_type}")
        return raw
    try:
        number = float(text)
    except ValueError:
        raise FieldError(f"{what} takes a number such as 0.5, or its bits as 0x…, not {text!r}") from None
    with np.errstate(over="ignore"):
        rounded = dtype(number)
    if math.isfinite(number) and not np.isfinite(rounded):
        raise FieldError(
            f"{text} does not fit {what}: the largest {float_type} is {float(np.finfo(dtype).max):g}"
        )
    return int(rounded.view(bits)) >> (_FP19_SHIFT if float_type == "fp19" else 0)


def parse_value(field: Field, text: str) -> int:
    """The raw number for what a user typed: a number, an enum name, a float, or `128 bytes`."""
    text = text.strip()
    if field.type.startswith("fp"):
        return field.checked(parse_float(text, field.type, field.full_name))
    names = {_squash(name): raw for raw, name in field.values} or (_BOOLEANS if field.width == 1 else {})
    if _squash(text) in names and parse_integer(text) is None:
        return field.checked(names[_squash(text)])
    in_bytes = bool(field.unit) and text.lower().endswith("bytes")
    number = parse_integer(text[: -len("bytes")] if in_bytes else text)
    if number is None:
        choices = "".join(f", {name}" for _, name in field.values)
        raise FieldError(f"{field.full_name} takes a number{choices}; not {text!r}")
    if in_bytes:
        if number % field.unit:
            raise FieldError(
                f"{field.full_name} counts in units of {field.unit} bytes; {number} is no multiple"
            )
        number //= field.unit
    if field.type == "int" and -(1 << (field.width - 1)) <= number < 0:
        number += 1 << field.width
    return field.checked(number)


def _squash(name: str) -> str:
    return "".join(character for character in name.casefold() if character not in " _-")
