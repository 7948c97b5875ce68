"""The Help menu: the manual, samples, keys, and what this is."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from workbench.demo import SAMPLES
from workbench.ui.features.help.pages import FIRST_PAGE, page_about
from workbench.ui.shell.context import Context
from workbench.ui.shell.panes import Pane
from workbench.ui.shell.samples import open_samples


def install(context: Context) -> None:
    def show_keys() -> None:
        from workbench.ui.features.help.dialogs import KeysDialog

        KeysDialog(context).show()

    def show_about() -> None:
        from workbench.ui.features.help.dialogs import AboutDialog

        AboutDialog(context).show()

    for sample in SAMPLES:
        context.add_action(
            f"sample.{sample.file_name}",
            sample.title,
            partial(open_samples, context, sample.file_name),
            menu="File/Open Sa&mple",
            group=5,
            tip=f"Synthetic. {sample.description}",
        )
    manual = _ManualOpener(context)
    tip = "Open the manual at the page for the pane or tab that has the keyboard"
    context.add_action("help.manual", "&Manual", manual.open_for_focus, menu="Help", tip=tip, shortcut="F1")
    context.add_action(
        "help.keys", "&Keys", show_keys, menu="Help", tip="List the keyboard's shortcuts", shortcut="Shift+F1"
    )
    tip = "Show the version, the project file, and how far each chip generation is checked"
    about = context.add_action("help.about", "&About ANE Workbench", show_about, menu="Help", tip=tip)
    about.setMenuRole(about.MenuRole.AboutRole)


class _ManualOpener(QObject):
    """A dialog keeps the window's keys from the window, so each is given an F1 of its own."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._give_key)

    def open_for_focus(self) -> None:
        self._open(self._context.window, self._page_for_focus())

    def _page_for_focus(self) -> str:
        tabs = self._context.tabs
        panes = (f"pane.{each.objectName()}" for each in tabs.around_focus() if isinstance(each, Pane))
        return next(filter(None, map(page_about, [*panes, f"tab.{tabs.front_kind_name()}"])), FIRST_PAGE)

    def _give_key(self, _: QWidget | None, focus: QWidget | None) -> None:
        dialog, window = focus.window() if focus else None, self._context.window
        if (
            isinstance(dialog, QDialog)
            and dialog.parent() is window
            and not dialog.findChild(QShortcut, "help")
        ):
            page = page_about(self._context.actions.last_run) or self._page_for_focus()
            key = QShortcut(QKeySequence("F1"), dialog)
            key.setObjectName("help")
            key.activated.connect(partial(self._open, dialog if dialog.isModal() else window, page))

    def _open(self, parent: QWidget, page: str) -> None:
        from workbench.ui.features.help.manual import Manual

        shown = (each for each in parent.children() if isinstance(each, Manual) and each.isVisible())
        manual = next(shown, None) or Manual(parent, self._context.theme)
        manual.show()
        manual.turn_to(page)
        manual.raise_()
        manual.activateWindow()
