"""What the window shows while nothing is open."""

from workbench.ui.context import Context
from workbench.ui.widgets.placeholder import Placeholder


class WelcomePage(Placeholder):
    def __init__(self, context: Context) -> None:
        super().__init__("Open a capture, or drop one here.", "Open…", context.actions["file.open"].trigger)
