"""The lists of bits and of values that a user types for a sweep."""

from decoders.meaning.registers import builtin_field
from workbench.replay.sweep.plan import parse_bits, parse_values

_FIELDS = ("PE.Cfg.OpMode", "Win", "BiasScale.Bias", "FinalScale", "L2.SourceBase.Addr")


def seeds() -> list[bytes]:
    return [b"\0max, 0-3", b"\10x10..0x30:16, 5", b"\2-1, 0.5", b"\3all", b"\x0464 bytes", b"\x054:2"]


def check(data: bytes) -> None:
    kind, text = data[0] if data else 0, data[1:].decode(errors="surrogateescape")
    if kind >= len(_FIELDS):
        assert set(parse_bits(text)) <= set(range(32))
    else:
        field = builtin_field(_FIELDS[kind])
        assert max(parse_values(text, field)) <= field.max_value
