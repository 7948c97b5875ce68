"""Actions for comparing traces and register states. Compare itself belongs to the comparison of programs."""

from __future__ import annotations

from functools import partial

from workbench.ui.features.trace_compare.ignoring import Ignoring
from workbench.ui.features.trace_compare.opening import EVENTS_TAB, STATES_TAB, open_comparison, reopen
from workbench.ui.shell.abilities import ShowsMoments
from workbench.ui.shell.actions import applied_to
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document


def install(context: Context) -> None:
    context.shared(Ignoring)
    for kind in (EVENTS_TAB, STATES_TAB):
        context.tabs.add_reopener(kind, partial(reopen, context))
    marks: list[tuple[Document, int]] = []

    comparison = partial(context.tabs.front, EVENTS_TAB)

    def here() -> tuple[Document, range] | None:
        """The selected events, or the poll on show."""
        if isinstance(front := context.tabs.currentWidget(), ShowsMoments):
            return front.current_moments()
        selection = context.selection.current
        return (selection.document, selection.events) if selection.document and selection.events else None

    def mark() -> None:
        if found := here():
            marks[:] = [(found[0], found[1][-1])]
            context.show_status("Marked. Go to another event or poll, and choose Compare Register State")

    def compare_states() -> None:
        marks[:] = [marked for marked in marks if marked[0] in context.documents]
        if not marks and (view := comparison()) and (moments := view.moments_here()):
            left, right = view.documents
            open_comparison(context, left, right, moments)
        elif found := here():
            document, span = found
            first, moment = marks.pop() if marks else (document, max(span[0] - 1, 0))
            open_comparison(context, first, document, (moment, span[-1]))

    def swap() -> None:
        if view := comparison():
            left, right = view.documents
            context.tabs.close_tab(view)
            open_comparison(context, right, left)

    for name, text, run, enabled, tip in (
        (
            "mark_state",
            "Mark Register State",
            mark,
            here,
            "Remember this event or poll, to compare another with",
        ),
        (
            "states",
            "Compare Register State",
            compare_states,
            here,
            "List the registers that differ from the marked state; with no mark, from before the selection",
        ),
    ):
        context.add_action(
            f"compare.{name}",
            text,
            run,
            menu="Compare",
            group=60,
            tip=tip,
            enabled=enabled,
            context_menu=True,
        )
    for name, text, command, tip in (
        (
            "changes_only",
            "Changes Only",
            applied_to(comparison, lambda view: view.changes_only.toggle()),
            "Hide or show matching events",
        ),
        (
            "show_event",
            "Show Event in Its Trace",
            applied_to(comparison, lambda view: view.show_in_trace()),
            "Go to this event (Enter)",
        ),
        ("swap_traces", "Swap the Traces", swap, "Put the left trace on the right"),
    ):
        context.add_action(
            f"compare.{name}",
            text,
            command,
            menu="Compare/Traces",
            group=70,
            tip=tip,
            enabled=comparison,
            context_menu=True,
        )
