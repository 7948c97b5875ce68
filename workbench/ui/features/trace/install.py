"""The browser of register traces: its tab, its two panes and the Trace menu."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QWidget

from captures.kinds import CaptureKind
from decoders.wording import counted
from workbench.ui.features.trace import commands
from workbench.ui.shell.actions import applied_to
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document
from workbench.ui.shell.selection import Selection
from workbench.ui.shell.tabs import TabKind

if TYPE_CHECKING:
    from captures.trace import Trace
    from workbench.ui.features.trace.following import Following
    from workbench.ui.features.trace.view import TraceView

TRACE_TAB: TabKind[TraceView] = TabKind("trace", "trace")
_OnView = Callable[["TraceView"], object]
_TIMELINE_MENU = "Trace/Ti&meline"
_ZOOMS = (
    ("in", "Zoom &In", 4, ["+", "="], "Zoom the timeline in around the selected event"),
    ("out", "Zoom &Out", 0.25, ["-"], "Zoom the timeline out"),
    ("all", "&Whole Trace", 0, ["0"], "Show the whole trace on the timeline"),
)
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
    def build(document: Document) -> TraceView:
        from workbench.ui.features.trace.view import TraceView

        return TraceView(context, document)

    def build_submits() -> QWidget:
        from workbench.ui.features.trace.panes import SubmitsPane

        return SubmitsPane(context)

    def build_registers() -> QWidget:
        from workbench.ui.features.trace.panes import RegistersPane

        return RegistersPane(context)

    def has_tasks() -> bool:
        return bool(
            context.document and context.document.kind in (CaptureKind.PROGRAM, CaptureKind.RECORDING)
        )

    def build_facts() -> QWidget:
        from workbench.ui.features.trace.event_facts import EventFacts

        return EventFacts(context)

    def is_event(place: Selection) -> bool:
        return bool(place.events and place.document and place.document.kind is CaptureKind.TRACE)

    context.hooks.add_inspector_section("Event", build_facts, applies=is_event, order=20)
    context.add_view(CaptureKind.TRACE, TRACE_TAB, build, _brief)
    tip = "List a trace's submits, with their slot tables and how they ended"
    context.add_pane("submits", "Submits", build_submits, tip=tip, order=70, shown=False, menu="Trace")
    tip = "Show every register's value at the selected event"
    context.add_pane("registers", "Registers", build_registers, tip=tip, order=70, shown=False, menu="Trace")
    context.add_action(
        "trace.open",
        "Show Program as T&race",
        lambda: commands.show_as_trace(context),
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
    _add_following(context)


def _add_following(context: Context) -> None:
    def following() -> Following:
        from workbench.ui.features.trace.following import Following

        return context.shared(Following)

    def watch(document: Document) -> None:
        if document.kind is CaptureKind.TRACE:
            following().watch(document)

    def can_pause() -> bool:
        """It is asked whenever the tab in front changes, so it also gives the action that tab's state."""
        view = context.tabs.front(TRACE_TAB)
        pause.setChecked(view is not None and following().is_paused(view.document))
        return view is not None and following().watches(view.document)

    context.opener.opened.connect(watch)
    context.hooks.follow = lambda origin, name, on_open: following().open(origin, name, on_open)
    context.add_action(
        "trace.follow",
        "Follow &Log…",
        lambda: context.opener.open_paths(context.dialogs.ask_open_paths("Follow Log"), follow=True),
        menu="Trace",
        group=5,
        tip="Open a log that is being written, even one that is still empty",
    )
    pause = context.add_action(
        "trace.pause",
        "Pause Follo&wing",
        applied_to(
            lambda: context.tabs.front(TRACE_TAB), lambda view: following().toggle_pause(view.document)
        ),
        menu="Trace",
        group=30,
        shortcut="Ctrl+Shift+Space",
        tip="Hold the log as it is, while its file grows or its pipe is saved; again, catch up",
        checked=False,
        enabled=can_pause,
    )


def _brief(trace: Trace) -> str:
    events = counted(len(trace), "event")
    return f"{events} · synthetic" if trace.synthetic else events


def _front(context: Context) -> TraceView | None:
    """The tab in front, if it shows a trace's rows."""
    view = context.tabs.front(TRACE_TAB)
    return view if view and view.table.rows is not None else None


def _add_view_actions(context: Context) -> None:
    def add(name: str, text: str, run: _OnView, tip: str, when: _OnView, **options: Any) -> None:
        def enabled() -> object:
            return (view := _front(context)) and when(view)

        options = {"menu": "Trace", "tip": tip, "enabled": enabled, **options}
        context.add_action(f"trace.{name}", text, applied_to(lambda: _front(context), run), **options)

    def on_event(view: TraceView) -> object:
        return view.current_event

    def studied(view: TraceView) -> object:
        return view.browsing.study

    def to_access(step: int) -> _OnView:
        return lambda view: view.moves.to_access(step)

    def to_submit(step: int) -> _OnView:
        return lambda view: view.moves.step_submit(step)

    def zoom(factor: float) -> _OnView:
        return lambda view: view.timeline.zoom(factor) if view.timeline else None

    def unplot(view: TraceView) -> None:
        if view.timeline:
            view.timeline.show_series(None)

    def whole_log(view: TraceView) -> bool:
        return not (view.trace.partial or view.trace.in_program)

    tip, options = "Filter to every access to this register; again, show all events", {"context_menu": True}
    add(
        "accesses",
        "&All Accesses to Register",
        commands.show_accesses,
        tip,
        on_event,
        shortcut="X",
        **options,
    )
    for word, step, bracket, arrow in (("next", 1, "]", "Ctrl+Down"), ("previous", -1, "[", "Ctrl+Up")):
        text, tip = f"{word.title()} Access to Register", f"Go to the {word} access to this register"
        add(f"{word}_access", text, to_access(step), tip, on_event, shortcut=bracket)
        text, tip = f"{word.title()} Submit", f"Go to the {word} submit"
        add(f"{word}_submit", text, to_submit(step), tip, studied, group=55, shortcut=arrow)

    add_plot = partial(add, menu=_TIMELINE_MENU)
    tip = "Plot the selected field, or the register's value, over the trace; again, remove the plot"
    add_plot("plot", "&Plot Selection", commands.plot_selection, tip, on_event, shortcut="P", icon="chart")
    add_plot(
        "plot_any", "Plot &Field…", commands.plot_any, "Choose any field to plot over the trace", studied
    )
    tip = "Take the plot away"
    add_plot(
        "unplot", "&Remove Plot", unplot, tip, lambda view: view.timeline and view.timeline.series, **options
    )
    for name, text, factor, keys, tip in _ZOOMS:
        add_plot(f"zoom_{name}", text, zoom(factor), tip, lambda view: view.timeline, group=60, shortcut=keys)

    tip = "Say where the ANE lies in this log, if it was not found or there are two"
    add("base", "Set &Base Address…", commands.set_base, tip, whole_log, group=80)
    tip, loaded = (
        "Save the matching events as text, CSV, JSON Lines or Parquet",
        lambda view: not view.trace.partial,
    )
    add("export", "&Export Events…", commands.export_rows, tip, loaded, group=80, shortcut="Ctrl+Shift+E")
