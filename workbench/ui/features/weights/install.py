"""The Weights pane."""

from PySide6.QtWidgets import QWidget

from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    def build() -> QWidget:
        from workbench.ui.features.weights.pane import WeightsPane

        return WeightsPane(context)

    context.add_pane(
        "weights", "Weights", build, tip="See and edit the task's weights and lookup table", order=20
    )
