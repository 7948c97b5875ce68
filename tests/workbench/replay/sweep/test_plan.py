import pytest

from decoders import limits
from decoders.building import samples
from decoders.containers import decode_program
from decoders.errors import LimitError, WorkbenchError
from decoders.meaning.registers import builtin_field, builtin_register
from workbench.replay.series.runner import with_defaults
from workbench.replay.sweep.plan import Plan, parse_bits, parse_values

ADD = decode_program(samples.add(), "add.hwx")
OP_MODE, WIDTH, BIAS = map(builtin_field, ("PE.Cfg.OpMode", "Win", "BiasScale.Bias"))


def test_each_case_flips_one_bit_of_the_file():
    plan = Plan(ADD, 0, builtin_register("PE.Cfg").key)
    for bit, case in enumerate(plan.cases):
        before, after = (int.from_bytes(bytes(p.data), "little") for p in (ADD, plan.edited(case)))
        assert before ^ after == 1 << (8 * (0x4000 + 0x22C) + bit)
        assert case.word == 0x80000 ^ 1 << bit


@pytest.mark.parametrize(
    ("field", "text", "values"),
    [
        (OP_MODE, "", tuple(range(8))),
        (OP_MODE, " max, 0-1,mul ,", (2, 0, 1)),
        (WIDTH, "0x10..0x30:16, 5", (16, 32, 48, 5)),
        (BIAS, "-1, 0.5, 1e-1", (0xBC00, 0x3800, 0x2E66)),
    ],
)
def test_values(field, text, values):
    assert parse_values(text, field) == values


@pytest.mark.parametrize(
    ("field", "text", "message"),
    [
        (WIDTH, "", "say which to try"),
        (OP_MODE, "0-8", "does not fit"),
        (OP_MODE, "5-2", "not a range"),
        (OP_MODE, "0-4:0", "not a range"),
        (OP_MODE, ",", "lists no values"),
        (OP_MODE, "divide", "takes a number"),
    ],
)
def test_bad_values(field, text, message):
    with pytest.raises(WorkbenchError, match=message):
        parse_values(text, field)


def test_the_case_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SWEEP_CASES", 10)
    assert len(parse_values("1-9, 0", WIDTH)) == 10
    for text in ("0-10", "1-10, 0", "all"):
        with pytest.raises(LimitError, match="limit of 10"):
            parse_values(text, WIDTH)


def test_bits():
    assert [parse_bits(text) for text in ("7", "2-4", "4:2")] == [range(7, 8), range(2, 5), range(2, 5)]
    for text in ("32", "", "1-2-3", "-1"):
        with pytest.raises(WorkbenchError, match="names no bits"):
            parse_bits(text)


def test_an_input_that_is_not_given_is_random():
    assert with_defaults(ADD, {"5": "2"}) == {"5": "2", "b": "random"}
