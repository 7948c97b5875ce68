"""From a program and its inputs to a job, and from the buffers that come back to tensors."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decoders import limits
from decoders.blob import Blob, Buffer
from decoders.errors import LimitError, WorkbenchError
from decoders.fields.values import parse_integer
from decoders.meaning.streams import SCRATCH_SLOT, Shape, extent, format_shape
from decoders.meaning.tensors import Tensor, derive_tensors
from decoders.program import Program
from workbench.replay.inputs import InputValue, input_values
from workbench.replay.job import Job

Inputs = Mapping[Any, InputValue]
"""By tensor name or slot. With a union of key types, a checker could not infer `{"a": "ramp", "b": 0}`."""

MARKER = 0x7E5A
"""Fills outputs before a run. It is a NaN, which the chip never writes, so what is left was not written."""

_OUTPUT_SUFFIX = "@output"


@dataclass(frozen=True, eq=False)
class Output:
    name: str
    slot: int
    values: NDArray[np.float16]  # NCHW; 0 where never written
    written: NDArray[np.bool_]


def find_tensor(program: Program, key: str | int) -> Tensor:
    """A tensor by name or slot, inputs first. A bound slot that holds no tensor is one flat row."""
    tensors = sorted((*program.tensors, *output_tensors(program)), key=lambda t: t.direction != "input")
    text = str(key)
    for tensor in tensors:
        if text in (tensor.name, tensor.name.removesuffix(_OUTPUT_SUFFIX)):
            return tensor
    slots = {program.slot_name(slot): slot for slot in program.slot_sizes}
    slot = slots.get(text, parse_integer(text.removeprefix("slot")))
    if slot in program.slot_sizes and slot is not None:
        size = program.slot_sizes[slot]
        flat = Tensor(program.slot_name(slot), "input", slot, (1, 1, 1, size // 2), (size, size, size, 2))
        return next((tensor for tensor in tensors if tensor.slot == slot), flat)
    known = ", ".join(f"{t.name} (slot {t.slot})" for t in program.tensors if t.direction == "input")
    raise WorkbenchError(f"{program.name} has no tensor or slot {text!r}; its inputs are {known or 'none'}")


def input_tensors(program: Program) -> list[Tensor]:
    return [tensor for tensor in program.tensors if tensor.direction == "input"]


def declared_outputs(program: Program) -> list[Tensor]:
    return [tensor for tensor in program.tensors if tensor.direction == "output"]


def output_tensors(program: Program) -> list[Tensor]:
    """The declared outputs, and any other tensor that an edit has made the tasks write."""
    outputs = {tensor.slot: tensor for tensor in declared_outputs(program)}
    declared = {tensor.slot: tensor for tensor in program.tensors}
    for tensor in derive_tensors(program.meanings):
        if tensor.direction == "output" and tensor.slot in program.slot_sizes:
            outputs.setdefault(tensor.slot, declared.get(tensor.slot, tensor))
    return list(outputs.values())


def lend_weights(program: Program, weights_source: Program) -> Program:
    """A program to replay, not to save: its file has no room for them."""
    weights_source.require_intact("borrow the weights of")
    if not any(map(len, weights_source.sections.values())):
        raise WorkbenchError(f"{weights_source.name} holds no weights to lend")
    wanted = program.slot_sizes.keys() - {tensor.slot for tensor in program.tensors}
    further = {slot: data for slot, data in weights_source.constants.items() if slot in wanted}
    return replace(program, weights=weights_source.weights, constants={**program.constants, **further})


def resolve_inputs(program: Program, inputs: Inputs) -> dict[Tensor, NDArray[np.float16]]:
    """Each input's values. A bare `random` takes the input's position as its seed, so that two differ."""
    order = {tensor: position for position, tensor in enumerate(input_tensors(program))}
    resolved = {}
    for key, value in inputs.items():
        tensor = find_tensor(program, key)
        if tensor in resolved:
            raise WorkbenchError(f"the input {tensor.name} (slot {tensor.slot}) is given twice")
        _require_fits(program, tensor)
        try:
            values = input_values(value, tensor.shape, order.get(tensor, 0))
            resolved[tensor] = _as_bytes(values, value) if _holds_bytes(tensor) else values
        except WorkbenchError as error:
            raise WorkbenchError(f"input {tensor.name}: {error}") from None
    return resolved


def make_job(
    program: Program,
    values: Mapping[Tensor, NDArray[np.float16]],
    outputs: Iterable[Tensor],
    label: str = "",
) -> Job:
    """Buffers hold the inputs. Where none is given they hold what was recorded, or zeros; outputs, MARKER."""
    from captures.recording import recorded_buffers

    _require_sizes(program)
    outputs = list(outputs)
    for tensor in outputs:
        _require_fits(program, tensor)
    given = {tensor.slot: (tensor, array) for tensor, array in values.items()}
    inputs = {tensor.slot for tensor in input_tensors(program)}
    markers = {
        t.slot: marker_of(program, t) for t in outputs if t.direction == "output" and t.slot not in inputs
    }
    contents = {**recorded_buffers(program), **program.constants}
    _require_constants(program, {*given, *contents})
    buffers = {}
    for slot, size in program.slot_sizes.items():
        halves = np.zeros(size // 2, "<u2")
        if slot in given:
            tensor, array = given[slot]
            _view(tensor, halves.data)[...] = array if _holds_bytes(tensor) else array.view(np.uint16)
        elif slot in markers:
            halves[:] = markers[slot]
        elif slot in contents:
            data = Blob(contents[slot]).read(0, size)
            halves.view(np.uint8)[: len(data)] = np.frombuffer(data, np.uint8)
        buffers[slot] = Blob(halves.data)
    chain, read_back = program.chain, tuple(dict.fromkeys(tensor.slot for tensor in outputs))
    label = label or program.name
    sizes, kernel_slot = (chain[0].size, len(chain)), min(program.constants, default=None)
    return Job(
        chain.data, *sizes, program.weights, buffers, read_back, label, program.generation, kernel_slot
    )


def marker_of(program: Program, tensor: Tensor) -> int:
    """An output that is wrongly bound may be read by the tasks, which must then find the driver's zeros."""
    read = {each.slot for each in derive_tensors(program.meanings) if each.direction == "input"}
    misbound = tensor.slot in read.difference(each.slot for each in input_tensors(program))
    return 0 if misbound and tensor.direction == "output" else MARKER


def read_output(tensor: Tensor, buffer: Buffer, marker: int = MARKER) -> Output:
    bits = _view(tensor, buffer)
    if _holds_bytes(tensor):
        written = bits != _view(tensor, np.full(-(-len(buffer) // 2), marker, "<u2").data)
        return Output(tensor.name, tensor.slot, (bits * written).astype(np.float16), written)
    written = bits != marker
    return Output(tensor.name, tensor.slot, (bits * written).view(np.float16), written)


def _holds_bytes(tensor: Tensor) -> bool:
    """Such a tensor, as for bool, is given and read back as fp16 numbers all the same."""
    return tensor.strides[3] == 1


def _as_bytes(values: NDArray[np.float16], given: InputValue) -> NDArray[np.float16]:
    """A pattern becomes a mask of where it is positive. Anything else must be bytes already."""
    if isinstance(given, str) and given.strip().lower().partition(":")[0] in ("random", "ramp", "testcard"):
        return (values > 0).astype(np.float16)
    if not np.isin(values, np.arange(256)).all():
        raise WorkbenchError("its elements are bytes, so they must be whole numbers from 0 to 255")
    return values


def _view(tensor: Tensor, buffer: Buffer) -> NDArray:
    return np.ndarray(tensor.shape, "u1" if _holds_bytes(tensor) else "<u2", buffer, 0, _strides(tensor))


def _strides(tensor: Tensor) -> Shape:
    """Those of axes of length 1 mean nothing, and files hold anything there."""
    n, c, h, w = (
        stride if count > 1 else 1 if _holds_bytes(tensor) else 2
        for count, stride in zip(tensor.shape, tensor.strides, strict=True)
    )
    return n, c, h, w


def _require_constants(program: Program, filled: set[int]) -> None:
    """A bare chain lacks the weights that a container keeps in a slot of their own. Zeros would mislead."""
    empty = program.slot_sizes.keys() - filled - {SCRATCH_SLOT, *(tensor.slot for tensor in program.tensors)}
    for task, meaning in program.meanings.distinct() if empty else ():
        for slot in empty.intersection(kernel.slot for kernel in meaning.fetches):
            if meaning.packing or meaning.table:
                raise WorkbenchError(
                    f"{program.name}: task {task} fetches weights or a table from slot {slot}, which the "
                    f"capture does not hold: replay the whole .hwx, or give their bytes as the input {slot}"
                )


def _require_sizes(program: Program) -> None:
    for slot, size in program.slot_sizes.items():
        if size > limits.MAX_TENSOR_BYTES:
            limit = f"the limit of {limits.MAX_TENSOR_BYTES:,} for one buffer"
            raise LimitError(f"{program.name}: slot {slot} would take {size:,} bytes, over {limit}")
    if (total := sum(program.slot_sizes.values()) + len(program.weights)) > limits.MAX_JOB_BYTES:
        raise LimitError(
            f"{program.name}: its buffers take {total:,} bytes, over the limit of {limits.MAX_JOB_BYTES:,}"
        )


def _require_fits(program: Program, tensor: Tensor) -> None:
    what = f"{program.name}: the tensor {tensor.name} ({format_shape(tensor.shape)})"
    if 2 * math.prod(max(count, 1) for count in tensor.shape) > limits.MAX_TENSOR_BYTES:
        raise LimitError(f"{what} is over the limit of {limits.MAX_TENSOR_BYTES:,} bytes")
    if extent(tensor.shape, _strides(tensor)) > program.slot_sizes.get(tensor.slot, -1):
        raise WorkbenchError(f"{what} does not fit the buffer of its slot, {tensor.slot}")
