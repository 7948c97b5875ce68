import shutil
from pathlib import Path

import pytest

import workbench
from decoders.building import samples as sample_programs
from decoders.containers import decode_program
from tests.workbench.replay.device.conftest import compiled_cache, quick_devices  # noqa: F401
from workbench.notebook.project import Project
from workbench.replay.guard.job_journal import journal_entries
from workbench.replay.series import bisections_folder

LONG = decode_program(sample_programs.long_chain(500, 8), "long.hwx")
SHARPEN = decode_program(sample_programs.chain(), "chain.hwx")


@pytest.mark.parametrize("task", [0, 499])
def test_the_first_hanging_task_of_500_takes_at_most_25_replays(task):
    found = workbench.bisect(LONG, target=f"virtual:strict,task={task},task=499")
    assert (found.task, found.symptom) == (task, "hang")
    assert found.replays + found.hangs <= 25 and found.hangs == len(journal_entries()) <= 5


@pytest.mark.parametrize("task", [0, 213])
def test_so_does_the_first_that_computes_wrongly_though_the_next_overwrites_its_result(task):
    found = workbench.bisect(LONG, target=f"virtual:strict,fail=wrong,task={task}")
    assert (found.task, found.symptom, found.hangs) == (task, "changed", 0) and found.replays <= 25


@pytest.mark.parametrize("task", range(len(SHARPEN.chain)))
def test_a_wrong_task_is_blamed_and_not_those_that_read_its_result(task):
    assert workbench.bisect(SHARPEN, target=f"virtual:strict,fail=wrong,task={task}").task == task


@pytest.mark.parametrize("name", ["gpt2_softmax_12_32_forward"])
def test_a_real_chain_whose_results_stay_in_l2(corpus, name):
    program = workbench.load(corpus / "layers" / f"{name}.hwx")
    for task in (1, len(program.chain) - 2):
        assert workbench.bisect(program, target=f"virtual:strict,fail=wrong,task={task}").task == task


@pytest.mark.parametrize("target", ["model", "virtual:strict"])
def test_a_sound_chain_has_no_such_task(anewb, samples, target):
    outcome = anewb("bisect", samples / "chain.hwx", "--target", target, "--json")
    assert (outcome.status, outcome.json["task"], outcome.json["replays"]) == (0, None, 1)


def test_a_task_that_pre_flight_rejects_is_named_and_not_sent():
    found = workbench.bisect(workbench.edit(SHARPEN, {"Din": 0}, task=3), target="virtual")
    assert (found.task, found.symptom, found.replays, journal_entries()) == (3, "refused", 1, [])


def test_a_task_that_the_target_cannot_run_is_no_finding():
    found = workbench.bisect(workbench.edit(SHARPEN, {"PE.Cfg.OpMode": 7}, task=2), target="virtual")
    assert (found.task, found.journal) == (None, None) and "task 2 cannot be run here" in found.stopped


def test_a_wrong_task_is_kept_as_a_program_of_its_own_with_its_inputs(anewb, samples, tmp_path):
    named = "--project", tmp_path / "lab.anewb", "--json"
    target = "virtual:fail=wrong,when=PE.Cfg.OpMode=1"
    found = anewb("bisect", samples / "chain.hwx", "--target", target, "--accept", *named).json
    with Project(tmp_path / "lab.anewb") as project:
        bisection, alone = project.entries.cited(project.entries.get(found["accepted"]))
        kept = workbench.load(project.captures.file(alone.content.run.capture))
    assert (found["task"], bisection.id, len(kept.chain)) == (2, found["experiment"], 1)
    assert anewb("note", "rerun", alone.id, "--target", target, *named).json["same_outputs"] is True
    assert anewb("note", "rerun", alone.id, "--target", "model", *named).json["same_outputs"] is False


def test_a_journal_of_format_1_is_found_and_resumed():
    folder = Path(__file__).with_name("format-1")
    shutil.copytree(folder, bisections_folder(), ignore=shutil.ignore_patterns("*.hwx"))
    found = workbench.bisect(
        workbench.load(folder / "chain.hwx"), inputs={"a": "1", "b": "2"}, target="virtual:task=9"
    )
    assert (found.task, found.resumed, found.interrupted) == (9, 2, "tasks 0-3")
