"""The fields recovered from a binary, and accepting them."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from plugins.arm64.accepting import accept
from plugins.arm64.binary import Binary
from plugins.arm64.recover import HEADINGS, Accessor, recover
from workbench.plugin_api import PaneContext, RegisterKey, Space, counted
from workbench.plugin_api.widgets import ContentOrPlaceholder, TextTable, control_bar, stack

_INVITATION = "Recover Fields reads the binary's setters and getters, and lists the bits that each one moves."


class FieldsView(QWidget):
    def __init__(self, context: PaneContext, show_function: Callable[[int], None]) -> None:
        super().__init__()
        self._context, self._show_function = context, show_function
        self._binary: Binary | None = None
        self._accessors: list[Accessor] = []
        self._shown: list[Accessor] = []
        self._last_accepted: tuple[int, str] | None = (
            None  # an offset, and the register that it was said to be
        )
        self.table = TextTable(HEADINGS)
        self.table.setAccessibleName("Recovered fields")
        self.table.row_changed.connect(context.guarded(self._follow))
        self.filter = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.filter.setToolTip("Show only the functions with this in their name")
        self.filter.textChanged.connect(context.guarded(self._fill))
        self.recover_button = context.button(
            "Recover Fields", "Find fields from setters and getters", self._recover
        )
        self.field_button = context.button(
            "Accept as Field…",
            "Define the selected bits in a register, with this code as evidence",
            self._accept_field,
        )
        self.finding_button = context.button(
            "Accept as Finding",
            "Keep the selected result and its code in the notebook",
            lambda: self._accept(None),
        )
        self.pages = ContentOrPlaceholder(self.table, _INVITATION)
        stack(
            self,
            control_bar(self.filter, self.recover_button, self.field_button, self.finding_button),
            self.pages,
        )
        self.use_binary(None)

    def use_binary(self, binary: Binary | None) -> None:
        self._binary, self._accessors, self._last_accepted = binary, [], None
        self.recover_button.setEnabled(binary is not None)
        self._fill()
        self.pages.show_placeholder(_INVITATION)

    @property
    def _selected(self) -> Accessor | None:
        row = self.table.currentIndex().row()
        return self._shown[row] if 0 <= row < len(self._shown) else None

    def _recover(self) -> None:
        binary = self._binary
        assert binary is not None

        def show(accessors: list[Accessor]) -> None:
            if binary is self._binary:
                self._accessors = accessors
                self._fill()
                self.pages.show_placeholder(f"No function of {binary.name} is plainly a setter or a getter.")
                self.pages.show_content(bool(accessors))
                self._context.show_status(
                    f"Recovered {counted(len(accessors), 'accessor')} from {binary.name}"
                )

        self._context.run(
            "Recovering fields", lambda progress: recover(binary, None, progress), show, replaces="recover"
        )

    def _fill(self) -> None:
        wanted = self.filter.text().casefold()
        self._shown = [
            accessor for accessor in self._accessors if wanted in accessor.function.name.casefold()
        ]
        self.table.set_rows([accessor.cells() for accessor in self._shown])
        self._follow()

    def _follow(self) -> None:
        accessor = self._selected
        self.field_button.setEnabled(accessor is not None)
        self.finding_button.setEnabled(accessor is not None)
        if accessor is not None:
            self._show_function(accessor.function.address)

    def _accept_field(self) -> None:
        accessor = self._selected
        assert accessor is not None
        prompt = (
            f"Which register is the word at +{accessor.offset:#x}?\n"
            "A name or an address, as in PE.Cfg, 0x8800, H16:0x4500 or mmio:0x24000."
        )
        if register := self._context.ask_text(
            f"Accept {accessor.name}", prompt, self._likely_register(accessor)
        ):
            self._last_accepted = accessor.offset, register
            self._accept(register)

    def _likely_register(self, accessor: Accessor) -> str:
        """Words as a rule lie in the order of their registers, so the last answer suggests this one."""
        if self._last_accepted is None:
            return ""
        offset, register = self._last_accepted
        prefix, colon, place = register.rpartition(":")
        key = RegisterKey.parse(place)
        if key is None or key.space is Space.HEADER:
            return register if offset == accessor.offset else ""
        return f"{prefix}{colon}{key.address + accessor.offset - offset:#x}"

    def _accept(self, register: str | None) -> None:
        table, binary, accessor = self._context.table, self._binary, self._selected
        assert binary is not None and accessor is not None
        self._context.use_notebook(
            lambda notebook: accept(notebook, table, binary, accessor, register), self._context.show_status
        )
