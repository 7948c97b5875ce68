"""The program that `anewb new` builds for a variant's layer, to set beside Apple's."""

import numpy as np

from decoders.building.operations import OPERATIONS, LayerRecipe, build_layer
from decoders.building.plan import TENSOR_AXES
from decoders.errors import BuildError
from decoders.program import Program
from decoders.progress import Progress, no_progress
from workbench.coreml import parameters as p
from workbench.coreml.layers import SCALAR_OPERAND, LayerSettings

OUR_FILE = "ours.hwx"


def build_counterpart(settings: LayerSettings, progress: Progress = no_progress) -> Program:
    """An H13 program with the same weights. Raises BuildError, with the reason, if it cannot be built."""
    if settings.operation not in OPERATIONS:
        raise BuildError(f"`anewb new` cannot build {settings.operation}")
    return build_layer(_as_layer(settings), OUR_FILE, progress).program


def _as_layer(settings: LayerSettings) -> LayerRecipe:
    """The builder's tensors have four axes, so the axes of a shorter shape are counted from its end."""
    operation, source, rank = settings.operation, settings.source(), len(settings.shape)
    arrays, added = source.arrays(), len(TENSOR_AXES) - rank
    is_conv, weights = operation == "conv", arrays.get("w")
    if is_conv and len(set(settings.pair(p.STRIDE))) > 1:
        raise BuildError("`anewb new` takes one stride for both axes")
    if operation == "matmul" and weights is not None:
        weights = np.swapaxes(weights, -1, -2)  # MIL has a row for each output
    return LayerRecipe(
        operation,
        settings.shape,
        weights=weights,
        bias=arrays.get("b"),
        stride=settings.number(p.STRIDE) if is_conv else None,
        groups=settings.number(p.GROUPS) if is_conv else None,
        pad=settings.value(p.PAD) if is_conv else None,
        axis=[axis % rank - rank for axis in settings.axes] if settings.takes(p.AXIS) else None,
        perm=[*range(added), *(at + added for at in settings.order)] if settings.takes(p.PERM) else None,
        other=settings.numbers(p.OTHER, settings.shape) if operation == "tile" else source.inputs.get("z"),
        value=SCALAR_OPERAND if settings.value(p.OPERAND) == "scalar" else None,
        activation=settings.activation,
    )
