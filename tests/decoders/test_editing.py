import pytest
from hypothesis import given
from hypothesis import strategies as st

from decoders.blob import Blob
from decoders.building import samples
from decoders.containers import decode_program
from decoders.containers.anec import to_anec
from decoders.editing import EditError
from decoders.errors import WorkbenchError
from decoders.fields.field import RegisterKey, Space
from decoders.patches import (
    DropWrite,
    InsertTask,
    MoveTask,
    RemoveTask,
    SetBits,
    SetWeights,
    describe,
    from_json,
    to_json,
)
from tests.programs import edited, sample

PE_CFG, UNWRITTEN = RegisterKey(Space.TASK, 0x8800), RegisterKey(Space.TASK, 0x8810)
CHAIN = sample("chain")
FORMS = [CHAIN, decode_program(to_anec(CHAIN)), decode_program(to_anec(CHAIN).slice(0x1000))]

tasks = st.integers(0, 3)
keys = st.sampled_from([PE_CFG, UNWRITTEN, RegisterKey(Space.TASK, 0x4808), RegisterKey(Space.TASK, 0x900)])
patches = st.one_of(
    st.builds(SetBits, tasks, keys, st.integers(0, 255), st.integers(0, 24), st.just(8)),
    st.builds(SetBits, tasks, st.just(RegisterKey(Space.HEADER, 8)), st.integers(0, 255)),
    st.builds(DropWrite, tasks, keys),
    st.builds(InsertTask, tasks, st.just(sample("relu").chain[0].data)),
    st.builds(RemoveTask, tasks),
    st.builds(MoveTask, tasks, tasks),
    st.builds(SetWeights, st.integers(0, 60), st.binary(min_size=1, max_size=4)),
)


def test_a_field_edit_changes_one_byte_and_leaves_the_original():
    before = sample("add")
    after = edited(before, "PE.Cfg.OpMode=max")
    changed = [
        at for at, (a, b) in enumerate(zip(bytes(before.data), bytes(after.data), strict=True)) if a != b
    ]
    assert changed == [before.chain_offset + 0x22C]
    assert (before.meaning(0).operation, after.meaning(0).operation) == ("add", "max")


def test_the_same_field_is_found_in_a_compact_task():
    compact = decode_program(samples.elementwise("add", style=9))
    assert edited(compact, "PE.Cfg.OpMode=max").chain[0].data[0x1B0] == 8


def test_a_write_can_be_added_and_dropped():
    added = sample("add").patched(SetBits(0, UNWRITTEN, 7))
    assert (added.chain[0].word(UNWRITTEN), added.chain[0].size) == (7, 0x278)
    assert bytes(added.patched(DropWrite(0, UNWRITTEN)).data) == bytes(sample("add").data)
    assert sample("add").patched(DropWrite(0, PE_CFG)).value(0, "PE.Cfg.OpMode") is None


def test_the_optional_header_word_comes_with_its_flag():
    extended = edited(sample("add"), "TDE=1")
    assert len(extended.chain[0].header) == 11
    assert extended.chain[0].registers == sample("add").chain[0].registers


def test_moved_tasks_are_renumbered_and_relinked():
    moved = CHAIN.patched(MoveTask(4, 0))
    assert [m.operation for m in moved.meanings] == ["ReLU", "conv 3x3, 1→1", "subtract", "multiply", "add"]
    assert [moved.value(task, "Header.TID") for task in range(5)] == [0, 1, 2, 3, 4]
    assert [moved.value(task, "EON") for task in range(5)] == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (SetBits(1, PE_CFG, 0), "no task 1"),
        (SetBits(0, PE_CFG, 8, 2, 3), "does not fit"),
        (DropWrite(0, UNWRITTEN), "no write of 0x08810"),
        (RemoveTask(0), "only task"),
        (InsertTask(0, b"abc"), "not an H13 task"),
        (SetWeights(0x3FFF, b"ab"), "outside its 16384 bytes"),
    ],
)
def test_an_impossible_edit_is_refused_by_name(patch, message):
    with pytest.raises(EditError, match=f"add.hwx: .*{message}"):
        sample("add").patched(patch)


@given(st.sampled_from(FORMS), st.lists(patches, max_size=6))
def test_edits_give_the_same_file_at_once_or_in_turn_and_it_reads_back(program, edits):
    stepwise, accepted = program, []
    for patch in edits:
        try:
            stepwise = stepwise.patched(patch)
        except EditError:
            continue
        accepted.append(patch)
    assert bytes(program.patched(*accepted).data) == bytes(stepwise.data)
    reread = decode_program(bytes(stepwise.data))
    assert not reread.damaged
    assert [task.data for task in reread.chain] == [task.data for task in stepwise.chain]
    assert bytes(reread.weights) == bytes(stepwise.weights)


@given(patches)
def test_a_patch_is_stored_and_read_back(patch):
    assert from_json(to_json(patch)) == patch
    assert describe(patch, CHAIN.table)


@pytest.mark.parametrize("stored", [{}, {"kind": "remove-task"}, {"kind": "remove-task", "task": "0"}])
def test_a_damaged_stored_patch_is_a_clear_error(stored):
    with pytest.raises(WorkbenchError, match="not a stored edit"):
        from_json(stored)


@given(st.lists(st.tuples(st.integers(0, 199_990), st.binary(max_size=10)), max_size=6))
def test_a_blob_is_edited_as_a_bytearray_is(edits):
    plain = bytearray(bytes(range(250)) * 800)
    blob = Blob(bytes(plain[:70_000]), bytes(plain[70_000:]))
    for offset, data in edits:
        plain[offset : offset + len(data)] = data
    assert bytes(blob.replace_all(edits)) == plain
    assert blob.replace_all(edits).read(65_530, 5_000) == plain[65_530:70_530]
