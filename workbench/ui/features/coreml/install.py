"""File > Compile Core ML Model, Tools > Vary a Layer, and opening a model like a file."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.ui.shell.context import Context

if TYPE_CHECKING:
    from workbench.ui.features.coreml.compile_dialog import ModelOpener


def install(context: Context) -> None:
    def opener() -> ModelOpener:
        from workbench.ui.features.coreml.compile_dialog import ModelOpener

        return context.shared(ModelOpener)

    def vary() -> None:
        from workbench.ui.features.coreml.vary_dialog import VaryDialog

        VaryDialog(context).open()

    context.hooks.open_model = lambda origin, on_open: opener().open(origin, on_open)
    tip = "Compile a .mlpackage, .mlmodel, .mlmodelc or MIL text on a Mac, and open its program"
    context.add_action(
        "coreml.compile", "Compile Core &ML Model…", lambda: opener().ask(), menu="File", group=5, tip=tip
    )
    tip = "Compile one layer for every combination of its parameters, to find the fields that follow them"
    context.add_action("coreml.vary", "&Vary a Layer…", vary, menu="Tools", group=5, tip=tip)
