"""One core's sparse weights. After its biases, a round has a length, then masks, each followed by its values.

A mask's lowest bit comes first. Masks run on from tap to tap, and nothing within a group is aligned.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decoders.blob import round_up
from decoders.errors import WeightsError
from decoders.weights.packing import (
    GROUP_ALIGNMENT,
    HALF_BYTES,
    LENGTH_BYTES,
    PALETTE_BYTES,
    Packing,
    Rounds,
    Sparse,
)

Halves = NDArray[np.float16]
_SET_BITS = np.array([value.bit_count() for value in range(256)], np.uint8)


class Share(NamedTuple):
    """What a run of rounds holds. For one core, both arrays go by group and round, and then as stored."""

    rounds: Rounds
    weights: Halves
    bias: Halves


def unpack_sparse(packing: Packing, core: int, stream: NDArray[np.uint8], share: list[Share]) -> None:
    """Fill the arrays of `share` from the stream that follows the core's table."""
    sparse = packing.sparse
    assert sparse
    mask_bytes, value_bytes = sparse.mask_bits // 8, _value_bytes(packing, sparse)
    for (rounds, weights, bias), (starts, masks) in zip(
        share, _walk(packing, core, stream, share), strict=True
    ):
        if packing.bias:
            stored = stream[np.add.outer(starts, np.arange(packing.bias_bytes(rounds)))]
            bias[...] = stored.view("<f2").reshape(bias.shape)
        mask_at = np.add.outer(masks, np.arange(mask_bytes))
        present = np.unpackbits(stream[mask_at], axis=1, bitorder="little").view(bool)
        slots = np.zeros(present.shape, np.float16)
        if sparse.palette:
            slots[present] = stream[:HALF_BYTES].view("<f2")[0]
        else:
            before = np.cumsum(present, axis=1, dtype=np.uint8) - present
            value_at = ((masks + mask_bytes)[:, None] + value_bytes * before)[present]
            values = stream[np.add.outer(value_at, np.arange(value_bytes))]
            slots[present] = values.view(packing.weight_type.dtype)[:, 0]
        used = _used_slots(packing, rounds, slots.reshape(len(starts), -1))
        if np.count_nonzero(used.view(np.uint16)) != np.count_nonzero(slots.view(np.uint16)):
            raise WeightsError(f"core {core}'s sparse masks give values to lanes that are not in use")
        weights[...] = used.reshape(weights.shape)


def pack_sparse(packing: Packing, core: int, share: list[Share]) -> bytes:
    """The stream that follows the core's table."""
    assert packing.sparse
    stream = bytearray(_palette(core, share) if packing.sparse.palette else b"")
    bodies = [iter(_bodies(packing, packing.sparse, part)) for part in share]
    for group in range(packing.groups):
        for (rounds, _, bias), body_of in zip(share, bodies, strict=True):
            for turn in range(rounds.number):
                body = next(body_of)
                if len(body) >> 8 * LENGTH_BYTES:
                    raise WeightsError(
                        f"core {core} has more sparse weights in a round than a round can hold"
                    )
                stream += bias[group, turn].astype("<f2").tobytes() if packing.bias else b""
                stream += len(body).to_bytes(LENGTH_BYTES, "little") + body
        stream += bytes(-len(stream) % GROUP_ALIGNMENT)
    return bytes(stream)


def _value_bytes(packing: Packing, sparse: Sparse) -> int:
    return 0 if sparse.palette else packing.weight_type.dtype.itemsize


def _used_slots(packing: Packing, rounds: Rounds, slots: Halves) -> Halves:
    """Of a row of slots for each round, a view of those that hold weights: by round, tap and lane."""
    width = packing.slots(rounds)
    taps = slots[:, : packing.taps * width].reshape(len(slots), packing.taps, width)
    return taps[..., : rounds.lanes * packing.phases]


def _walk(
    packing: Packing, core: int, stream: NDArray[np.uint8], share: list[Share]
) -> list[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """For each part of the share, where each of its rounds starts, and where each of its masks lies."""
    sparse = packing.sparse
    assert sparse
    set_bits = _SET_BITS[stream]
    if sparse.mask_bits == 16:
        set_bits = set_bits[:-1] + set_bits[1:]
    # Each mask's place depends on the one before, so this one loop cannot be left to NumPy.
    to_next_mask = (sparse.mask_bits // 8 + _value_bytes(packing, sparse) * set_bits).tobytes()
    found: list[tuple[list[int], list[int]]] = [([], []) for _ in share]
    at, misfit = PALETTE_BYTES if sparse.palette else 0, f"core {core}'s sparse weights"
    for _ in range(packing.groups):
        for (rounds, _, _), (starts, masks) in zip(share, found, strict=True):
            for _ in range(rounds.number):
                starts.append(at)
                at += packing.bias_bytes(rounds) + LENGTH_BYTES
                end = at + int.from_bytes(stream[at - LENGTH_BYTES : at].tobytes(), "little")
                if end > len(stream):
                    raise WeightsError(f"{misfit} run past the end of its stream")
                left, last = packing.masks(rounds), end - sparse.mask_bits // 8
                while left and at <= last:
                    masks.append(at)
                    at += to_next_mask[at]
                    left -= 1
                if left or at != end:
                    raise WeightsError(f"{misfit} have masks that do not add up to their stated length")
        at = round_up(at, GROUP_ALIGNMENT)
    return [(np.array(starts, np.int64), np.array(masks, np.int64)) for starts, masks in found]


def _bodies(packing: Packing, sparse: Sparse, part: Share) -> list[bytes]:
    """The masks and values of each round, group by group."""
    count, masks = packing.groups * part.rounds.number, packing.masks(part.rounds)
    slots = np.zeros((count, masks, sparse.mask_bits), np.float16)
    used = _used_slots(packing, part.rounds, slots.reshape(count, -1))
    used[...] = part.weights.reshape(used.shape)
    present = slots.view(np.uint16) != 0
    stored = np.packbits(present, axis=2, bitorder="little")
    kept = np.ones(stored.shape, bool)
    if value_bytes := _value_bytes(packing, sparse):
        stored = np.concatenate([stored, slots.astype(packing.weight_type.dtype).view(np.uint8)], axis=2)
        kept = np.concatenate([kept, present.repeat(value_bytes, axis=2)], axis=2)
    return [row[keep].tobytes() for row, keep in zip(stored, kept, strict=True)]


def _palette(core: int, share: list[Share]) -> bytes:
    bits = np.unique(np.concatenate([part.weights.ravel() for part in share]).view(np.uint16))
    values = bits[bits != 0].view(np.float16)
    if len(values) > 1:
        raise WeightsError(f"core {core}'s palette has room for one value besides 0, not {len(values)}")
    return np.array(values if len(values) else 1, "<f2").tobytes().ljust(PALETTE_BYTES, b"\0")
