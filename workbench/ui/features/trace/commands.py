"""What the Trace menu does, beyond moving about. It is imported at start-up, and so imports little."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from captures.kinds import CaptureKind
from decoders.errors import WorkbenchError
from decoders.progress import Progress
from decoders.wording import counted
from workbench.files import output_file
from workbench.ui.features.recording.install import RECORDING_TAB
from workbench.ui.shell.context import Context

if TYPE_CHECKING:
    from workbench.ui.features.trace.view import TraceView

_EXPORTS = "CSV (*.csv);;Text (*.txt);;JSON Lines (*.jsonl);;Parquet (*.parquet)"
_BASE_PROMPT = (
    "The ANE's base, the start of the driver's mapping, or the task manager's address.\n"
    "Leave it empty to have it found in the log:"
)


def show_as_trace(context: Context) -> None:
    """A program as it is now, with its edits; or the selected submit of a recording."""
    from captures.trace.programs import as_trace

    document = context.document
    assert document is not None
    capture, name, submit = document.capture, document.name, 0
    if document.kind is CaptureKind.RECORDING:
        view = context.tabs.front(RECORDING_TAB)
        submit = max(view.submits.currentIndex().row(), 0) if view else 0
        name += f" #{submit}"
    context.jobs.submit(
        lambda progress: as_trace(capture, submit),
        label=f"Listing the register writes of {name}",
        on_done=lambda trace: context.open_capture(trace, f"{name} as a trace"),
    )


def show_accesses(view: TraceView) -> None:
    from captures.trace.filters.building import same_register

    if (event := view.current_event) and (condition := same_register(view.trace, event)):
        view.filter.apply("" if view.filter.text() == condition else condition)


def plot_selection(view: TraceView) -> None:
    """The selected field; else the register's only field, or its whole value."""
    if event := view.current_event:
        field = view.context.selection.current.field
        only = event.fields[0] if len(event.fields) == 1 else None
        chosen = field if field in event.fields else only
        series = view.timeline.series if view.timeline else None
        if (
            view.timeline
            and series
            and (view.trace[series.event].place, series.field) == (event.place, chosen)
        ):
            view.timeline.show_series(None)
        else:
            view.plot(event.index, chosen)


def plot_any(view: TraceView) -> None:
    from captures.trace.filters.names import touched_fields

    trace = view.trace
    fields = {field.full_name: field for field in touched_fields(trace)}
    if not fields:
        raise WorkbenchError(
            "no register in this trace has a known field; select an event and plot its value"
        )
    if name := view.context.dialogs.ask_choice("Plot Field", "Field:", list(fields)):
        place = trace.places.find(fields[name].register_key)
        assert place is not None
        view.plot(int(trace.state_at(len(trace) - 1)[place]), fields[name])


def set_base(view: TraceView) -> None:
    from captures.trace.bases import parse_base

    document = view.document
    given = document.capture.given_base
    text = view.context.dialogs.ask_text("Base Address", _BASE_PROMPT, "" if given is None else f"{given:#x}")
    if text is not None:
        base = parse_base(text) if text.strip() else None
        document.origin = replace(document.origin, base=base)
        document.replace_capture(document.capture.with_base(base))


def export_rows(view: TraceView) -> None:
    from captures.trace.export import FORMATS, export, format_of

    context, rows = view.context, view.table.rows
    path = context.dialogs.ask_save_path(
        "Export Events", f"{Path(view.trace.name).stem}-events.csv", _EXPORTS
    )
    if path is None or rows is None:
        return
    if (form := format_of(path)) is None:
        endings = ", ".join(own.endings[0] for own in FORMATS.values())
        raise WorkbenchError(
            f"{path.name} does not say which format to write: end the name in one of {endings}"
        )
    inputs = context.documents.paths()

    def write(progress: Progress) -> None:
        with output_file(path, inputs=inputs) as stream:
            export(rows, form, stream, progress)

    done = f"Exported {counted(rows.matched, 'event')} to {path}"
    context.jobs.submit(write, label=f"Exporting {path.name}", on_done=lambda _: context.show_status(done))
