"""The Weights pane, and weights out to arrays and back in."""

from functools import partial

from PySide6.QtWidgets import QWidget

from workbench.ui.features.weights.transfer import export_weights, import_weights
from workbench.ui.shell.actions import applied_to
from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    def build() -> QWidget:
        from workbench.ui.features.weights.pane import WeightsPane

        return WeightsPane(context)

    context.add_pane(
        "weights", "Weights", build, tip="See and edit the task's weights and lookup table", order=20
    )
    on_program = partial(applied_to, lambda: context.program_document)
    add = partial(
        context.add_action, menu="Edit/&Weights", group=40, enabled=lambda: context.program_document
    )
    add(
        "weights.export",
        "&Export Weights…",
        on_program(partial(export_weights, context)),
        tip="Save the layer's weights, bias and lookup table as NumPy arrays",
    )
    add(
        "weights.import",
        "&Import Weights…",
        on_program(partial(import_weights, context)),
        tip="Give the layer the arrays of a .npy or .npz file, or the program another capture's weights",
    )
    add(
        "weights.import_bias",
        "Import &Bias…",
        on_program(partial(import_weights, context, as_bias=True)),
        tip="Give the layer the bias in a .npy file",
    )
