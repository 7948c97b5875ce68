"""The list of a program's inputs, each with what to fill it with."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFrame, QScrollArea, QVBoxLayout, QWidget

from captures.recording import recorded_buffers
from decoders.meaning.streams import format_shape
from decoders.meaning.tensors import Tensor
from workbench.replay.binding import input_tensors
from workbench.ui.features.replay.run_settings import RunSettings
from workbench.ui.features.replay.session import AS_RECORDED, replays
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.text import plain_label, tooltip
from workbench.ui.widgets.wheel import ignore_wheel

FROM_FILE = "Array or picture…"
_CHOICES = ("ramp", "ramp:0:1", "random", "testcard", "0", "1", FROM_FILE)
_TIP = "A number, ramp[:LOW:HIGH], random[:SEED], testcard, or the path of a .npy file or a picture"
_FILES = "Arrays and pictures (*.npy *.png *.jpg *.jpeg *.bmp *.gif *.tif *.tiff *.webp);;All files (*)"


class InputList(QScrollArea):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._shown: object = None
        self.boxes: dict[str, QComboBox] = {}
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(130)

    def show_document(self, document: ProgramDocument) -> None:
        tensors = input_tensors(replays(self._context).bound(document))
        if self._shown != (document, tensors):
            self._build(document, tensors)
        self.settings.refresh()

    def _build(self, document: ProgramDocument, tensors: list[Tensor]) -> None:
        self._shown = document, tensors
        page = QWidget()
        layout = QVBoxLayout(page)
        layout.setContentsMargins(8, 8, 8, 8)
        layout.setSpacing(3)
        layout.addWidget(plain_label("Inputs" if tensors else "No inputs", role="heading"))
        self.boxes = {tensor.name: self._box(document, tensor) for tensor in tensors}
        for tensor in tensors:
            layout.addWidget(ElidedLabel(f"{tensor.name}  {format_shape(tensor.shape)}", role="muted"))
            layout.addWidget(self.boxes[tensor.name])
        self.settings = RunSettings(self._context, document)
        layout.addWidget(self.settings)
        layout.addStretch()
        self.setWidget(page)

    def _box(self, document: ProgramDocument, tensor: Tensor) -> QComboBox:
        box = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        box.addItems(
            [AS_RECORDED, *_CHOICES] if tensor.slot in recorded_buffers(document.program) else _CHOICES
        )
        box.setCompleter(None)  # type: ignore[arg-type]  # or typing "ramp:0" would become "ramp:0:1"
        box.setEditText(replays(self._context).choices(document)[tensor.name])
        box.setToolTip(tooltip(_TIP))
        box.setAccessibleName(f"Input {tensor.name}")
        ignore_wheel(box)
        box.editTextChanged.connect(partial(self._typed, document, tensor.name))
        box.textActivated.connect(partial(self._picked, document, tensor.name))
        return box

    def _typed(self, document: ProgramDocument, name: str, text: str) -> None:
        if text != FROM_FILE:
            replays(self._context).choose(document, name, text)

    def _picked(self, document: ProgramDocument, name: str, text: str) -> None:
        if text == FROM_FILE:
            path = self._context.dialogs.ask_open_path(f"Input {name}", _FILES)
            if path is not None:
                replays(self._context).choose(document, name, str(path))
            if (
                document is self._context.program_document and name in self.boxes
            ):  # else the list is another's
                self.boxes[name].setEditText(replays(self._context).choices(document)[name])
