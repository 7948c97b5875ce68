"""The widget in which a field's value is changed, in the tree and in the inspector."""

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from decoders.fields.field import WORD_MASK, Field, FieldError
from decoders.fields.values import format_raw, format_value, meaning_of, parse_integer, parse_value
from workbench.ui.widgets.text import tooltip

_MOST_LISTED_BITS = 4


def choices(field: Field) -> list[int]:
    """The values that a drop-down offers, unnamed codes included; or none, if the value is typed."""
    if not field.values and field.type != "bool":
        return []
    if field.width <= _MOST_LISTED_BITS:
        return list(range(field.max_value + 1))
    return [raw for raw, _ in field.values]


def fill_choices(box: QComboBox, field: Field, raw: int | None) -> None:
    box.clear()
    for choice in sorted({*choices(field), *([] if raw is None else [raw])}):
        box.addItem(format_value(field, choice), str(choice))
    box.setPlaceholderText("not written")
    box.setCurrentIndex(box.findData(str(raw)))


def typed_form(field: Field | None, raw: int | None) -> str:
    """The text that an editor starts with. Read back, it is `raw` exactly."""
    if raw is None:
        return ""
    if field is None:
        return f"{raw:#010x}"
    meaning = meaning_of(field, raw)
    try:
        if meaning and not field.values and parse_value(field, meaning) == raw:
            return meaning
    except FieldError:
        pass
    return f"{raw:#x}" if field.type.startswith("fp") else format_raw(field, raw)


def range_hint(field: Field) -> str:
    if field.type.startswith("fp"):
        return f"An {field.type} number such as 0.5, or its bits as 0x…"
    if field.type == "int":
        return f"{-(1 << field.width - 1)} to {field.max_value >> 1}"
    counts = f"0 to {field.max_value:,}"
    return f"{counts} units of {field.unit} bytes, or “128 bytes”" if field.unit > 1 else counts


def parse_typed(field: Field | None, text: str) -> int:
    """What the user typed for a field, or for a whole word. Raises FieldError if it does not fit."""
    if field is not None:
        return parse_value(field, text)
    word = parse_integer(text)
    if word is None or not 0 <= word <= WORD_MASK:
        raise FieldError(f"a register takes a number from 0 to {WORD_MASK:#x}, not {text!r}")
    return word


class ValueEdit(QLineEdit):
    """A line that turns red, and says why in `fault`, while its text does not fit the field."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent, placeholderText="not written")
        self.field: Field | None = None
        self.fault = ""
        self.textChanged.connect(self.check)

    def show_value(self, field: Field | None, raw: int | None) -> None:
        self.field = field
        self.setText(typed_form(field, raw))
        self.check()

    def check(self) -> None:
        try:
            self.fault = ""
            if self.text().strip() and not self.isReadOnly():
                parse_typed(self.field, self.text())
        except FieldError as error:
            self.fault = str(error)
        self.setToolTip(tooltip(self.fault or (range_hint(self.field) if self.field else "The whole word")))
        if bool(self.property("invalid")) != bool(self.fault):
            self.setProperty("invalid", bool(self.fault))
            self.style().polish(self)
