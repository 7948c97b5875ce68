"""A family of variants: every combination of an operation's parameters and chips, and the table of them."""

import csv
import io
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from workbench.coreml import parameters
from workbench.coreml.chips import DEFAULT_CHIP, Chip
from workbench.coreml.compiler import HWX_FILE
from workbench.coreml.layers import OPERATIONS, SIZES, LayerSettings, LayerSource, NoSuchLayer
from workbench.coreml.parameters import Setting, spelt

CHIP = "chip"
"""It can be set like a parameter of any operation."""


@dataclass(frozen=True)
class Variant:
    """With no `source`, its parameters contradict each other, and `contradiction` says how."""

    layer: LayerSettings
    chip: Chip
    source: LayerSource | None
    contradiction: str = ""

    @property
    def labels(self) -> dict[str, str]:
        return {name: spelt(value) for name, value in self.layer.given.items()}

    @property
    def folder(self) -> str:
        """It says all that the variant is made from, so two runs agree on it."""
        return "_".join([self.layer.operation, *map("-".join, self.labels.items()), self.chip.name])

    @property
    def has_counterpart(self) -> bool:
        """`anewb new` builds for H13 alone."""
        return self.source is not None and self.chip.family == "h13"

    @property
    def file(self) -> str:
        return f"{self.folder}/{HWX_FILE}"


@dataclass(frozen=True)
class Combinations:
    values: dict[str, list[Setting]]
    chips: list[Chip]

    @property
    def count(self) -> int:
        return math.prod(map(len, self.values.values())) * len(self.chips)


def combinations(operation: str, settings: Mapping[str, str]) -> Combinations:
    """`settings` are lists of values by parameter, as in `{"kernel": "1,3", "chip": "H13,H14"}`."""
    if operation not in OPERATIONS:
        raise WorkbenchError(f"there is no operation {operation!r}: choose from {', '.join(OPERATIONS)}")
    known = OPERATIONS[operation].parameters
    if unknown := next((name for name in settings if name not in known and name != CHIP), None):
        raise WorkbenchError(f"{operation} has no parameter {unknown!r}: it has {', '.join([*known, CHIP])}")
    if parameters.SHAPE.name in settings and any(size.name in settings for size in SIZES):
        raise WorkbenchError("shape gives the input's batch, channels, height and width: set it, or those")
    values = {name: parameter.values(settings[name]) for name, parameter in known.items() if name in settings}
    names = [name for name in settings.get(CHIP, "").split(",") if name.strip()]
    asked = Combinations(values, list(dict.fromkeys(map(Chip.parse, names or [DEFAULT_CHIP]))))
    if asked.count > limits.MAX_VARIANTS:
        raise LimitError(f"that makes {asked.count:,} variants, past the limit of {limits.MAX_VARIANTS:,}")
    return asked


def plan_variants(operation: str, settings: Mapping[str, str]) -> list[Variant]:
    """One for each of the `combinations`."""
    asked = combinations(operation, settings)
    layers = [
        LayerSettings(operation, dict(zip(asked.values, values, strict=True)))
        for values in itertools.product(*asked.values.values())
    ]
    variants = [_variant(layer, chip) for chip in asked.chips for layer in layers]
    _check_sizes([variant.source.weight_bytes for variant in variants if variant.source])
    return variants


def format_table(rows: Sequence[tuple[Variant, str]]) -> bytes:
    """CSV for `correlate`. Each row comes with why it was refused, if it was."""
    records = [{"file": v.file, **v.labels, CHIP: v.chip.name, "refused": reason} for v, reason in rows]
    columns = ["file", *rows[0][0].labels]
    if len({variant.chip for variant, _ in rows}) > 1:
        columns.append(CHIP)
    if any(reason for _, reason in rows):
        columns.append("refused")
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().encode(errors="replace")


def is_own_table(start: str) -> bool:
    """Whether a table starts as `format_table` writes one, so that writing it again loses nothing."""
    heading, _, rows = start.partition("\n")
    parameter_names = (name for operation in OPERATIONS.values() for name in operation.parameters)
    is_ours = set(heading.split(",")) <= {"file", CHIP, "refused", *parameter_names}
    return is_ours and rows.partition("\n")[0].partition(",")[0].endswith(f"/{HWX_FILE}")


def _variant(layer: LayerSettings, chip: Chip) -> Variant:
    try:
        return Variant(layer, chip, layer.source())
    except NoSuchLayer as error:
        return Variant(layer, chip, None, f"there is no such layer: {error}")


def _check_sizes(sizes: list[int]) -> None:
    for size, limit, what in (
        (max(sizes, default=0), limits.MAX_TENSOR_BYTES, "one variant"),
        (sum(sizes), limits.MAX_MODEL_BYTES, "all the variants"),
    ):
        if size > limit:
            raise LimitError(f"the weights of {what} would take {size:,} bytes, past the limit of {limit:,}")
