"""The program that shows whether a device can be trusted: an addition whose every sum is known."""

import numpy as np

from decoders.blob import Blob
from decoders.building import samples
from decoders.containers import decode_program
from decoders.meaning.tensors import Tensor
from workbench.replay.job import KNOWN_GOOD_MARK, KNOWN_GOOD_MARK_AT, Job, JobResult, Status


class KnownGood:
    """Each has other inputs, so that what an earlier run left in memory cannot pass for its result."""

    def __init__(self) -> None:
        program = decode_program(samples.add())
        (self._output,) = (tensor for tensor in program.tensors if tensor.direction == "output")
        buffers = {slot: bytearray(size) for slot, size in program.slot_sizes.items()}
        self._sums = np.zeros(self._output.shape, np.float16)
        for tensor in program.tensors:
            if tensor is not self._output:
                values = np.random.default_rng().integers(1, 1000, tensor.shape)  # sums are exact in fp16
                _elements(tensor, buffers[tensor.slot])[...] = values
                buffers[tensor.slot][KNOWN_GOOD_MARK_AT] = KNOWN_GOOD_MARK
                self._sums += values
        self.job = Job(
            commands=program.chain.data,
            td_size=program.chain[0].size,
            td_count=len(program.chain),
            weights=program.weights,
            buffers={slot: Blob(data) for slot, data in buffers.items()},
            read_back=(self._output.slot,),
            label="the known-good addition",
        )

    def fault(self, result: JobResult) -> str | None:
        """What is wrong with a result of `job`."""
        if result.status is not Status.OK:
            return result.message or f"the known-good addition ended as {result.status}"
        wrong = np.count_nonzero(_elements(self._output, result.buffers[self._output.slot]) != self._sums)
        return f"a known-good addition gave {wrong} wrong sums of {self._sums.size}" if wrong else None


def _elements(tensor: Tensor, buffer: bytes | bytearray) -> np.ndarray:
    return np.ndarray(tensor.shape, "<f2", buffer, strides=tensor.strides)
