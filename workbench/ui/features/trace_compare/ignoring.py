"""What comparisons of traces ignore. One choice serves the whole window, and is kept."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction

from workbench.ui.shell.context import Context

# The values of captures.diff.traces.changes.Noise, which is too heavy to import at start-up.
_CHOICES = {
    "polls": ("Poll Counts", True, "Ignore how often a register was polled"),
    "times": ("Times", True, "Ignore the time between events, and the engine's timestamps"),
    "cpus": ("CPUs", True, "Ignore which CPU made each access"),
    "buffers": ("Buffer Addresses", False, "Ignore where buffers lay; whether a slot is used still counts"),
}


class Ignoring(QObject):
    changed = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._settings = context.settings
        self.actions: dict[str, QAction] = {}
        for name, (text, usual, tip) in _CHOICES.items():
            self.actions[name] = context.add_action(
                f"compare.ignore_{name}",
                text,
                self._keep,
                menu="Compare/Ignore in Traces",
                group=70,
                tip=tip,
                checked=bool(self._settings.value(f"trace_compare/ignore_{name}", usual, bool)),
            )

    @property
    def names(self) -> list[str]:
        return [name for name, action in self.actions.items() if action.isChecked()]

    def _keep(self) -> None:
        for name, action in self.actions.items():
            self._settings.setValue(f"trace_compare/ignore_{name}", action.isChecked())
        self.changed.emit()
