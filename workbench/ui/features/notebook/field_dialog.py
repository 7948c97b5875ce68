"""Naming bits, and renaming or correcting a field."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QDialogButtonBox, QPlainTextEdit, QSpinBox

from decoders.errors import WorkbenchError
from decoders.fields.field import EVIDENCE, FIELD_TYPES, Field, Space
from decoders.fields.table import FieldTable
from workbench.notebook.entries.anchors import bit_range
from workbench.notebook.entries.definitions import Definition, parse_values
from workbench.ui.features.notebook.controls import choice, line_edit, side_by_side, tipped
from workbench.ui.features.notebook.form import Form, cited_numbers, cites_edit
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets import text

if TYPE_CHECKING:
    from workbench.notebook.project import Project


class FieldDialog(Form):
    """It says at once why the field would be refused. `field` is a draft unless `exists`."""

    def __init__(self, context: Context, field: Field, *, exists: bool, cites: Sequence[int] = ()) -> None:
        super().__init__(
            context, "Edit Field" if exists else "Name These Bits", "Save" if exists else "Define"
        )
        self._field, self._exists = field, exists
        self._own = own = context.table.own_field(field) if exists else None
        self._built_in = field.original if own else (field.original or field) if exists else None
        register = context.table.register(field.generation, field.register_key)
        self.name = line_edit(field.name, "Letters, digits and underscores", "The field's own name")
        self.lsb = tipped(QSpinBox(maximum=31, value=field.lsb, prefix="from bit "), "Its lowest bit")
        self.bits = tipped(
            QSpinBox(minimum=1, maximum=32, value=field.width, prefix="width "), "How many bits"
        )
        self.type = choice(FIELD_TYPES, "How its raw number is shown", field.type)
        self.values = QPlainTextEdit("\n".join(f"{number} = {name}" for number, name in field.values))
        self.values.setPlaceholderText("For an enum, one a line: 0 = off")
        self.values.setTabChangesFocus(True)
        self.values.setFixedHeight(7 * self.fontMetrics().height())
        self.meaning = line_edit(field.meaning, "What it does", "Shown wherever the field is")
        self.evidence = choice(EVIDENCE, "How well it is known", field.evidence)
        sources = ", ".join(source.strip() for source in field.sources)
        self.sources = line_edit(sources, "Captures, repositories or people", "Separate them with commas")
        self.cites = cites_edit(list(cites))
        place = f"{register.full_name}  ({field.generation}, {field.register_key})"
        self.rows.addRow("Register", text.plain_label(place, role="heading"))
        if was := self._built_in:
            kept = f"{was.name}, bits {bit_range(was.lsb, was.width)}. It is kept, and answers to that name."
            self.rows.addRow(
                "Imported as" if was.space is Space.PHYSICAL else "Built in as",
                text.plain_label(kept, role="muted"),
            )
        for label, widget in (
            ("&Name", self.name),
            ("&Bits", side_by_side(self.lsb, self.bits)),
            ("&Type", self.type),
            ("&Values", self.values),
            ("&Meaning", self.meaning),
            ("&Evidence", self.evidence),
            ("S&ources", self.sources),
            ("C&ites", self.cites),
        ):
            self.rows.addRow(label, widget)
        if own:
            verb = "Back to Built-in" if field.original else "Remove"
            self.remove_button = self.buttons.addButton(verb, QDialogButtonBox.ButtonRole.ResetRole)
            self.remove_button.setToolTip("Notebook > Undo Delete brings it back")
            self.remove_button.clicked.connect(self._remove)
        self._at_first = self._parts()
        self.values.textChanged.connect(self._choose_enum)
        for signal in (self.name.textChanged, self.values.textChanged, self.type.currentIndexChanged):
            signal.connect(self._check)
        for box in (self.lsb, self.bits):
            box.valueChanged.connect(self._check)
            box.valueChanged.connect(self._regrade)
        self._check()
        self.name.setFocus()
        self.name.selectAll()

    def change(self) -> Callable[[Project], Field]:
        field, parts, cites = self._field, self._parts(), cited_numbers(self.cites)
        if not self._exists:
            return lambda project: project.fields.define(replace(field, **parts), cites=cites)
        changes = {key: value for key, value in parts.items() if value != self._at_first[key]}
        if changes.keys() & {"lsb", "width"}:
            changes["evidence"] = parts["evidence"]
        return lambda project: (
            project.fields.correct(field, cites=cites, **changes) if changes or cites else field
        )

    def saved(self, result: Field) -> None:
        self.context.show_status(f"{result.full_name} now shows in every capture")
        super().saved(result)

    def _parts(self) -> dict[str, Any]:
        return {
            "name": self.name.text().strip(),
            "lsb": self.lsb.value(),
            "width": self.bits.value(),
            "type": self.type.currentText(),
            "values": parse_values(self.values.toPlainText()),
            "meaning": self.meaning.text().strip(),
            "evidence": self.evidence.currentText(),
            "sources": tuple(filter(None, map(str.strip, self.sources.text().split(",")))),
        }

    def _check(self) -> None:
        fault, named = "", bool(self.name.text().strip())
        try:
            field = replace(self._field, **self._parts(), original=self._built_in)
            field = field if named else replace(field, name="unnamed")
            Definition.of(field).check()
            table = self.context.table
            if not self._exists:
                table.check_free(field)
            FieldTable().with_fields([*(item for item in table.additions if item != self._own), field])
        except WorkbenchError as error:
            fault = str(error)
        self.fault.say(fault, "error")
        self.save_button.setEnabled(named and not fault)

    def _regrade(self) -> None:
        """A built-in field's evidence is for its own bits."""
        if self._built_in and not self._own:
            moved = (self.lsb.value(), self.bits.value()) != (self._field.lsb, self._field.width)
            self.evidence.setCurrentText("inferred" if moved else self._field.evidence)

    def _choose_enum(self) -> None:
        if self.values.toPlainText().strip() and self.type.currentText() in ("uint", "bool"):
            self.type.setCurrentText("enum")

    def _remove(self) -> None:
        state, field = self.context.shared(NotebookState), self._field
        self.accept()
        state.write(
            "Removing the field", lambda p: p.fields.remove(field), lambda e: state.deleted.append(e.id)
        )


def define_field(context: Context, draft: Field, *, cites: Sequence[int] = ()) -> FieldDialog:
    """Open the dialog, filled in from `draft`. Its block and register names may be empty."""
    dialog = FieldDialog(context, draft, exists=False, cites=cites)
    dialog.open()
    return dialog


def edit_field(context: Context, field: Field) -> FieldDialog:
    dialog = FieldDialog(context, field, exists=True)
    dialog.open()
    return dialog


def name_selection(context: Context, selection: Selection) -> FieldDialog:
    """Edit the selected field, or name the selected bits; of a whole register, its lowest unnamed bits."""
    if selection.field is not None:
        return edit_field(context, selection.field)
    assert selection.register is not None
    if selection.bits is not None:
        lsb, width = selection.bits
    else:
        free = f"{context.table.register(selection.generation, selection.register).unknown_mask:b}"[::-1]
        lsb = max(free.find("1"), 0)
        width = max(len(free[lsb:].partition("0")[0]), 1)
    field_type = "bool" if width == 1 else "uint"
    return define_field(
        context, Field(selection.generation, *selection.register, "", "", "", lsb, width, field_type)
    )
