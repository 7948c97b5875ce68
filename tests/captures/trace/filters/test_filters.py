import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captures.load import load_bytes
from captures.trace import synthetic
from captures.trace.filters import Filter, FilterError, building, complete, select, syntax
from captures.trace.filters.building import joined, like_field
from captures.trace.programs import as_trace
from decoders.building import samples
from decoders.fields.field import Field, Space
from decoders.fields.table import builtin_table

LIKENESSES = [
    *(building.same_register, building.same_address, building.same_op, building.same_value),
    *(building.same_device, building.same_code, building.same_cpu, building.same_task),
    *(building.from_event, building.from_time),
]


@pytest.fixture(scope="module")
def mixed():
    """Events with and without each property."""
    accesses = synthetic.submit(2, polls=2) + synthetic.submit(5, abi=1)
    text = "".join([*synthetic.ftrace_lines(accesses[:58]), *synthetic.m1n1_lines(accesses[58:])])
    others = "a Timeout\n[X] MMIO: R.8   FLUSH[1] = 0x100000400 ()\n"
    others += "MMIO: R.1 0x26bc24008 = 0x5\nMMIO: W.4 0x26bc24100 = 0x30\n"
    return load_bytes((text + others).encode(), "log")


@pytest.fixture(scope="module")
def program():
    return as_trace(load_bytes(samples.chain(), "chain.hwx"))


def field(event, name):
    return next((f.extract(event.value) for f in event.fields if f.name == name), None)


def matching(trace, expression):
    return np.flatnonzero(select(trace, expression)).tolist()


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("write and addr == 0x26bc24008", lambda e: e.op == "write" and e.address == 0x26BC24008),
        ("reg == REQ_PUSH", lambda e: e.name == "REQ_PUSH"),
        ("tm.req_push", lambda e: e.name == "REQ_PUSH"),
        ("reg == 0x1c24008", lambda e: e.name == "REQ_PUSH"),
        ("reg != 'REQ_PUSH'", lambda e: e.name != "REQ_PUSH"),
        ("value & 0x400", lambda e: e.value & 0x400),
        ("value & 0x405 == 0x405", lambda e: e.value & 0x405 == 0x405),
        ("READ && !(val = 0) || width < 4", lambda e: (e.op == "read" and e.value != 0) or e.width < 4),
        ("op == W and value - 3 < 0", lambda e: e.op == "write" and e.value < 3),
        ("value << 16 > 0xffffffff", lambda e: e.value > 0xFFFF),
        ("value & ~0xff", lambda e: e.value > 0xFF),
        ("0x26bc25000 <= address < 0x26bc26000", lambda e: e.block == "tq"),
        ("offset in 0x1c24000..0x1c24fff", lambda e: e.block == "tm"),
        ("value not in {0, 2..0x4000, }", lambda e: e.value == 1 or e.value > 0x4000),
        ("reg in (TM_STATUS, BAR1[(4, 1)])", lambda e: e.name in ("TM_STATUS", "BAR1[4,1]")),
        ("reg == BAR1", lambda e: e.label.startswith("BAR1")),
        ('reg == "IRQ*CNT"', lambda e: e.name in ("IRQ_EVT1_CNT", "IRQ_EVT2_CNT")),
        ("reg contains evt2", lambda e: "EVT2" in e.label),
        ("reg == FLUSH", lambda e: e.label.startswith("FLUSH")),
        ("block in {dart1, outside}", lambda e: e.block in ("dart1", "outside")),
        ("not named", lambda e: e.name is None),
        ("wide", lambda e: e.wide),
        ("cpu != 1", lambda e: e.cpu is not None),
        ("pc == 0xffff80007a0c1040", lambda e: e.pc == 0xFFFF80007A0C1040),
        ("vaddr & 0xfff == 8", lambda e: (e.virtual_address or 0) & 0xFFF == 8),
        ("addr != 0", lambda e: e.address is not None),
        ("time > 812.00005", lambda e: (e.time or 0) > 812.00005),
        ("not time > 812.00005", lambda e: not (e.time or 0) > 812.00005),
        ("event % 10 == 3 and line > 20", lambda e: e.index % 10 == 3 and e.line > 20),
        ("submit == 0", lambda e: 40 <= e.index < 103),
        ("caller == ane_tm_execute", lambda e: e.caller),
        ('text contains "CPU2]"', lambda e: e.pc),
        ("TDCOUNT == 5", lambda e: field(e, "TDCOUNT") == 5),
        ("2 < REQ_INFO.TDCOUNT", lambda e: field(e, "TDCOUNT") == 5),
        ("QID != 3", lambda e: field(e, "QID") == 4),
        ("IDLE", lambda e: field(e, "IDLE")),
        ("IDLE == off", lambda e: field(e, "IDLE") == 0),
        ("NID == 0x40", lambda e: field(e, "NID") == 0x40),
        ("BAR1.ADDR > 0xc000", lambda e: e.label.startswith("BAR1") and e.value > 0xC000),
        ("REQ_PUSH == 0x405", lambda e: e.name == "REQ_PUSH" and e.value == 0x405),
        ("changed(TDCOUNT)", lambda e: field(e, "TDCOUNT") == 5),
        ("changed(REQ_INFO) and not changed(TDSIZE)", lambda e: field(e, "TDCOUNT") == 5),
    ],
)
def test_a_filter_means_what_python_would(mixed, expression, wanted):
    expected = [event.index for event in mixed if wanted(event)]
    assert 0 < len(expected) < len(mixed)
    assert matching(mixed, expression) == expected


def test_filters_that_match_all_or_nothing(mixed):
    for expression in ("", " ", "1", "value >= -1", "read < 0xffffffffffffffff", "addr != 1 or wide"):
        assert select(mixed, expression).all()
    for expression in (
        "0",
        "reg == PE.Cfg",
        "OpMode == mul",
        "task == 0",
        "Header.TID == 0",
        "value == 1 << 40",
    ):
        assert not select(mixed, expression).any()


_NUMBERS = st.recursive(
    st.one_of(st.sampled_from(["value", "width", "event"]), st.integers(0, 0x500).map(hex)),
    lambda inner: st.builds(
        lambda a, op, b, grouped: f"({a} {op} {b})" if grouped else f"{a} {op} {b}",
        inner,
        st.sampled_from(["&", "|", "^", "+", "-"]),
        inner,
        st.booleans(),
    ),
    max_leaves=5,
)
_CONDITIONS = st.recursive(
    st.builds("{} {} {}".format, _NUMBERS, st.sampled_from(syntax.COMPARISONS), _NUMBERS),
    lambda inner: st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or", "and not"]), inner),
    max_leaves=3,
)


@given(_CONDITIONS)
def test_precedence_and_arithmetic_are_pythons(driver, expression):
    code, events = compile(expression, "oracle", "eval"), enumerate(driver.value.tolist())
    assert matching(driver, expression) == [
        i for i, v in events if eval(code, {"value": v, "width": 4, "event": i})
    ]


@pytest.mark.parametrize(
    ("expression", "place", "reason"),
    [
        ("write and", "", "the filter ends where"),
        ("reg == REQ_PUSCH", "REQ_PUSCH", "did you mean REQ_PUSH?"),
        ("read or vaule > 1", "vaule", "did you mean value?"),
        ("addr == 26bc24008", "26bc24008", "in hex it is 0x26bc24008"),
        ("addr == REQ_PUSH", "REQ_PUSH", "write `reg == REQ_PUSH`"),
        ("(read or write", "(", "never closed"),
        ('text contains "x', '"', "never closed"),
        ("read write", "write", "join conditions"),
        ("value $ 1", "$", "not expected"),
        ("time & 1", "time & 1", "whole numbers"),
        ("reg > 5", "reg", "is text"),
        ("block == dma", "dma", "no block called"),
        ("OpMode == divide", "divide", "mul"),
        ("value == 0x10000000000000000", "0x10000000000000000", "64 bits"),
        ("__import__('os')", "__import__('os')", "the only function"),
    ],
)
def test_errors_point_at_the_place(mixed, expression, place, reason):
    with pytest.raises(FilterError) as caught:
        Filter(mixed, expression)
    error = caught.value
    assert expression[error.start : error.end] == place
    assert reason in error.reason
    assert str(error).splitlines()[2].index("^") - 2 == error.start


def test_depth_is_limited_and_length_is_not(mixed):
    depth = syntax.MAX_DEPTH
    assert select(mixed, "(" * depth + "1" + ")" * depth).all()
    assert select(mixed, " or ".join(f"event == {number}" for number in range(1500))).all()
    for expression in (
        "(" * (depth + 1) + "1" + ")" * (depth + 1),
        "not " * 2000 + "1",
        "value+" * 2000 + "1",
    ):
        with pytest.raises(FilterError, match="nested"):
            select(mixed, expression)


def test_other_lines_show_without_a_filter_or_when_searched_for(mixed):
    shown = [
        Filter(mixed, e).notes().tolist()
        for e in ("", "not write", "text contains timeout", "text contains x")
    ]
    assert shown == [[True], [False], [True], [False]]


def test_a_program_takes_the_same_filters(program):
    chain, find = program.chain, builtin_table().find

    def tasks(expression):
        return sorted({program[event].task for event in matching(program, expression)})

    multiplying = [task.index for task in chain if task.value(find("PE.Cfg.OpMode")) == 1]
    assert multiplying
    assert tasks("PE.Cfg.OpMode == mul") == tasks('PE.Cfg.OpMode == "mul" and addr == 0x8800') == multiplying
    assert tasks("Header.TID == 2") == tasks("task == 2") == [2]
    scale = next(f for f in builtin_table().fields("H13") if f.type == "fp16" and chain[0].value(f) == 0x3C00)
    assert 0 in tasks(f"{scale.full_name} == 1 and {scale.full_name} == 0x3c00 and {scale.full_name} > -0.5")


def test_a_users_field_works_like_any_other(mixed):
    table = builtin_table().with_fields(
        [Field("H13", Space.MMIO, 0x1C24100, "", "", "段", 4, 2, "enum", values=((3, "top gear"),))]
    )
    trace = mixed.with_table(table)
    for expression in (
        "段 == 3",
        '0x1c24100.段 == "top gear"',
        like_field(trace, trace[-1], trace[-1].fields[0]),
    ):
        assert matching(trace, expression) == [len(trace) - 1]
    assert complete(trace, "段", 1)[1] == ["0x1c24100.段"]


@pytest.mark.parametrize(
    ("typed", "start", "first"),
    [
        ("wr", 0, "write"),
        ("read a", 5, "and"),
        ("read and req_p", 9, "REQ_PUSH"),
        ("tdcou", 0, "REQ_INFO.TDCOUNT"),
        ("reg == tm_", 7, "TM_STATUS"),
        ("reg in {REQ_PUSH, flu", 18, "FLUSH[1]"),
        ("block not in (o", 14, "outside"),
        ("PE.Cfg.OpMode == mu", 17, "mul"),
    ],
)
def test_completion(mixed, typed, start, first):
    at, choices = complete(mixed, typed + " or read", len(typed))
    assert (at, choices[0]) == (start, first)


def test_every_completion_is_a_valid_name(mixed, program):
    for trace in (mixed, program):
        for word in complete(trace, "reg == ", 7)[1]:
            assert select(trace, f"reg == {word}").any()


def test_a_filter_built_from_a_cell_matches_its_event(mixed, program):
    for trace in (mixed, program):
        for event in [*list(trace)[30:140:3], trace[-4], trace[-3], trace[-1]]:
            built = [likeness(trace, event) for likeness in LIKENESSES]
            for expression in filter(None, [*built, *(like_field(trace, event, f) for f in event.fields)]):
                assert select(trace, expression)[event.index], expression


def test_joining_keeps_the_meaning():
    assert joined("read or wide", "and", "IDLE") == "(read or wide) and IDLE"
    assert joined("read and wide", "or", "IDLE") == "read and wide or IDLE"
    assert joined("read and", "or", "IDLE") == joined("", "and", "IDLE") == "IDLE"
