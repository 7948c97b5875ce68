from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decoders.fields.field import FIELD_TYPES, Field, FieldError, RegisterKey, Space
from decoders.fields.table import builtin_table
from decoders.fields.values import format_value, format_word, parse_value
from decoders.generations import GENERATIONS

TABLE = builtin_table()


@pytest.mark.parametrize("generation", [generation.name for generation in GENERATIONS])
def test_fields_fit_their_word_do_not_overlap_and_cite_evidence(generation):
    for register in TABLE.registers(generation, tuple(Space)):
        taken = 0
        for field in register.fields:
            assert field.mask >> 32 == 0 and not field.mask & taken, field
            assert field.type in FIELD_TYPES and field.sources, field
            assert field.evidence in ("hardware", "compiler", "inferred"), field
            taken |= field.mask
    names = Counter(field.full_name.casefold() for field in TABLE.fields(generation, tuple(Space)))
    assert max(names.values()) == 1


@pytest.mark.parametrize("name", ["PE.Cfg.OpMode", "cfg.opmode", " pe.cfg.OPMODE"])
def test_any_unambiguous_tail_names_a_field(name):
    assert TABLE.find(name).key == ("H13", Space.TASK, 0x8800, 2, 3)


def test_an_ambiguous_or_misspelt_name_offers_the_choices():
    with pytest.raises(FieldError, match=r"ambiguous.*PE\.Cfg\.OpMode, NE\.MACCfg\.OpMode"):
        TABLE.find("OpMode")
    with pytest.raises(FieldError, match=r"did you mean NE\.MACCfg\.NonlinearMode"):
        TABLE.find("NonlinarMode")


def test_registers_go_by_name_or_address():
    assert TABLE.find_register("header[8]").key == RegisterKey(Space.HEADER, 0x20)
    assert TABLE.find_register("0x8800") == TABLE.find_register("pe.cfg")
    assert TABLE.find_register("0x13840").full_name == "TileDMASrc.0x13840"
    with pytest.raises(FieldError, match="not a multiple of 4"):
        TABLE.find_register("0x8801")


def test_an_added_field_leaves_the_first_table_alone_and_may_not_overlap():
    mystery = Field("H13", Space.TASK, 0x8800, "", "", "Mystery", 28, 2)
    assert TABLE.with_fields([mystery]).find("mystery").full_name == "PE.Cfg.Mystery"
    assert not TABLE.matching_fields("mystery")
    with pytest.raises(FieldError, match=r"would overlap PE\.Cfg\.OpMode"):
        TABLE.with_fields([replace(mystery, lsb=3)])


@pytest.mark.parametrize(
    ("name", "text", "raw", "shown"),
    [
        ("PE.Cfg.OpMode", "MAX", 2, "max (2)"),
        ("PE.Cfg.OpMode", "7", 7, "unknown (7)"),
        ("NonlinearMode", "lookup_table", 2, "lookup table (2)"),
        ("ReluEn", "on", 1, "on (1)"),
        ("PostScale.PostScale", "0.5", 0x3800, "0.5 (0x3800)"),
        ("PostScale.PostScale", "0xbc00", 0xBC00, "-1.0 (0xbc00)"),
        ("FinalScale", "2", 0x4000_0000, "2.0 (0x40000000)"),
        ("TileDMADst.RowStride.RowStride", "128 bytes", 2, "128 bytes (2)"),
        ("Win", "077", 77, "77"),
    ],
)
def test_values_are_typed_and_shown_in_their_meaning(name, text, raw, shown):
    assert parse_value(TABLE.find(name), text) == raw
    assert format_value(TABLE.find(name), raw) == shown


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("PE.Cfg.OpMode", "8", "range is 0 to 7"),
        ("PE.Cfg.OpMode", "-1", "range is 0 to 7"),
        ("PE.Cfg.OpMode", "divide", "add, mul, max"),
        ("PostScale.PostScale", "70000", "largest fp16"),
        ("PostScale.PostScale", "0x10000", "does not fit"),
        ("TileDMADst.RowStride.RowStride", "100 bytes", "units of 64"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(name, text, message):
    with pytest.raises(FieldError, match=message):
        parse_value(TABLE.find(name), text)


def test_not_written_is_not_zero_and_unknown_bits_are_shown():
    assert format_value(TABLE.find("Win"), None) == "not written"
    assert (
        format_word(TABLE.find_register("InDim"), 0x8002_0003)
        == "0x80020003 (Win=3, Hin=2, unknown=0x80000000)"
    )


@given(st.sampled_from(TABLE.fields("H13")), st.integers(0, 2**32 - 1), st.data())
def test_setting_a_field_changes_no_other_bit(field, word, data):
    value = data.draw(st.integers(0, field.max_value))
    assert field.extract(field.insert(word, value)) == value
    assert field.insert(word, value) & ~field.mask == word & ~field.mask
