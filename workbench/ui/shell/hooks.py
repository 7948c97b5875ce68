"""Places where one feature adds to what another shows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QWidget

from workbench.ui.shell.documents import Document, Origin
from workbench.ui.shell.selection import Selection

if TYPE_CHECKING:
    from workbench.ui.widgets.bit_strip import BitMark

OnOpen = Callable[[Document], object]


@dataclass(frozen=True)
class InspectorSection:
    title: str
    build: Callable[[], QWidget]
    applies: Callable[[Selection], object]
    order: int


class Hooks(QObject):
    marks_changed = Signal()
    """Emit this when `count_notes` or a source of bit marks would answer differently."""
    sweep_wanted = Signal(object, object, object, object)
    """Run a kept sweep again: its document, cases and inputs, and its target or None for the toolbar's."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.inspector_sections: list[InspectorSection] = []
        self.bit_marks: list[Callable[[Selection], Mapping[int, BitMark]]] = []
        """Append `marks(selection) -> {bit: BitMark}` to paint outcomes on the inspector's strip."""
        self.count_notes: Callable[[Selection], int] = lambda selection: 0
        """Set by the notebook. Views ask it for each visible task, register and field, as they paint."""
        self.compare: Callable[[Document, Document], object] | None = None
        """Set by the diff feature: opens a comparison of two documents."""
        self.take_drop: Callable[[QDropEvent], object] = lambda event: None
        """Set by the files feature: it is given what is dragged onto the window, and then what is dropped."""
        self.open_model: Callable[[Origin, OnOpen | None], object] | None = None
        """Set by the Core ML feature: compiles a model that was opened like a capture, and opens that."""
        self.follow: Callable[[Origin, str, OnOpen | None], object] | None = None
        """Set by the trace feature: opens a pipe or a growing log, without holding up other captures."""

    def add_inspector_section(
        self,
        title: str,
        build: Callable[[], QWidget],
        *,
        applies: Callable[[Selection], object] = lambda selection: selection.document,
        order: int = 50,
    ) -> None:
        """Add a section to the inspector, shown while `applies(selection)`. Call it from `install`.

        The widget is built when first needed, starts from the current selection and follows it itself.
        """
        self.inspector_sections.append(InspectorSection(title, build, applies, order))
