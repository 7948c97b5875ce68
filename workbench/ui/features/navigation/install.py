"""Keys that every view shares, and moving between places and tabs."""

# Protocols are passed here to be checked against, and are never called.
# mypy: disable-error-code="type-abstract"

from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

from workbench.ui.shell.abilities import Copies, Finds, GoesTo, StepsThroughChanges, StepsThroughMatches
from workbench.ui.shell.actions import applied_to
from workbench.ui.shell.context import Context

_Able = TypeVar("_Able")


def install(context: Context) -> None:
    _add_shared_keys(context)
    _add_moves(context)


def _add_shared_keys(context: Context) -> None:
    def add(
        name: str,
        text: str,
        ability: type[_Able],
        run: Callable[[_Able], object],
        place: tuple[str, int],
        keys: list[str],
        tip: str,
    ) -> None:
        def nearest() -> _Able | None:
            # This runs at every move of the selection, and only the answer for a class is cached.
            able = (widget for widget in context.tabs.around_focus() if issubclass(type(widget), ability))
            return cast(_Able | None, next(able, None))

        menu, group = place
        context.add_action(
            f"view.{name}",
            text,
            applied_to(nearest, run),
            menu=menu,
            group=group,
            tip=tip,
            shortcut=keys,
            enabled=nearest,
            context_menu=ability is Copies,
        )

    copying, finding, going, stepping = ("Edit", 20), ("Edit", 80), ("Go", 20), ("Go", 30)
    tip = "Copy the selected rows or bytes as text"
    add("copy_selection", "&Copy", Copies, lambda view: view.copy_selection(), copying, ["Ctrl+C"], tip)
    tip = "Filter or search this view"
    add("start_find", "&Find…", Finds, lambda view: view.start_find(), finding, ["Ctrl+F"], tip)
    tip = "Go to the next match"
    add("find_next", "Find &Next", StepsThroughMatches, lambda view: view.find_next(), finding, ["F3"], tip)
    tip = "Go to the previous match"
    add(
        "find_previous",
        "Find Pre&vious",
        StepsThroughMatches,
        lambda view: view.find_previous(),
        finding,
        ["Shift+F3"],
        tip,
    )
    tip = "Go to a task, event, field or offset"
    add("go_to", "&Go To…", GoesTo, lambda view: view.go_to(), going, ["Ctrl+G", "G"], tip)
    tip = "Go to the next difference or differing value"
    add(
        "next_change",
        "&Next Change",
        StepsThroughChanges,
        lambda view: view.next_change(),
        stepping,
        ["Ctrl+]"],
        tip,
    )
    tip = "Go to the previous difference or differing value"
    add(
        "previous_change",
        "&Previous Change",
        StepsThroughChanges,
        lambda view: view.previous_change(),
        stepping,
        ["Ctrl+["],
        tip,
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
