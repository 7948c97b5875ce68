"""The one weight codec: `unpack` turns the cores' streams into a kernel, and `pack` turns it back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decoders.blob import Buffer
from decoders.errors import WeightsError
from decoders.weights.lookup import TABLE_BYTES, LookupTable
from decoders.weights.packing import Packing, Rounds, WeightType
from decoders.weights.sparse import CoreRounds, Halves, pack_sparse, unpack_sparse


@dataclass(frozen=True, eq=False)
class Kernel:
    """What a task's cores fetch. 8-bit weights are given as fp16, which holds them exactly."""

    weights: Halves  # of `Packing.stored_shape`: group, output channel, phase, input channel, y, x
    bias: Halves | None = None  # group, output channel, phase
    tables: tuple[LookupTable, ...] = ()  # one for each busy core

    @classmethod
    def of(
        cls,
        packing: Packing,
        weights: ArrayLike = (),
        bias: ArrayLike | None = None,
        table: LookupTable | None = None,
    ) -> Kernel:
        """From a layer's weights (output, input, y, x), its bias for each output, and its table."""
        groups, outputs, phases, inputs, height, _ = packing.stored_shape
        width = packing.kernel[1]
        taps = np.asarray(weights, np.float16).reshape(groups, outputs, inputs, height, width)
        stored = np.zeros(packing.stored_shape, np.float16)
        for phase in range(phases):
            stored[:, :, phase, :, :, phase : phase + width] = taps
        biases = None if bias is None else np.asarray(bias, np.float16).reshape(groups, outputs, 1)
        tables = (table,) * packing.busy_cores if table else ()
        return cls(stored, None if biases is None else biases.repeat(phases, 2), tables)

    @property
    def layer_weights(self) -> Halves:
        """By output channel over all groups, input channel, y and x, as the first phase has them."""
        groups, outputs, phases, inputs, height, width = self.weights.shape
        width -= phases - 1
        return self.weights[:, :, 0, :, :, :width].reshape(groups * outputs, inputs, height, width)

    @property
    def layer_bias(self) -> Halves | None:
        return None if self.bias is None else self.bias[:, :, 0].ravel()


def unpack(packing: Packing, streams: Sequence[Buffer]) -> Kernel:
    """The kernel in the busy cores' streams. Raises WeightsError if they do not hold one of this packing."""
    _require_sizes(packing)
    if len(streams) < packing.busy_cores:
        raise WeightsError(f"core {len(streams)} owns output channels, but fetches nothing")
    data = [np.frombuffer(stream, np.uint8) for stream in streams[: packing.busy_cores]]
    for core, stream in enumerate(data):
        if len(stream) < packing.least_bytes(core):
            raise WeightsError(f"core {core} needs {packing.least_bytes(core)} bytes, and has {len(stream)}")
    tables = tuple(LookupTable(stream[:TABLE_BYTES].tobytes()) for stream in data) if packing.table else ()
    weights, bias = _blank(packing)
    read = unpack_sparse if packing.sparse else _unpack_dense
    for core, stream in enumerate(data if packing.inputs or packing.bias else ()):
        read(packing, core, stream[packing.table_bytes :], _share(packing, core, weights, bias))
    outputs, (height, width) = packing.outputs, packing.stored_shape[4:]
    return Kernel(
        weights[:, :outputs, ..., :height, :width], bias[:, :outputs] if packing.bias else None, tables
    )


def pack(packing: Packing, kernel: Kernel) -> list[bytes]:
    """Each busy core's stream. Raises WeightsError for values that do not fit the packing."""
    _require_sizes(packing)
    _require_fit(packing, kernel)
    weights, bias = _blank(packing)
    outputs, (height, width) = packing.outputs, packing.stored_shape[4:]
    weights[:, :outputs, ..., :height, :width] = kernel.weights
    if kernel.bias is not None:
        bias[:, :outputs] = kernel.bias
    write = pack_sparse if packing.sparse else _pack_dense
    return [
        (kernel.tables[core].data if packing.table else b"")
        + write(packing, core, _share(packing, core, weights, bias))
        for core in range(packing.busy_cores)
    ]


def _require_sizes(packing: Packing) -> None:
    if min(packing.cores, packing.lanes, packing.phases, *packing.stride, *packing.kernel) < 1:
        raise WeightsError(f"the task has {packing.unknown}")


def _require_fit(packing: Packing, kernel: Kernel) -> None:
    if kernel.weights.shape != packing.stored_shape:
        raise WeightsError(f"weights of shape {kernel.weights.shape} are not {packing.stored_shape}")
    if packing.bias != (kernel.bias is not None):
        raise WeightsError("the task needs a bias" if packing.bias else "the task has no bias")
    if len(kernel.tables) != (packing.busy_cores if packing.table else 0):
        raise WeightsError("each core needs a lookup table" if packing.table else "the task has no table")
    if packing.weight_type is not WeightType.FP16:
        values, limits = kernel.weights, np.iinfo(packing.weight_type.dtype)
        if not np.all((values == np.rint(values)) & (limits.min <= values) & (values <= limits.max)):
            raise WeightsError(
                f"the weights are {packing.weight_type}: whole numbers from {limits.min} to {limits.max}"
            )


def _blank(packing: Packing) -> tuple[Halves, Halves]:
    """Zeroed weights and biases, with room for the lanes and taps that only fill up a round."""
    channels = packing.rounds[-1].channels.stop if packing.rounds else 0
    shape = (packing.groups, channels, packing.phases)
    return np.zeros((*shape, packing.inputs, *packing.padded_kernel), np.float16), np.zeros(shape, np.float16)


def _share(packing: Packing, core: int, weights: Halves, bias: Halves) -> list[CoreRounds]:
    """Views of what one core owns, with their axes in the order of its stream."""
    (height, width), (down, across) = packing.padded_kernel, packing.stride

    def view(rounds: Rounds) -> CoreRounds:
        split = (packing.groups, rounds.number, rounds.cores, rounds.lanes, packing.phases)
        taps = (packing.inputs, height // down, down, width // across, across)
        owned = weights[:, rounds.channels].reshape(*split, *taps)[:, :, core]
        # To: group, round, input, y mod step, x mod step, y div step, x div step, lane, phase.
        ordered = owned.transpose(0, 1, 4, 6, 8, 5, 7, 2, 3)
        return CoreRounds(rounds, ordered, bias[:, rounds.channels].reshape(split)[:, :, core])

    return [view(rounds) for rounds in packing.rounds if core < rounds.cores]


def _dense_parts(
    packing: Packing, core: int, stream: NDArray[np.uint8], share: list[CoreRounds]
) -> list[tuple[Halves, NDArray]]:
    """Each array of a core's share, with the view of the stream that stores it."""
    size = packing.group_bytes(core)
    groups, at, parts = stream[: packing.groups * size].reshape(packing.groups, size), 0, []
    for rounds, weights, bias in share:
        step, bias_bytes = packing.round_bytes(rounds), packing.bias_bytes(rounds)
        stored = groups[:, at : at + rounds.number * step].reshape(packing.groups, rounds.number, step)
        at += rounds.number * step
        parts.append(
            (weights, stored[..., bias_bytes:].view(packing.weight_type.dtype).reshape(weights.shape))
        )
        if packing.bias:
            parts.append((bias, stored[..., :bias_bytes].view("<f2").reshape(bias.shape)))
    return parts


def _unpack_dense(packing: Packing, core: int, stream: NDArray[np.uint8], share: list[CoreRounds]) -> None:
    for values, stored in _dense_parts(packing, core, stream, share):
        values[...] = stored


def _pack_dense(packing: Packing, core: int, share: list[CoreRounds]) -> bytes:
    stream = np.zeros(packing.groups * packing.group_bytes(core), np.uint8)
    for values, stored in _dense_parts(packing, core, stream, share):
        stored[...] = values
    return stream.tobytes()
