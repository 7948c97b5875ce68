"""Names what a run of copies does to a tensor: nothing, a reshape, a transpose, a slice or a tiling."""

import math
import random

from decoders.explain.values import UNKNOWN
from decoders.explain.views import AXES, Index, StridedView, stored_axis
from decoders.explain.wiring import Operand, Producer, Wiring
from decoders.meaning.streams import Place, dense_strides
from decoders.meaning.tensors import Tensor

_PROBES = 24
_LONGEST_RUN = 64


def movement(wiring: Wiring, last_tasks: list[int], source: Tensor, result: Tensor) -> str:
    """MIL's name for the copies from an input to an output that end in these tasks."""
    before, after = math.prod(source.shape), math.prod(result.shape)
    if before != after:
        return "tile" if after > before else "slice_by_index"
    if source.dtype != result.dtype:
        return "cast"
    generator, followed = random.Random(0), {}
    for _ in range(_PROBES):
        task = generator.choice(last_tasks)
        stream = wiring.meanings[task].result
        index = tuple(generator.randrange(max(count, 1)) for count in stream.dims)
        followed[StridedView.of_stream(stream).address(index)] = _first_address(wiring, task, index)
    addresses = [address for _, address in sorted(followed.items()) if address is not None]
    if len(addresses) < len(followed):
        return UNKNOWN
    if addresses != sorted(addresses):
        return "transpose"
    if source.shape != result.shape:
        return "reshape"
    # A bare chain does not declare its input, but the rows' stride shows that it is wider than what is read.
    leaves_out = source.strides[2] > result.strides[2] == dense_strides(result.shape, result.strides[3])[2]
    return "slice_by_index" if leaves_out and source.shape[2] > 1 else "identity"


def _first_address(wiring: Wiring, task: int, index: Index) -> int | None:
    """Where in the input an element of a copy's result came from."""
    for _ in range(_LONGEST_RUN):
        result, operand = wiring.meanings[task].result, wiring.sources[task][0]
        source = operand.stream
        index = tuple(index[stored_axis(result, stored_axis(source, axis))] for axis in range(len(AXES)))
        if source.repeated or any(at >= count for at, count in zip(index, source.dims, strict=True)):
            return None
        if source.place is Place.CHAINED:
            task -= 1
            continue
        origin, address, found = _holder(wiring, operand, StridedView.of_stream(source).address(index))
        if found is None:
            return None
        if origin.writer is None:
            return address
        task, index = origin.writer, found
    return None


def _holder(wiring: Wiring, operand: Operand, address: int) -> tuple[Producer, int, Index | None]:
    """The origin of the element at an address of an operand, with its address and index there."""
    for part in operand.parts:
        if part.copy_of and (kept := part.copy_of.stream.kept):
            if index := StridedView.of_stream(kept).index(address):
                return _holder(
                    wiring, part.copy_of, StridedView.of_stream(part.copy_of.stream).address(index)
                )
        elif (view := wiring.view(part.origin, operand.stream.place)) and (index := view.index(address)):
            return part.origin, address, index
    return Producer(None), address, None
