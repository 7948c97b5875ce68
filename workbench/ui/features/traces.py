"""The browser of register traces: its tab, its two panes and the Trace menu."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QWidget

from decoders.wording import counted
from workbench.ui.context import Context
from workbench.ui.documents import Document

if TYPE_CHECKING:
    from workbench.ui.trace.view import TraceView

_SWITCHES = (
    (
        "fold",
        "&Fold Polling Loops",
        True,
        "Ctrl+Shift+F",
        "Show each polling loop as one row; Space opens one",
    ),
    ("timeline", "Show &Timeline", True, "", "Show each block's accesses along the whole trace"),
    (
        "original",
        "Show &Original Line",
        False,
        "O",
        "Show the line of the log that the selected event came from",
    ),
)


def install(context: Context) -> None:
    def build(document: Document) -> QWidget:
        from workbench.ui.trace.view import TraceView

        if "replay" in context.panes and not context.documents.programs():
            if not context.panes["replay"].visibleRegion().isEmpty():  # it has nothing to show for a trace
                context.panes["submits"].present()
        return TraceView(context, document)

    def pane(name: str) -> QWidget:
        return getattr(import_module("workbench.ui.trace.panes"), name)(context)

    def has_tasks() -> bool:
        document = context.document
        return bool(
            context.program_document or (document and getattr(document.capture, "kind", "") == "recording")
        )

    context.add_view("Trace", build, icon="trace", describe=lambda trace: counted(len(trace), "event"))
    for name, tip in (
        ("Submits", "List a trace's submits, with their slot tables and how they ended"),
        ("Registers", "Show every register's value at the selected event"),
    ):
        context.add_pane(
            name.lower(), name, partial(pane, f"{name}Pane"), tip=tip, order=70, shown=False, menu="Trace"
        )
    context.add_action(
        "trace.open",
        "Show Program as T&race",
        lambda: _commands().show_as_trace(context),
        menu="Trace",
        group=5,
        shortcut="Ctrl+T",
        tip="List the register writes of a program or a recorded submit, to filter and plot them",
        enabled=has_tasks,
    )
    for name, text, default, keys, tip in _SWITCHES:
        checked = bool(context.settings.value(f"traces/{name}", default, bool))
        action = context.add_action(
            f"trace.{name}",
            text,
            lambda: None,
            menu="Trace",
            group=30,
            shortcut=keys,
            tip=tip,
            checked=checked,
            enabled=partial(_front, context),
        )
        action.toggled.connect(partial(context.settings.setValue, f"traces/{name}"))
    _add_view_actions(context)


def _commands() -> Any:
    return import_module("workbench.ui.trace.commands")


def _front(context: Context) -> TraceView | None:
    """The tab in front, if it shows a trace's rows."""
    view: Any = context.tabs.currentWidget()
    return view if type(view).__name__ == "TraceView" and view.table.rows is not None else None


def _add_view_actions(context: Context) -> None:
    def add(
        name: str,
        text: str,
        run: Callable[[Any], object],
        tip: str,
        when: Callable[[Any], object] = bool,
        **options: Any,
    ) -> None:
        def enabled() -> object:
            return (view := _front(context)) and when(view)

        context.add_action(
            f"trace.{name}",
            text,
            lambda: run(_front(context)),
            menu="Trace",
            tip=tip,
            enabled=enabled,
            **options,
        )

    def on_event(view: TraceView) -> object:
        return view.current_event

    def whole(view: TraceView) -> bool:
        return not view.trace.partial

    def has_timeline(view: TraceView) -> object:
        return view.timeline and view.timeline.isVisible()

    tip = "Filter to every access to this register; again, show all events"
    add(
        "accesses",
        "&All Accesses to Register",
        lambda view: _commands().show_accesses(view),
        tip,
        on_event,
        group=40,
        shortcut="X",
        context_menu=True,
    )
    for word, step, bracket, arrow in (("Next", 1, "]", "Ctrl+Down"), ("Previous", -1, "[", "Ctrl+Up")):
        lower = word.lower()
        add(
            f"{lower}_access",
            f"{word} Access to Register",
            partial(lambda step, view: view.moves.to_access(step), step),
            f"Go to the {lower} access to this register",
            on_event,
            group=40,
            shortcut=bracket,
        )
        add(
            f"{lower}_submit",
            f"{word} Submit",
            partial(lambda step, view: view.moves.step_submit(step), step),
            f"Go to the {lower} submit",
            lambda view: view.browsing.study,
            group=45,
            shortcut=arrow,
        )
    tip = "Plot the selected field, or the register's value, over the trace"
    add(
        "plot",
        "&Plot Selection",
        lambda view: _commands().plot_selection(view),
        tip,
        on_event,
        shortcut="P",
        icon="chart",
    )
    add(
        "plot_any",
        "Plot Fie&ld…",
        lambda view: _commands().plot_any(view),
        "Choose any field to plot over the trace",
        lambda view: view.browsing.study,
    )
    add(
        "unplot",
        "Remove Plot",
        lambda view: view.timeline.show_series(None),
        "Take the plot away",
        lambda view: view.timeline and view.timeline.series,
        shortcut="Shift+P",
        context_menu=True,
    )
    for name, text, factor, keys in (
        ("in", "Zoom In", 4, ["+", "="]),
        ("out", "Zoom Out", 0.25, ["-"]),
        ("all", "Whole Trace", 0, ["0"]),
    ):
        tip = (
            "Show the whole trace on the timeline"
            if not factor
            else f"Zoom the timeline {name} around the selected event"
        )
        add(
            f"zoom_{name}",
            text,
            partial(lambda factor, view: view.timeline.zoom(factor), factor),
            tip,
            has_timeline,
            group=60,
            shortcut=keys,
        )
    tip = "Say where the ANE lies in this log, if it was not found or there are two"
    add(
        "base",
        "Set &Base Address…",
        lambda view: _commands().set_base(view),
        tip,
        lambda view: whole(view) and not view.trace.in_program,
        group=80,
    )
    tip = "Save the matching events as text, CSV, JSON Lines or Parquet"
    add(
        "export",
        "&Export Events…",
        lambda view: _commands().export_rows(view),
        tip,
        whole,
        group=80,
        shortcut="Ctrl+Shift+E",
        icon="export",
    )
