"""Hangs, faults, lost connections and cancelling: a clear result, a kept job, and no misplaced trust."""

import os
import signal
import subprocess
import threading
import time

import pytest

from decoders.errors import Cancelled
from decoders.patches import SetBits
from tests.workbench.replay.device.conftest import ADD, ANEWB, MULTIPLY
from workbench.replay.guard import job_journal
from workbench.replay.job import Source, Status
from workbench.replay.run import replay
from workbench.replay.targets import connection
from workbench.replay.virtual.behaviour import Failure
from workbench.workflows.opening import open_program

ON_MULTIPLY = "when=PE.Cfg.OpMode=1"


def journalled():
    return sorted(job_journal.jobs_folder().glob("*.anerec"))


def wait_for_a_job():
    deadline = time.monotonic() + 60
    while not journalled():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_job_that_ends_well_leaves_nothing(target):
    assert replay(ADD, target("virtual")).ok
    assert not list(job_journal.jobs_folder().iterdir())


@pytest.mark.parametrize(
    ("failure", "status", "words"), [("timeout", Status.HANG, "timed out"), ("fault", Status.FAULT, "EIO")]
)
def test_a_failed_job_is_kept_and_the_device_is_used_again(target, anewb, failure, status, words):
    virtual = target(f"virtual:fail={failure},{ON_MULTIPLY}")
    done = replay(MULTIPLY, virtual, {"a": 3}, label="add.hwx with OpMode=mul")
    assert (done.status, done.source, done.outputs) == (status, Source.VIRTUAL, ())
    (job,) = anewb("target", "jobs", "--json").json["jobs"]
    assert words in done.message and job["path"] in done.message and job["label"] == "add.hwx with OpMode=mul"
    assert "then gave the right output" in done.message
    assert open_program(job["path"]).value(0, "PE.Cfg.OpMode") == 1
    assert (replay(ADD, virtual, {"a": 3, "b": 2}).arrays["out"] == 5).all()
    assert anewb("target", "jobs", "--clear", "--json").json == {"removed": 1}
    assert not list(job_journal.jobs_folder().iterdir())


def test_the_known_good_program_runs_once_after_a_hang(target):
    virtual = target("virtual:submit=0,submit=4")  # the hang, the check, two jobs, then this one
    assert [replay(ADD, virtual).status for _ in range(4)] == [Status.HANG, Status.OK, Status.OK, Status.HANG]


def test_the_original_driver_is_left_to_power_down(target):
    virtual = target(f"virtual:abi=0,{ON_MULTIPLY}")
    assert replay(MULTIPLY, virtual).status is Status.HANG
    assert replay(ADD, virtual).ok


def test_cancelling_the_check_after_a_hang_keeps_the_hang_and_the_doubt(target):
    def cancel_the_check(done, total):
        if len(journalled()) > 1:
            raise Cancelled()

    virtual = target("virtual:fail=garble")
    done = replay(ADD, virtual, progress=cancel_the_check)
    assert done.status is Status.HANG and "before the next job" in done.message
    assert "wrong sums" in replay(ADD, virtual).message


def test_a_wedged_device_gets_no_more_jobs(target):
    virtual = target(f"virtual:fail=wedge,{ON_MULTIPLY}")
    assert "wedged" in replay(MULTIPLY, virtual).message
    done = replay(ADD, virtual)
    assert done.status is Status.ERROR and "not sent" in done.message and "reboot" in done.message
    assert len(journalled()) == 1


def test_wrong_output_after_a_hang_is_caught_by_a_later_run_of_the_workbench(plug_in, target):
    plug_in(fail=Failure.GARBLE)
    assert replay(ADD, target("local")).status is Status.HANG
    done = replay(ADD, target("local"))
    assert done.status is Status.ERROR and "wrong sums" in done.message
    assert "cannot be trusted" in target("local").fault()


def test_a_hang_casts_no_doubt_on_another_device(target):
    assert replay(ADD, target("virtual:submit=0")).status is Status.HANG
    assert replay(ADD, target("virtual:submit=1")).ok  # a check first would make this submit 1


def test_what_the_model_does_not_cover_is_refused_without_doubt(target):
    unknown = ADD.patched(SetBits.of_field(0, ADD.table.find("PE.Cfg.OpMode"), 7))
    done = replay(unknown, target("virtual"), force=True)
    assert (done.status, done.source) == (Status.REFUSED, Source.VIRTUAL) and "OpMode" in done.message
    assert not journalled()


def test_cancelling_returns_at_once_and_keeps_the_job(target):
    def cancel_once_sent(done, total):
        if journalled():
            raise Cancelled()

    done = replay(ADD, target("virtual:delay=3000"), progress=cancel_once_sent)
    assert done.status is Status.CANCELLED
    assert [entry.outcome for entry in job_journal.journal_entries()] == ["cancelled"]
    assert not job_journal.take_unfinished_jobs()


def test_a_dropped_connection_names_the_job_and_the_next_job_reconnects(remote, target):
    server, m1 = remote(delay=0.5), target("ssh://m1")
    cutter = threading.Thread(target=lambda: (wait_for_a_job(), os.kill(server.logins[0], signal.SIGKILL)))
    cutter.start()
    done = replay(ADD, m1, label="the edit")
    cutter.join()
    assert done.status is Status.ERROR and "lost during the job" in done.message
    assert [entry.label for entry in job_journal.take_unfinished_jobs()] == ["the edit"]
    assert replay(ADD, m1).ok


def test_a_connection_that_died_while_idle_is_no_fault_of_the_job(remote, target):
    server, m1 = remote(), target("ssh://m1")
    assert replay(ADD, m1).ok
    os.kill(server.logins[0], signal.SIGKILL)
    assert replay(ADD, m1).ok and not journalled()


def test_a_machine_that_falls_silent_is_given_up_on(target, monkeypatch):
    monkeypatch.setattr(connection, "VIRTUAL_ANSWER_SECONDS", 0.2)
    done = replay(ADD, target("virtual:delay=3000"))
    assert done.status is Status.ERROR and "no answer for 0.2 s" in done.message


def test_the_job_is_on_disk_when_the_workbench_itself_dies(plug_in, samples):
    plug_in(delay=3000)
    with subprocess.Popen([*ANEWB, "replay", samples / "multiply.hwx", "--target", "local"]) as process:
        wait_for_a_job()
        assert not job_journal.take_unfinished_jobs()  # it is still running
        process.kill()
    (entry,) = job_journal.take_unfinished_jobs()
    assert "multiply.hwx" in entry.label and entry.outcome == "never returned"
    assert not job_journal.take_unfinished_jobs()


def test_a_job_that_cannot_be_journalled_is_not_sent(target, private_home):
    (private_home / "data").write_text("in the way")
    done = replay(ADD, target("virtual:fail=timeout"))
    assert done.status is Status.ERROR and "not sent" in done.message


@pytest.mark.parametrize(("room", "slots"), [(0x14000, [4, 5, 6]), (0x13FFF, [4, 5]), (0x3FFF, [])])
def test_large_buffers_are_left_out_of_the_journal_but_never_the_chain(target, monkeypatch, room, slots):
    monkeypatch.setattr(job_journal, "MAX_ENTRY_BYTES", room)
    replay(MULTIPLY, target("virtual:fail=timeout"))
    program = open_program(journalled()[0])
    assert list(program.container.submit.inputs) == slots and list(program.slot_sizes) == [4, 5, 6]
    assert program.chain[0].registers == MULTIPLY.chain[0].registers
    assert bool(program.problems) == (len(slots) < 3)


def test_the_journal_keeps_only_the_newest(target, monkeypatch):
    monkeypatch.setattr(job_journal, "KEPT_ENTRIES", 2)
    virtual = target(f"virtual:{ON_MULTIPLY}")
    for label in "abc":
        replay(MULTIPLY, virtual, label=label)
    assert [entry.label for entry in job_journal.journal_entries()] == ["b", "c"]


def test_jobs_from_several_threads_take_turns(target):
    virtual, sums = target("virtual"), {}

    def add(number):
        sums[number] = replay(ADD, virtual, {"a": number, "b": 1}).arrays["out"].flat[0]

    threads = [threading.Thread(target=add, args=(number,)) for number in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert sums == {0: 1, 1: 2, 2: 3, 3: 4}
