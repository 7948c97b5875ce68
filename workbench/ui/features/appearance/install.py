"""The theme and the layout."""

from functools import partial

from PySide6.QtGui import QActionGroup

from workbench.ui.shell.context import Context

_THEMES = {"system": "Follow the system's theme", "light": "Use light colours", "dark": "Use dark colours"}


def install(context: Context) -> None:
    def choose(mode: str) -> None:
        context.theme.set_mode(mode)
        context.settings.setValue("theme", mode)

    def reset_layout() -> None:
        context.pane_memory.forget()
        context.panes.arrange()

    choices = QActionGroup(context)
    for mode, tip in _THEMES.items():
        action = context.add_action(
            f"theme.{mode}",
            f"&{mode.title()}",
            partial(choose, mode),
            menu="View/&Theme",
            group=90,
            tip=tip,
            checked=context.theme.mode == mode,
        )
        choices.addAction(action)
    tip = "Put the bottom panes away to make room, or bring them back"
    toggle = context.panes.toggle_bottom
    context.add_action(
        "view.bottom", "Hide or Show &Bottom Panes", toggle, menu="View", group=90, tip=tip, shortcut="Ctrl+J"
    )
    context.add_action(
        "view.enlarge",
        "&Enlarge or Shrink Bottom Panes",
        context.panes.enlarge_bottom,
        menu="View",
        group=90,
        tip="Give the bottom panes most of the window, or their usual height again",
        shortcut="Ctrl+Shift+J",
    )
    tip = "Put every pane back in its first place"
    context.add_action("view.reset", "Reset &Layout", reset_layout, menu="View", group=90, tip=tip)
