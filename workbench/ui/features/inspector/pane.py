"""The inspector: the selection in detail, then the sections that other features add."""

from __future__ import annotations

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from workbench.ui.features.inspector.facts import describe, program_facts
from workbench.ui.features.inspector.register_page import RegisterPage
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document
from workbench.ui.shell.hooks import InspectorSection
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.facts import Facts
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.text import plain_label

_MARGIN = 10


class Inspector(ContentOrPlaceholder):
    def __init__(self, context: Context) -> None:
        scroller = QScrollArea(widgetResizable=True)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        super().__init__(scroller, "Select a field or an event to see its bits, meaning and evidence.")
        self._context = context
        self._pinned: Selection | None = None
        self.pin_notice = Banner()
        self.register = RegisterPage(context)
        self.register.moved.connect(self._move)
        self.title = ElidedLabel(role="heading")
        self.facts, self.file_facts = Facts(), Facts()
        self._sections: dict[InspectorSection, QWidget] = {}
        self._file = InspectorSection("File", lambda: self.file_facts, _is_bare_task, 90)
        page = QWidget()
        page.setProperty("role", "page")
        self._layout = QVBoxLayout(page)
        self._layout.setContentsMargins(_MARGIN, _MARGIN - 2, _MARGIN, _MARGIN)
        for widget in (self.pin_notice, self.register, self.title, self.facts):
            self._layout.addWidget(widget)
        self._layout.addStretch(1)
        scroller.setWidget(page)
        changes = context.documents.changed, context.hooks.marks_changed, context.table_changed
        for signal in (context.selection.changed, *changes):
            signal.connect(self._refresh)
        context.documents.removed.connect(self._let_go)
        self._refresh()

    def pin(self, pinned: bool) -> None:
        """Stay on what is selected now, while the other panes move on."""
        self._pinned = self._context.selection.current if pinned else None
        self._refresh()

    def _let_go(self, document: Document) -> None:
        if self._pinned is not None and self._pinned.document is document:
            self._context.actions["inspector.pin"].trigger()

    def _move(self, place: Selection) -> None:
        if self._pinned is None:
            self._context.selection.select(place, self)
        else:
            self._pinned = place
            self._refresh()

    def _refresh(self) -> None:
        place = (self._pinned or self._context.selection.current).within_program()
        self.pin_notice.say(f"Pinned to {place}" if self._pinned else "")
        self.show_content(place.document is not None or place.register is not None)
        in_register = place.register is not None and place.tensor is None
        self.register.setVisible(in_register)
        self.title.setVisible(not in_register)
        self.facts.setVisible(not in_register)
        self.setFocusProxy(self.register.strip if in_register else self.content)
        if in_register:
            self.register.show_selection(place)
        elif place.document is not None:
            title, facts = describe(place)
            self.title.set_text(title)
            self.facts.show_facts(facts)
        if place.program_document is not None and _is_bare_task(place):
            self.file_facts.show_facts(program_facts(place.program_document))
        if self._show_sections(place, build=False):
            self._context.jobs.in_steps(self._build_sections())

    def _build_sections(self) -> Iterator[bool]:
        yield True  # in a frame of their own
        self._show_sections(self._context.selection.current.within_program(), build=True)

    def _show_sections(self, place: Selection, *, build: bool) -> bool:
        """Whether a section is wanted that has not been built."""
        missing = False
        sections = sorted([*self._context.hooks.inspector_sections, self._file], key=lambda each: each.order)
        position = self._layout.indexOf(self.facts) + 1
        for section in sections:
            # A section follows the selection by itself, so it would be about something else.
            wanted = bool(section.applies(place)) and self._pinned is None
            if wanted and section not in self._sections and build:
                self._sections[section] = self._framed(section)
                self._layout.insertWidget(position, self._sections[section])
            if section in self._sections:
                self._sections[section].setVisible(wanted)
                position += 1
            missing |= wanted and section not in self._sections
        return missing

    def _framed(self, section: InspectorSection) -> QWidget:
        frame = QFrame()
        frame.setProperty("role", "section")
        layout = QVBoxLayout(frame)
        layout.setContentsMargins(0, 8, 0, 0)
        layout.addWidget(plain_label(section.title, role="heading"))
        try:
            layout.addWidget(section.build())
        except Exception as error:  # said once, and not again at each move of the selection
            layout.addWidget(plain_label("This section could not start.", role="error"))
            self._context.show_error(f"The inspector's {section.title} section could not start", error)
        return frame


def _is_bare_task(place: Selection) -> bool:
    finer = place.register or place.byte_range or place.tensor
    return place.program_document is not None and place.task is not None and not finer
