"""The form for a saved target."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from decoders.errors import WorkbenchError
from workbench.machines.machine import SSH_SCHEME, SshMachine
from workbench.notebook.store.local_state import SavedTarget
from workbench.plugin_host import plugin_target_names
from workbench.ui.features.targets.current import CurrentTargets
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.text import plain_label
from workbench.workflows.targets import BUILT_IN


class TargetEditor(QDialog):
    """Adds a target, or changes `editing`. `on_saved` follows once it is in the project and picked."""

    def __init__(
        self,
        parent: QWidget,
        targets: CurrentTargets,
        editing: SavedTarget | None,
        on_saved: Callable[[], object],
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Edit Target" if editing else "Add Target")
        self._targets, self._on_saved = targets, on_saved
        self._start = start = editing or SavedTarget("", "")
        self.address = QLineEdit(start.spec, placeholderText="ssh://user@m1.local")
        self.address.setToolTip("ssh://[user@]host[:port]. A Host of your ssh configuration works too.")
        self.name = QLineEdit(start.name, placeholderText="the host's name")
        self.name.setToolTip("What the toolbar and --target call it")
        self.helper = QLineEdit(start.helper, placeholderText="none: it is compiled there at first use")
        self.helper.setToolTip("The path, on the target, of a helper that you have built")
        self.complaint = Banner()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Save and Test", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        about = (
            "The M1 needs Linux with the ane driver, sshd and a C compiler. Your own ssh configuration "
            "and keys are used, and no password is ever asked for."
        )
        form = QFormLayout(self)
        form.setSizeConstraint(QFormLayout.SizeConstraint.SetMinimumSize)
        form.addRow(plain_label(about, role="muted", wrap=True))
        form.addRow("&Address", self.address)
        form.addRow("&Name", self.name)
        form.addRow("Prebuilt &helper", self.helper)
        form.addRow(self.complaint)
        form.addRow(buttons)
        self.resize(520, form.totalHeightForWidth(520))

    def accept(self) -> None:
        try:
            self._targets.save(self._entered(), self._start.name, self._on_saved)
        except WorkbenchError as error:
            self.complaint.say(str(error), "error")
            self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
        else:
            super().accept()

    def _entered(self) -> SavedTarget:
        spec, name = self.address.text().strip(), self.name.text().strip()
        if not spec:
            raise WorkbenchError("Give the M1's address, such as ssh://user@m1.local")
        if "://" not in spec and spec.partition(":")[0] not in (*BUILT_IN, *plugin_target_names()):
            spec = SSH_SCHEME + spec
        if spec.startswith(SSH_SCHEME):
            host = SshMachine.parse(spec).host
            name = name or host.replace(":", "_")
        return SavedTarget(name, spec, self.helper.text().strip())
