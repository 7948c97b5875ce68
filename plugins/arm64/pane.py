"""The ARM64 pane: a binary's code, which follows the selected trace event, beside its recovered fields."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QSplitter, QWidget

from plugins.arm64.binary import Binary, NeedsLoadAddress, open_binary, parse_address
from plugins.arm64.code_view import CodeView
from plugins.arm64.fields_view import FieldsView
from plugins.arm64.listing import Listing, list_access, list_code
from workbench.plugin_api import PaneContext, Progress
from workbench.plugin_api.widgets import Banner, ContentOrPlaceholder, control_bar, stack

_INVITATION = (
    "Open an ARM64 binary: ane.ko, a Mach-O file, or raw code. "
    "Then select an event of a trace to see the code that made it."
)


class Arm64Pane(QSplitter):
    def __init__(self, context: PaneContext) -> None:
        super().__init__(childrenCollapsible=False)
        self._context = context
        self._path: Path | None = None
        self.binary: Binary | None = None
        self._visited: list[int] = []
        self.code = CodeView()
        self.code.activated.connect(context.guarded(self._follow_branch))
        self.pages = ContentOrPlaceholder(self.code, _INVITATION)
        self.banner = Banner()
        self.open_button = context.button(
            "Open Binary…", "Open an ELF, Mach-O or raw ARM64 file", self._choose
        )
        self.back_button = context.button("Back", "Return from the branch that you followed", self._back)
        self.base = self._entry("Load address", "Where the image was when the trace was taken", self._load)
        self.base.setMaximumWidth(self.fontMetrics().horizontalAdvance("0x" + "0" * 18))
        self.place = self._entry("Function or address", "Go to name, name+0x10 or an address", self._go)
        self.fields = FieldsView(context, self._show_address)
        code_side = QWidget()
        stack(
            code_side,
            control_bar(self.place, self.back_button, self.base, self.open_button),
            self.banner,
            self.pages,
        )
        self.addWidget(code_side)
        self.addWidget(self.fields)
        self.setSizes([1000, 1000])
        self.setFocusProxy(self.open_button)
        context.on("selection", self._follow_event)
        self._use(None)
        match context.recall():
            case {"path": str(path), "base": str(base)} if Path(path).is_file():
                self._path = Path(path)
                self.base.setText(base)
                self._load()

    def _entry(self, hint: str, tip: str, on_return: Callable[[], None]) -> QLineEdit:
        entry = QLineEdit(placeholderText=hint)
        entry.setToolTip(f"{tip}; press Enter")
        entry.setAccessibleName(hint)
        entry.returnPressed.connect(self._context.guarded(on_return))
        return entry

    def _choose(self) -> None:
        if path := self._context.ask_open_path("Open an ARM64 Binary"):
            if self._path is not None and path != self._path:
                self.base.clear()
            self._path = path
            self._load()

    def _load(self) -> None:
        path, base = self._path, self.base.text().strip()
        if path is None:
            return

        def work(progress: Progress) -> Binary | None:
            try:
                return open_binary(path, parse_address(base) if base else None, "", progress)
            except NeedsLoadAddress:
                return None

        def opened(binary: Binary | None) -> None:
            self._use(binary)
            if binary is None:
                self.pages.show_placeholder(
                    f"{path.name} is neither ELF nor Mach-O. If it is raw code, type its load address above."
                )
                self.base.setFocus()
            else:
                self._context.remember({"path": str(path), "base": base})

        def failed(message: str) -> None:
            self._use(None)
            self.pages.show_placeholder(message)

        self._context.run(f"Reading {path.name}", work, opened, failed, replaces="binary")

    def _use(self, binary: Binary | None) -> None:
        self.binary, self._visited = binary, []
        self.fields.use_binary(binary)
        self.place.setEnabled(binary is not None)
        self.back_button.setEnabled(False)
        self.banner.say("")
        if binary is not None and self._context.access is not None:
            self._follow_event()
        elif binary is not None:
            self._show_address(binary.functions[0].address if binary.functions else binary.extent[0])

    def _follow_event(self) -> None:
        if access := self._context.access:
            self._show(lambda binary: list_access(binary, access))

    def _go(self) -> None:
        if place := self.place.text().strip():
            self._show(lambda binary: list_code(binary, binary.locate(place)))

    def _show_address(self, address: int) -> None:
        self._show(lambda binary: list_code(binary, address))

    def _follow_branch(self) -> None:
        assert self.code.listing is not None
        line = self.code.listing.lines[self.code.currentIndex().row()]
        if line.target is not None:
            self._visited.append(line.instruction.address)
            self._show_address(line.target)

    def _back(self) -> None:
        if self._visited:
            self._show_address(self._visited.pop())

    def _show(self, make: Callable[[Binary], Listing]) -> None:
        binary = self.binary
        if binary is None:
            return

        def show(listing: Listing) -> None:
            if binary is self.binary:
                self.code.show_listing(listing)
                self.pages.show_content()
                self.back_button.setEnabled(bool(self._visited))
                place = f"{binary.name}: {binary.describe(listing.address)}. {listing.remark}".strip(". ")
                self.banner.say(place, "warning" if listing.remark and listing.access is None else "info")

        def explain(message: str) -> None:
            self.banner.say("")
            self.pages.show_placeholder(message)

        self._context.run("Disassembling", lambda progress: make(binary), show, explain, replaces="listing")
