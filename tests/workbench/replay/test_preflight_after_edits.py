"""After an edit only what it touched is worked out again, and the result is that of a fresh start."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decoders.building import samples
from decoders.containers import decode_program
from decoders.containers.anec import to_anec
from decoders.editing import EditError
from decoders.errors import DecodeError
from decoders.explain.explanation import explain
from decoders.meaning import task as meanings
from decoders.meaning.registers import builtin_field
from decoders.patches import DropWrite, InsertTask, MoveTask, RemoveTask, SetBits, SetWeights
from decoders.tasks import framing
from tests.programs import edited, sample
from workbench.replay import preflight
from workbench.replay.preflight import check

FIELDS = [
    builtin_field(name)
    for name in (
        "Header.NextPointer",
        "Header.NextSize",
        "Header.EON",
        "Header.WBase",
        "Header.RBase0",
        "Header.TDE",
        "Common.InDim.Win",
        "Common.Cin.Cin",
        "PE.Cfg.OpMode",
    )
]
tasks = st.integers(0, 4)


def set_field(task, field, value):
    return SetBits.of_field(task, field, value & field.max_value)


patches = st.one_of(
    st.builds(set_field, tasks, st.sampled_from(FIELDS), st.sampled_from([0, 1, 3, 5, 64, 0x300, 0x600])),
    st.builds(SetBits, tasks, st.sampled_from(sample("chain").chain.keys), st.integers(0, 255)),
    st.builds(DropWrite, tasks, st.sampled_from(sample("chain").chain.keys)),
    st.builds(InsertTask, tasks, st.sampled_from([sample(n).chain[0].data for n in ("sigmoid", "add")])),
    st.builds(RemoveTask, tasks),
    st.builds(MoveTask, tasks, tasks),
    st.builds(SetWeights, st.integers(0, 60), st.binary(min_size=1, max_size=4)),
)


def in_form(program, form):
    return program if form == "hwx" else decode_program(to_anec(program).slice(0x1000 * (form == "bare")))


def all_that_follows(program):
    explanation = explain(program)
    return (
        [(task.offset, task.data, task.layout.packets) for task in program.chain],
        (program.problems, program.tensors, program.slot_sizes),
        [(meaning, meaning.operation) for meaning in program.meanings],
        check(program),
        (list(explanation.steps), explanation.layers),
    )


@pytest.mark.parametrize("form", ["hwx", "anec", "bare"])
@given(st.sampled_from(["chain", "softmax"]), st.lists(patches, min_size=1, max_size=5))
def test_an_edited_program_equals_its_bytes_read_afresh(form, name, edits):
    program = in_form(sample(name), form)
    for patch in edits:
        check(program)
        with suppress(EditError, DecodeError):
            program = program.patched(patch)
    after_edits = all_that_follows(program)
    meanings.forget_meanings()
    assert after_edits == all_that_follows(program.container.decode(program.data, program.name))


@pytest.mark.parametrize("form", ["hwx", "anec", "bare"])
def test_an_edit_reads_and_checks_only_the_task_that_it_touched(form, monkeypatch):
    calls = []

    def count_calls(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: calls.append(name) or real(*arguments))

    count_calls(meanings, "read_task")
    count_calls(preflight, "access_faults")
    count_calls(framing, "read_layout")
    meanings.forget_meanings()
    program = in_form(decode_program(samples.long_chain(40, variety=40)), form)
    check(program)
    calls.clear()
    check(edited(program, "PE.BiasScale.Bias=99", task=7))
    assert calls == ["read_task", "access_faults"]
