import pytest

from captures.trace import synthetic
from captures.trace.bases import M1_BASE, parse_base
from captures.trace.synthetic import VIRTUAL_BASE, SyntheticAccess
from decoders.errors import WorkbenchError

SUBMIT = synthetic.submit()


def ftrace(accesses, base=VIRTUAL_BASE):
    return "".join(synthetic.ftrace_lines(accesses, base))


@pytest.mark.parametrize("base", [M1_BASE, 0x284000000, 0x2508000000, 0x7_0000_0000])
def test_a_physical_base_is_found(read, base):
    trace = read("".join(synthetic.m1n1_lines(SUBMIT, base)))
    assert (trace.bases.physical, trace[40].name, trace[40].address) == (base, "REQ_PUSH", base + 0x1C24008)


@pytest.mark.parametrize("accesses", [SUBMIT, synthetic.enable()], ids=["push", "priorities"])
def test_a_virtual_base_is_found_among_other_devices(read, accesses):
    decoy = [SyntheticAccess(True, 4 * index, 0x11) for index in range(3)]
    trace = read(ftrace(decoy, 0xFFFF_8000_8000_0000) + ftrace(accesses))
    assert trace.bases.virtual == (VIRTUAL_BASE,)
    assert [event.address for event in trace][3:] == [M1_BASE + access.offset for access in accesses]
    assert (trace[0].name, trace[0].block, trace[0].address) == (None, "outside", 0xFFFF_8000_8000_0000)
    assert trace[3].virtual_address == VIRTUAL_BASE + accesses[0].offset


def test_each_load_of_the_module_has_its_own_mapping(read):
    trace = read(ftrace(SUBMIT) + ftrace(SUBMIT, VIRTUAL_BASE + 0x40_0000))
    assert [submit.outcome for submit in trace.submits] == ["ok", "ok"]


@pytest.mark.parametrize("offset", [0, 0x1C04000, 0x1C24000])
def test_the_base_can_be_given_in_three_ways(read, offset):
    text = ftrace([synthetic.read("TM_STATUS")])
    unaided = read(text)
    assert unaided[0].name is None
    assert "give its base" in unaided.warnings[0]
    helped = read(text, base=VIRTUAL_BASE + offset)
    assert (helped[0].name, helped.warnings) == ("TM_STATUS", ())


def test_a_given_base_overrides_the_one_that_is_found(read):
    trace = read(ftrace(SUBMIT), base=0xFFFF_9000_0000_0000)
    assert (trace[40].name, len(trace.submits)) == (None, 0)
    assert "no access falls inside" in trace.warnings[0]
    assert read(ftrace(SUBMIT), base=0x284000000)[40].address == 0x285C24008


def test_a_second_ane_is_pointed_out(read):
    trace = read(
        "".join([*synthetic.m1n1_lines(SUBMIT, 0x284000000), *synthetic.m1n1_lines(SUBMIT[:2], 0x508000000)])
    )
    assert "0x508000000" in trace.warnings[0]
    assert (trace[-1].name, trace.with_base(0x508000000)[-1].name) == (None, "BAR1[4,0]")


def test_the_kernel_log_takes_its_base_from_the_device(read):
    assert read("ane 285c04000.ane: ANERD STATUS tq+0x520 -> 0x1 (ps act 0xf)\n")[0].address == 0x285C25520


@pytest.mark.parametrize(
    ("tracer", "name", "address"),
    [
        ("ANETracer@/arm-io/ane", "STATUS[4]", 0x26BC25520),
        ("Tracer@/arm-io/ane0", "STATUS[4]", 0x26BC25520),
        ("AneTracer", "STATUS[4]", 0x26BC25520),
        ("DARTTracer@/arm-io/dart-ane", "TTBR[(0, 1)]", 0x26B800204),
        ("DARTTracer@/arm-io/dart-acio1", "TTBR[(0, 1)]", None),
        ("PlaneTracer", "STATUS[4]", None),
        ("ANETracer@/arm-io/ane", "MY_OWN", None),
    ],
)
def test_a_name_counts_only_from_a_tracer_of_the_ane(read, tracer, name, address):
    (event,) = read(f"[{tracer}] MMIO: R.4   {name} = 0x1 ()\n")
    assert (event.address, event.name) == (address, name.replace("(", "").replace(")", "").replace(" ", ""))


def test_task_registers_are_named_where_mmio_shows_them(read):
    mirrored, unknown = read([SyntheticAccess(False, 0x1C08800, 4), SyntheticAccess(False, 0x1C24100, 4)])
    assert (mirrored.name, mirrored.block, unknown.name, unknown.block) == ("PE.Cfg", "PE", None, "tm")


def test_power_words_are_named_on_the_base_m1_only(read):
    word = [synthetic.read("ANE_SYS_CPU"), synthetic.read("TM_STATUS")]
    assert read(word)[0].name == "ANE_SYS_CPU"
    assert read("".join(synthetic.m1n1_lines(word, 0x284000000)))[0].name is None


def test_parse_base():
    assert parse_base("0x26a000000") == parse_base(" 26a000000") == parse_base(str(M1_BASE)) == M1_BASE
    for text in ("-1", "ane", "0x1" + "0" * 16, ""):
        with pytest.raises(WorkbenchError, match="not an address"):
            parse_base(text)
