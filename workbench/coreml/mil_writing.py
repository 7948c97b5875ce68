"""MIL text for one function, in the form that Apple's compiler is known to take."""

from collections.abc import Sequence
from dataclasses import dataclass

Shape = tuple[int, ...]

WEIGHTS_FILE = "weights.bin"


@dataclass(frozen=True)
class MilValue:
    name: str
    shape: Shape


class MilFunction:
    def __init__(self) -> None:
        self._inputs: list[str] = []
        self._statements: list[str] = []

    def input(self, name: str, element_type: str, shape: Shape) -> MilValue:
        self._inputs.append(f"{_tensor(element_type, shape)} {name}")
        return MilValue(name, shape)

    def scalar(self, name: str, element_type: str, literal: str | int) -> str:
        return self._constant(name, element_type, f"{element_type}({literal})")

    def integers(self, name: str, numbers: Sequence[int]) -> str:
        kind = _tensor("int32", (len(numbers),))
        return self._constant(name, kind, f"{kind}({list(numbers)})")

    def stored(self, name: str, shape: Shape, offset: int) -> str:
        """A constant whose record is at `offset` in the weight file."""
        kind = _tensor("fp16", shape)
        place = f'path = string("@model_path/{WEIGHTS_FILE}"), offset = uint64({offset})'
        return self._constant(name, kind, f"{kind}(BLOBFILE({place}))")

    def call(self, name: str, element_type: str, shape: Shape, operation: str, **arguments: str) -> MilValue:
        """Each argument is a name or a literal."""
        listed = ", ".join(f"{parameter} = {value}" for parameter, value in arguments.items())
        kind = _tensor(element_type, shape)
        self._statements.append(f'{kind} {name} = {operation}({listed})[name = string("{name}")];')
        return MilValue(name, shape)

    def text(self, result: MilValue) -> str:
        lines = [
            "program(1.3)",
            "[buildInfo = dict<string, string>({})]",
            "{",
            f"  func main<ios18>({', '.join(self._inputs)}) {{",
            *(f"    {statement}" for statement in self._statements),
            f"  }} -> ({result.name});",
            "}",
        ]
        return "\n".join(lines) + "\n"

    def _constant(self, name: str, kind: str, literal: str) -> str:
        self._statements.append(f'{kind} {name} = const()[name = string("{name}"), val = {literal}];')
        return name


def _tensor(element_type: str, shape: Shape) -> str:
    return f"tensor<{element_type}, {list(shape)}>"
