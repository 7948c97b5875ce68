from contextlib import suppress

import pytest

from decoders import limits
from tests.workbench.replay.device.conftest import compiled_cache, kill_once_journalled, quick_devices  # noqa: F401
from workbench.machines.link import LinkLost
from workbench.notebook.project import Project
from workbench.replay.job import JobResult, Source, Status
from workbench.replay.model import ModelTarget
from workbench.replay.series import sweeps_folder
from workbench.replay.series.case_journal import read_history, unfinished
from workbench.replay.targets.connection import Connection
from workbench.replay.targets.status import DeviceStatus

HANGS_ON_MAX = "virtual:when=PE.Cfg.OpMode=2,fail="


def outcomes(result):
    return {case["bit"]: case["outcome"] for case in result.json["cases"]}


def test_a_sweep_that_is_killed_midway_resumes_and_ends_right(anewb, samples):
    arguments = [
        "sweep",
        samples / "add.hwx",
        "--register",
        "0x8800",
        "--input",
        "a=2",
        "--input",
        "b=3",
        "--json",
    ]
    arguments += ["--target", HANGS_ON_MAX + "timeout,delay=0.05"]
    kill_once_journalled(arguments, sweeps_folder(), b'"label":"bit 4"')
    (history,) = unfinished(sweeps_folder()).values()
    assert history.ended[3].outcome == "hang"
    assert len(history.ended) < 31

    result = anewb(*arguments)
    expected = dict.fromkeys(range(32), "refused") | {2: "changed", 3: "hang", 4: "changed", 18: "changed"}
    expected |= {5: "same", 16: "changed"}  # a ReLU of a positive sum, and another first source
    assert (result.status, result.json["source"], outcomes(result)) == (0, "virtual", expected)
    assert result.json["resumed"] == len(history.ended)
    assert result.json["interrupted"] == (history.running and history.running.label)
    assert not unfinished(sweeps_folder())


@pytest.mark.parametrize("failure", ["wedge", "garble"])
def test_a_device_that_does_not_recover_stops_the_sweep(anewb, samples, failure):
    arguments = "sweep", samples / "add.hwx", "--register", "PE.Cfg", "--bits", "2-4", "--json"
    result = anewb(*arguments, "--target", HANGS_ON_MAX + failure)
    assert (result.status, outcomes(result)) == (2, {2: "changed", 3: "hang", 4: "not-run"})
    assert "known-good check after bit 3" in result.json["error"]
    assert "same command resumes" in result.err
    (path,) = sweeps_folder().iterdir()
    assert read_history(path.read_bytes(), "").running is None
    rebooted = anewb(*arguments, "--target", HANGS_ON_MAX + failure)  # each run has a new virtual device
    assert (rebooted.status, outcomes(rebooted)) == (0, {2: "changed", 3: "hang", 4: "changed"})


def test_on_the_model_it_says_whose_behaviour_it_shows(anewb, samples):
    result = anewb("sweep", samples / "add.hwx", "--field", "PE.Cfg.OpMode", "--values", "add,max")
    assert "1 same, 1 changed.\nThis shows the software model's behaviour, not the chip's." in result.out


def test_a_real_program(anewb, corpus):
    result = anewb("sweep", corpus / "programs/relu.hwx", "--register", "0xc804", "--bits", "16-17", "--json")
    assert outcomes(result) == {16: "changed", 17: "refused"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "either --register or --field"),
        (("--register", "0x8801"), "not a multiple of 4"),
        (("--register", "0x8800", "--task", "1"), "has no task 1"),
        (("--register", "0x8800", "--input", "c=1"), "no tensor or slot"),
        (("--register", "0x8800", "--target", "nowhere"), "no target"),
        (("--register", "0x8800", "--bits", "4-8", "--define", "Mine"), "would overlap"),
        (("--field", "Win"), "say which to try"),
    ],
)
def test_bad_arguments(anewb, samples, private_home, arguments, message):
    result = anewb("sweep", samples / "add.hwx", *arguments, "--json")
    assert (result.status, message in result.json["error"]) == (2, True)
    assert not (private_home / "data").exists()


def test_results_go_into_the_notebook_with_their_evidence(anewb, samples, tmp_path):
    arguments = "--register", "0x8800", "--bits", "20-21", "--values", "all", "--accept", "--define", "Spare"
    result = anewb("sweep", samples / "add.hwx", *arguments, "--project", tmp_path / "p", "--json").json
    with Project(tmp_path / "p") as project:
        experiment, finding, field = map(project.entries.get, (1, 2, 3))
    assert (result["experiment"], result["accepted"], result["defined"]) == (1, 2, "PE.Cfg.Spare")
    assert [case.outcome for case in experiment.content.run.cases] == [
        "same",
        "refused",
        "refused",
        "refused",
    ]
    assert finding.content.cites == field.content.cites == (experiment.uid,)
    assert "not the chip's" in finding.content.text
    assert (field.content.definition.lsb, field.content.definition.evidence) == (20, "model")


@pytest.mark.parametrize(("source", "second"), [(Source.HARDWARE, "refused"), (Source.VIRTUAL, "changed")])
def test_what_hung_hardware_before_is_skipped(anewb, samples, tmp_path, monkeypatch, source, second):
    arguments = (
        "sweep",
        samples / "add.hwx",
        "--register",
        "0x8800",
        "--bits",
        "2",
        "--project",
        tmp_path / "p",
        "--json",
    )
    on_model = ModelTarget.run

    def as_a_device(self, job, progress):
        return JobResult(
            source, Status.HANG if "bit 2" in job.label else Status.OK, on_model(self, job).buffers
        )

    with monkeypatch.context() as patch:
        patch.setattr(ModelTarget, "run", as_a_device)
        assert outcomes(anewb(*arguments)) == {2: "hang"}
    assert outcomes(anewb(*arguments)) == {2: second}
    assert outcomes(anewb(*arguments, "--force")) == {2: "changed"}


@pytest.fixture
def sweep_losing_bit_3(anewb, samples, monkeypatch):
    """Sweeps a virtual device that passes for hardware, with `error` raised from `method` during bit 3."""
    monkeypatch.setattr(DeviceStatus, "source", property(lambda self: Source.HARDWARE))
    arguments = (
        "sweep",
        samples / "add.hwx",
        "--register",
        "PE.Cfg",
        "--bits",
        "2-4",
        "--target",
        "virtual",
        "--json",
    )

    def sweep(method, error):
        real, pending = getattr(Connection, method), [error]

        def failing(self, *given):
            running = [read_history(path.read_bytes(), "").running for path in sweeps_folder().iterdir()]
            if pending and running[0] and running[0].label == "bit 3":
                raise pending.pop()
            return real(self, *given)

        monkeypatch.setattr(Connection, method, failing)
        with suppress(GeneratorExit):
            return anewb(*arguments)
        return anewb(*arguments)

    return sweep


@pytest.mark.parametrize(
    ("method", "error", "outcome"),
    [
        ("submit", LinkLost("it ended"), "hang"),
        ("submit", GeneratorExit(), "hang"),  # nothing handles this one, as nothing handles a kill
        ("probe", GeneratorExit(), "changed"),
    ],
)
def test_on_hardware_only_a_job_that_was_sent_is_blamed(sweep_losing_bit_3, method, error, outcome):
    assert outcomes(sweep_losing_bit_3(method, error)) == {2: "changed", 3: outcome, 4: "changed"}


@pytest.mark.parametrize(
    "swept",
    [
        "--register PE.Cfg",
        "--register PE.Cfg --bits 3",
        "--register PE.Cfg --bits 3 --values 0,1",
        "--field PE.Cfg.OpMode --values min,add",
    ],
)
def test_a_kept_sweep_is_rerun_with_its_cases_and_inputs(anewb, samples, tmp_path, swept):
    named = ["--project", tmp_path / "lab.anewb", "--json"]
    anewb("sweep", samples / "add.hwx", *swept.split(), "--input", "a=2", "b=2", *named)
    assert anewb("note", "rerun", 1, *named).json["same_outputs"] is True
    hanging = anewb("note", "rerun", 1, "--target", "virtual:when=PE.Cfg.OpMode=2,fail=timeout", *named)
    assert hanging.json["same_outputs"] is ("min,add" in swept)
    with Project(tmp_path / "lab.anewb") as project:
        first, again = (project.entries.get(number).content.run for number in (1, 2))
    assert again == first


def test_a_sweep_that_shows_as_a_note_says_where_it_ran(anewb, samples):
    anewb("sweep", samples / "add.hwx", "--field", "PE.Cfg.OpMode", "--accept")
    compared = ("diff", samples / "add.hwx", samples / "multiply.hwx")
    assert "#1 experiment (ok, software model)" in anewb(*compared).out
    assert anewb(*compared, "--json").json["changes"][0]["notes"][0]["source"] == "model"


def test_a_sweep_whose_inputs_were_not_kept_is_not_rerun_on_others(anewb, samples, monkeypatch):
    monkeypatch.setattr(limits, "MAX_KEPT_ARRAY_BYTES", 1)
    anewb("sweep", samples / "add.hwx", "--field", "PE.Cfg.OpMode", "--input", "a=2", "b=2", "--accept")
    refused = anewb("note", "rerun", 1)
    assert (refused.status, "were not kept" in refused.err) == (2, True)
