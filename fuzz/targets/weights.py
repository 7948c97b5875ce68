"""The weight codec. The first bytes choose a packing, and the rest is every core's stream."""

import numpy as np

from decoders.weights.codec import Kernel, pack, unpack
from decoders.weights.packing import Packing, Sparse, WeightType

_CHOICE_BYTES = 8
_SPARSE = (None, Sparse(8, 2), Sparse(8, 4), Sparse(16, 4), Sparse(8, 4, palette=True))


def _packing(choices: bytes) -> Packing:
    groups, outputs, inputs, kernel, steps, cores, flags, sparse = choices
    return Packing(
        groups=groups % 4,
        outputs=outputs % 40,
        inputs=inputs % 6,
        kernel=(kernel % 4, kernel // 4 % 4),
        stride=(steps % 3, steps // 3 % 3),
        phases=steps // 9 % 3,
        cores=1 << cores % 3,
        lanes=1 << cores // 3 % 4,
        bias=bool(flags & 1),
        weight_type=list(WeightType)[flags // 2 % 3],
        sparse=_SPARSE[sparse % len(_SPARSE)],
    )


def seeds() -> list[bytes]:
    found = []
    for sparse in range(len(_SPARSE)):
        choices = bytes([2, 3, 2, 15, 17, 3, 1, sparse])
        packing = _packing(choices)
        weights = np.arange(np.prod(packing.shape)) % 3 == 0
        found.append(choices + pack(packing, Kernel.of(packing, weights, np.ones(packing.shape[0])))[0])
    return found


def check(data: bytes) -> None:
    packing = _packing(data[:_CHOICE_BYTES].ljust(_CHOICE_BYTES, b"\1"))
    kernel = unpack(packing, [data[_CHOICE_BYTES:]] * packing.busy_cores)
    assert unpack(packing, pack(packing, kernel)).same_values(kernel)
