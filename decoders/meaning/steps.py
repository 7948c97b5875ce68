"""The steps of a task's operation.

A task starts from its first source, or on the neural cores from its `Convolution` of that source. Each step
then changes that running value. The value is rounded to fp16 once at the end, and before a `Lookup`.
"""

from dataclasses import dataclass, field
from enum import StrEnum


class Fold(StrEnum):
    """How many values become one."""

    SUM = "sum"
    MAX = "max"
    MIN = "min"
    PRODUCT = "product"


class Operator(StrEnum):
    ADD = "add"
    MULTIPLY = "multiply"
    MAX = "max"
    MIN = "min"


class Function(StrEnum):
    RELU = "ReLU"
    ABS = "abs"
    SQUARE = "square"
    RECIPROCAL = "reciprocal"
    RSQRT = "rsqrt"


@dataclass(frozen=True)
class Apply:
    function: Function


@dataclass(frozen=True)
class Scale:
    factor: float


@dataclass(frozen=True)
class Offset:
    amount: float


@dataclass(frozen=True)
class Combine:
    """The running value with source 2, element by element."""

    operator: Operator
    negated: bool = False  # source 2 is negated first, so that an add subtracts
    rectified: bool = False  # before that, it goes through a ReLU
    row: int | None = None  # only this row of source 2 is used, for every position of its channel


@dataclass(frozen=True)
class Reduce:
    """Folds all of depth, height and width, for each group and channel."""

    fold: Fold


@dataclass(frozen=True)
class Compare:
    """The running value with 0."""

    relation: str  # lt, le, eq, ne, ge or gt


@dataclass(frozen=True)
class Lookup:
    """The lookup table that the task fetches."""


Step = Apply | Scale | Offset | Combine | Reduce | Compare | Lookup


@dataclass(frozen=True)
class Convolution:
    """How a task on the neural cores combines its input. Counts are for one group, and pairs are (y, x).

    out[g, o, y, x * phases + p] folds in[g, channel, y * Sy + ky - top, x * Sx + kx - left] over the output's
    input channels and the kernel. Positions outside the input are 0.
    """

    groups: int
    outputs: int
    inputs: int  # for each output channel
    unicast: bool  # output channel o reads its own inputs, from o * inputs on
    kernel: tuple[int, int]
    padding: tuple[int, int]  # top, left
    cores: int
    lanes: int
    weighted: bool  # False: it fetches no weights, and folds its inputs as they are
    bias: bool
    activation: int = field(default=0, compare=False)  # for plugins: 1 if the steps end in ReLU, 2 in a table
    size: tuple[int, int] = (1, 1)  # of the output, in steps of the kernel
    stride: tuple[int, int] = (1, 1)  # the hardware's step: across, it is `phases` times the layer's
    phases: int = 1  # the output columns that one step computes
    fold: Fold | None = Fold.SUM  # None: the cores are bypassed, and each output is its one input
    weights_are_tensor: bool = False  # they are an input or an earlier result, as in a matrix product

    @property
    def busy_cores(self) -> int:
        """The cores that own an output channel."""
        if self.outputs >= self.cores * self.lanes or not self.outputs:
            return min(self.cores, self.outputs)
        return -(-self.outputs // -(-self.outputs // self.cores))

    @property
    def span(self) -> tuple[int, int]:
        """The rows and columns that the kernel passes over, padding included."""
        (height, width), (down, across) = self.size, self.stride
        return (height - 1) * down + self.kernel[0], (width - 1) * across + self.kernel[1] + self.phases - 1

    @property
    def layer_stride(self) -> tuple[int, int]:
        return self.stride[0], self.stride[1] // max(self.phases, 1)
