"""One replay workflow under three front ends, with one guard."""

import hashlib
import json
import warnings
from dataclasses import replace

import numpy as np
import pytest

import workbench
from tests.workbench.plugin_api.conftest import install  # noqa: F401
from tests.workbench.replay.device.conftest import compiled_cache, quick_devices  # noqa: F401
from tests.workbench.ui.conftest import choose_menu, context, make_window, open_file, window  # noqa: F401
from workbench.notebook.project import Project
from workbench.replay.guard import job_journal
from workbench.ui.features.replay.session import replays
from workbench.ui.features.targets import current_targets
from workbench.workflows import opening

HANGS_ON_MULTIPLY = "virtual:when=PE.Cfg.OpMode=1"
INPUTS = {"a": "ramp", "b": "2"}
BOARD = """
    import os
    from workbench.plugin_api import JobResult, Source, Status
    from workbench.replay.model import ModelTarget
    class Board:
        def __init__(self, name): self.name = name
        def close(self): pass
        def run(self, job, progress):
            with open(os.environ["BOARD_LOG"], "a") as log: print(job.label, file=log)
            if "multiply" in job.label or os.environ.get("BOARD_WEDGED"):
                return JobResult(Source.HARDWARE, Status.HANG, message="no answer.")
            return JobResult(Source.HARDWARE, Status.OK, ModelTarget().run(job).buffers)
    def register(api): api.add_target("board", Board)
"""


def test_the_window_the_command_and_the_api_warn_and_record_alike(anewb, samples, make_window, tmp_path):  # noqa: F811
    file, lab = tmp_path / "max.hwx", tmp_path / "lab.anewb"
    workbench.save(workbench.edit(workbench.load(samples / "add.hwx"), {"PE.Cfg.OpMode": 2, "TID": 7}), file)
    program = workbench.load(file)
    assert workbench.run(program, INPUTS, target="virtual:fail=timeout", project=lab).experiment == 1
    workbench.add_note("2 is min", kind="hypothesis", status="rejected", reason="no", cites=[1], project=lab)

    command = anewb(
        "replay", file, "--input", "a=ramp", "b=2", "--target", "virtual", "--project", lab, "--json"
    )
    with pytest.warns(UserWarning) as raised:
        script = workbench.run(program, INPUTS, target="virtual", project=lab)
    main = make_window(project=lab)
    main.context.open_path(file)
    main.settle()
    document, session = main.context.program_document, replays(main.context)
    for name, text in INPUTS.items():
        session.choose(document, name, text)
    current_targets(main.context).pick("virtual")
    choose_menu(main, "replay.run", True)
    main.settle()

    expected = command.json["warnings"]
    assert [line.split()[0] for line in expected[:2]] == ["Hypothesis", "This"] and "stamped" in expected[-1]
    assert script.warnings == session.latest(document).warnings == expected
    assert all(line in command.err for line in expected)
    assert [str(each.message) for each in raised] == expected[:2]
    assert all(line in main.context.dialogs.questions[-1] for line in expected[:2])
    with Project(lab) as project:
        records = [project.entries.get(number).content for number in (3, 4, 5)]
    first, *others = [replace(each, run=replace(each.run, seconds=0, engine_seconds=0)) for each in records]
    assert others == [first, first] and first.run.stamped and first.run.outputs_data


def test_a_hang_in_the_default_project_is_warned_of_with_no_project_named(anewb, samples, private_home):
    file = samples / "multiply.hwx"
    anewb("replay", file, "--target", HANGS_ON_MULTIPLY, "--project", private_home / "data/project.anewb")
    outcome = anewb("replay", file, "--target", "virtual", "--json")
    assert ("This program hung" in outcome.err, outcome.json["experiment"]) == (True, None)
    with pytest.warns(UserWarning, match="This program hung"):
        workbench.run(workbench.load(file))


def test_with_no_project_at_all_the_job_journal_remembers(anewb, samples, private_home):
    arguments = "replay", samples / "multiply.hwx", "--json", "--target"
    assert anewb(*arguments, HANGS_ON_MULTIPLY).json["warnings"] == []
    assert "hung before" in anewb(*arguments, HANGS_ON_MULTIPLY).json["warnings"][0]
    assert "hung before" not in anewb(*arguments, "virtual").err  # that hang was planted in another device
    assert not (private_home / "data/project.anewb").exists()


def test_a_plugin_s_target_is_guarded_like_any_other(install, anewb, samples, tmp_path, monkeypatch):  # noqa: F811
    install("board", BOARD)
    monkeypatch.setenv("BOARD_LOG", str(log := tmp_path / "jobs"))

    def replay(name):
        return anewb("replay", samples / name, "--target", "board", "--json")

    assert "then gave the right output" in replay("multiply.hwx").json["error"]
    assert [(job.label, job.outcome) for job in job_journal.journal_entries()] == [
        ("multiply.hwx", "timed out")
    ]
    monkeypatch.setenv("BOARD_WEDGED", "1")
    assert "hung before" in replay("multiply.hwx").err
    assert "was not sent" in replay("add.hwx").json["error"] and "add.hwx" not in log.read_text()
    monkeypatch.delenv("BOARD_WEDGED")
    assert replay("add.hwx").json["status"] == "ok"


def test_a_refused_replay_keeps_no_tensors_and_can_still_be_rerun(anewb, samples, tmp_path):
    lab, program = tmp_path / "lab.anewb", workbench.edit(workbench.load(samples / "add.hwx"), {"Din": 0})
    assert workbench.run(program, INPUTS, target="virtual", project=lab).status == "refused"
    with Project(lab) as project:
        run = project.entries.get(1).content.run
    assert (run.inputs, run.outputs_data, run.input_specs) == ("", "", INPUTS)
    assert "timed out" in anewb("note", "rerun", 1, "--force", "--project", lab).err


@pytest.fixture
def expect(anewb, samples, tmp_path):
    """Replays 2 * (0, 1 … 63) against a file of these arrays."""

    def run(*flags, array=None, **named):
        path = tmp_path / ("named.npz" if named else "one.npy")
        np.savez_compressed(path, **named) if named else np.save(path, array)
        inputs = "--input", "a=ramp:0:63", "b=2"
        return anewb("replay", samples / "multiply.hwx", *inputs, "--expect", path, *flags)

    return run


RIGHT = 2.0 * np.arange(64)


@pytest.mark.parametrize("given", [{"array": RIGHT}, {"out": RIGHT.reshape(1, 64), "a": 1}, {"other": RIGHT}])
def test_expected_arrays_are_found_by_name_or_as_the_only_one(expect, given):
    outcome = expect("--json", **given)
    assert (outcome.status, outcome.json["expected"]["matches"], outcome.json["expected"]["max_error"]) == (
        0,
        True,
        0,
    )


def test_a_difference_is_located_and_measured_against_the_tolerance(expect):
    wrong = RIGHT.copy()
    wrong[50] = 125
    outcome = expect("--json", array=wrong)
    (found,) = outcome.json["expected"]["outputs"]
    assert (outcome.status, found["mismatches"], found["worst"]) == (1, 1, [0, 50, 0, 0])
    assert (found["max_difference"], outcome.json["expected"]["max_error"]) == (25, pytest.approx(0.2))
    assert "there it is 100.0, and 125 was expected" in expect(array=wrong).out
    assert expect("--tolerance", 0.21, array=wrong).status == 0


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_what_is_no_number_never_matches_one(expect, value):
    outcome = expect("--json", "--tolerance", 1e9, array=np.where(RIGHT == 8, value, RIGHT))
    assert (outcome.status, json.dumps(outcome.json["expected"]["max_error"])) == (1, "null")


@pytest.mark.parametrize(
    ("flags", "given", "words"),
    [
        ((), {"array": RIGHT[:9]}, "is 9, but the tensor is 1x64x1x1"),
        ((), {"x": RIGHT, "y": RIGHT}, "holds x, y, but the outputs are out"),
        ((), {"out": np.array([{}])}, "holds objects"),
        (("--tolerance", "nan"), {"array": RIGHT}, "a tolerance is a number"),
    ],
)
def test_what_cannot_be_compared_is_an_error(expect, flags, given, words):
    outcome = expect("--json", *flags, **given)
    assert (outcome.status, words in outcome.json["error"]) == (2, True)


def test_a_script_expects_arrays(samples):
    with warnings.catch_warnings(action="error"):
        result = workbench.run(workbench.load(samples / "add.hwx"), {"a": 1, "b": 2}, expect={"out": 3})
    assert (result.expected.matches, result.expected.max_error) == (True, 0)


@pytest.mark.parametrize(
    "command", [("replay",), ("import",), ("note", "add", "A note", "--on"), ("show", "--json")], ids=" ".join
)
def test_a_command_keeps_the_bytes_that_it_read_though_the_file_is_then_replaced(
    anewb, samples, tmp_path, monkeypatch, command
):
    (path := tmp_path / "model.hwx").write_bytes(read := (samples / "add.hwx").read_bytes())
    load = opening.load_source

    def load_then_replace(*arguments):
        capture = load(*arguments)
        path.write_bytes((samples / "relu.hwx").read_bytes())
        return capture

    monkeypatch.setattr(opening, "load_source", load_then_replace)
    done = anewb(*command, path, "--project", tmp_path / "notes.anewb")
    with Project(tmp_path / "notes.anewb") as project:
        hashes = [done.json["sha256"]] if "show" in command else [c.sha256 for c in project.captures.all()]
    assert (done.status, hashes) == (0, [hashlib.sha256(read).hexdigest()])
