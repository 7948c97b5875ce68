"""The one weight codec: `unpack` turns the cores' streams into a kernel, and `pack` turns it back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decoders.blob import Buffer
from decoders.errors import WeightsError
from decoders.weights.lookup import TABLE_BYTES, LookupTable
from decoders.weights.packing import Packing, WeightType
from decoders.weights.sparse import Halves, Share, pack_sparse, unpack_sparse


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

    def same_values(self, other: Kernel) -> bool:
        """Whether the weights and the bias have the same bits."""
        pairs = (self.weights, other.weights), (self.bias, other.bias)
        return all(a is b if a is None or b is None else a.tobytes() == b.tobytes() for a, b in pairs)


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
    shares = _in_stream_order(packing, weights, bias)
    bodies = [stream[packing.table_bytes :] for stream in data]
    if packing.sparse:
        for core, body in enumerate(bodies):
            unpack_sparse(packing, core, body, _of_core(shares, core))
    else:
        _unpack_dense(packing, bodies, shares)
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
    shares = _in_stream_order(packing, weights, bias)
    if packing.sparse:
        bodies = [pack_sparse(packing, core, _of_core(shares, core)) for core in range(packing.busy_cores)]
    else:
        bodies = _pack_dense(packing, shares)
    return [kernel.tables[core].data + body if packing.table else body for core, body in enumerate(bodies)]


def _require_sizes(packing: Packing) -> None:
    if packing.has_zero_size:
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


def _in_stream_order(packing: Packing, weights: Halves, bias: Halves) -> list[Share]:
    """For each run of rounds, views of the arrays that go by core, and then as a core's stream does."""
    (height, width), (down, across) = packing.padded_kernel, packing.stride
    taps, shares = (packing.inputs, height // down, down, width // across, across), []
    for rounds in packing.rounds:
        split = (packing.groups, rounds.number, rounds.cores, rounds.lanes, packing.phases)
        # To: core, group, round, input, y mod step, x mod step, y div step, x div step, lane, phase.
        ordered = weights[:, rounds.channels].reshape(*split, *taps).transpose(2, 0, 1, 5, 7, 9, 6, 8, 3, 4)
        shares.append(
            Share(rounds, ordered, bias[:, rounds.channels].reshape(split).transpose(2, 0, 1, 3, 4))
        )
    return shares


def _of_core(shares: list[Share], core: int) -> list[Share]:
    return [
        Share(rounds, weights[core], bias[core]) for rounds, weights, bias in shares if core < rounds.cores
    ]


def _dense_views(
    packing: Packing, groups: NDArray[np.uint8], shares: list[Share]
) -> Iterator[tuple[Halves, NDArray]]:
    """Each array of the shares, with the view that stores it in `groups`: bytes by core and group."""
    at = 0
    for rounds, weights, bias in shares:
        step, bias_bytes = packing.round_bytes(rounds), packing.bias_bytes(rounds)
        stored = groups[: rounds.cores, :, at : at + rounds.number * step].reshape(*weights.shape[:3], step)
        at += rounds.number * step
        yield weights, stored[..., bias_bytes:].view(packing.weight_type.dtype).reshape(weights.shape)
        if packing.bias:
            yield bias, stored[..., :bias_bytes].view("<f2").reshape(bias.shape)


def _blank_groups(packing: Packing) -> NDArray[np.uint8]:
    """Zeros by core and group. No core's groups are longer than the first's."""
    return np.zeros((packing.busy_cores, packing.groups, max(packing.group_bytes, default=0)), np.uint8)


def _unpack_dense(packing: Packing, bodies: list[NDArray[np.uint8]], shares: list[Share]) -> None:
    groups = _blank_groups(packing)
    for core, (body, size) in enumerate(zip(bodies, packing.group_bytes, strict=True)):
        groups[core, :, :size] = body[: packing.groups * size].reshape(packing.groups, size)
    for values, stored in _dense_views(packing, groups, shares):
        values[...] = stored


def _pack_dense(packing: Packing, shares: list[Share]) -> list[bytes]:
    groups = _blank_groups(packing)
    for values, stored in _dense_views(packing, groups, shares):
        stored[...] = values
    return [groups[core, :, :size].tobytes() for core, size in enumerate(packing.group_bytes)]
