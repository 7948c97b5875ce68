import pytest

from captures.load import load, load_bytes
from captures.recording import records
from captures.trace.programs import as_trace
from captures.trace.rows import note_at
from decoders import limits
from decoders.blob import Blob
from decoders.building import samples
from decoders.errors import LimitError


def test_a_program_is_its_register_writes_in_order():
    program = load_bytes(samples.chain(), "chain.hwx")
    trace = as_trace(program)
    expected = [
        (task.index, address, task.words[packet.position + 1 + at])
        for task in program.chain
        for packet in task.layout.packets
        for at, address in enumerate(packet.addresses)
    ]
    assert [(event.task, event.address, event.value) for event in trace] == expected
    assert (trace.reads, trace.writes, trace.unparsed_lines, trace.synthetic) == (0, len(expected), 0, True)
    assert note_at(trace, 1).text.startswith(f"task 1: {program.meaning(1).operation}")
    offset = int(trace.original_line(200).split()[3].rstrip(":"), 16)
    assert program.data.read(offset, 4) == trace[200].value.to_bytes(4, "little")


def test_real_programs_give_the_registers_that_show_does(corpus):
    paths = sorted((corpus / "programs").glob("*.hwx"))
    assert paths
    for path in paths:
        program = load(path)
        written = {(event.task, event.address): event.value for event in as_trace(program)}
        assert written == {
            (t.index, address): word for t in program.chain for address, word in t.registers.items()
        }


def test_a_recording_lists_its_submit():
    program = load_bytes(samples.add(), "add.hwx")
    data = records.one_submit(
        {}, records.SubmitSizes(0x274, 1, 0x274), {0: Blob(program.chain.data, bytes(64))}, source="virtual"
    )
    trace = as_trace(load_bytes(bytes(data), "run.anerec"))
    assert trace.value.tolist() == as_trace(program).value.tolist()
    (submit,) = trace.submits
    assert (submit.td_count, submit.td_size, submit.outcome) == (1, 0x274, "possible hang")
    assert "virtual" in submit.reason


def test_the_limit_on_events_holds_for_programs(monkeypatch):
    program = load_bytes(samples.add(), "add.hwx")
    monkeypatch.setattr(limits, "MAX_EVENTS", 140)
    assert len(as_trace(program)) == 140
    monkeypatch.setattr(limits, "MAX_EVENTS", 139)
    with pytest.raises(LimitError, match="139"):
        as_trace(program)
