import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from decoders.building import samples
from decoders.containers import decode_program
from decoders.errors import Cancelled, WorkbenchError
from decoders.fields.field import RegisterKey, Space
from decoders.meaning.registers import builtin_register
from decoders.patches import DropWrite, SetBits, to_json
from fuzz.targets import sweep_journal
from workbench.notebook.entries.content import SweepCase
from workbench.replay.guard.guard import Guard
from workbench.replay.job import JobResult, Source, Status
from workbench.replay.model import ModelTarget
from workbench.replay.series import sweeps_folder
from workbench.replay.series.case_journal import read_history, unfinished
from workbench.replay.sweep.engine import Sweep, run_sweep
from workbench.replay.sweep.plan import Plan
from workbench.replay.targets.interface import PlainDevice
from workbench.workflows.sweeping import recorded_plan

ADD = decode_program(samples.add(), "add.hwx")
CFG = builtin_register("PE.Cfg").key
OP_MODE = Plan(ADD, 0, CFG, range(2, 5), (0, 1, 2, 3))
KNOWN_GOOD, CONTROL = "the known-good addition", "add.hwx, unedited program"


class PowerCut(BaseException):
    """Nothing gets to handle it."""


class Scripted:
    """The model, passing for a device. `script` says what happens to a job whose label holds some text."""

    name = "scripted"

    def __init__(self, script=None, source=Source.HARDWARE):
        self.script, self.source, self.jobs = script or {}, source, []

    def run(self, job, progress):
        self.jobs.append(job.label.rpartition(": ")[2])
        fate = next((fate for text, fate in self.script.items() if text in job.label), None)
        if isinstance(fate, Status):
            return JobResult(self.source, fate, message=f"scripted {fate}")
        if fate is not None:
            fate()
        result = ModelTarget().run(job)
        return JobResult(self.source, result.status, result.buffers, result.message)


def raising(error):
    def fate():
        raise error

    return fate


def sweep_of(plan, target, inputs=None, **options):
    target = target if isinstance(target, ModelTarget) else Guard(PlainDevice(target))
    return run_sweep(Sweep.not_run(plan, target.name), target, inputs, **options)


def outcomes(sweep):
    return " ".join(result.outcome for result in sweep.results)


def cut_short(source=Source.HARDWARE, error=PowerCut):
    with pytest.raises(error):
        sweep_of(OP_MODE, Scripted({"max": raising(error)}, source))


def test_outcomes_follow_the_outputs():
    sweep = sweep_of(Plan(ADD, 0, CFG, range(2, 5), (0, 1, 2, 3, 7)), ModelTarget(), {"a": 2, "b": 2})
    assert outcomes(sweep) == "same same changed changed refused"  # 2 + 2 = 2 * 2
    assert (
        sweep.results[3].detail
        == "out: 64 of 64 values differ, by up to 2; the same output as OpMode = max (2)"
    )
    assert (sweep.source, sweep.journal, list(sweeps_folder().iterdir())) == ("model", None, [])


def test_each_case_is_on_disk_before_it_runs():
    seen = []

    def look():
        (path,) = sweeps_folder().iterdir()
        seen.append(read_history(path.read_bytes(), "").running.label)

    sweep_of(OP_MODE, Scripted({"OpMode =": look}))
    assert seen == [case.label for case in OP_MODE.cases]


@pytest.mark.parametrize(("force", "outcome"), [(False, "refused"), (True, "hang")])
def test_a_known_hang_is_skipped_unless_forced(force, outcome):
    target = Scripted()
    assert outcomes(sweep_of(Plan(ADD, 0, CFG, range(18, 20)), target, force=force)) == f"changed {outcome}"
    assert ("bit 19" in target.jobs) == force


def test_what_would_leave_its_buffer_is_never_sent():
    target, plan = Scripted(), Plan(ADD, 0, builtin_register("TileDMADst.BaseAddr").key, range(20, 21))
    assert (outcomes(sweep_of(plan, target, force=True)), target.jobs) == ("refused", [CONTROL])


@pytest.mark.parametrize("word", range(10))
def test_any_header_bit_has_an_outcome(word):
    bare = decode_program(decode_program(samples.long_chain(2)).chain.data, "bare")
    sweep = sweep_of(Plan(bare, 0, RegisterKey(Space.HEADER, 4 * word)), ModelTarget())
    assert (sweep.stopped, "not-run" in outcomes(sweep)) == ("", False)


@pytest.mark.parametrize("status", [Status.HANG, Status.FAULT])
def test_after_a_hang_the_device_is_checked(status):
    target = Scripted({"mul": status})
    assert outcomes(sweep_of(OP_MODE, target)) == "same hang changed changed"
    assert target.jobs[2:5] == ["OpMode = mul (1)", KNOWN_GOOD, "OpMode = max (2)"]


def test_if_that_check_fails_the_rest_wait_for_the_next_run():
    sweep = sweep_of(OP_MODE, Scripted({"mul": Status.HANG, KNOWN_GOOD: Status.HANG}))
    assert outcomes(sweep) == "same hang not-run not-run"
    assert "fails its known-good check after OpMode = mul (1)" in sweep.stopped
    assert outcomes(sweep_of(OP_MODE, Scripted({KNOWN_GOOD: Status.HANG}))) == "same hang not-run not-run"
    rebooted = Scripted()
    assert outcomes(sweep_of(OP_MODE, rebooted)) == "same hang changed changed"
    assert rebooted.jobs == [KNOWN_GOOD, CONTROL, "OpMode = max (2)", "OpMode = min (3)"]


def test_a_case_is_not_blamed_for_a_target_that_has_gone():
    assert (
        outcomes(sweep_of(OP_MODE, Scripted({"mul": Status.ERROR, KNOWN_GOOD: Status.ERROR})))
        == "same not-run not-run not-run"
    )
    assert outcomes(sweep_of(OP_MODE, Scripted())) == "same changed changed changed"


def test_a_job_that_the_driver_turns_down_is_refused():
    assert outcomes(sweep_of(OP_MODE, Scripted({"mul": Status.ERROR}))) == "same refused changed changed"


@pytest.mark.parametrize("force", [False, True])
def test_the_case_that_took_hardware_down_is_named_and_not_sent_again(force):
    cut_short()
    assert [history.running.label for history in unfinished(sweeps_folder()).values()] == ["OpMode = max (2)"]
    target = Scripted()
    sweep = sweep_of(OP_MODE, target, force=force)
    assert (outcomes(sweep), sweep.resumed, sweep.interrupted) == (
        "same changed hang changed",
        2,
        "OpMode = max (2)",
    )
    assert target.jobs == [KNOWN_GOOD, CONTROL, "OpMode = min (3)"]


@pytest.mark.parametrize(("deaths", "outcome"), [(1, "changed"), (2, "hang")])
def test_on_the_model_a_case_gets_a_second_chance(deaths, outcome):
    for _ in range(deaths):
        cut_short(Source.MODEL)
    assert sweep_of(OP_MODE, Scripted(source=Source.MODEL)).results[2].outcome == outcome


@pytest.mark.parametrize("error", [Cancelled, KeyboardInterrupt])
def test_a_cancelled_case_is_not_blamed(error):
    cut_short(error=error)
    sweep = sweep_of(OP_MODE, Scripted())
    assert (outcomes(sweep), sweep.resumed, sweep.interrupted) == ("same changed changed changed", 2, "")


def test_only_the_very_same_sweep_resumes():
    cut_short()
    other = Plan(decode_program(samples.multiply(), "add.hwx"), 0, CFG, OP_MODE.bits, OP_MODE.values)
    assert sweep_of(other, Scripted()).resumed == sweep_of(OP_MODE, Scripted(), {"a": 1}).resumed == 0
    assert sweep_of(OP_MODE, ModelTarget()).resumed == 0
    assert outcomes(sweep_of(OP_MODE, Scripted(), restart=True)) == "same changed changed changed"


def test_outcomes_from_two_sources_are_never_mixed():
    cut_short()
    assert "restart the sweep" in sweep_of(OP_MODE, Scripted(source=Source.VIRTUAL)).stopped


def test_a_journal_cut_at_any_byte_resumes():
    cut_short(Source.MODEL)
    (path,) = sweeps_folder().iterdir()
    data = path.read_bytes()
    for end in range(0, len(data), 37):
        path.write_bytes(data[:end] + bytes(9))  # after a power cut, a file can end in zeros
        assert outcomes(sweep_of(OP_MODE, Scripted(source=Source.MODEL))) == "same changed changed changed"


@pytest.mark.parametrize(
    "line", [b"{", b'{"type":"started","case":4,"label":""}', b'{"type":"ended","case":-1}', b"\xff"]
)
def test_a_damaged_journal_is_named_and_kept(line):
    cut_short()
    (path,) = sweeps_folder().iterdir()
    path.write_bytes(damaged := path.read_bytes() + line + b"\n")
    with pytest.raises(WorkbenchError, match=f"{path.name}, line 8: .* restart"):
        sweep_of(OP_MODE, Scripted())
    assert (path.read_bytes(), unfinished(sweeps_folder())) == (damaged, {})
    assert not sweep_of(OP_MODE, Scripted(), restart=True).stopped


def test_one_sweep_cannot_run_twice_at_once():
    def second():
        assert unfinished(sweeps_folder()) == {}
        with pytest.raises(WorkbenchError, match="running already"):
            sweep_of(OP_MODE, Scripted(), restart=True)

    assert outcomes(sweep_of(OP_MODE, Scripted({"max": second}))) == "same changed changed changed"


def test_nothing_runs_without_a_journal():
    sweeps_folder().parent.mkdir()
    sweeps_folder().write_text("in the way")
    target = Scripted()
    with pytest.raises(WorkbenchError, match="cannot write"):
        sweep_of(OP_MODE, target)
    assert not target.jobs


def test_a_program_that_does_not_run_is_not_swept():
    sweep = sweep_of(OP_MODE, Scripted({CONTROL: Status.HANG}))
    assert (set(outcomes(sweep).split()), sweep.journal) == ({"not-run"}, None)
    assert "unedited program does not run" in sweep.stopped


def test_a_journal_of_format_1_still_reads():
    history = read_history(sweep_journal.seeds()[0], "")
    assert Plan.of_journal(ADD, history.header).title == "Sweep of PE.Cfg in add.hwx, task 0"
    assert ([ended.outcome for ended in history.ended.values()], history.running.case) == (["changed"], 3)


def test_a_journal_with_no_bits_is_damaged():
    with pytest.raises(WorkbenchError, match="line 1"):
        read_history(sweep_journal.seeds()[0].replace(b'"lsb":0,"msb":31', b'"lsb":5,"msb":1'), "")


def test_a_journal_of_format_1_is_found_and_resumed():
    folder = Path(__file__).parent / "format-1"
    shutil.copytree(folder, sweeps_folder(), ignore=shutil.ignore_patterns("*.bin"))
    program = decode_program((folder / "add.bin").read_bytes(), "add.bin")
    sweep = sweep_of(
        replace(OP_MODE, program=program), Scripted(source=Source.MODEL), {"slot5": "2", "slot6": "3"}
    )
    assert (outcomes(sweep), sweep.resumed, sweep.interrupted) == (
        "same changed changed changed",
        2,
        "OpMode = max (2)",
    )


@pytest.mark.parametrize(
    "patches",
    [
        [],
        [DropWrite(0, CFG)],
        [SetBits(0, CFG, 1, 2, 3), SetBits(1, CFG, 2, 2, 3)],
        [SetBits(0, CFG, 1, 9, 1), SetBits(0, CFG, 1, 2, 1)],
    ],
)
def test_cases_that_are_no_sweep_are_not_run_again(patches):
    with pytest.raises(WorkbenchError, match="no sweep of one register"):
        recorded_plan(ADD, [SweepCase("a case", "same", patches=(to_json(patch),)) for patch in patches])


def test_what_stamping_would_undo_is_not_tested_on_a_device():
    tid = ADD.table.find("Header.TID")
    plan, target = Plan(ADD, 0, tid.register_key, range(tid.lsb, tid.lsb + 2)), Scripted()
    assert (outcomes(sweep_of(plan, target)), target.jobs) == ("not-tested not-tested", [CONTROL])
