"""Views of hex dumps and RegMonitor polls, and other readings of a dump."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from captures.kinds import CaptureKind
from decoders.wording import counted
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document, ProgramDocument
from workbench.ui.shell.tabs import TabKind

if TYPE_CHECKING:
    from captures.dumps import ByteDump

BYTES_TAB, POLLS_TAB = TabKind[QWidget]("bytes", "file"), TabKind[QWidget]("polls", "table")


def install(context: Context) -> None:
    def bytes_view(document: Document) -> QWidget:
        from workbench.ui.features.dumps.bytes_view import BytesView

        return BytesView(context, document)

    def polls_view(document: Document) -> QWidget:
        from workbench.ui.features.dumps.polls_view import PollsView

        return PollsView(context, document)

    def section() -> QWidget:
        from workbench.ui.features.dumps.section import DumpSection

        return DumpSection(context)

    context.add_view(CaptureKind.BYTES, BYTES_TAB, bytes_view, lambda dump: dump.brief())
    context.add_view(
        CaptureKind.POLLS, POLLS_TAB, polls_view, lambda capture: counted(len(capture.polls), "poll")
    )
    context.hooks.add_inspector_section(
        "Dump",
        section,
        applies=lambda selection: selection.register is None and _dump(selection.document),
        order=20,
    )
    context.add_action(
        "dump.other_order",
        "Reopen in the Other Byte Order",
        lambda: _reopen_in_other_order(context),
        menu="File/Hex Dump",
        group=10,
        tip="Read the groups of this hex dump the other way round, in a new tab",
        enabled=lambda: (dump := _dump(context.document)) and dump.regions[0].settled.reason,
    )
    context.add_action(
        "dump.choose",
        "Open Another Dump of This Text…",
        lambda: _choose_dump(context),
        menu="File/Hex Dump",
        group=10,
        tip="Where a text has several dumps that hold tasks, open another as a program",
        enabled=lambda: _programs_in_text(context) > 1,
    )


def _dump(document: Document | None) -> ByteDump | None:
    if document is not None and document.kind is CaptureKind.BYTES:
        return document.capture
    if not isinstance(document, ProgramDocument) or document.program.kind != "text-dump":
        return None
    from captures.dumps import ByteDump, dump_of

    dump = dump_of(document.capture)
    return dump if isinstance(dump, ByteDump) else None


def _programs_in_text(context: Context) -> int:
    document = context.program_document
    return document.capture.container.count if document and _dump(document) else 0


def _reopen_in_other_order(context: Context) -> None:
    document, dump = context.document, _dump(context.document)
    assert document is not None and dump is not None
    other = "big" if dump.regions[0].settled.order == "little" else "little"
    context.opener.open_origin(replace(document.origin, byte_order=other), f"{document.name} ({other})")


def _choose_dump(context: Context) -> None:
    document = context.document
    assert document is not None
    choices = [f"Dump {index}" for index in range(_programs_in_text(context))]
    if choice := context.dialogs.ask_choice("Hex Dump", "The dumps that hold tasks, from the top:", choices):
        index = choices.index(choice)
        name = f"{document.name.partition(' #')[0]} #{index}"
        context.opener.open_origin(replace(document.origin, submit=index or None), name)
