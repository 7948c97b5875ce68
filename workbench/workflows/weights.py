"""A layer's weights out to arrays and back in, and the weights of one capture given to another."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decoders.blob import Blob
from decoders.errors import Cancelled, WeightsError, WorkbenchError
from decoders.layer_weights.layers import WeightedLayer, layers_of
from decoders.layer_weights.reading import Arrays, read_kernel
from decoders.layer_weights.writing import array_patches
from decoders.patches import Patch, SpliceWeights
from decoders.program import Program
from decoders.progress import Progress
from decoders.weights.lookup import TABLE_BYTES, LookupTable
from decoders.weights.sparse import Halves
from workbench.arrays import read_arrays, save_arrays
from workbench.files import output_file
from workbench.replay.binding import Inputs, lend_weights, make_job, resolve_inputs
from workbench.replay.model.target import machine_for

ARRAY_NAMES = ("weights", "bias", "table")
ArraySource = str | Path | ArrayLike | Mapping[str, ArrayLike]
"""A `.npy` or `.npz` file, an array, or arrays by the names in ARRAY_NAMES."""

_MOST_LISTED = 8


class LayerArrays(NamedTuple):
    layer: WeightedLayer
    arrays: dict[str, NDArray]  # by the names in ARRAY_NAMES: those that the layer has
    notices: list[str]


class WeightsEdit(NamedTuple):
    layers: list[WeightedLayer]
    patches: list[Patch]  # none if the program has these values already
    notices: list[str]


def layer_arrays(program: Program, task: int | None = None) -> LayerArrays:
    """Of the layer that `task` is part of; by default, of the first that has weights, else a table."""
    program.require_intact("read the weights of")
    first, *others = _layers(program, None if task is None else [task])
    try:
        weights, bias, tables = first.read()
    except WeightsError as error:
        raise WeightsError(f"{program.name}: {error}") from None
    arrays = {
        "weights": None if weights is None else weights.astype(first.weight_type.dtype),
        "bias": bias,
        "table": np.squeeze([np.frombuffer(table.data, "<f2") for table in tables]) if tables else None,
    }
    present = {name: array for name, array in arrays.items() if array is not None}
    return LayerArrays(first, present, _passed_over(first, others))


def fetched_weights(program: Program, task: int, inputs: Inputs, progress: Progress) -> Halves | None:
    """Weights that are a tensor, from a run of the model up to their task. None if it cannot tell."""
    meaning = program.meaning(task)
    if not (meaning.convolution and meaning.convolution.weights_are_tensor):
        return None
    try:
        machine = machine_for(make_job(program, resolve_inputs(program, inputs), ()), progress)
        machine.run_before(task)
        memory = {slot: Blob(buffer) for slot, buffer in machine.memory.slots.items()}
        return read_kernel(meaning, memory).layer_weights
    except Cancelled:
        raise
    except WorkbenchError:
        return None


def save_layer_arrays(found: LayerArrays, path: Path, *, inputs: Iterable[str | Path] = ()) -> list[str]:
    """A `.npz` of them all, or a `.npy` of the first. Returns the names of those that were written."""
    if path.suffix.lower() != ".npy":
        save_arrays(path, found.arrays, inputs=inputs)
        return list(found.arrays)
    name, array = next(iter(found.arrays.items()))
    with output_file(path, inputs=inputs) as stream:
        np.save(stream, array)
    return [name]


def given_arrays(weights: ArraySource | None = None, bias: ArraySource | None = None) -> dict[str, NDArray]:
    """By the names in ARRAY_NAMES. An archive's other arrays are left out, unless it has only one."""
    arrays: dict[str, NDArray] = {}
    for role, source in (("weights", weights), ("bias", bias)):
        if source is None:
            continue
        found = _named_arrays(source)
        wanted = {
            name: found[name] for name in (ARRAY_NAMES if role == "weights" else [role]) if name in found
        }
        if not wanted and len(found) != 1:
            where = source if isinstance(source, str | Path) else "the mapping"
            raise WorkbenchError(f"{where} has no array named {role}; it has {', '.join(found) or 'none'}")
        arrays |= wanted or {role: next(iter(found.values()))}
    return arrays


def arrays_edit(
    program: Program, arrays: Mapping[str, NDArray], tasks: Iterable[int] | None = None
) -> WeightsEdit:
    """Give the arrays to each layer of `tasks` that they fit; by default, to the first such of all."""
    program.require_intact("edit")
    fitted: list[tuple[WeightedLayer, Arrays]] = []
    misfits = []
    for layer in _layers(program, tasks, any_kind=True):
        try:
            fitted.append((layer, _fitted(layer, arrays)))
        except WeightsError as error:
            misfits.append(error)
    try:
        if not fitted:
            raise misfits[0]
        chosen = fitted[:1] if tasks is None else fitted
        shares = {task: part for layer, whole in chosen for task, part in layer.shares(whole).items()}
        patches = array_patches(program, shares)
    except WeightsError as error:
        raise WeightsError(f"{program.name}: {error}") from None
    notices = _passed_over(fitted[0][0], [layer for layer, _ in fitted[len(chosen) :]])
    if tasks is not None:
        notices += [f"Left as it was: {misfit}." for misfit in misfits[:_MOST_LISTED]]
    return WeightsEdit([layer for layer, _ in chosen], patches, notices + _sharers(program, shares, patches))


def lending_patches(program: Program, source: Program) -> list[Patch]:
    """The edits that put another capture's sections in the place of the program's own."""
    lent = lend_weights(program, source).sections
    if homeless := sorted(lent.keys() - program.sections.keys()):
        raise WeightsError(
            f"{program.name} has no place for the weights of slot {homeless[0]} of {source.name}"
        )
    pairs = ((slot, bytes(old), bytes(lent[slot])) for slot, old in program.sections.items())
    return [SpliceWeights(0, len(old), new, slot) for slot, old, new in pairs if old != new]


def _layers(program: Program, tasks: Iterable[int] | None, *, any_kind: bool = False) -> list[WeightedLayer]:
    """Those of the most telling kind, or with `any_kind` all of them, in that order. Never none."""
    chosen = range(len(program.chain)) if tasks is None else list(tasks)
    for task in chosen:
        program.require_task(task)
    layers = list(layers_of(program, chosen))
    if stored := sorted((layer for layer in layers if not layer.is_tensor), key=_kind):
        return [layer for layer in stored if any_kind or _kind(layer) == _kind(stored[0])]
    if layers:
        raise WeightsError(
            f"{program.name}: the weights of {layers[0]} are a tensor, so the file does not hold them"
        )
    if tasks is None:
        raise WeightsError(f"{program.name} has no task with weights or a lookup table")
    others = [layer for layer in layers_of(program, range(len(program.chain))) if not layer.is_tensor]
    subject = f"task {chosen[0]} has" if len(chosen) == 1 else "those tasks have"
    elsewhere = f"; see {_listed(others)}" if others else ""
    raise WeightsError(f"{program.name}: {subject} no weights and no lookup table{elsewhere}")


def _kind(layer: WeightedLayer) -> int:
    """A layer's own weights, then the masks with which a compiler pads, then constants, then tables."""
    if layer.packing:
        return 1 if layer.packing.sparse and layer.packing.sparse.palette else 0
    return 2 if layer.shape else 3


def _listed(layers: list[WeightedLayer]) -> str:
    more = f" and {len(layers) - _MOST_LISTED:,} more" if len(layers) > _MOST_LISTED else ""
    return "; ".join(map(str, layers[:_MOST_LISTED])) + more


def _passed_over(chosen: WeightedLayer, others: list[WeightedLayer]) -> list[str]:
    return (
        [f"This is the layer of {chosen}. Name a task to choose another: {_listed(others)}."]
        if others
        else []
    )


def _sharers(program: Program, edited: Mapping[int, Arrays], patches: list[Patch]) -> list[str]:
    fetched = (
        {stream[1:] for task in edited for stream in program.meaning(task).fetches} if patches else set()
    )
    others = [
        task
        for task, meaning in enumerate(program.meanings if fetched else ())
        if task not in edited and any(stream[1:] in fetched for stream in meaning.fetches)
    ]
    listed = _listed([WeightedLayer(program, (task,)) for task in others])
    return [f"The same bytes are fetched by {listed}, so they change there too."] if others else []


def _named_arrays(source: ArraySource) -> dict[str, NDArray]:
    if isinstance(source, str | Path):
        return read_arrays(source)
    if isinstance(source, Mapping):
        return {name: np.asarray(array) for name, array in source.items()}
    return {"": np.asarray(source)}


def _fitted(layer: WeightedLayer, arrays: Mapping[str, NDArray]) -> Arrays:
    weights, bias, table = map(arrays.get, ARRAY_NAMES)
    shape, has_table = layer.shape, layer.meaning.table is not None
    if shape is None and weights is not None and table is None and weights.size == TABLE_BYTES // 2:
        weights, table = None, weights  # a .npy names no role
    if (weights is not None and shape is None) or (bias is not None and layer.packing is None):
        raise WeightsError(
            f"the layer of {layer} has no {'weights' if shape is None else 'kernel for a bias'}"
        )
    if table is not None and not has_table:
        raise WeightsError(f"the layer of {layer} has no lookup table")
    return Arrays(
        None if weights is None or shape is None else _shaped(layer, "weights", weights, shape),
        None if bias is None or shape is None else _shaped(layer, "bias", bias, shape[:1]),
        None if table is None else _tables(table),
    )


def _shaped(layer: WeightedLayer, name: str, array: NDArray, shape: tuple[int, ...]) -> Halves:
    """Axes of length 1 may be left out, as a matrix product's weights leave out the kernel's."""
    same_axes = [size for size in array.shape if size != 1] == [size for size in shape if size != 1]
    if not same_axes or (array.ndim == len(shape) and array.shape != shape):
        wanted, given = ("x".join(map(str, sizes)) or "a single number" for sizes in (shape, array.shape))
        axes = " (output, input, y, x)" if name == "weights" and layer.packing else ""
        raise WeightsError(f"the {name} of {layer} must be {wanted}{axes}, not {given}")
    return _halves(name, array).reshape(shape)


def _halves(name: str, array: NDArray) -> Halves:
    if array.dtype.kind not in "fiub":
        raise WeightsError(f"the {name} must be real numbers, not {array.dtype}")
    with np.errstate(over="ignore", invalid="ignore"):
        halves = array.astype(np.float16)
    if (lost := np.isinf(halves) & np.isfinite(array)).any():
        raise WeightsError(f"{array[lost][0]:g} in the {name} is past the largest fp16, 65504")
    return halves


def _tables(array: NDArray) -> tuple[LookupTable, ...]:
    """Its last entries are integers, so 16-bit integers are taken as the bits."""
    if not array.size or array.shape[-1:] != (TABLE_BYTES // 2,):
        raise WeightsError(f"a lookup table has {TABLE_BYTES // 2} entries, not the shape {array.shape}")
    is_bits = array.dtype.kind in "iu" and array.dtype.itemsize == 2
    rows = array.astype("<u2") if is_bits else _halves("table", array).astype("<f2")
    return tuple(LookupTable(row.tobytes()) for row in rows.reshape(-1, TABLE_BYTES // 2))
