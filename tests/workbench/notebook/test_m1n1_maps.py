"""The forms that m1n1's register classes take."""

import pytest

from workbench.notebook.fields.m1n1_maps import M1n1File

HEAD = """\
from .elsewhere import OtherRegs, R_FAR
STRIDE = 0x10 << 4
class E_MODE(enum.IntEnum):
    OFF = 0
    ON = auto()
    ENABLED = 1
    HUGE = 99
class R_BASE(Register32):
    # it says
    # go
    GO = 0
    SIZE = 7, 4
class R_MORE(R_BASE):
    SIZE = (11, 4)
    MODE = 13, 12, E_MODE
    def method(self): ...
class R_WIDE(Register64):
    ADDR = 39, 14
class BaseRegs(RegMap):
    FIRST = 0x0, R_BASE
"""


def read(body, base="RegMap"):
    lines = "".join(f"\t{line}\n" for line in body.split("; "))
    registers, skipped = M1n1File(f"{HEAD}class Regs({base}):\n{lines}", "x.py").registers("Regs")
    return {register.name: register for register in registers}, skipped


@pytest.mark.parametrize(
    ("row", "offsets"),
    [
        ("0x20 + 2 * STRIDE, Register32", [0x220]),
        ("irange(0x80, 3, 8), Register32", [0x80, 0x88, 0x90]),
        ("(irange(0x80, count=2, step=STRIDE)), Register32", [0x80, 0x180]),
        ("range(0x10, 0x18), Register16", [0x10, 0x12, 0x14, 0x16]),
        ("(irange(0x200, 2, 16), range(0, 8, 4)), Register32", [0x200, 0x204, 0x210, 0x214]),
        ("0x3, utils.Register8", [3]),
        ("0x8, Register64", [8, 12]),
    ],
)
def test_places(row, offsets):
    registers, skipped = read(f"A = {row}")
    assert (registers["A"].word_offsets(), skipped) == (offsets, [])


def test_classes_inherit_and_comments_become_meanings():
    registers, skipped = read("B = 4, R_MORE  # second", base="BaseRegs")
    assert list(registers) == ["FIRST", "B"] and registers["B"].meaning == "second"
    assert [(f.name, f.lsb, f.width, f.values, f.meaning) for f in registers["B"].fields] == [
        ("GO", 0, 1, (), "it says go"),
        ("SIZE", 4, 8, (), ""),
        ("MODE", 12, 2, ((0, "OFF"), (1, "ON")), ""),
    ]
    assert skipped == ["line 7: HUGE is no value that R_MORE.MODE can hold"]


def test_a_single_register_comes_before_the_array_that_it_lies_in():
    registers, skipped = read("BLOCK = irange(0, 3, 4), Register32; CTRL = 4, R_BASE")
    assert ([*registers["BLOCK"].elements()], registers["CTRL"].offset, skipped) == (
        [("[0]", 0), ("[2]", 8)],
        4,
        [],
    )


def test_a_field_across_two_words_is_split():
    words = read("A = 0, R_WIDE")[0]["A"].words()
    assert [(name, f.name, f.lsb, f.width) for name, _, fields in words for f in fields] == [
        ("A", "ADDR_LO", 14, 18),
        ("A_HI", "ADDR_HI", 0, 8),
    ]


@pytest.mark.parametrize(
    ("body", "base", "kept", "reason"),
    [
        ("A = 0, R_FAR", "RegMap", ["A"], "the fields of A: R_FAR is not defined in this file"),
        ("A = 0, Register32", "OtherRegs", ["A"], "what Regs inherits: OtherRegs is not defined"),
        ("A = 0, Register64; B = 4, Register32", "RegMap", ["A"], "B has the offset or the name of A"),
        ("A = offset(3), Register32", "RegMap", [], "A: it is worked out by code"),
        ("A = 1 << 99, Register32", "RegMap", [], "more than 64 bits"),
        ("A = irange(0, 0, 4), Register32", "RegMap", [], "A: it is not at an offset"),
        ("for i in range(3): pass", "RegMap", [], "a block of code in Regs"),
    ],
)
def test_what_is_left_out_is_listed(body, base, kept, reason):
    registers, (skipped,) = read(body, base)
    assert list(registers) == kept and reason in skipped
