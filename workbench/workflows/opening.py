"""Opening captures as the user has set things up: with their fields, their plugins and the trace cache."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TypedDict, Unpack

from captures.load import load_source
from captures.reader import Capture, LoadOptions
from captures.source import CaptureBytes
from decoders.errors import WorkbenchError
from decoders.fields.additions import Addition
from decoders.fields.table import FieldTable, builtin_table
from decoders.program import Program
from decoders.progress import Progress, no_progress
from workbench import folders
from workbench.plugin_host import plugin_fields, plugin_readers


class ReadOptions(TypedDict, total=False):
    """How to read a capture. Everything that opens one takes these, and each may be left out."""

    generation: str | None  # of a bare task chain
    submit: int | None  # of a recording
    base: int | None  # the ANE's base address in a log
    byte_order: str | None  # of a hex dump's words
    project: str | Path | None  # whose fields to decode with
    table: FieldTable | None  # instead of the project's
    progress: Progress
    on_partial: Callable[[Capture], None] | None  # given the start of a long log while the rest loads


def field_table(project: str | Path | None = None) -> FieldTable:
    """The built-in fields, the project's and plugins'. The user's field wins where a plugin's overlaps it."""
    added: list[Addition] = [*plugin_fields()]
    path = folders.project_path(project)
    if path.exists():
        from workbench.notebook.entries.user_names import read_user_names

        added = [*read_user_names(path), *added]
    return FieldTable(added) if added else builtin_table()


def open_capture(path: str | Path, **options: Unpack[ReadOptions]) -> Capture:
    """A capture of any kind. A recording comes whole, unless `submit` picks one of its programs."""
    return open_source(CaptureBytes.from_path(path), **options)


def open_bytes(data: bytes, name: str, **options: Unpack[ReadOptions]) -> Capture:
    return open_source(CaptureBytes.from_bytes(data, name), **options)


def open_program(path: str | Path, **options: Unpack[ReadOptions]) -> Program:
    """`open_capture` for work that needs a program. Of a recording, that is its first submit by default."""
    return program_in(open_capture(path, **options), path)


def program_in(capture: Capture, path: str | Path) -> Program:
    if not isinstance(program := as_program(capture), Program):
        raise WorkbenchError(f"{path} holds no task descriptors; `anewb show` says what it does hold")
    return program


def as_program(capture: Capture, submit: int = 0) -> Capture:
    """One submit of a recording, or one program of an HWX file. Any other capture is returned as it is."""
    if isinstance(capture, Program):
        return _chosen(capture, submit) if submit else capture
    from captures.recording import Recording

    return capture.program(submit) if isinstance(capture, Recording) else capture


def _chosen(program: Program, submit: int) -> Program:
    from decoders.containers.hwx import Hwx

    if program.kind == "hwx":
        return Hwx(submit).decode(program.data, program.name).with_table(program.table)
    if program.kind in ("anec", "raw-payload"):
        raise WorkbenchError(f"{program.name} is no recording, so it has no submit {submit}: give 0 for it")
    return program  # its reader has chosen already


def open_source(source: CaptureBytes, **options: Unpack[ReadOptions]) -> Capture:
    submit = options.get("submit")
    load_options = LoadOptions(
        table=options.get("table") or field_table(options.get("project")),
        generation=options.get("generation"),
        submit=submit or 0,
        base=options.get("base"),
        byte_order=options.get("byte_order"),
        cache_folder=folders.cache_folder(),
        on_partial=options.get("on_partial"),
    )
    capture = load_source(source, load_options, plugin_readers(), options.get("progress", no_progress))
    return capture if submit is None else as_program(capture, submit)
