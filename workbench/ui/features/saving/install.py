"""Writing an edited program to a new file, in its own format or as an ANEC file for Linux."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from decoders.blob import Blob
from decoders.progress import Progress
from workbench.files import output_file
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument

if TYPE_CHECKING:
    from decoders.patches import Patch

_OFFSET_SETTING = "saving/payload_offset"
_SUFFIXES = {"hwx": ".hwx", "anec": ".anec", "recording": ".anerec", "text-dump": ".txt"}


def install(context: Context) -> None:
    context.add_action(
        "file.save_as",
        "&Save As…",
        lambda: _save_as(context),
        menu="File",
        group=30,
        tip="Save the program, with its edits, as a new file of the same format",
        shortcut=["Ctrl+S", "Ctrl+Shift+S"],
        icon="save",
        toolbar="file",
        enabled=lambda: context.program_document,
    )
    context.add_action(
        "file.export_anec",
        "&Export as ANEC…",
        lambda: _export_anec(context),
        menu="File",
        group=30,
        tip="Write the program, with its edits, as the Linux driver's library loads it",
        shortcut="Ctrl+E",
        icon="export",
        enabled=lambda: context.program_document,
    )


def _save_as(context: Context) -> None:
    from workbench.workflows.saving import file_form

    document = context.program_document
    assert document is not None
    program, patches = document.program, document.patches
    program.require_intact("save")
    suggestion = _suggestion(
        document, "-edited" if document.modified else "-copy", _SUFFIXES.get(program.kind, ".bin")
    )
    if path := context.dialogs.ask_save_path("Save As", suggestion):
        _write(context, document, patches, path, lambda: file_form(program))


def _export_anec(context: Context) -> None:
    from decoders.containers.anec import PAYLOAD_OFFSETS, slot_moves, to_anec

    document = context.program_document
    assert document is not None
    program, patches = document.program, document.patches
    program.require_h13("export")
    program.require_intact("export")
    moves = ", ".join(f"{old}→{new}" for old, new in sorted(slot_moves(program).items()))
    last_offset = context.settings.value(_OFFSET_SETTING, 0, int)
    forms = {
        f"Payload at {offset:#x}{slots}": (offset, keep)
        for keep, slots in (
            [(False, ", slots renumbered"), (True, ", slots as they are")] if moves else [(False, "")]
        )
        for offset in sorted(PAYLOAD_OFFSETS, key=lambda offset: offset != last_offset)
    }
    prompt = "anecc and today's libane forks have the payload at 0x1000. Only eiln/ane's last needs 0x800."
    if moves:
        prompt += f"\nlibane expects the outputs first, which renumbers these slots: {moves}."
    choice = context.dialogs.ask_choice("Export as ANEC", prompt, list(forms))
    suggestion = _suggestion(document, "-edited" if document.modified else "", ".anec")
    if choice and (path := context.dialogs.ask_save_path("Export as ANEC", suggestion)):
        offset, keep = forms[choice]
        context.settings.setValue(_OFFSET_SETTING, offset)
        converted = partial(to_anec, program, payload_offset=offset, keep_slots=keep)
        offer = partial(
            context.notify, f"Exported {path}", "info", "Open It", partial(context.open_path, path)
        )
        _write(context, document, patches, path, converted, offer)


def _suggestion(document: ProgramDocument, mark: str, suffix: str) -> str:
    return f"{Path(document.name).stem}{mark}{suffix}"


def _write(
    context: Context,
    document: ProgramDocument,
    patches: tuple[Patch, ...],
    path: Path,
    make: Callable[[], Blob],
    then: Callable[[], object] = lambda: None,
) -> None:
    captures = context.documents.paths()

    def write(progress: Progress) -> None:
        data, done = make(), 0
        with output_file(path, inputs=captures) as stream:
            for chunk in data.chunks():
                progress(done, len(data))
                done += stream.write(chunk)

    def report(_: None) -> None:
        document.saved_patches = patches
        context.show_status(f"Saved {path}")
        then()

    context.jobs.submit(write, label=f"Saving {path.name}", on_done=report)
