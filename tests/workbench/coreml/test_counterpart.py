"""What `new` builds for a variant computes what the variant's MIL says."""

import numpy as np
import pytest

import workbench
from decoders.building import operations
from workbench.coreml.counterpart import build_counterpart
from workbench.coreml.layers import OPERATIONS, LayerSettings
from workbench.coreml.variants import plan_variants


def test_every_operation_of_new_can_be_varied_and_built_with_its_defaults():
    names = operations.OPERATIONS.keys() - {"table"}  # MIL has no lookup table of one's own
    assert names <= OPERATIONS.keys()
    for name in sorted(names):
        assert not build_counterpart(LayerSettings(name, {"shape": (1, 4, 2, 8)})).damaged


@pytest.mark.parametrize(
    ("line", "formula"),
    [
        (
            "conv shape=1x4x2x2 outputs=3 bias=1",
            lambda x, w, b: np.einsum("ocyx,nchw->nohw", w, x) + b[:, None, None],
        ),
        ("matmul shape=4x8 operand=weights", lambda x, w: x @ w.T),
        ("matmul shape=2x4x8 outputs=5", lambda x, z: x @ z),
        ("linear shape=4x8 outputs=5 activation=relu", lambda x, w: np.maximum(x @ w.T, 0)),
        ("sub shape=4x8 operand=scalar", lambda x: x - 0.5),
        ("mul shape=3x4x8 other=3x1x1 operand=weights", lambda x, w: x * w),
        ("reduce_sum shape=3x4x8 axis=0", lambda x: x.sum(0)),
        ("transpose shape=3x4x8 perm=1x0x2", lambda x: x.transpose(1, 0, 2)),
        ("tile shape=3x1 other=3x8", lambda x: np.tile(x, (1, 8))),
    ],
)
def test_it_computes_the_same_layer(line, formula):
    operation, *settings = line.split()
    (variant,) = plan_variants(operation, dict(setting.split("=") for setting in settings))
    random = np.random.default_rng(0)
    inputs = {name: random.uniform(-1, 1, shape) for name, shape in variant.source.inputs.items()}
    result = workbench.run(build_counterpart(variant.layer), inputs).arrays["y"]
    assert result.ravel() == pytest.approx(
        formula(**inputs, **variant.source.arrays()).ravel(), rel=0.01, abs=2e-3
    )
