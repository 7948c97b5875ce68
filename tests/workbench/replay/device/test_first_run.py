"""What the real drivers need, and a lenient stand-in would hide."""

import struct
from dataclasses import replace

import pytest

import workbench
from decoders.building import samples
from decoders.containers import decode_program
from decoders.containers.anec import to_anec
from decoders.patches import MoveTask, RemoveTask
from decoders.tasks.finish_event import finish_corrections
from tests.workbench.replay.device.conftest import ADD, ANEWB, driver_script, run
from workbench.replay.binding import make_job, output_tensors
from workbench.replay.guard.known_good import KnownGood
from workbench.replay.job import Status
from workbench.replay.targets.submission import as_submitted

CHAIN = decode_program(samples.chain(), "chain.hwx")
LAST = len(CHAIN.chain) - 1


def job_of(program):
    return make_job(program, {}, output_tensors(program))


@pytest.mark.parametrize(
    ("program", "stamps"),
    [
        (ADD, []),
        (workbench.edit(ADD, {"TID": 7}), ["Header.TID 0x7 → 0x0 in task 0"]),
        (workbench.edit(ADD, {"LogEvents": 0x400}), ["Header.LogEvents 0x400 → 0x422 in task 0"]),
        (workbench.edit(ADD, {"DebugLogEvents": 2}), ["Header.DebugLogEvents 0x2 → 0x22 in task 0"]),
    ],
)
def test_the_last_task_is_made_to_raise_the_finish_event(target, program, stamps):
    result = target("virtual:strict").run(job_of(program))
    assert (result.status, list(result.stamped)) == (Status.OK, stamps)


@pytest.mark.parametrize("patch", [RemoveTask(LAST), MoveTask(LAST, 0)])
def test_a_chain_that_has_lost_its_last_task_is_stamped(patch):
    chain = workbench.edit(CHAIN, {"LogEvents": 0x400}, task=LAST - 1).patched(patch).chain
    assert "Header.LogEvents" in [field.full_name for field in finish_corrections(chain)]
    assert finish_corrections(replace(chain, data=as_submitted(chain))) == {}


@pytest.mark.parametrize("damage", ["p.maps[0][0] = 5", "p.maps[0][8] = 0", "p.maps[0][2] = 0"])
@pytest.mark.parametrize(
    ("options", "ending", "warned"),
    [((), "ok", True), (("--strict",), "ETIMEDOUT", True), (("--strict", "--abi", "0"), "ok", False)],
)
def test_other_peoples_chains_time_out_only_if_strict(anewb, add_anec, damage, options, ending, warned):
    code = f"p = Loaded({str(add_anec)!r}); {damage}; sys.exit(outcome(p.run) != {ending!r})"
    outcome = anewb("virtual", *options, "--", *driver_script(code))
    assert (outcome.status, "raises no finish event" in outcome.err) == (0, warned)


def test_padding_that_is_declared_as_part_of_the_first_task_is_not_sent(target):
    data, size = bytearray(bytes(to_anec(CHAIN))), CHAIN.chain[0].size
    struct.pack_into("<I", data, 8, CHAIN.chain[1].offset)
    padded = decode_program(bytes(data), "padded.anec")
    assert (padded.chain[0].size, padded.damaged, bytes(padded.data)) == (size, False, data)
    assert "true size" in padded.problems[0].message
    assert target("virtual").run(job_of(padded)).status is Status.OK
    assert struct.unpack_from("<I", bytes(to_anec(padded)), 8) == (size,)


def test_a_result_has_the_drivers_version_and_engine_time_where_it_gives_them(target):
    maintained, original = (target(f"virtual:abi={abi}").run(KnownGood().job) for abi in (1, 0))
    assert maintained.driver == "ABI 1, version virtual"
    assert 0 < maintained.engine_seconds <= maintained.seconds
    assert (original.driver, original.engine_seconds) == ("ABI 0", None)


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        (f"task={LAST}", Status.HANG),
        (f"task={LAST + 1}", Status.OK),
        (f"when=TID=0&TID={LAST}", Status.HANG),
        (f"when=TID=0&TID={LAST + 1}", Status.OK),
        (f"when=TID=1,task={LAST}", Status.OK),
    ],
)
def test_a_fault_can_be_planted_in_a_task_or_in_values_that_act_together(target, settings, status):
    assert target(f"virtual:{settings}").run(job_of(CHAIN)).status is status


def test_a_task_can_be_made_to_compute_wrongly(target):
    job = job_of(CHAIN)
    right, wrong, beyond = (
        target(spec).run(job)
        for spec in ("virtual", f"virtual:fail=wrong,task={LAST}", "virtual:fail=wrong,task=99")
    )
    assert wrong.status is Status.OK and wrong.buffers != right.buffers == beyond.buffers


def test_a_recording_says_that_an_m2s_calls_are_not_recorded(tmp_path):
    output = tmp_path / "m2.anerec"
    client = driver_script("d = open_device(); bo_init(d); outcome(call, d, 0xC0206444, '32x')")
    done = run(*ANEWB, "record", "-o", output, "--virtual", "--abi", 2, "--", *client)
    assert "ABI 2" in done.stderr and "not recorded" in done.stderr and "made no submit" not in done.stderr
    with pytest.raises(workbench.WorkbenchError, match="not recorded"):
        workbench.load(output)
