import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench
from decoders.building import samples as sample_programs
from decoders.containers import decode_program
from tests.workbench.replay.device.conftest import compiled_cache, kill_once_journalled, quick_devices  # noqa: F401
from workbench.notebook.project import Project
from workbench.replay.guard.job_journal import journal_entries
from workbench.replay.series import bisections_folder
from workbench.replay.series.case_journal import unfinished

ADD = decode_program(sample_programs.add(), "good.hwx")
IDLE = {f"KernelDMASrc.CoeffBaseAddr[{core}].Addr": 1 + core for core in range(16)}
IDLE |= {f"KernelDMASrc.CoeffDMAConfig[{core}].CacheHint": 1 for core in range(16)}
NAMES = list(IDLE)


def hanging_on(*names, values=IDLE):
    return "virtual:strict,when=" + "&".join(f"{name}={values[name]}" for name in names)


def culprits(bisection):
    return sorted(change.name for change in bisection.culprits)


@pytest.fixture
def files(tmp_path):
    workbench.save(ADD, tmp_path / "good.hwx")
    workbench.save(workbench.edit(ADD, IDLE), tmp_path / "bad.hwx")
    return tmp_path / "good.hwx", tmp_path / "bad.hwx"


@settings(max_examples=5)
@given(st.sets(st.sampled_from(NAMES), min_size=1, max_size=3))
def test_one_to_three_planted_culprits_are_found_exactly(planted):
    found = workbench.bisect(ADD, workbench.edit(ADD, IDLE), target=hanging_on(*sorted(planted)))
    assert (culprits(found), found.symptom, found.source) == (sorted(planted), "hang", "virtual")


@pytest.mark.parametrize("name", ["NE.KernelCfg.PalettizedBits", "KernelDMASrc.AuxDMAConfig[3].CacheHint"])
def test_one_culprit_among_a_real_compiler_s_changes_takes_at_most_20_replays(anewb, corpus, name):
    good, bad = (corpus / "programs" / file for file in ("mul.hwx", "mul_macos14.hwx"))
    target = hanging_on(name, values={name: workbench.load(bad).value(0, name)})
    outcome = anewb("bisect", good, bad, "--target", target, "--json")
    assert (outcome.status, [change["field"] for change in outcome.json["culprits"]]) == (1, [name])
    assert outcome.json["replays"] + outcome.json["hangs"] <= 20  # with the check after each hang
    assert outcome.json["hangs"] == len(journal_entries()) <= 4


def test_wrong_outputs_are_traced_to_all_the_changes_that_give_them():
    live = {"PE.Cfg.OpMode": "max", "PE.BiasScale.Bias": 2}
    found = workbench.bisect(ADD, workbench.edit(ADD, IDLE | live))
    assert (culprits(found), found.symptom, found.hangs) == (sorted(live), "changed", 0)


def test_programs_that_behave_alike_have_no_culprit(anewb, files):
    outcome = anewb("bisect", *files, "--json")
    assert (outcome.status, outcome.json["culprits"], outcome.json["replays"]) == (0, [], 2)


def test_what_pre_flight_rejects_is_never_sent():
    found = workbench.bisect(ADD, workbench.edit(ADD, IDLE | {"Din": 0}), target="virtual")
    assert (culprits(found), found.replays, journal_entries()) == (["Common.InDepth.Din"], 1, [])
    assert "no mixture was sent" in found.remarks[0]


def test_a_change_that_stamping_would_undo_is_not_tested():
    bad = workbench.edit(ADD, IDLE | {"Header.TID": 9})
    found = workbench.bisect(ADD, bad, target=hanging_on(NAMES[3]))
    assert (culprits(found), [change.name for change in found.untested]) == ([NAMES[3]], ["Header.TID"])


def test_a_good_program_that_hangs_ends_it(anewb, files):
    outcome = anewb("bisect", *files, "--target", "virtual:fail=timeout,submit=0", "--json")
    assert (outcome.status, "good program does not run" in outcome.json["error"]) == (2, True)


def test_a_device_that_wedges_costs_a_reboot_for_each_hang_and_no_step_is_repeated(anewb, files):
    arguments = "bisect", *files, "--target", hanging_on(NAMES[20]) + ",fail=wedge", "--json"
    reboots = 0
    while (outcome := anewb(*arguments)).status == 2:  # each run has a new virtual device
        assert "same command resumes" in outcome.err and reboots < 5
        reboots += 1
    assert [change["field"] for change in outcome.json["culprits"]] == [NAMES[20]]
    assert reboots == outcome.json["hangs"] == len(journal_entries())


def test_one_that_is_killed_midway_resumes_and_ends_as_one_experiment(anewb, files, tmp_path):
    arguments = ["bisect", *map(str, files), "--target", hanging_on(NAMES[5], NAMES[25]) + ",delay=0.03"]
    arguments += ["--project", str(tmp_path / "lab.anewb"), "--accept", "--json"]
    kill_once_journalled(arguments, bisections_folder(), b'"started","case":5')
    (history,) = unfinished(bisections_folder()).values()
    result = anewb(*arguments).json
    assert sorted(change["field"] for change in result["culprits"]) == [NAMES[5], NAMES[25]]
    assert result["resumed"] == len(history.ended) >= 5 and not unfinished(bisections_folder())
    with Project(tmp_path / "lab.anewb") as project:
        experiment, finding = map(project.entries.get, (result["experiment"], result["accepted"]))
    assert (experiment.id, finding.content.cites) == (1, (experiment.uid,))
    assert [case.case for case in experiment.content.run.cases] == [step["tried"] for step in result["steps"]]


def test_a_fault_is_planted_by_the_name_that_diff_prints_even_if_the_known_good_program_has_it():
    good = workbench.edit(ADD, {"TileDMASrc.0x13840": 0x100})
    found = workbench.bisect(good, ADD, target="virtual:strict,when=TileDMASrc.0x13840=0")
    assert culprits(found) == ["TileDMASrc.0x13840"]


def test_a_kept_bisection_is_not_rerun_as_a_sweep(anewb, samples):
    kept = anewb("bisect", samples / "add.hwx", samples / "multiply.hwx", "--accept", "--json").json
    assert "no sweep of one register" in anewb("note", "rerun", kept["experiment"]).err
