from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captures.diff.programs.changes import LEFT, RIGHT
from captures.diff.programs.comparison import compare_programs
from captures.diff.programs.copying import patches_for
from decoders.building import samples
from decoders.containers import decode_program
from decoders.editing import EditError
from decoders.fields.field import RegisterKey, Space
from decoders.patches import DropWrite, InsertTask, MoveTask, RemoveTask, SetBits, SetWeights
from tests.later_programs import ADD, SECOND, SLOTS, VECTOR, later_program, later_task
from tests.programs import edited, sample

LINKS = {
    "Header.TID",
    "Header.LNID",
    "Header.EON",
    "Header.TBE",
    "Header.NextSize",
    "Header.NextPointer",
    "Header.TaskSize",
}


@cache
def starts():
    repeats = decode_program(samples.long_chain(12, 3))
    tasks = [later_task("H17", ADD | {"PE.Cfg.OpMode": code}) for code in range(4)]
    return repeats, decode_program(repeats.chain.data), sample("chain"), later_program("H17", *tasks)


@st.composite
def variants(draw, program):
    """The program after any edits but those to ids, links and the values of slot-relative packets."""
    for _ in range(draw(st.integers(0, 6))):
        count = len(program.chain)
        number, other = draw(st.integers(0, count - 1)), draw(st.integers(0, count - 1))
        task, kind = program.chain[number], draw(st.sampled_from("fffwwdhimr"))
        plain = [address for address in task.registers if address not in task.layout.slots]
        key = RegisterKey(Space.TASK, draw(st.sampled_from([*plain, 0x4C, 0x7000] if kind == "w" else plain)))
        fields = program.table.fields(program.generation, [Space.HEADER if kind == "h" else Space.TASK])
        free = (f for f in fields if f.space is Space.HEADER or f.address not in task.layout.slots)
        field = draw(st.sampled_from([f for f in free if f.full_name not in LINKS | {"Header.DTID"}]))
        patch = {
            "w": SetBits(number, key, draw(st.integers(0, 2**32 - 1))),
            "d": DropWrite(number, key),
            "i": InsertTask(number, program.chain[other].data),
            "m": MoveTask(number, other),
            "r": RemoveTask(number) if count > 1 else MoveTask(0, 0),
        }.get(kind) or SetBits.of_field(number, field, draw(st.integers(0, field.max_value)))
        program = program.patched(patch)
    return program


def copied(left, right, onto=LEFT, names=None):
    comparison = compare_programs(left, right)
    chosen = [change for change in comparison.changes if names is None or change.name in names]
    return comparison.programs[onto].patched(*patches_for(comparison, chosen, onto))


def contents(program):
    fields = [f for f in program.table.fields(program.generation, [Space.HEADER]) if f.full_name not in LINKS]
    return [
        (task.registers, task.layout.slots, [task.value(field) for field in fields]) for task in program.chain
    ]


@settings(max_examples=80)
@given(st.data(), st.integers(0, 3), st.sampled_from([LEFT, RIGHT]))
def test_applying_the_changes_gives_the_other_sides_registers(data, start, onto):
    sides = data.draw(variants(starts()[start])), data.draw(variants(starts()[start]))
    comparison = compare_programs(*sides)
    in_tasks = [change for change in comparison.changes if change.kind != "weights"]
    in_tasks = [change for change in in_tasks if change.kind != "tensor" or "slots" in change.details]
    result = sides[onto].patched(*patches_for(comparison, in_tasks, onto))
    assert contents(result) == contents(sides[1 - onto])


@pytest.mark.parametrize(
    "pair", [("softmax", "logsoftmax"), ("add", "sub"), ("norm", "matmul"), ("log", "sqrt")]
)
def test_so_it_does_between_real_chains(corpus, pair):
    left, right = (
        decode_program(decode_program((corpus / f"streams/{n}.bin").read_bytes()).chain.data) for n in pair
    )
    assert [task.registers for task in copied(left, right).chain] == [task.registers for task in right.chain]


def test_one_change_is_copied_and_the_rest_stay():
    right = edited(sample("add"), "PE.Cfg.OpMode=max", "ReluEn=1")
    result = copied(sample("add"), right, names={"PE.Cfg.OpMode"})
    assert result.meaning(0).operation == "max"


def test_a_copied_slot_names_the_same_tensor():
    old, new = (decode_program(samples.elementwise("mul", style=style)) for style in (5, 7))
    assert copied(old, edited(new, "RBase1=4"), names={"Header.RBase1"}).reads(0) == ["a", "a"]
    longer = new.patched(InsertTask(1, edited(new, "PE.Cfg.OpMode=max").chain[0].data))
    result = copied(old, longer, names={"task inserted"})
    assert (result.reads(1), result.writes(1)) == (["a", "b"], "out")


@pytest.mark.parametrize(("name", "offset"), [("matvec", 200), ("sigmoid", 40), ("add", 6)])
def test_weights_are_copied(name, offset):
    changed = sample(name).patched(SetWeights(offset, b"\x01\x42\x02\x43"))
    assert bytes(copied(sample(name), changed).data) == bytes(changed.data)
    assert bytes(copied(sample(name), changed, RIGHT).data) == bytes(sample(name).data)


def test_across_generations_the_meaning_is_copied():
    values = VECTOR | {"Common.Cfg.TaskType": 2, "PE.BiasScale.Scale": 2, "PE.Cfg.Cond": 0}
    later, older = (
        later_program("H16", later_task("H16", values)),
        edited(sample("add"), "BiasScale.Scale=0.5", "Cond=1"),
    )
    result = copied(older, later, RIGHT, {"PE.BiasScale.Scale", "PE.Cfg.Cond"})
    assert result.meaning(0).operation.startswith("scale by 0.5, abs")


@pytest.mark.parametrize(
    ("pair", "name", "reason"),
    [
        (
            lambda: (sample("add"), decode_program(samples.elementwise("add", style=7))),
            "out.slot",
            "slot table",
        ),
        (lambda: (sample("add"), sample("relu")), "out.shape", "declares its tensors"),
        (lambda: (sample("relu"), sample("sigmoid")), "lookup table", "one shape"),
        (lambda: (sample("add"), later_program("H16")), "Header.RBE0", "only one of the two generations"),
        (lambda: (sample("add"), sample("chain")), "task inserted", "does not hold its weights"),
        (lambda: (later_program("H16"), sample("chain")), "task inserted", "an H13 task is no H16 task"),
    ],
)
def test_what_no_edit_can_do_is_refused(pair, name, reason):
    with pytest.raises(EditError, match=reason):
        copied(*pair(), names={name})


def test_a_packets_slot_is_copied():
    left, right = later_program("H16"), later_program("H16", later_task("H16", ADD, SLOTS | {SECOND: 6}))
    comparison = compare_programs(left, right)
    fields = [change for change in comparison.changes if change.kind == "field"]
    assert left.patched(*patches_for(comparison, fields)).chain.data == right.chain.data
