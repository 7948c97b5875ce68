"""The operation and the lists of values that a user types for `vary`: the operation, then a list a line."""

import re

from workbench.coreml.variants import combinations, plan_variants

_MOST_PLANNED = 16


def seeds() -> list[bytes]:
    return [
        b"conv\nkernel=1,3x5\nstride=2\ngroups=1..4:3\npad=valid,0x0x1x0\nbias=yes\nchip=M1",
        b"matmul\nshape=2x4x8\nother=8x3\noutputs=3\noperand=weights,input,scalar",
        b"reduce_max\naxis=-1,2x3\nkeep_dims=0\nactivation=gelu\nchip=h13g,H14",
        b"transpose\nperm=0x2x1x3",
        b"less\nother=1x1\nwidth=3\nactivation=relu",
        b"softmax\naxis=1\nshape=4x4",
        b"linear\nbias=1\nshape=7",
    ]


def check(data: bytes) -> None:
    operation, *lines = data.decode(errors="surrogateescape").split("\n")
    settings = dict(line.partition("=")[::2] for line in lines)
    if combinations(operation, settings).count <= _MOST_PLANNED:
        folders = [variant.folder for variant in plan_variants(operation, settings)]
        assert len(set(folders)) == len(folders)
        assert all(re.fullmatch(r"[a-z][a-z0-9_-]{1,254}", folder) for folder in folders)
