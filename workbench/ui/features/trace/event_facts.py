"""The inspector's section on an event: when, where and by whom the access was made."""

from __future__ import annotations

from captures.trace import Event, Trace
from workbench.ui.shell.context import Context
from workbench.ui.widgets.facts import Facts


class EventFacts(Facts):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        context.selection.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        place = self._context.selection.current
        trace = place.document.capture if place.document else None
        if isinstance(trace, Trace) and place.events and place.events[0] < len(trace):
            self.show_facts(_facts(trace[place.events[0]]))


def _facts(event: Event) -> list[tuple[str, str]]:
    def text(number: float | None, form: str) -> str:
        return "" if number is None else form.format(number)

    access = f"{event.width}-byte {event.op}"
    return [
        ("Access", f"{access}, half of an 8-byte one" if event.wide else access),
        ("Address", text(event.address, "{:#x}")),
        ("Device", event.device or ""),
        ("Virtual", "" if event.virtual_address == event.address else text(event.virtual_address, "{:#x}")),
        ("Value", text(None if event.register else event.value, "{:#x}")),
        ("Task", text(event.task, "{}")),
        ("Line", text(event.line if event.task is None else None, "{:,}")),
        ("Time", text(event.time, "{:.6f} s")),
        ("CPU", text(event.cpu, "{}")),
        ("PC", text(event.pc, "{:#x}")),
        ("Caller", event.caller or ""),
    ]
