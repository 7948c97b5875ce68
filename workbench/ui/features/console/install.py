"""The Python console and the command palette: two ways to drive the window by typing."""

from PySide6.QtWidgets import QWidget

from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    def build_console() -> QWidget:
        from workbench.ui.features.console.pane import ConsolePane

        return ConsolePane(context)

    def show_palette() -> None:
        from workbench.ui.features.console.palette import CommandPalette

        CommandPalette(context).pop_up()

    tip = "Run Python on the open captures and the selection"
    pane = context.add_pane(
        "console", "Console", build_console, tip=tip, order=90, shortcut="Ctrl+`", menu="Tools"
    )
    pane.follows_tabs = False
    context.add_action(
        "tools.palette",
        "Command &Palette…",
        show_palette,
        menu="Tools",
        group=0,
        tip="Find any command by its name",
        shortcut="Ctrl+Shift+P",
    )
