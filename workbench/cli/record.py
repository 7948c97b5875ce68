"""`anewb record`."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.exceptions import Exit

from decoders.errors import WorkbenchError
from decoders.wording import counted
from workbench.cli.common import OUTPUT, project_option, terminal_progress
from workbench.cli.virtual import PASS_THROUGH, behaviour_options, given, report
from workbench.replay.virtual.behaviour import Behaviour

if TYPE_CHECKING:
    from workbench.machines.machine import SshMachine


@click.command(context_settings=PASS_THROUGH)
@click.option(
    "--output", "-o", type=OUTPUT, required=True, help="The recording to write, such as run.anerec."
)
@click.option(
    "--virtual",
    is_flag=True,
    help="Run CMD against the virtual ANE; --abi to --strict set it up.",
)
@click.option("--target", metavar="T", help="Run CMD on local (the default), ssh://HOST or a saved target.")
@behaviour_options
@project_option
@click.argument("words", metavar="-- CMD...", nargs=-1, required=True)
def command(
    output: Path,
    virtual: bool,
    target: str | None,
    project: Path | None,
    words: tuple[str, ...],
    **settings: Any,
) -> None:
    """Capture the submits of a Linux program.

    Each submit is kept with its descriptors, weights, buffers before and after, result and time. CMD must be
    dynamically linked. Its output and exit status pass through. On an ssh target it runs in the home folder.
    """
    from workbench.replay.recorder import record

    if virtual and target:
        raise click.UsageError("give --virtual or --target, not both")
    if given(settings) and not virtual:
        raise click.UsageError(f"--{next(iter(given(settings)))} needs --virtual")
    place = Behaviour(**given(settings)) if virtual else _place(target or "local", project)
    status = record(words, output, place, report, terminal_progress("Building the recorder"))
    with suppress(WorkbenchError):  # the command may have moved the file; its status is still the answer
        report(_summary(output))
    raise Exit(status)


def _place(target: str, project: Path | None) -> SshMachine | Behaviour | None:
    from workbench.machines.machine import SshMachine
    from workbench.workflows.targets import find_saved, is_virtual, machine_of

    spec = saved.spec if (saved := find_saved(target, project)) else target
    if is_virtual(spec):
        return Behaviour.parse(spec)
    if (machine := machine_of(spec)) is None:
        raise WorkbenchError(
            f"cannot record on {target!r}: use local, virtual, ssh://HOST, or a name saved for one"
        )
    return machine if isinstance(machine, SshMachine) else None


def _summary(output: Path) -> str:
    from captures.recording.records import unrecorded_reason
    from captures.recording.submits import Submits, read_contents
    from captures.source import CaptureBytes

    contents = read_contents(CaptureBytes.from_path(output).data(), output.name)
    submits = Submits(contents)
    if not submits and (reason := unrecorded_reason(contents.info)):
        return f"{output} holds no submit: {reason}"
    if not submits:
        return f"the command made no submit to an ANE, so {output} holds none"
    return f"recorded {counted(len(submits), 'submit')} ({submits[0].source}) in {output}"
