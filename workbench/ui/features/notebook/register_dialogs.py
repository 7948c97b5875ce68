"""Naming a register, placing a device, and importing a map of registers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QDialogButtonBox, QLineEdit, QPlainTextEdit

from captures.trace.bases import parse_base
from decoders.errors import WorkbenchError
from decoders.fields.devices import PAGE_BYTES, Instance, RegisterName
from decoders.fields.field import Register, RegisterKey, Space, check_name
from decoders.fields.table import FieldTable
from workbench.ui.features.notebook.controls import choice, line_edit, tipped
from workbench.ui.features.notebook.form import Form
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context
from workbench.ui.widgets.text import plain_label

if TYPE_CHECKING:
    from decoders.fields.devices import MappedDevice
    from workbench.notebook.project import Project
    from workbench.workflows.field_import import ImportedNames

_NAME_HINT = "Letters, digits and underscores"
_OWN_MAP = "No other device"


class RegisterDialog(Form):
    """It says at once why the name would be refused."""

    def __init__(self, context: Context, register: Register) -> None:
        super().__init__(context, "Name This Register", "Save")
        self._register, self._own = register, context.table.own_name(register)
        name = self._own.name if self._own else register.name if register.is_named else ""
        self.name = line_edit(name, _NAME_HINT, "What traces, filters and comparisons call it")
        self.meaning = line_edit(register.meaning, "What it does", "Shown wherever the register is")
        self.rows.addRow("Register", plain_label(f"{register.key}  ({register.key.space})", role="heading"))
        if found := context.table.devices.at(register.key):
            device, instance = found
            place = f"{instance.name} + {register.key.address - instance.base:#x}"
            others = ", ".join(other.name for other in device.instances if other != instance)
            self.rows.addRow("Device", plain_label(f"{place}; also named in {others}" if others else place))
        self.rows.addRow("&Name", self.name)
        self.rows.addRow("&Meaning", self.meaning)
        if self._own:
            self.remove_button = self.buttons.addButton("Remove", QDialogButtonBox.ButtonRole.ResetRole)
            self.remove_button.setToolTip("Its fields stay. Notebook > Undo Delete brings the name back")
            self.remove_button.clicked.connect(self._remove)
        self.name.textChanged.connect(self._check)
        self._check()
        self.name.setFocus()
        self.name.selectAll()

    def change(self) -> Callable[[Project], Register]:
        register, name, meaning = self._register, self.name.text().strip(), self.meaning.text().strip()
        return lambda project: project.fields.name_register(register, name, meaning)

    def saved(self, result: Register) -> None:
        self.context.show_status(f"{result.full_name} now shows in every capture. Press N to name its bits")
        super().saved(result)

    def _check(self) -> None:
        fault, name, register = "", self.name.text().strip(), self._register
        try:
            if name:
                naming = (
                    replace(self._own, name=name)
                    if self._own
                    else RegisterName(name, register.generation, *register.key)
                )
                naming.check()
                FieldTable().with_fields(
                    [*(item for item in self.context.table.additions if item != self._own), naming]
                )
        except WorkbenchError as error:
            fault = str(error)
        self.fault.say(fault, "error")
        self.save_button.setEnabled(bool(name) and not fault)

    def _remove(self) -> None:
        state, register = self.context.shared(NotebookState), self._register
        self.accept()
        state.write(
            "Removing the name",
            lambda p: p.fields.remove_name(register),
            lambda e: state.deleted.append(e.id),
        )


class DeviceDialog(Form):
    """Makes a device. Given one that exists, it renames, moves or resizes it."""

    def __init__(self, context: Context, near: RegisterKey | None) -> None:
        super().__init__(context, "Device", "Save")
        found = context.table.devices.at(near) if near else None
        self._instance = instance = found[1] if found else Instance("", _page_of(near))
        self.name = line_edit(instance.name, _NAME_HINT, "Its registers are then called NAME.REGISTER")
        self.base = _base_edit(instance.base)
        size = found[0].size if found else PAGE_BYTES
        self.reach = line_edit(hex(size), "", "How many bytes from the base belong to it")
        known = sorted(each.name for _, each in context.table.devices.instances)
        self.like = choice([_OWN_MAP, *known], "What is named in either device is then named in both")
        self.like.activated.connect(self._take_size)
        for label, widget in (
            ("&Name", self.name),
            ("&Base", self.base),
            ("&Size", self.reach),
            ("Same &map as", self.like),
        ):
            self.rows.addRow(label, widget)
        self.rows.setRowVisible(self.like, bool(known))
        if found:
            self.remove_button = self.buttons.addButton("Remove", QDialogButtonBox.ButtonRole.ResetRole)
            self.remove_button.setToolTip("Remove this instance. What you named in it stays")
            self.remove_button.clicked.connect(self._remove)
        self.name.setFocus()

    def change(self) -> Callable[[Project], MappedDevice]:
        name, base, size = (
            self.name.text().strip(),
            parse_base(self.base.text()),
            parse_base(self.reach.text()),
        )
        like = self.like.currentText() if self.like.currentIndex() else None
        was = self._instance.name if self._instance.base == base else None  # at another base, it is another
        return lambda project: project.fields.place_device(name, base, size=size, like=like, was=was)

    def _take_size(self) -> None:
        if found := self.context.table.devices.named(self.like.currentText()):
            self.reach.setText(hex(found[0].size))

    def _remove(self) -> None:
        name = self._instance.name
        self.accept()
        self.context.shared(NotebookState).write(
            "Removing the device", lambda p: p.fields.remove_device(name)
        )


class MapDialog(Form):
    """Says where a file's map is to go. Afterwards it stays open, if it has anything to list as skipped."""

    def __init__(
        self,
        context: Context,
        path: Path,
        maps: Sequence[str],
        near: RegisterKey | None,
        *,
        has_addresses: bool,
    ) -> None:
        super().__init__(context, "Import Register Map", "Import")
        self._path = path
        everything = ["Everything, at its own addresses"] if has_addresses else []
        self._first_map = len(everything)
        self.map = choice([*everything, *maps], "Which of the file's maps to import")
        self.device = line_edit("", _NAME_HINT, "Its names are then DEVICE.REGISTER.FIELD")
        self.base = _base_edit(_page_of(near))
        self.skipped = tipped(QPlainTextEdit(readOnly=True), "What was left out, and why")
        self.skipped.setMinimumHeight(12 * self.fontMetrics().height())
        self.rows.addRow("File", plain_label(path.name, role="heading"))
        for label, widget in (
            ("&Map", self.map),
            ("&Device", self.device),
            ("&Base", self.base),
            ("Skipped", self.skipped),
        ):
            self.rows.addRow(label, widget)
        self.rows.setRowVisible(self.skipped, False)
        self.map.currentIndexChanged.connect(self._show_place)
        self._show_place()
        self.device.setFocus()

    def change(self) -> Callable[[Project], ImportedNames]:
        from workbench.workflows.field_import import import_fields

        path = self._path
        if self.map.currentIndex() < self._first_map:
            return lambda project: import_fields(project, path)
        device, base, name = self.device.text().strip(), parse_base(self.base.text()), self.map.currentText()
        check_name(device.replace("-", "_"), "device")
        return lambda project: import_fields(project, path, device=device, base=base, map_name=name)

    def saved(self, result: ImportedNames) -> None:
        self.context.show_status(str(result))
        if not result.skipped:
            super().saved(result)
            return
        self.skipped.setPlainText("\n".join(result.skipped))
        self.rows.setRowVisible(self.skipped, True)
        self.fault.say(f"{result} What is listed above was skipped.", "warning")
        self.buttons.setEnabled(True)
        self.buttons.button(QDialogButtonBox.StandardButton.Cancel).setText("Close")

    def _show_place(self) -> None:
        for edit in (self.device, self.base):
            edit.setEnabled(self.map.currentIndex() >= self._first_map)


def _base_edit(base: int) -> QLineEdit:
    return line_edit(
        hex(base) if base else "", "As in 0x23c500000", "The address that its offsets count from"
    )


def _page_of(key: RegisterKey | None) -> int:
    return key.address - key.address % PAGE_BYTES if key and key.space is Space.PHYSICAL else 0
