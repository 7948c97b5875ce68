"""Keys that every view shares, and moving between places and tabs."""

from collections.abc import Callable, Iterable
from functools import partial

from workbench.ui.shell.abilities import Copies, Finds, GoesTo, StepsThroughChanges, StepsThroughMatches
from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    _add_shared_keys(context)
    _add_moves(context)


def _add_shared_keys(context: Context) -> None:
    def add(
        name: str,
        text: str,
        handlers: Callable[[], Iterable[Callable[[], object]]],
        place: tuple[str, int],
        keys: list[str],
        tip: str,
    ) -> None:
        def nearest() -> Callable[[], object] | None:
            return next(iter(handlers()), None)

        menu, group = place
        context.add_action(
            f"view.{name}",
            text,
            lambda: (handler := nearest()) and handler(),
            menu=menu,
            group=group,
            tip=tip,
            shortcut=keys,
            enabled=nearest,
            context_menu=place == copying,
        )

    around = context.tabs.around_focus
    copying, finding, going, stepping = ("Edit", 20), ("Edit", 80), ("Go", 20), ("Go", 30)
    add(
        "copy_selection",
        "&Copy",
        lambda: (w.copy_selection for w in around() if isinstance(w, Copies)),
        copying,
        ["Ctrl+C"],
        "Copy the selected rows or bytes as text",
    )
    add(
        "start_find",
        "&Find…",
        lambda: (w.start_find for w in around() if isinstance(w, Finds)),
        finding,
        ["Ctrl+F"],
        "Filter or search this view",
    )
    add(
        "find_next",
        "Find &Next",
        lambda: (w.find_next for w in around() if isinstance(w, StepsThroughMatches)),
        finding,
        ["F3"],
        "Go to the next match",
    )
    add(
        "find_previous",
        "Find Pre&vious",
        lambda: (w.find_previous for w in around() if isinstance(w, StepsThroughMatches)),
        finding,
        ["Shift+F3"],
        "Go to the previous match",
    )
    add(
        "go_to",
        "&Go To…",
        lambda: (w.go_to for w in around() if isinstance(w, GoesTo)),
        going,
        ["Ctrl+G", "G"],
        "Go to a task, event, field or offset",
    )
    add(
        "next_change",
        "&Next Change",
        lambda: (w.next_change for w in around() if isinstance(w, StepsThroughChanges)),
        stepping,
        ["Ctrl+]"],
        "Go to the next difference or differing value",
    )
    add(
        "previous_change",
        "&Previous Change",
        lambda: (w.previous_change for w in around() if isinstance(w, StepsThroughChanges)),
        stepping,
        ["Ctrl+["],
        "Go to the previous difference or differing value",
    )


def _add_moves(context: Context) -> None:
    tabs = context.tabs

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
