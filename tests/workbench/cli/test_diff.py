import pytest

from captures.diff.programs.comparison import compare_programs
from decoders.patches import InsertTask
from tests.later_programs import later_program
from tests.programs import damaged_files, edited, sample


@pytest.fixture
def saved(tmp_path):
    def save(data, name):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else bytes(data.data))
        return tmp_path / name

    return save


def test_the_first_line_states_the_cause(anewb, samples):
    outcome = anewb("diff", samples / "add.hwx", samples / "multiply.hwx")
    assert outcome.status == 1
    assert outcome.out.splitlines()[0] == "PE.Cfg.OpMode add → mul in task 0; no other behaviour change."
    assert "task 0  0x08800  PE.Cfg.OpMode  add (0) → mul (1)" in outcome.out


def test_json(anewb, samples, saved):
    other = saved(edited(sample("add"), "0x8800=0x84004"), "other.hwx")
    field, unnamed = anewb("diff", samples / "add.hwx", other, "--json").json["changes"]
    contract = {"kind": "field", "significance": "behaviour", "left_task": 0, "right_task": 0}
    assert field.items() >= (contract | {"field": "PE.Cfg.OpMode", "left": 0, "right": 1}).items()
    assert (unnamed["significance"], unnamed["left"], unnamed["right"]) == ("unknown", "0x0", "0x4000")


def test_no_differences_is_status_0(anewb, samples, tmp_path):
    anewb("convert", samples / "matvec.hwx", "-o", tmp_path / "matvec.anec")
    outcome = anewb("diff", samples / "matvec.hwx", tmp_path / "matvec.anec", "--json")
    assert (outcome.status, outcome.json["changes"], outcome.json["summary"]) == (0, [], "No differences.")


def test_idle_changes_are_folded_unless_asked_for_or_alone(anewb, samples, saved):
    idle = edited(sample("add"), "ExeCycles=9")
    both = samples / "add.hwx", saved(edited(idle, "ReluEn=1"), "both.hwx")
    folded = anewb("diff", *both).out
    assert ("ExeCycles" in folded, "Idle: 1 change folded" in folded) == (False, True)
    assert "0 → 9" in anewb("diff", *both, "--all").out
    alone = anewb("diff", samples / "add.hwx", saved(idle, "idle.hwx"))
    assert (alone.status, "the compiler's estimate" in alone.out) == (1, True)


def test_two_tasks_of_one_file(anewb, samples):
    for files in ([samples / "chain.hwx"], [samples / "chain.hwx"] * 2):
        first = anewb("diff", *files, "--tasks", 2, 3, "--json").json["changes"][0]
        assert (first["field"], first["left_task"], first["right_task"]) == ("PE.Cfg.OpMode", 2, 3)


def test_notes_on_a_field_show_also_in_the_report(anewb, samples, tmp_path):
    anewb("note", "add", "Try <b>max</b> next", "--on", "PE.Cfg.OpMode")
    files, report = (samples / "add.hwx", samples / "multiply.hwx"), tmp_path / "report.html"
    assert "Try <b>max</b> next" in anewb("diff", *files, "--html", report).out
    assert anewb("diff", *files, "--json").json["changes"][0]["notes"][0]["text"] == "Try <b>max</b> next"
    page = report.read_text()
    assert "PE.Cfg.OpMode add → mul" in page
    assert "<b>max</b>" not in page


def test_a_report_never_replaces_a_capture(anewb, samples, saved):
    path = saved(sample("add"), "add.hwx")
    assert anewb("diff", path, samples / "multiply.hwx", "--html", path).status == 2
    assert path.read_bytes() == bytes(sample("add").data)


def test_bare_chains_of_two_generations(anewb, saved):
    left, right = (saved(later_program(name).chain.data, name) for name in ("H15", "H17"))
    result = anewb("diff", left, right, "--generation", "H15", "--generation", "H17", "--json").json
    assert (result["left"]["generation"], result["right"]["generation"]) == ("H15", "H17")
    assert result["counts"]["behaviour"] == 0


@pytest.mark.parametrize("name", damaged_files())
@pytest.mark.parametrize("command", ["diff", "matrix"])
def test_a_damaged_file_is_status_2_and_its_fault_is_named(anewb, samples, saved, name, command):
    data, _, offset, words = damaged_files()[name]
    outcome = anewb(command, samples / "multiply.hwx", saved(data, "damaged.hwx"), "--json")
    assert (outcome.status, words in outcome.err) == (2, True)
    assert offset in [problem["offset"] for problem in outcome.json["problems"]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["add.hwx"], "give a second file"),
        (["add.hwx", "missing.hwx"], "missing.hwx"),
        (["add.hwx", "relu.hwx", "--tasks", 0, 1], "relu.hwx has no task 1"),
        (["add.hwx", "relu.hwx", "--submits", 0, 1], "relu.hwx is no recording"),
        (["driver.log", "driver.log", "--tasks", 0, 0], "compare as traces"),
    ],
)
def test_mistakes(anewb, samples, monkeypatch, arguments, words):
    monkeypatch.chdir(samples)
    outcome = anewb("diff", *arguments, "--json")
    assert (outcome.status, words in outcome.json["error"]) == (2, True)


def test_traces_are_handed_over(anewb, samples):
    outcome = anewb("diff", samples / "driver.log", samples / "driver.log", "--json")
    assert (outcome.status, outcome.json["changes"]) == (0, [])


def test_matrix(anewb, samples, saved):
    files = (
        samples / "add.hwx",
        samples / "multiply.hwx",
        saved(edited(sample("add"), "ExeCycles=9"), "idle.hwx"),
    )
    result = anewb("matrix", *files, "--json").json
    assert result["captures"] == ["add.hwx", "multiply.hwx", "idle.hwx"]
    assert [(row["field"], row["values"]) for row in result["rows"]] == [
        ("PE.Cfg.OpMode", [0, 1, 0]),
        ("Header.ExeCycles", [0, 0, 9]),
    ]
    text = anewb("matrix", *files).out
    assert ("mul (1) *" in text, "ExeCycles" in text) == (True, False)
    assert "ExeCycles" in anewb("matrix", *files, "--all").out


def test_two_dumps_of_one_log(anewb, saved):
    def dump(program):
        task = program.chain[0].data
        rows = (f"  {at:04x}: {task[at : at + 16].hex(' ')}\n" for at in range(0, len(task), 16))
        return f"CMD_BUF (handle[0]) (size={len(task)}):\n" + "".join(rows)

    log = saved((dump(sample("add")) + dump(sample("multiply"))).encode(), "two.log")
    assert anewb("diff", log, "--submits", 0, 1).out.startswith("PE.Cfg.OpMode add → mul")


def test_json_of_many_like_changes_equals_each_worked_out_alone(anewb, saved):
    left = right = sample("chain").patched(*[InsertTask(0, task.data) for task in sample("chain").chain] * 2)
    for task in range(len(left.chain)):
        values = f"0x8800={0x80004 + task % 2 * 0x1000}", "0x13818=0x4000", "0x1f888=0x100", "0xc810=0x3800"
        right = edited(right, *values, task=task)
    printed = anewb("diff", saved(left, "left.hwx"), saved(right, "right.hwx"), "--json").json["changes"]
    assert printed == [change.to_json() for change in compare_programs(left, right).changes]
    assert len(printed) > 2 * len(left.chain)
