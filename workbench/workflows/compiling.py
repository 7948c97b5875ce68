"""Compiling a Core ML model on a Mac, and keeping in the project where its program came from."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path

from decoders.errors import Cancelled, WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.coreml.chips import DEFAULT_CHIP, Chip
from workbench.coreml.compiler import DEFAULT_SECONDS, Compiled, compile_on
from workbench.coreml.diagnosis import failed_check
from workbench.coreml.mac import Mac, may_be_mac
from workbench.coreml.model import read_model
from workbench.files import require_writable, write_file
from workbench.machines.machine import Machine
from workbench.notebook.project import Project
from workbench.workflows.provenance import remember_provenance
from workbench.workflows.targets import LOCAL, find_saved, machine_of

MAC_VARIABLE = "ANEWB_MAC"


def compile_model(
    path: str | Path,
    output: Path | None = None,
    *,
    chip: str = DEFAULT_CHIP,
    mac: str | None = None,
    seconds: int = DEFAULT_SECONDS,
    project: str | Path | None = None,
    progress: Progress = no_progress,
) -> Compiled:
    """Compile it, write `output` if there is one, and add the program and its provenance to the project."""
    target, (name, machine) = Chip.parse(chip), find_mac(mac, project)
    try:
        model = read_model(path)
    except WorkbenchError as error:
        if may_be_mac(machine):
            raise
        raise WorkbenchError(f"{error}\nCompiling also needs a Mac: give --mac ssh://HOST") from error
    sources = [file for file in (model.path, *model.files.values()) if isinstance(file, Path)]
    if output:
        require_writable(output, inputs=sources)
    with Project(project) as opened, closing(connect(name, machine, progress)) as connection:
        opened.create()  # a project that cannot be written should not cost a compile
        compiled = compile_on(connection, model, target, seconds, progress)
        if output:
            write_file(output, compiled.data, inputs=sources)
        remember_provenance(opened, compiled, output, progress)
    return compiled


def default_mac() -> str:
    return os.environ.get(MAC_VARIABLE) or LOCAL


def find_mac(mac: str | None, project: str | Path | None = None) -> tuple[str, Machine]:
    """The name and the machine of what `--mac` takes. This is quick: it reaches no machine."""
    name = mac or default_mac()
    spec = saved.spec if (saved := find_saved(name, project)) else name
    if machine := machine_of(spec):
        return name, machine
    raise WorkbenchError(
        f"{name!r} is no Mac: --mac takes local, ssh://[user@]host[:port] or a saved ssh target"
    )


def connect(name: str, machine: Machine, progress: Progress) -> Mac:
    """Raises WorkbenchError with what is wrong and its fix."""
    try:
        return Mac(name, machine, progress)
    except Cancelled:
        raise
    except WorkbenchError as error:
        where = "this machine" if name == LOCAL else name
        raise WorkbenchError(f"cannot compile on {where}: {failed_check(machine, error)}") from error
