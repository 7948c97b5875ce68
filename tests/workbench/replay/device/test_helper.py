"""The C helper: what it hands the driver, and what it does with bad frames."""

import io
import os
import struct
import subprocess
from dataclasses import replace

import pytest

from captures.recording import records
from decoders import limits
from decoders.blob import Blob
from decoders.building import samples
from decoders.containers import decode_program
from decoders.errors import WorkbenchError
from decoders.fields.field import RegisterKey
from decoders.patches import SetBits
from fuzz import helper as helper_fuzzer
from tests.workbench.replay.device.conftest import ADD, build
from workbench.replay import native
from workbench.replay.binding import make_job, output_tensors
from workbench.replay.job import Status
from workbench.replay.run import replay
from workbench.replay.targets import framing
from workbench.replay.targets.framing import Stage
from workbench.replay.targets.submission import lay_out
from workbench.workflows.opening import open_capture

SANITIZERS = ("-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
JOB = make_job(ADD, {}, output_tensors(ADD))
FRAME = bytes(framing.job_frame(lay_out(JOB)))


@pytest.fixture(scope="session")
def sanitized(tmp_path_factory, require_tool):
    return build(
        require_tool("gcc"), native.HELPER, tmp_path_factory.mktemp("helper") / "helper", *SANITIZERS
    )


@pytest.fixture
def as_submitted(plug_in, target, tmp_path, monkeypatch):
    """`as_submitted(job)` is what reached the driver, as the recorder saw it."""
    path = tmp_path / "seen.anerec"
    path.write_bytes(bytes(records.file_start({})))
    plug_in()
    monkeypatch.setenv("ANEWB_RECORD", str(path))

    def submit(job):
        result = target("local").run(job)
        assert result.status is Status.OK, result.message
        return open_capture(path).submits[-1]

    return submit


def job_of(program):
    return make_job(program, {}, output_tensors(program))


def changed(offset, layout, value):
    frame = bytearray(FRAME)
    struct.pack_into(layout, frame, offset, value)
    return bytes(frame)


@pytest.mark.parametrize("program", [native.HELPER, native.PRELOAD], ids=lambda program: program.name)
def test_clang_finds_nothing_to_warn_of(require_tool, tmp_path, program):
    assert os.path.getsize(build(require_tool("clang"), program, tmp_path / "built"))


def test_every_task_gets_the_queues_nid_but_the_program_does_not(as_submitted):
    program = decode_program(samples.chain())
    seen = as_submitted(job_of(program))
    stamped = bytearray(program.chain.data)
    for offset in program.chain.offsets:
        assert stamped[offset + 2] == 0
        stamped[offset + 2] = 0x40
    assert len(program.chain) > 1 and seen.before[0].read(0, len(stamped)) == stamped
    assert seen.sizes.td_count == len(program.chain)


def test_an_edit_to_task_0_reaches_the_bootstrap_copy(as_submitted):
    edited = ADD.patched(SetBits.of_field(0, ADD.table.find("PE.Cfg.OpMode"), 1))
    seen = as_submitted(job_of(edited))
    assert seen.before[records.BOOTSTRAP].read(4, 0x4000).rstrip(b"\0") == edited.chain[0].data[4:]
    assert seen.before[records.BOOTSTRAP].read(0, 4) == struct.pack("<I", 0x02400000)
    assert seen.handles[records.BOOTSTRAP] != seen.handles[0]


def test_the_first_tasks_true_size_and_true_slots_are_used(as_submitted, corpus):
    program = decode_program((corpus / "programs/mul_macos26_m1.hwx").read_bytes())
    seen = as_submitted(job_of(program))
    assert seen.sizes.td_size == 0x1F8
    assert seen.changed_slots == [6]


@pytest.mark.parametrize("padding", [0, 12, 16, 60])
def test_weights_start_on_a_line_where_the_driver_will_look(as_submitted, padding):
    seen = as_submitted(replace(JOB, commands=JOB.commands + bytes(padding), weights=Blob(b"weights")))
    start = -(-seen.sizes.tsk_size // 16) * 16
    assert start % 64 == 0 and seen.before[0].read(start, 7) == b"weights"


def test_a_chain_that_fills_its_pages_gets_one_more(as_submitted):
    seen = as_submitted(replace(JOB, commands=JOB.commands.ljust(0x4000, b"\0"), weights=Blob()))
    assert (seen.sizes.tsk_size, len(seen.before[0])) == (0x4000, 0x8000)


def test_buffers_are_rounded_up_to_pages(as_submitted):
    seen = as_submitted(replace(JOB, buffers={**JOB.buffers, 31: Blob(b"x" * 0x4001)}))
    assert {slot: len(data) for slot, data in seen.inputs.items()} == {
        4: 0x4000,
        5: 0x4000,
        6: 0x4000,
        31: 0x8000,
    }


def test_a_task_that_grew_still_finds_its_weights(target):
    program = decode_program(samples.matvec())
    grown = program.patched(*(SetBits(0, RegisterKey.parse(hex(0x4900 + 8 * n)), 0) for n in range(2)))
    assert -(-(len(grown.chain.data)) // 16) * 16 % 64
    inputs = {tensor.name: "random" for tensor in program.tensors if tensor.direction == "input"}
    expected, done = replay(program, None, inputs), replay(grown, target("virtual"), inputs, force=True)
    assert done.ok, done.message
    assert (done.outputs[0].values == expected.outputs[0].values).all()


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"td_count": 2}, "breaks off"),
        ({"td_count": 0}, "cannot be 0 tasks"),
        ({"td_count": 0x10000}, "limit is 65,535"),
        ({"td_size": 0x278}, "first has 632"),
        ({"buffers": {1: Blob(b"x")}}, "slot 1"),
        ({"read_back": (9,)}, "slot 9"),
    ],
)
def test_a_job_that_the_driver_could_not_take_is_refused(target, changes, complaint):
    result = target("virtual").run(replace(JOB, **changes))
    assert result.status is Status.REFUSED and complaint in result.message


def test_the_limit_on_a_jobs_size(monkeypatch):
    monkeypatch.setattr(limits, "MAX_JOB_BYTES", 0x14000)
    assert lay_out(JOB).tsk_size == 0x274
    monkeypatch.setattr(limits, "MAX_JOB_BYTES", 0x13FFF)
    with pytest.raises(WorkbenchError, match="limit is 81,919"):
        lay_out(JOB)


def test_many_jobs_over_one_connection_leak_nothing(plug_in, sanitized):
    plug_in(submit=(1,))
    done = subprocess.run([sanitized], input=FRAME * 3, capture_output=True, timeout=60)
    stream = io.BytesIO(done.stdout)
    replies = [framing.read_reply(stream.read, {4: 0x4000}) for _ in range(3)]
    assert [(reply.stage, reply.errno) for reply in replies] == [
        (Stage.DONE, 0),
        (Stage.SUBMIT, 110),
        (Stage.DONE, 0),
    ]
    assert (done.returncode, done.stderr, stream.read()) == (0, b"", b"")
    assert replies[0].seconds > 0


BAD_FRAMES = {
    **{f"cut at {size}": FRAME[:size] for size in (1, 16, 30, 41, 136, 1000, len(FRAME) - 1)},
    "not a frame": b"GET / HTTP/1.1\r\n\r\n",
    "a later version": changed(4, "<H", 2),
    "an unknown type": changed(6, "<H", 9),
    "a huge length": changed(8, "<Q", 2**64 - 1),
    "a chain that fills its buffer": changed(16, "<Q", 0x8000),
    "too many tasks": changed(24, "<I", 0x10000),
    "a huge first task": changed(28, "<I", 0xFFFFFFFC),
    "too many buffers": changed(32, "<I", 2**32 - 1),
    "slot 1": changed(64, "<I", 1),
    "slot 32": changed(112, "<I", 32),
    "a huge buffer": changed(48, "<Q", 2**64 - 0x4000),
    "more than the address space": changed(48, "<Q", 3584 << 20),
    "more data than buffer": changed(56, "<Q", 0x8001),
}


@pytest.mark.parametrize("fault", BAD_FRAMES)
def test_a_bad_frame_is_refused_under_the_sanitizers(plug_in, sanitized, fault):
    plug_in()
    done = subprocess.run([sanitized], input=BAD_FRAMES[fault], capture_output=True, timeout=60)
    reply = framing.read_reply(io.BytesIO(done.stdout).read, {})
    assert (done.returncode, done.stderr, reply.stage) == (2, b"", Stage.FRAMING)
    assert reply.facts["fault"]


def test_the_fuzzer_finds_no_leak_or_crash(require_tool, tmp_path):
    require_tool("clang")
    assert helper_fuzzer.run("-runs=20000", "-seed=1", f"-artifact_prefix={tmp_path}/") == 0


def test_the_exported_source_builds_a_helper_that_can_be_used(anewb, tmp_path):
    instruction = anewb("target", "source", tmp_path / "my source").out
    command = instruction.partition("with: ")[2].replace("aarch64-linux-gnu-gcc", "cc").split()
    subprocess.run(command, cwd=tmp_path / "my source", check=True)
    done = anewb("doctor", "--target", "virtual", "--helper", tmp_path / "my source" / "anewb-helper")
    assert done.status == 0 and "not needed" in done.out
