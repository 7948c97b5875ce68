import lief
import numpy as np
import pytest

from decoders import limits
from decoders.building import samples
from decoders.building.builder import build_hwx
from decoders.containers import decode_program
from decoders.containers.anec import HEADER, to_anec
from decoders.containers.hwx_writer import COMPILER_STYLES
from decoders.errors import DecodeError, LimitError, WorkbenchError
from decoders.patches import InsertTask
from tests.programs import sample
from workbench.replay.run import replay


def slots(program):
    return {tensor.name: (tensor.direction, tensor.slot) for tensor in program.tensors}


@pytest.mark.parametrize("style", COMPILER_STYLES)
def test_directions_come_from_the_slot_table_in_every_compilers_layout(style):
    program = decode_program(samples.elementwise("mul", style=style))
    a, b, out = (5, 6, 4) if style <= 5 else (4, 5, 6)
    assert slots(program) == {"a": ("input", a), "b": ("input", b), "out": ("output", out)}
    assert (program.reads(0), program.writes(0)) == (["a", "b"], "out")
    assert program.synthetic and not program.problems


def test_another_mach_o_reader_finds_the_same_sections():
    lief.disable_leak_warning()  # its report at exit would bury pytest's
    program = sample("chain").patched(*[InsertTask(0, sample("chain").chain[0].data)] * 40)
    binary = lief.MachO.parse(list(bytes(program.data))).at(0)
    sections = {(section.segment_name, section.name): section for section in binary.sections}
    assert bytes(sections["__TEXT", "__text"].content) == program.chain.data
    assert bytes(sections["__TEXT", "__const"].content) == bytes(program.weights)
    assert {symbol.name for symbol in binary.symbols} == {"picture", "gain", "sharp"}


@pytest.mark.parametrize("offset", [0x1000, 0x800])
def test_anec_is_read_with_either_payload_offset(offset):
    converted = decode_program(to_anec(sample("sigmoid"), payload_offset=offset))
    assert (converted.kind, converted.chain_offset) == ("anec", offset)
    assert converted.chain[0].data == sample("sigmoid").chain[0].data
    assert bytes(converted.weights) == bytes(sample("sigmoid").weights)


def test_a_header_that_disagrees_with_its_tasks_is_overruled_and_can_be_put_right():
    newer = decode_program(samples.elementwise("mul", style=9))
    misleading = decode_program(to_anec(newer, keep_slots=True))
    assert slots(misleading) == {"slot4": ("input", 4), "slot5": ("input", 5), "slot6": ("output", 6)}
    assert [problem.severity for problem in misleading.problems] == ["warning"]
    repaired = decode_program(to_anec(misleading))
    assert slots(repaired)["slot4"] == ("output", 4) and not repaired.problems
    np.testing.assert_array_equal(replay(repaired, None, {5: 3, 6: 2}).arrays["slot4"], 6)


def test_anec_puts_the_weights_on_a_whole_line_where_the_driver_looks():
    longer = sample("sigmoid").patched(
        InsertTask(1, decode_program(samples.elementwise("add", style=9)).chain[0].data[:-32])
    )
    header = HEADER.parse(to_anec(longer, keep_slots=True).read(0, HEADER.sizeof()))
    assert len(longer.chain.data) % 64 == 24
    assert header.tsk_size % 64 == 0


@pytest.mark.parametrize("with_weights", [True, False])
def test_a_bare_chain_gets_its_tensors_from_its_tasks(with_weights):
    chain = sample("chain")
    bare = decode_program(to_anec(chain).slice(0x1000) if with_weights else chain.chain.data)
    assert slots(bare) == {"slot5": ("input", 5), "slot6": ("input", 6), "slot4": ("output", 4)}
    assert {tensor.shape for tensor in bare.tensors} == {(1, 1, 128, 128)}
    assert bytes(bare.weights) == bytes(chain.weights) * with_weights


def test_a_cut_anec_file_keeps_its_tasks_and_is_not_exported():
    cut = decode_program(to_anec(sample("chain")).slice(0, 0x1000 + 0x700), "cut.ane")
    assert len(cut.chain) == 2
    with pytest.raises(WorkbenchError, match=r"cannot convert cut\.ane: it is damaged at 0x1600"):
        to_anec(cut)


def test_the_limit_on_tasks(monkeypatch):
    at_limit, over = samples.long_chain(5), decode_program(samples.long_chain(6))
    files = over.data, to_anec(over), over.chain.data
    monkeypatch.setattr(limits, "MAX_TASKS", 5)
    program = decode_program(at_limit)
    assert len(program.chain) == 5
    for too_long in files:
        with pytest.raises(LimitError, match="limit of 5"):
            decode_program(too_long)
    with pytest.raises(LimitError, match="limit of 5"):
        program.patched(InsertTask(0, program.chain[0].data))


def test_the_real_limit_is_what_the_hardware_can_count():
    task = decode_program(samples.elementwise("add", style=9)).chain[0].data
    longest = decode_program(build_hwx([task] * 65_535))
    assert longest.value(65_534, "Header.TID") == 65_534
    with pytest.raises(LimitError, match="65,535"):
        build_hwx([task] * 65_536)


def test_the_limit_on_load_commands(monkeypatch):
    data = samples.add()
    count = int.from_bytes(data[16:20], "little")
    monkeypatch.setattr(limits, "MAX_LOAD_COMMANDS", count)
    assert not decode_program(data).problems
    monkeypatch.setattr(limits, "MAX_LOAD_COMMANDS", count - 1)
    with pytest.raises(DecodeError, match=f"limit of {count - 1}"):
        decode_program(data)
