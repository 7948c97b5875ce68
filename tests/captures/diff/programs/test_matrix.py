import pytest

from captures.diff.programs.matrix import Matrix
from decoders.building import samples
from decoders.containers import decode_program
from decoders.errors import WorkbenchError
from decoders.patches import InsertTask, RemoveTask, SetWeights
from tests.later_programs import later_program
from tests.programs import edited, sample


def texts(matrix):
    return {(row.name, row.task): [cell.text for cell in row.cells] for row in matrix}


def test_only_what_varies_is_a_row_and_the_most_significant_is_first():
    add = sample("add")
    matrix = Matrix([add, edited(add, "ExeCycles=9"), sample("multiply"), edited(add, "PE.Cfg.OpMode=max")])
    assert [(row.name, [cell.value for cell in row.cells]) for row in matrix] == [
        ("PE.Cfg.OpMode", [0, 0, 1, 2]),
        ("Header.ExeCycles", [0, 9, 0, 0]),
    ]
    assert [cell.differs for cell in matrix[0].cells] == [False, False, True, True]
    assert matrix.summary == "PE.Cfg.OpMode leads what varies across 4 programs: 1 behaviour, 1 idle."


def test_tasks_are_aligned_with_the_first_programs():
    first = decode_program(samples.long_chain(8, 8))
    longer = edited(first, "ReluEn=1", task=5).patched(InsertTask(0, sample("relu").chain[0].data))
    matrix = Matrix([first, longer, first.patched(RemoveTask(5))])
    assert texts(matrix)["PE.Cfg.ReluEn", 5] == ["off (0)", "on (1)", "no such task"]
    assert texts(matrix)["task inserted", None] == ["absent", "ReLU", "absent"]
    assert (len(matrix), [cell.task for cell in matrix[2].cells]) == (3, [5, 6, None])


def test_slots_and_weights_have_rows():
    old, new = (decode_program(samples.elementwise("add", style=style)) for style in (5, 7))
    assert texts(Matrix([old, new, old]))["out.slot", None] == ["slot 4", "slot 6", "slot 4"]
    matvec = sample("matvec")
    (row,) = Matrix([matvec, matvec, matvec.patched(SetWeights(0, b"\0\0"))])
    assert [cell.text for cell in row.cells] == [
        "64x64 values",
        "the same 64x64 values",
        "1 of 4,096 values differs by 0.125",
    ]


def test_generations_share_a_row():
    later = later_program("H18")
    rows = texts(Matrix([sample("add"), later, edited(later, "Operation=min")]))
    assert rows["PE.Cfg.OpMode", 0] == ["add (0)", "add (0)", "min (3)"]


def test_one_task_of_each():
    first = sample("chain")
    second = edited(edited(first, "Cin.Cin=2", task=0), "ReluEn=1", task=2)
    assert list(texts(Matrix([first, second], task=2))) == [("PE.Cfg.ReluEn", 2)]


def test_equal_programs_and_too_few():
    assert Matrix([sample("add")] * 3).summary == "Nothing varies across 3 programs."
    with pytest.raises(WorkbenchError, match="at least two"):
        Matrix([sample("add")])
