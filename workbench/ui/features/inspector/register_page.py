"""One register: its bits, and the selected field's value, meaning and evidence."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from decoders.fields.bits import Bits
from decoders.fields.field import Register
from decoders.fields.values import format_value
from workbench.ui.features.inspector.facts import FactList, field_facts
from workbench.ui.features.program.value_editor import ValueEdit, choices, fill_choices, parse_typed
from workbench.ui.shell.context import Context
from workbench.ui.shell.editor import WHOLE_WORD, Editor
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.bit_strip import BitMark, BitStrip
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.facts import Facts
from workbench.ui.widgets.text import fixed_font, plain_label
from workbench.ui.widgets.wheel import ignore_wheel


class RegisterPage(QWidget):
    moved = Signal(object)
    """The user picked other bits: the new Selection."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._place = Selection()
        self.title = ElidedLabel(role="heading", cut=Qt.TextElideMode.ElideLeft)  # its block goes first
        self.address = plain_label(role="muted", selectable=True)
        self.word = ValueEdit()
        self.word.setAccessibleName("Register value")
        self.word.setFont(fixed_font())
        self.word.setFixedWidth(self.word.fontMetrics().horizontalAdvance("not written") + 18)
        self.strip = BitStrip()
        self.name = ElidedLabel(role="heading")
        self.choice = QComboBox()
        self.choice.setToolTip("Choose the field's value")
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        ignore_wheel(self.choice)
        self.value = ValueEdit()
        for editor in (self.choice, self.value):
            editor.setAccessibleName("Field value")
        self.fault = plain_label(role="error", wrap=True)
        self.facts = Facts()

        heading, line = QHBoxLayout(), QHBoxLayout()
        for widget in (self.title, self.address, self.word):
            heading.addWidget(widget, int(widget is self.title))
        for half in (self.name, self.choice, self.value):
            line.addWidget(half, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(heading)
        layout.addWidget(self.strip)
        layout.addLayout(line)
        layout.addWidget(self.fault)
        layout.addWidget(self.facts)

        self.strip.bits_selected.connect(self._select_bits)
        self.strip.flipped.connect(self._flip)
        self.choice.activated.connect(self._choose)
        for edit in (self.word, self.value):
            edit.returnPressed.connect(self._enter)
            edit.textEdited.connect(self._show_fault)

    def show_selection(self, place: Selection) -> None:
        self._place, register, word = place, self._register_of(place), place.current_word
        editable = place.program_document is not None and place.task is not None
        self.title.set_text(register.full_name)
        self.address.setText("" if register.name == str(register.key) else str(register.key))
        self.word.show_value(None, word)
        self.word.setPlaceholderText("not written" if editable else "no value")
        self.strip.show_word(register, word, edited_mask=place.edited_mask, editable=editable)
        self.strip.select(place.bits)
        marks: dict[int, BitMark] = {}
        for source in self._context.hooks.bit_marks:
            marks |= source(place)
        self.strip.set_marks(marks)

        field = place.field
        raw = None if field is None or word is None else field.extract(word)
        listed = editable and field is not None and bool(choices(field))
        self.name.set_text(field.name if field else str(place.bits or "").capitalize())
        self.name.setVisible(place.bits is not None)
        self.choice.setVisible(listed)
        self.value.setVisible(field is not None and not listed and (editable or raw is not None))
        for edit in (self.word, self.value):
            edit.setReadOnly(not editable)
        if field is not None and listed:
            fill_choices(self.choice, field, raw)
        elif field is not None:
            self.value.show_value(field, raw)
            if not editable:
                self.value.setText(format_value(field, raw))
        self.fault.hide()
        self.facts.show_facts(self._facts(register))

    def _register_of(self, place: Selection) -> Register:
        assert place.register is not None
        return self._context.table.register(place.generation, place.register)

    def _facts(self, register: Register) -> FactList:
        place, word, before = self._place, self._place.current_word, self._place.original_word
        bits, field = place.bits or WHOLE_WORD, place.field

        def text(word: int | None) -> str:
            raw = None if word is None else (word & bits.mask) >> bits.lsb
            return format_value(field, raw) if field else "not written" if raw is None else f"{raw:#x}"

        was = ("In the file", text(before) if place.edited_mask & bits.mask else "")
        if field is not None:
            raw = "" if word is None else f", raw {field.extract(word):#x}"
            return [was, ("Place", f"{bits}, {field.type}{raw}"), *field_facts(field)]
        if place.bits is not None:
            names = ", ".join(other.name for other in register.fields if other.mask & bits.mask)
            value = ("Value", "" if word is None else text(word))
            return [value, was, ("Meaning", f"Part of {names}" if names else "Not known: no field claims it")]
        if not register.fields:
            return [was, ("Meaning", "Not known: the field table has nothing at this address")]
        if word is None:
            return [was, ("Fields", ", ".join(other.name for other in register.fields))]
        unnamed = word & register.unknown_mask
        values = [(other.name, format_value(other, other.extract(word))) for other in register.fields]
        return [was, *values, ("Unnamed bits", f"{unnamed:#x}" if unnamed else "")]

    def _select_bits(self, bits: Bits) -> None:
        field = next((f for f in self._register_of(self._place).fields if (f.lsb, f.width) == bits), None)
        self.moved.emit(replace(self._place.with_bits(bits), field=field))

    def _set(self, bits: Bits, value: int) -> None:
        document, task, key = self._place.program_document, self._place.task, self._place.register
        if document is not None and task is not None and key is not None:
            self._context.shared(Editor).set_bits(document, task, key, bits, value)

    def _flip(self, bit: int) -> None:
        word, field = (self._place.current_word or 0) ^ 1 << bit, self._register_of(self._place).field_at(bit)
        bits = Bits(field.lsb, field.width) if field else Bits(bit, 1)
        self._set(bits, (word & bits.mask) >> bits.lsb)

    def _choose(self) -> None:
        assert self._place.bits is not None
        self._set(self._place.bits, int(self.choice.currentData()))

    def _enter(self) -> None:
        edit = self.sender()
        assert isinstance(edit, ValueEdit)
        if edit.text().strip() and not edit.fault and not edit.isReadOnly():
            bits = Bits(edit.field.lsb, edit.field.width) if edit.field else WHOLE_WORD
            self._set(bits, parse_typed(edit.field, edit.text()))

    def _show_fault(self) -> None:
        edit = self.sender()
        assert isinstance(edit, ValueEdit)
        edit.check()
        self.fault.setText(edit.fault)
        self.fault.setVisible(bool(edit.fault))
