"""File > Compile Core ML Model, Tools > Vary a Layer, the Source pane, and opening a model like a file."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Origin
from workbench.ui.shell.hooks import OnOpen


def install(context: Context) -> None:
    def open_model(origin: Origin, on_open: OnOpen | None) -> None:
        from workbench.ui.features.coreml.compile_dialog import open_model

        open_model(context, origin, on_open)

    def compile_model() -> None:
        from workbench.ui.features.coreml.compile_dialog import CompileDialog

        CompileDialog(context, Origin()).open()

    def vary() -> None:
        from workbench.ui.features.coreml.vary_dialog import VaryDialog

        VaryDialog(context).open()

    def build_pane() -> QWidget:
        from workbench.ui.features.coreml.source_view import SourcePane

        return SourcePane(context)

    context.hooks.open_model = open_model
    tip = "Compile a .mlpackage, .mlmodel, .mlmodelc or MIL text on a Mac, and open its program"
    context.add_action(
        "coreml.compile", "Compile Core &ML Model…", compile_model, menu="File", group=5, tip=tip
    )
    tip = "Compile one layer for every combination of its parameters, to find the fields that follow them"
    context.add_action("coreml.vary", "&Vary a Layer…", vary, menu="Tools", group=5, tip=tip)
    tip = "Show the Core ML model and the MIL that this program was compiled from"
    context.add_pane("source", "Source", build_pane, tip=tip, order=65, shown=False)
