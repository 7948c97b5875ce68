"""Compiling a Core ML model, and opening its program."""

from __future__ import annotations

import tempfile
from pathlib import Path

from PySide6.QtWidgets import QComboBox

from decoders.errors import WorkbenchError
from decoders.progress import Progress
from workbench.coreml.chips import DEFAULT_CHIP, OFFERED_CHIPS
from workbench.coreml.compiler import STAND_IN, Compiled
from workbench.ui.features.coreml.form import MacForm, known_mac
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Origin
from workbench.ui.shell.hooks import OnOpen
from workbench.ui.widgets.path_edit import PathEdit
from workbench.workflows.compiling import compile_model

_CHIP_SETTING = "coreml/chip"
_PASTED = "pasted text.mil"
_NO_MAC = (
    "It is a Core ML model, which holds no task descriptors until a Mac compiles it. Choose a Mac once, in "
    "File > Compile Core ML Model, or run `anewb compile` with --mac."
)
_ABOUT = (
    "Apple's compiler turns a Core ML model into task descriptors, and runs only on macOS. A Mac that is "
    "reached over ssh needs Remote Login and the Command Line Tools."
)


class ModelOpener:
    """A model that is opened is compiled at once if a Mac is known. Otherwise it waits for the dialog."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._waiting: tuple[Origin, OnOpen | None] = Origin(), None

    def open(self, origin: Origin, on_open: OnOpen | None) -> None:
        self._waiting = origin, on_open
        if known_mac(self._context):
            self.ask().accept()
        else:
            self._context.show_error(
                f"Cannot open {origin.path.name if origin.path else 'the text'} yet", _NO_MAC
            )

    def ask(self) -> CompileDialog:
        dialog = CompileDialog(self._context, *self._waiting)
        self._waiting = Origin(), None
        dialog.open()
        return dialog


class CompileDialog(MacForm):
    """`origin` is the model, if it has been chosen: a path, or MIL text that was pasted."""

    def __init__(self, context: Context, origin: Origin, on_open: OnOpen | None) -> None:
        super().__init__(context, "Compile a Core ML Model", _ABOUT)
        self._pasted, self._on_open = origin.data, on_open
        choosers = {
            "File…": lambda: context.dialogs.ask_open_path("Choose a .mlmodel or MIL Text"),
            "Folder…": lambda: context.dialogs.ask_folder("Choose a .mlpackage or .mlmodelc"),
        }
        self.model = PathEdit("Model", choosers)
        self.model.line.setPlaceholderText(
            "The pasted MIL text" if origin.data else ".mlpackage, .mlmodel, .mlmodelc or MIL text"
        )
        self.model.line.setText(str(origin.path or ""))
        self.chip = QComboBox(editable=True)
        self.chip.addItems([f"{name.upper()} ({products})" for name, products in OFFERED_CHIPS.items()])
        self.chip.setToolTip("One of these, or another name that the Mac's compiler knows, such as h13g")
        self.chip.setCurrentText(str(context.settings.value(_CHIP_SETTING, self.chip.itemText(0))))
        for label, widget in (("&Model", self.model), ("C&hip", self.chip), ("M&ac", self.mac)):
            self.rows.addRow(label, widget)
        (self.mac if origin.path or origin.data else self.model).setFocus()
        self.fit()

    def accept(self) -> None:
        path, pasted, project = self.model.path, self._pasted, self.context.project_path
        chip, mac = self.chip.currentText().partition("(")[0].strip() or DEFAULT_CHIP, self.chosen_mac()

        def work(progress: Progress) -> Compiled:
            with tempfile.TemporaryDirectory() as folder:
                if path is None:
                    Path(folder, _PASTED).write_bytes(pasted or b"")
                model = path or Path(folder, _PASTED)
                return compile_model(model, chip=chip, mac=mac, project=project, progress=progress)

        if path or pasted:
            self.run(f"Compiling {path.name if path else _PASTED} for {chip}", work, self._open)
        else:
            self.complain(WorkbenchError("choose a model"))

    def _open(self, compiled: Compiled) -> None:
        context = self.context
        context.settings.setValue(_CHIP_SETTING, self.chip.currentText())
        context.open_bytes(bytes(compiled.data), compiled.require_program().name, on_open=self._on_open)
        if compiled.stand_in:
            context.notify(f"The program of {compiled.model.name} is from {STAND_IN}.", "warning")
