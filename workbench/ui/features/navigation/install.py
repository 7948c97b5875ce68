"""Keys that every view shares, and moving between places and tabs."""

from functools import partial

from workbench.ui.shell.context import Context

# The method that a view may have (see shell.tabs), then the action's text, menu, group, keys and tip.
_ROUTED = (
    ("copy_selection", "&Copy", "Edit", 20, ["Ctrl+C"], "Copy the selected rows or bytes as text"),
    ("start_find", "&Find…", "Edit", 80, ["Ctrl+F"], "Filter or search this view"),
    ("find_next", "Find &Next", "Edit", 80, ["F3"], "Go to the next match"),
    ("find_previous", "Find Pre&vious", "Edit", 80, ["Shift+F3"], "Go to the previous match"),
    ("go_to", "&Go To…", "Go", 20, ["Ctrl+G", "G"], "Go to a task, event, field or offset"),
    ("next_change", "&Next Change", "Go", 30, ["Ctrl+]"], "Go to the next difference or differing value"),
    (
        "previous_change",
        "&Previous Change",
        "Go",
        30,
        ["Ctrl+["],
        "Go to the previous difference or differing value",
    ),
)


def install(context: Context) -> None:
    tabs = context.tabs

    def route(method: str) -> None:
        if handler := tabs.key_handler(method):
            handler()

    for method, text, menu, group, keys, tip in _ROUTED:
        context.add_action(
            f"view.{method}",
            text,
            partial(route, method),
            menu=menu,
            group=group,
            tip=tip,
            shortcut=keys,
            enabled=partial(tabs.key_handler, method),
            context_menu=method == "copy_selection",
        )

    def step(forward: bool) -> None:
        context.show_selection(context.selection.step(forward=forward))

    for name, forward, keys, tip in (
        ("back", False, ["Alt+Left"], "Go back to where you were before the last jump"),
        ("forward", True, ["Alt+Right"], "Go forward again"),
    ):
        context.add_action(
            f"go.{name}",
            f"&{name.title()}",
            partial(step, forward),
            menu="Go",
            group=10,
            tip=tip,
            shortcut=keys,
            icon=name,
            toolbar="navigate",
            enabled=partial(context.selection.can_step, forward=forward),
        )

    def turn(places: int) -> None:
        tabs.setCurrentIndex((tabs.currentIndex() + places) % tabs.count())

    for name, places, key in (("next", 1, "Ctrl+PgDown"), ("previous", -1, "Ctrl+PgUp")):
        context.add_action(
            f"go.{name}_tab",
            f"{name.title()} Tab",
            partial(turn, places),
            menu="Go",
            group=90,
            tip=f"Show the {name} tab",
            shortcut=key,
            enabled=lambda: tabs.count() > 1,
        )
