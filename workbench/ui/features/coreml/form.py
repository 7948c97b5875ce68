"""What the two dialogs share: the choice of a Mac."""

from __future__ import annotations

from PySide6.QtWidgets import (
    QComboBox,
)

from workbench.coreml.mac import may_be_mac
from workbench.machines.machine import SSH_SCHEME, LocalMachine
from workbench.ui.shell.context import Context
from workbench.ui.shell.job_form import JobForm
from workbench.workflows.compiling import default_mac
from workbench.workflows.targets import LOCAL

_MAC_SETTING = "coreml/mac"


def known_mac(context: Context) -> str:
    """The one that last worked, else the default. Empty if that is this machine, and this is no Mac."""
    mac = str(context.settings.value(_MAC_SETTING, "")) or default_mac()
    return mac if mac != LOCAL or may_be_mac(LocalMachine()) else ""


class MacForm(JobForm):
    """A subclass puts `mac` among its rows. The Mac is remembered once the work has gone well."""

    def __init__(self, context: Context, title: str, about: str) -> None:
        super().__init__(context, title, about, "Compile")
        self._saved = [t.name for t in context.project.targets.all()] if context.project else []
        self.mac = QComboBox(editable=True)
        self.mac.addItems([LOCAL, *self._saved] if may_be_mac(LocalMachine()) else self._saved)
        self.mac.setCurrentText(known_mac(context))
        self.mac.setToolTip("local, ssh://[user@]host[:port] or a saved target")
        if line := self.mac.lineEdit():
            line.setPlaceholderText("ssh://user@mac.local")
        self.accepted.connect(self._remember_mac)

    def chosen_mac(self) -> str:
        """A bare host name is taken for an ssh address."""
        text = self.mac.currentText().strip() or LOCAL
        return text if text in (LOCAL, *self._saved) or "://" in text else SSH_SCHEME + text

    def _remember_mac(self) -> None:
        self.context.settings.setValue(_MAC_SETTING, self.chosen_mac())
