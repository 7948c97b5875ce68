"""Why Apple's compiler may have refused a model. It seldom says, so these are other people's findings.

They are from sbryngelson/ane-guide, joshuaswarren/mil-hwx-compiler, maderix/ANE and mechramc/Orion.
"""

import re
from collections.abc import Iterator, Mapping

from workbench.coreml.chips import Chip
from workbench.coreml.mil_reading import Declaration, declarations

NO_PARTITIONING = (
    "one operation that the ANE lacks fails the whole model, since this compiler leaves nothing to the CPU; "
    "so do pipelines, classifiers, flexible shapes and image inputs"
)
_MOST_CAUSES = 5
_MIL_FROM_MACOS = 26
_BY_ERROR = {
    "InvalidMILProgram": "the MIL text does not parse, or its types, shapes or weight records do not agree",
    "InvalidNetworkSourceFileName": "the compiler could not read the network in the form that it was given",
}


def likely_causes(mil: str, chip: Chip, macos: str, errors: list[str]) -> list[str]:
    """The most telling first. `mil` is empty for a model that has none."""
    tensors = {tensor.name: tensor for tensor in declarations(mil)}
    first_with: dict[str, str] = {}
    for tensor in tensors.values():
        for fault in _faults(tensor, tensors, chip):
            first_with.setdefault(fault, tensor.name)
    causes = [f"`{name}` {fault}" for fault, name in first_with.items()]
    if re.search(r"=\s*+classify\(", mil):
        causes.append("it ends in a classifier: convert it without a classifier_config")
    if "FlexibleShapeInformation" in mil:
        causes.append("it has flexible shapes: convert it with one fixed shape for each input")
    if mil and (major := re.match(r"[0-9]{1,4}", macos)) and int(major[0]) < _MIL_FROM_MACOS:
        causes.append(
            f"MIL is reported to compile only from macOS {_MIL_FROM_MACOS} on, and this is {macos}: "
            'try a .mlmodel made with convert_to="neuralnetwork"'
        )
    causes += [cause for error, cause in _BY_ERROR.items() if error in errors]
    if not causes and not errors:
        causes.append(f"that macOS does not know the chip {chip.name}")
    return causes[:_MOST_CAUSES] or [NO_PARTITIONING]


def _faults(tensor: Declaration, tensors: Mapping[str, Declaration], chip: Chip) -> Iterator[str]:
    def shape_of(parameter: str) -> tuple[int | None, ...]:
        argument = tensors.get(tensor.argument(parameter) or "")
        return argument.shape if argument else ()

    longest = 16384 if chip.is_older_than(16) else 65536
    is_edge = tensor.operation in ("", "cast")
    if len(tensor.shape) > 5:
        yield "has more than 5 axes"
    if None in tensor.shape:
        yield "has a symbolic shape: convert it with one fixed shape for each input"
    if any(size and size > longest for size in tensor.shape):
        yield f"has an axis longer than {longest:,}"
    if is_edge and tensor.element_type == "bf16":
        yield "is bf16, which no input or output can be"
    if is_edge and tensor.element_type == "fp32":
        yield "is fp32, which the M1 and M2 refuse: convert it with dtype=np.float16 for inputs and outputs"
    match tensor.operation:
        case "conv" if len(shape_of("weight")) == 5:
            yield "is a 3D convolution"
        case "conv" if (kernel := shape_of("weight")) and (kernel[-1] or 0) >= 16:
            yield "has a kernel that is 16 or more wide"
        case "sin" | "cos" if chip.is_older_than(15):
            yield f"is {tensor.operation}, which needs H15 or later"
        case "matmul" if shape_of("x")[-2:] == (128, 8192):
            yield "multiplies [128, 8192] by a matrix, which is reported to fail if that is a constant"
        case "const" if tensor.element_type == "fp16" and re.search(r"\[\s*+fp16\(", tensor.rest):
            yield "is an fp16 tensor written inline: put it in a weight file"
        case "gelu" if not tensor.argument("mode"):
            yield "is a gelu with no mode"
        case "concat":
            yield "is a concat, which one report says is refused"
