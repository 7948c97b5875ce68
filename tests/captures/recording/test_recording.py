"""Reading recordings. The fixture must open for ever: never make it again, add one for each new version.

It is two replays of the synthetic add and multiply samples, with a=3 and b=2, on a virtual ANE that was told
to time out on the second.
"""

import gzip
import struct
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from captures.load import load, load_bytes
from captures.recording import recorded_buffers, recorded_submit, records, saved_form
from decoders.blob import Blob
from decoders.building import samples
from decoders.containers import decode_program
from decoders.errors import DecodeError, WorkbenchError
from decoders.patches import InsertTask, SetBits, SetWeights
from fuzz import targets

FIXTURE = Path(__file__).parent / "format-1.anerec.gz"
DATA = gzip.decompress(FIXTURE.read_bytes())
FIRST, SECOND = DATA.index(b"SUBM"), DATA.rindex(b"SUBM")


def halves(buffer):
    return struct.unpack("<e", buffer.read(0, 2))[0]


def test_version_1_opens():
    recording = load(FIXTURE)
    added, multiplied = recording.submits
    assert "anewb replay $name.hwx" in recording.origin and not recording.problems
    assert (added.source, added.abi, added.outcome, multiplied.outcome) == ("virtual", 1, "ok", "timed out")
    assert added.sizes == records.SubmitSizes(tsk_size=0x274, td_count=1, td_size=0x274)
    assert added.handles == {0: 1, 4: 2, 5: 3, 6: 4, records.BOOTSTRAP: 5}
    assert [halves(buffer) for buffer in (added.before[5], added.before[6], added.after[4])] == [3, 2, 5]
    assert (added.changed_slots, multiplied.changed_slots) == ([4], [])
    assert 0 < added.seconds < multiplied.unix_time - added.unix_time
    assert [recording.program(n).value(0, "PE.Cfg.OpMode") for n in (0, 1)] == [0, 1]
    assert recording.program().synthetic and recording.program().kind == "recording"


def test_a_submit_that_is_not_there_is_named():
    with pytest.raises(WorkbenchError, match="no submit 2: it has 2"):
        load(FIXTURE).program(2)


def test_a_later_version_asks_for_an_update():
    with pytest.raises(DecodeError, match="version 2"):
        load_bytes(DATA[:8] + b"\2" + DATA[9:], "new")


def test_records_of_a_later_workbench_are_skipped():
    recording = load_bytes(DATA + bytes(records.record(b"NEWS", b"anything")), "new")
    assert len(recording.submits) == 2 and not recording.problems


@given(st.integers(16, len(DATA) - 1) | st.integers(SECOND, SECOND + 900))
def test_a_file_cut_anywhere_keeps_its_whole_submits(size):
    recording = load_bytes(DATA[:size], "cut")
    assert len(recording.submits) == sum(start + records.SUBMIT_BYTES <= size for start in (FIRST, SECOND))
    assert all(problem.severity == "warning" for problem in recording.problems)
    for number in range(len(recording.submits)):
        assert not recording.program(number).damaged


def test_zeros_after_a_power_cut_are_a_cut_and_other_bytes_are_damage():
    end = SECOND + records.SUBMIT_BYTES
    cut, damaged = (load_bytes(DATA[:end] + tail, "run") for tail in (bytes(4096), b"\xff" * 4096))
    assert [(problem.offset, problem.severity) for problem in cut.problems] == [(end, "warning")]
    assert [(problem.offset, problem.severity) for problem in damaged.problems] == [(end, "error")]
    assert cut.submits[1].outcome == damaged.submits[1].outcome == "never returned"


def test_inputs_survive_every_kind_of_edit_and_saving():
    program = load(FIXTURE).program()
    edited = program.patched(
        SetBits.of_field(0, program.table.find("PE.Cfg.OpMode"), 1),
        InsertTask(1, program.chain[0].data),
        SetWeights(2, b"ab"),
    )
    saved = load_bytes(bytes(saved_form(edited)), "saved").program()
    for each in (edited, saved):
        assert {slot: halves(data) for slot, data in recorded_buffers(each).items() if slot > 4} == {
            5: 3,
            6: 2,
        }
        assert [each.value(task, "PE.Cfg.OpMode") for task in range(2)] == [1, 0]
        assert each.weights.read(0, 4) == b"\0\0ab" and not each.problems
    assert recorded_submit(saved).outcome == "not run"


def test_other_programs_have_no_inputs_and_are_saved_as_they_are():
    program = decode_program(samples.add())
    assert recorded_buffers(program) == {} and bytes(saved_form(program)) == samples.add()


def test_slots_that_shared_a_buffer_are_pointed_out():
    data = bytearray(DATA)
    handles = FIRST + records.RECORD_HEADER.size + 40
    data[handles + 4 * 6] = data[handles + 4 * 5]
    assert "slots 5 and 6 shared" in load_bytes(data, "run").program().problems[0].message


def test_a_buffer_of_any_size_is_read():
    commands = Blob(decode_program(samples.add()).chain.data)
    data = records.one_submit({}, records.SubmitSizes(0x274, 1, 0x274), {0: commands, 5: Blob(b"odd")})
    assert load_bytes(bytes(data), "run").program().slot_sizes == {5: 0x4000}


@pytest.mark.parametrize("name", ["recording", "helper_reply"])
def test_the_fuzzers_seeds_are_valid(name):
    target = targets.load(name)
    for seed in target.seeds():
        target.check(seed)
