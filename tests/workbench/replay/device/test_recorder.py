"""`anewb record`, on the virtual ANE and over ssh."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest

from captures.recording import recorded_buffers
from tests.loopback_ssh import free_port
from tests.workbench.replay.device.conftest import ADD, ANEWB, build, driver_script, run
from workbench.replay import native
from workbench.replay.run import replay
from workbench.replay.targets.submission import as_submitted
from workbench.workflows.opening import open_capture, open_program


@pytest.fixture
def output(tmp_path):
    return tmp_path / "my rün.anerec"


@pytest.fixture
def script(add_anec):
    return lambda code: driver_script(f"p = Loaded({str(add_anec)!r}, own_bootstrap=True)\n{code}")


def first(buffer):
    return np.frombuffer(buffer.read(0, 2), "<f2")[0]


def wait_for_submit(path):
    deadline = time.monotonic() + 60
    while not (path.exists() and b"SUBM" in path.read_bytes()):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_c_program_is_recorded_then_compared_edited_and_replayed(
    anewb, c_client, add_anec, samples, output, tmp_path
):
    done = run(*ANEWB, "record", "-o", output, "--virtual", "--", c_client, add_anec)
    assert (done.returncode, done.stdout) == (0, "4500\n") and "recorded 1 submit (virtual)" in done.stderr
    (submit,) = open_capture(output).submits
    assert (submit.source, submit.abi, submit.outcome, submit.changed_slots) == ("virtual", 1, "ok", [4])
    assert [first(buffer) for buffer in (submit.before[5], submit.before[4], submit.after[4])] == [3, 0, 5]
    assert submit.seconds > 0 and abs(submit.unix_time - time.time()) < 600
    assert open_program(output).chain.data == ADD.chain.data
    assert anewb("diff", output, samples / "add.hwx", "--json").json["changes"] == []

    edited = tmp_path / "edited.anerec"
    assert anewb("edit", output, "--set", "PE.Cfg.OpMode=1", "-o", edited).status == 0
    assert open_capture(edited).submits[0].outcome == "not run"
    assert anewb("replay", edited, "-o", tmp_path / "out.npz").status == 0
    assert np.load(tmp_path / "out.npz")["slot4"].flat[0] == 6


def test_each_submit_has_its_own_inputs_and_result_and_weights_are_stored_once(anewb, script, output):
    code = "[outcome(p.run, n, 1) for n in range(3)]; outcome(p.run, tsk_size=0); sys.exit(9)"
    assert anewb("record", "-o", output, "--virtual", "--submit", 1, "--", *script(code)).status == 9
    recording = open_capture(output)
    assert [submit.outcome for submit in recording.submits] == ["ok", "timed out", "ok", "failed (EINVAL)"]
    assert [replay(recording.program(n)).outputs[0].values.flat[0] for n in range(3)] == [1, 2, 3]
    assert output.read_bytes().count(as_submitted(ADD.chain)) == 2  # slot 0, and the bootstrap copy
    done = anewb("check", output, "--submit", 3)
    assert done.status == 2 and "holds no task chain" in done.err


def test_a_bootstrap_copy_that_differs_is_what_is_shown(anewb, script, output):
    anewb("record", "-o", output, "--virtual", "--", *script("p.maps['boot'][0x22c] |= 4; p.run()"))
    program = open_program(output)
    assert program.value(0, "PE.Cfg.OpMode") == 1 and "bootstrap" in program.problems[0].message


def test_two_open_files_with_the_same_handles_are_kept_apart(anewb, script, add_anec, output):
    code = f"q = Loaded({str(add_anec)!r}); p.run(1); q.run(2); p.run(3)"
    anewb("record", "-o", output, "--virtual", "--", *script(code))
    assert [first(submit.before[5]) for submit in open_capture(output).submits] == [1, 2, 3]


def test_processes_that_run_at_once_share_the_recording(anewb, c_client, add_anec, output):
    anewb(
        "record",
        "-o",
        output,
        "--virtual",
        "--",
        "sh",
        "-c",
        'cd /; for n in 1 2 3 4; do "$0" "$1" & done; wait',
        c_client,
        add_anec,
    )
    recording = open_capture(output)
    assert not recording.problems and len({submit.pid for submit in recording.submits}) == 4
    assert [first(submit.after[4]) for submit in recording.submits] == [5] * 4


def test_a_crash_during_a_submit_leaves_it_readable(script, output):
    command = [*ANEWB, "record", "-o", output, "--virtual", "--delay", "3000", "--", *script("p.run(7)")]
    with subprocess.Popen(
        command, start_new_session=True, env=os.environ | {"TMPDIR": str(output.parent)}
    ) as process:
        wait_for_submit(output)
        os.killpg(process.pid, signal.SIGKILL)
    assert open_capture(output).submits[0].outcome == "never returned"
    assert first(recorded_buffers(open_program(output))[5]) == 7


def test_the_machines_own_device_is_recorded_without_virtual(anewb, plug_in, c_client, add_anec, output):
    plug_in(abi=0)
    assert anewb("record", "-o", output, "--", c_client, add_anec).status == 0
    assert [(submit.source, submit.abi) for submit in open_capture(output).submits] == [("virtual", 0)]


def test_a_device_that_the_library_only_passes_calls_to_is_recorded(
    anewb, plug_in, script, output, tmp_path, monkeypatch
):
    """As a real one is. A second copy of the library, which reads no variable of ours, is the kernel."""
    folder = plug_in().environment["ANEWB_VIRTUAL"]
    header = tmp_path / "other_names.h"
    header.write_text(
        "#define _GNU_SOURCE\n#include <stdlib.h>\n"
        f"#define getenv(name) (name[6] == 'V' ? \"{folder}\" : NULL)\n"
    )
    monkeypatch.delenv("ANEWB_VIRTUAL")
    monkeypatch.setenv("LD_PRELOAD", build("cc", native.PRELOAD, tmp_path / "kernel.so", "-include", header))
    assert anewb("record", "-o", output, "--", *script("p.run(4)")).status == 0
    assert [(submit.source, first(submit.after[4])) for submit in open_capture(output).submits] == [
        ("virtual", 6)
    ]


def test_a_full_disk_stops_the_recording_but_not_the_program(script, output):
    code = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, [140000] * 2); print(*map(p.run, (1, 2, 3)))"
    done = run(*ANEWB, "record", "-o", output, "--virtual", "--", *script(code))
    assert (done.returncode, done.stdout) == (0, "3.0 4.0 5.0\n") and "stops here" in done.stderr
    assert replay(open_program(output)).ok


def test_a_command_that_makes_no_submit_says_so(anewb, output):
    done = anewb("record", "-o", output, "--virtual", "--", "true")
    assert done.status == 0 and "no submit" in done.err
    assert "no submits" in anewb("replay", output).err


def test_nothing_is_overwritten(anewb, c_client, add_anec, output, tmp_path):
    assert anewb("record", "-o", output, "--virtual", "--", "no-such-program").status == 2
    assert not output.exists()
    anewb("record", "-o", output, "--virtual", "--", c_client, add_anec)
    earlier = output.read_bytes()
    for command in (["no-such-program"], ["cat", output]):
        assert anewb("record", "-o", output, "--virtual", "--", *command).status == 2
        assert output.read_bytes() == earlier
    assert "is kept as my rün.1.anerec" in anewb("record", "-o", output, "--virtual", "--", "true").err
    assert (tmp_path / "my rün.1.anerec").read_bytes() == earlier
    assert "not a recording" in anewb("record", "-o", add_anec, "--virtual", "--", "true").err


@pytest.mark.parametrize(
    "options", [["--virtual", "--target", "local"], ["--abi", "0"], ["--target", "model"]]
)
def test_options_that_do_not_go_together_are_refused(anewb, output, options):
    assert anewb("record", "-o", output, *options, "--", "true").status == 2
    assert not output.exists()


def test_recording_over_ssh_keeps_the_commands_words_streams_and_status(remote, script, output, private_home):
    remote()
    words = ["two words", "$HOME", "it's", "a\nb", "%s\\n", "é", ""]
    code = "import json; p.run(); p.run(4); print(json.dumps([input(), *sys.argv[1:]])); sys.exit(3)"
    done = run(
        *ANEWB, "record", "-o", output, "--target", "ssh://m1", "--", *script(code), *words, input="typed"
    )
    assert (done.returncode, json.loads(done.stdout)) == (3, ["typed", *words])
    assert [first(submit.after[4]) for submit in open_capture(output).submits] == [5, 6]
    assert not list((private_home / "cache").glob("recording.*"))


def test_a_machine_that_is_lost_during_a_submit_has_left_it_here(remote, script, output):
    server = remote(delay=3000)
    command = [*ANEWB, "record", "-o", output, "--target", "ssh://m1", "--", *script("p.run(7)")]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        wait_for_submit(output)
        for login in server.logins:
            os.kill(login, signal.SIGKILL)
        complaint = process.stderr.read()
    assert process.returncode == 2 and "run.anerec there" in complaint
    assert open_capture(output).submits[0].outcome == "never returned"


def test_stopping_the_recorder_stops_the_command_on_the_target(remote, script, output):
    server = remote()
    command = [
        *ANEWB,
        "record",
        "-o",
        output,
        "--target",
        "ssh://m1",
        "--",
        *script("p.run(); import time; time.sleep(500)"),
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        wait_for_submit(output)
        process.terminate()
    deadline = time.monotonic() + 60
    while os.path.exists(f"/proc/{server.logins[1]}/exe"):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert len(open_capture(output).submits) == 1


def test_a_target_that_cannot_run_the_command_leaves_no_file(anewb, remote, output):
    remote()
    assert "cannot run no-such" in anewb("record", "-o", output, "--target", "ssh://m1", "--", "no-such").err
    assert (
        "unreachable"
        in anewb("record", "-o", output, "--target", f"ssh://m1:{free_port()}", "--", "true").err
    )
    assert not output.exists()
