"""Opening the tab that compares two traces, or the registers of two moments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from workbench.ui.shell.tabs import TabKind

if TYPE_CHECKING:
    from workbench.ui.features.trace_compare.events_view import EventsComparison
    from workbench.ui.features.trace_compare.states_view import StatesComparison
    from workbench.ui.shell.context import Context
    from workbench.ui.shell.documents import Document

EVENTS_TAB: TabKind[EventsComparison] = TabKind("trace comparison", "compare")
STATES_TAB: TabKind[StatesComparison] = TabKind("state comparison", "compare")


def open_comparison(
    context: Context, left: Document, right: Document, moments: tuple[int, int] | None = None
) -> None:
    """Compare two captures' registers in a tab; with `moments`, the states at those events or polls."""
    from captures.dumps import ByteDump, Snapshots
    from workbench.ui.features.trace_compare.events_view import EventsComparison
    from workbench.ui.features.trace_compare.states_view import StatesComparison

    as_states = moments is not None or any(isinstance(d.capture, Snapshots | ByteDump) for d in (left, right))
    key = ("registers", left, right, as_states)
    if view := context.tabs.with_key(key):
        context.tabs.setCurrentWidget(view)
        if moments and isinstance(view, StatesComparison):
            view.set_moments(moments)
        return
    short = context.documents.short_title
    title = f"{short(left)} ↔ {short(right)}" if left is not right else left.name
    documents = list(dict.fromkeys((left, right)))
    if as_states:
        states = StatesComparison(context, left, right, moments)
        context.add_tab(
            STATES_TAB, states, f"State: {title}", documents=documents, key=key, state=states.moments
        )
    else:
        context.add_tab(
            EVENTS_TAB,
            EventsComparison(context, left, right),
            title,
            documents=documents,
            key=key,
            state=lambda: None,
        )


def reopen(
    context: Context, documents: Sequence[Document], moments: Sequence[int | None] | None
) -> Iterator[bool]:
    """A side that has no moments to choose from has None for its own."""
    chosen = None if moments is None else (moments[0] or 0, moments[1] or 0)
    open_comparison(context, documents[0], documents[-1], chosen)
    yield True
