"""Writing a family of variants to a folder, compiling what is missing, and tabling the results."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from decoders.blob import Blob
from decoders.errors import BuildError, WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.coreml.chips import Chip, check_output
from workbench.coreml.compiler import DEFAULT_SECONDS, HWX_FILE, STAND_IN, CompileFailed, compile_on
from workbench.coreml.counterpart import OUR_FILE, build_counterpart
from workbench.coreml.layers import LayerSource
from workbench.coreml.mac import Mac, may_be_mac
from workbench.coreml.model import read_model
from workbench.coreml.variants import Variant, format_table, is_own_table
from workbench.files import write_file
from workbench.notebook.project import Project
from workbench.workflows.compiling import connect, find_mac
from workbench.workflows.provenance import remember_provenance

TABLE_FILE = "table.csv"


class VariantStatus(StrEnum):
    SOURCE = "source"  # not compiled yet
    COMPILED = "compiled"
    KEPT = "kept"  # an earlier run compiled it
    REFUSED = "refused"


@dataclass(frozen=True)
class VariantRow:
    variant: Variant
    path: Path  # of its program, which may not be there
    status: VariantStatus
    reason: str = ""  # why it is refused

    @property
    def has_program(self) -> bool:
        return self.status in (VariantStatus.COMPILED, VariantStatus.KEPT)


@dataclass(frozen=True)
class Family:
    """`stand_in` says that this run's programs came from a stand-in for Apple's compiler."""

    folder: Path
    rows: tuple[VariantRow, ...]
    stand_in: bool = False

    @property
    def table(self) -> Path:
        return self.folder / TABLE_FILE

    @property
    def chips(self) -> list[Chip]:
        return list(dict.fromkeys(row.variant.chip for row in self.rows))

    def table_of(self, chip: Chip) -> Path:
        """Registers differ between chips, so `correlate` takes one at a time."""
        return self.folder / f"table-{chip.name}.csv" if len(self.chips) > 1 else self.table

    def count(self, status: VariantStatus) -> int:
        return sum(row.status is status for row in self.rows)

    @property
    def summary(self) -> str:
        words = {
            VariantStatus.COMPILED: f"compiled by {STAND_IN}" if self.stand_in else "compiled",
            VariantStatus.KEPT: "compiled before",
            VariantStatus.SOURCE: "not compiled yet",
            VariantStatus.REFUSED: "refused",
        }
        return ", ".join(
            f"{self.count(status):,} {word}" for status, word in words.items() if self.count(status)
        )


def survey(variants: Sequence[Variant], folder: Path, progress: Progress = no_progress) -> Family:
    """What the folder holds of them already. It writes nothing, and refuses what a run would overwrite."""
    if folder.exists() and not folder.is_dir():
        raise WorkbenchError(f"{folder} is a file, and the variants need a folder")
    if not any(variant.source for variant in variants):
        raise WorkbenchError(f"{variants[0].folder}: {variants[0].contradiction}")
    rows: list[VariantRow] = []
    for variant in variants:
        progress(len(rows), len(variants))
        rows.append(_found(variant, folder / variant.folder))
    family = Family(folder, tuple(rows))
    for table in _tables(family):
        _check_table(table)
    return family


def write_sources(family: Family, progress: Progress = no_progress) -> Family:
    """Write each variant's MIL and weights, and the table. This needs no Mac."""
    for done, row in enumerate(family.rows):
        progress(done, len(family.rows))
        if row.variant.source:
            _write_source(row.path.parent, row.variant.source)
    _write_tables(family)
    return family


def compile_family(
    family: Family,
    *,
    mac: str | None = None,
    seconds: int = DEFAULT_SECONDS,
    project: str | Path | None = None,
    progress: Progress = no_progress,
) -> Family:
    """Write the sources, and compile those that have no program. What is done stays if it is stopped."""
    name, machine = find_mac(mac, project)
    rows = list(family.rows)
    missing = [at for at, row in enumerate(rows) if row.status is VariantStatus.SOURCE]
    if not missing:
        return write_sources(family, progress)
    if not may_be_mac(machine):
        raise WorkbenchError(
            "Apple's compiler needs macOS: give --mac ssh://HOST, or --source-only to write only the sources"
        )
    with Project(project) as opened, closing(connect(name, machine, progress)) as connection:
        opened.create()
        write_sources(family, progress)
        try:
            for done, at in enumerate(missing):
                rows[at] = _compile(
                    rows[at], connection, seconds, opened, _steady(progress, done, len(missing))
                )
        finally:
            family = Family(family.folder, tuple(rows), connection.is_stand_in)
            _write_tables(family)
    return family


def write_counterparts(family: Family, progress: Progress = no_progress) -> dict[str, str]:
    """Put what `anewb new` builds beside each H13 variant. Gives, by folder, why any could not be built."""
    faults = {}
    for done, row in enumerate(family.rows):
        progress(done, len(family.rows))
        if row.variant.has_counterpart:
            _refuse_link(path := row.path.with_name(OUR_FILE))
            try:
                write_file(path, build_counterpart(row.variant.layer).data)
            except BuildError as error:
                faults[row.variant.folder] = str(error)
    return faults


def _steady(progress: Progress, done: int, total: int) -> Progress:
    """Progress that counts variants, whatever the work within one reports."""
    return lambda *_: progress(done, total)


def _compile(row: VariantRow, mac: Mac, seconds: int, project: Project, progress: Progress) -> VariantRow:
    try:
        compiled = compile_on(mac, read_model(row.path.parent), row.variant.chip, seconds, progress)
    except CompileFailed as error:
        return replace(row, status=VariantStatus.REFUSED, reason=" ".join(error.reason.split()))
    write_file(row.path, compiled.data)
    remember_provenance(project, compiled, row.path, progress)
    return replace(row, status=VariantStatus.COMPILED)


def _found(variant: Variant, folder: Path) -> VariantRow:
    path = folder / HWX_FILE
    if variant.source is None:
        return VariantRow(variant, path, VariantStatus.REFUSED, variant.contradiction)
    if not os.path.lexists(folder):
        return VariantRow(variant, path, VariantStatus.SOURCE)
    files = variant.source.files()
    for place in (folder, path, *(folder / name for name in files)):
        _refuse_link(place)
    if not folder.is_dir():
        raise WorkbenchError(
            f"{folder} is in the way of a variant's folder: move it, or choose another folder"
        )
    for name, data in files.items():
        if (file := folder / name).exists() and not _is_start_of(data, file):
            raise WorkbenchError(
                f"{file} has been changed, and would be lost: move it, or choose another folder"
            )
    if not (path.is_file() and path.stat().st_size):
        return VariantRow(variant, path, VariantStatus.SOURCE)
    try:
        check_output(Blob(path.read_bytes()), HWX_FILE, variant.chip)
    except WorkbenchError as error:
        return VariantRow(
            variant,
            path,
            VariantStatus.REFUSED,
            f"the file is in the way; remove it to compile again: {error}",
        )
    return VariantRow(variant, path, VariantStatus.KEPT)


def _is_start_of(data: bytes, file: Path) -> bool:
    return file.is_file() and file.stat().st_size <= len(data) and data.startswith(file.read_bytes())


def _refuse_link(path: Path) -> None:
    if path.is_symlink():
        raise WorkbenchError(f"{path} is a symbolic link, and variants are never written through one")


def _tables(family: Family) -> dict[Path, list[VariantRow]]:
    by_chip = {
        family.table_of(chip): [r for r in family.rows if r.variant.chip == chip] for chip in family.chips
    }
    return by_chip | {family.table: list(family.rows)}


def _check_table(table: Path) -> None:
    """A table of the user's own is not replaced."""
    _refuse_link(table)
    if table.is_file():
        with table.open("rb") as stream:
            if not is_own_table(stream.read(4096).decode(errors="replace")):
                raise WorkbenchError(
                    f"{table} has columns or rows of your own, which would be lost: rename it"
                )


def _write_tables(family: Family) -> None:
    for path, rows in _tables(family).items():
        write_file(path, format_table([(row.variant, row.reason) for row in rows]))


def _write_source(folder: Path, source: LayerSource) -> None:
    """These are not synced to the disk one by one, since a rerun completes any that is cut short."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in source.files().items():
            if not (file := folder / name).exists() or file.stat().st_size < len(data):
                file.write_bytes(data)
    except OSError as error:
        raise WorkbenchError(f"cannot write in {folder}: {error.strerror}") from error
