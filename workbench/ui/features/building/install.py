"""File > New Program and Edit > Reshape."""

from __future__ import annotations

from workbench.ui.shell.actions import applied_to
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument


def install(context: Context) -> None:
    def new_program() -> None:
        from workbench.ui.features.building.new_dialog import NewProgramDialog

        NewProgramDialog(context).open()

    def reshape(document: ProgramDocument) -> None:
        from workbench.ui.features.building.reshape_dialog import ReshapeDialog

        ReshapeDialog(context, document, context.selection.current.task).open()

    def can_reshape() -> bool:
        document = context.program_document
        return document is not None and document.generation == "H13" and not document.program.damaged

    tip = "Build a program of one layer: a convolution, a softmax, an activation and so on"
    context.add_action(
        "file.new", "&New Program…", new_program, menu="File", group=1, tip=tip, shortcut="Ctrl+N"
    )
    context.add_action(
        "edit.reshape",
        "Re&shape…",
        applied_to(lambda: context.program_document, reshape),
        menu="Edit",
        group=35,
        tip="Give the input a new shape; sizes, strides, buffers and weights all follow",
        enabled=can_reshape,
    )
