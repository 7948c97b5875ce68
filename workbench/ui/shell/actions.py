"""Actions: one registration gives the menu entry, shortcut, tooltip, enabled state and toolbar button."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from PySide6.QtCore import QObject, QPoint, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QMainWindow,
    QMenu,
    QSizePolicy,
    QToolBar,
    QToolButton,
    QWidget,
    QWidgetAction,
)

from decoders.errors import WorkbenchError
from workbench.ui.shell.commands import ACTION_OF_COMMAND
from workbench.ui.widgets.command_buttons import answer_to
from workbench.ui.widgets.icons import fading
from workbench.ui.widgets.icons import icon as named_icon
from workbench.ui.widgets.text import tooltip

MENUS = ("&File", "&Edit", "&View", "&Go", "&Compare", "T&race", "Re&play", "&Notebook", "&Tools", "&Help")
TOOLBAR_SLOTS = ("file", "edit", "navigate", "target", "replay", "search")


_Subject = TypeVar("_Subject")


def applied_to(
    find: Callable[[], _Subject | None], run: Callable[[_Subject], object]
) -> Callable[[], object]:
    """An action's `run` that acts on what `find` gives at that moment, such as the tab in front."""
    return lambda: None if (subject := find()) is None else run(subject)


@dataclass(frozen=True)
class ActionEntry:
    """A registered action, as the command palette and the list of keys show it."""

    name: str
    menu: str
    action: QAction
    enabled: Callable[[], object] | None
    in_context_menu: bool

    @property
    def text(self) -> str:
        return self.action.text().replace("&&", "\0").replace("&", "").replace("\0", "&")

    @property
    def tip(self) -> str:
        return self.action.statusTip()

    @property
    def keys(self) -> str:
        return " or ".join(
            k.toString(QKeySequence.SequenceFormat.NativeText) for k in self.action.shortcuts()
        )


class Actions(QObject):
    """Every action of the window. `actions["file.open"]` is a QAction; iterating gives each `ActionEntry`."""

    def __init__(self, window: QMainWindow, report_error: Callable[[str, Exception], None]) -> None:
        super().__init__(window)
        self._window = window
        self._report_error = report_error
        self.last_run = ""
        """The name of the action that was started last."""
        self._entries: dict[str, ActionEntry] = {}
        self._menus: dict[str, QMenu] = {}
        self._groups: dict[str, list[tuple[int, QAction]]] = {}
        self._buttons: dict[str, list[tuple[tuple[int, int], QAction]]] = {}
        for title in MENUS:
            self._add_menu(title.replace("&", ""), window.menuBar().addMenu(title))
        self.toolbar = QToolBar("Toolbar", window, movable=False, iconSize=QSize(16, 16))
        self.toolbar.setObjectName("toolbar")
        self._slot_ends = {slot: self._end_slot(slot) for slot in TOOLBAR_SLOTS}
        self.toolbar.toggleViewAction().setVisible(False)
        window.addToolBar(self.toolbar)

    def __getitem__(self, name: str) -> QAction:
        return self._entries[name].action

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[ActionEntry]:
        return iter(tuple(self._entries.values()))

    def add(
        self,
        name: str,
        text: str,
        run: Callable[[], object],
        *,
        menu: str,
        tip: str,
        shortcut: str | Sequence[str] = (),
        group: int = 50,
        enabled: Callable[[], object] | None = None,
        icon: str = "",
        toolbar: str = "",
        checked: bool | None = None,
        context_menu: bool = False,
    ) -> QAction:
        """Register an action. A WorkbenchError from `run` is shown to the user.

        name: a stable id, such as "replay.run".
        menu: File, Edit, View, Go, Compare, Trace, Replay, Notebook, Tools or Help; or a submenu, as in
            "File/Export". Entries are sorted by `group`, with a line between groups.
        enabled: asked again whenever the selection, a document, the tab or the focus changes, and on
            `refresh()`. It must be quick.
        icon: a name from workbench/ui/art.
        toolbar: also put it in this one of `TOOLBAR_SLOTS`.
        checked: makes it a switch; `run` reads the returned action's `isChecked()`.
        context_menu: also offer it, while enabled, on a right-click on the selection.
        """
        if name in self._entries:
            raise ValueError(f"there is already an action called {name}")
        action = QAction(text, self._window)
        action.setObjectName(name)
        action.setMenuRole(QAction.MenuRole.NoRole)  # or macOS moves entries by guessing from their text
        action.setShortcuts(
            [QKeySequence(k) for k in ([shortcut] if isinstance(shortcut, str) else shortcut)]
        )
        entry = self._entries[name] = ActionEntry(name, menu, action, enabled, context_menu)
        in_menu = " > ".join([*menu.replace("&", "").split("/"), entry.text.rstrip("…")])
        answer_to(
            action, [in_menu, *(command for command, does in ACTION_OF_COMMAND.items() if does == name)]
        )
        action.setStatusTip(tip)
        action.setToolTip(tooltip(f"{tip} ({entry.keys})" if entry.keys else tip))
        if icon:
            action.setIcon(named_icon(icon))
        if checked is not None:
            action.setCheckable(True)
            action.setChecked(checked)
        action.triggered.connect(lambda: self._run(entry, run))
        self.menu(menu, group)
        self._place(menu, action, group)
        self._window.addAction(action)
        if toolbar:
            self._add_button(toolbar, action, icon, (list(self._menus).index(menu), group))
        return action

    def add_toolbar_widget(self, slot: str, widget: QWidget) -> QAction:
        """Put a widget in one of `TOOLBAR_SLOTS`, such as the target picker in "target"."""
        return self.toolbar.insertWidget(self._slot_ends[slot], widget)

    def menu(self, path: str, group: int = 50) -> QMenu:
        """The menu at `path`. A submenu is made when first asked for, in `group` of its parent."""
        if path not in self._menus:
            parent, _, title = path.rpartition("/")
            if not parent:
                raise ValueError(f"there is no {path} menu: choose from {', '.join(MENUS)}")
            self._add_menu(path, QMenu(title, self.menu(parent)))
            self._place(parent, self._menus[path].menuAction(), group)
        return self._menus[path]

    def context_menu(self, parent: QWidget) -> QMenu:
        """A new menu of what can be done to the selection. Add your own entries, then `popup` it."""
        self.refresh()
        menu = QMenu(parent, toolTipsVisible=True)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        offered = [entry for entry in self if entry.in_context_menu and entry.action.isEnabled()]
        for path in self._menus:
            menu.addActions([entry.action for entry in offered if entry.menu == path])
            menu.addSeparator()
        return menu

    def offer_context_menu(self, view: QAbstractScrollArea) -> None:
        """Have a right-click in `view` open `context_menu`."""
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(self._pop_up_context_menu)

    def _pop_up_context_menu(self, position: QPoint) -> None:
        view = self.sender()
        assert isinstance(view, QAbstractScrollArea)
        self.context_menu(view).popup(view.viewport().mapToGlobal(position))

    def refresh(self) -> None:
        """Ask every action whether it is enabled."""
        for entry in self:
            if entry.enabled is not None:
                entry.action.setEnabled(bool(entry.enabled()))

    def _run(self, entry: ActionEntry, run: Callable[[], object]) -> None:
        self.last_run = entry.name
        try:
            run()
        except (WorkbenchError, OSError) as error:
            self._report_error(entry.text.rstrip("…"), error)
        self.refresh()

    def _add_menu(self, path: str, menu: QMenu) -> None:
        menu.setToolTipsVisible(True)
        menu.menuAction().setVisible("/" in path)
        menu.aboutToShow.connect(self.refresh)
        self._menus[path], self._groups[path] = menu, []

    def _place(self, path: str, action: QAction, group: int) -> None:
        menu, placed = self._menus[path], self._groups[path]
        menu.menuAction().setVisible(True)
        additions = [action]
        if all(other != group for other, _ in placed):
            additions.insert(0, QAction(menu))
            additions[0].setSeparator(True)
        for addition in additions:
            index = bisect(placed, group, key=lambda pair: pair[0])
            if index < len(placed):
                menu.insertAction(placed[index][1], addition)
            else:
                menu.addAction(addition)
            placed.insert(index, (group, addition))

    def _end_slot(self, slot: str) -> QAction:
        if slot in ("file", "edit", "navigate"):
            return self.toolbar.addSeparator()
        gap = QWidget()
        gap.setMinimumWidth(4)
        if slot == "replay":
            gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        end = QWidgetAction(self.toolbar)
        end.setDefaultWidget(gap)
        self.toolbar.addAction(end)
        return end

    def _add_button(self, slot: str, action: QAction, icon: str, rank: tuple[int, int]) -> None:
        """Buttons are in the order of the menus, whichever feature comes first."""
        action.setIcon(fading(icon, self.toolbar.iconSize().width()))
        placed = self._buttons.setdefault(slot, [])
        index = bisect(placed, rank, key=lambda pair: pair[0])
        self.toolbar.insertAction(placed[index][1] if index < len(placed) else self._slot_ends[slot], action)
        placed.insert(index, (rank, action))
        button = self.toolbar.widgetForAction(action)
        if isinstance(button, QToolButton) and slot not in ("edit", "navigate"):
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            action.setIconText(" " + action.iconText().rstrip("…"))  # Qt leaves no gap after the icon
