"""Core ML models and families of variants, through Apple's compiler on a Mac."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from decoders.program import Program
from workbench.coreml.chips import DEFAULT_CHIP
from workbench.coreml.variants import plan_variants
from workbench.workflows import compiling, varying
from workbench.workflows.opening import field_table


def compile_model(
    model: str | Path, *, chip: str = DEFAULT_CHIP, mac: str | None = None, project: str | Path | None = None
) -> Program:
    """The program of a `.mlpackage`, `.mlmodel`, `.mlmodelc` or MIL text. `mac` is as `--mac`."""
    compiled = compiling.compile_model(model, chip=chip, mac=mac, project=project)
    return compiled.require_program().with_table(field_table(project))


def vary(
    operation: str,
    values: Mapping[str, object],
    folder: str | Path,
    *,
    source_only: bool = False,
    mac: str | None = None,
    project: str | Path | None = None,
) -> varying.Family:
    """Compile a layer for every combination of `values`, such as `{"kernel": [1, 3], "chip": "H14"}`."""
    variants = plan_variants(operation, {name: _as_typed(listed) for name, listed in values.items()})
    family = varying.survey(variants, Path(folder))
    if source_only:
        return varying.write_sources(family)
    return varying.compile_family(family, mac=mac, project=project)


def _as_typed(values: object) -> str:
    """A list or a range gives several values, and a tuple in it one of several numbers, such as a shape."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return str(values)
    return ",".join(
        "x".join(map(str, each)) if isinstance(each, tuple | list) else str(each) for each in values
    )
