"""Converting programs with further sections of weights, and refusing those whose slots are not sure."""

import numpy as np
import pytest

from decoders.containers import decode_program
from decoders.containers.anec import to_anec
from decoders.errors import WorkbenchError
from tests.programs import edited, sample, with_kernel_segment
from workbench.replay.binding import make_job
from workbench.replay.run import replay
from workbench.replay.targets.submission import lay_out


def outputs(program):
    return list(
        replay(
            program, None, {t.slot: "ramp" for t in program.tensors if t.direction == "input"}
        ).arrays.values()
    )


def test_a_kernel_segment_takes_the_place_of_unused_constants():
    plain = sample("sigmoid")
    moved = with_kernel_segment(plain)
    assert moved.meaning(0).kernels[0].slot == 6 and not any(bytes(moved.weights))
    assert bytes(to_anec(moved)) == bytes(to_anec(plain))


def test_a_kernel_segment_follows_constants_that_hold_something():
    moved = edited(with_kernel_segment(sample("sigmoid")), "weights[0]=1")
    converted = decode_program(to_anec(moved))
    assert bytes(converted.weights) == bytes(moved.weights) + bytes(moved.constants[6])
    assert converted.meaning(0).kernels[0][1:3] == (1, len(moved.weights))
    np.testing.assert_array_equal(outputs(converted), outputs(sample("sigmoid")))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("Header.RBase0=4", "read its own output"),
        ("Header.RBase0=20", "task 0 uses slot 20"),
        ("Header.WBase=5", "write slot 5"),
    ],
)
def test_slots_that_are_not_sure_are_not_renumbered(edit, message):
    program = edited(sample("relu"), edit)
    with pytest.raises(WorkbenchError, match=message):
        to_anec(program)
    assert decode_program(to_anec(program, keep_slots=True)).chain.data == program.chain.data


def test_a_bare_chain_without_its_kernel_segment_is_refused(corpus):
    program = decode_program((corpus / "layers/gpt2_softmax_12_32_forward.bin").read_bytes())
    with pytest.raises(WorkbenchError, match="slot 7"):
        to_anec(program)


def test_a_device_gets_the_kernel_segment_in_slot_1_and_the_constants_in_slot_2():
    moved = with_kernel_segment(sample("sigmoid"))
    submission = lay_out(make_job(moved, {}, ()))
    sent = decode_program(submission.buffers[0].data)
    assert (sent.meaning(0).kernels[0].slot, sorted(submission.buffers)) == (1, [0, 2, 4, 5])
    assert bytes(sent.weights).startswith(bytes(moved.constants[6]))
