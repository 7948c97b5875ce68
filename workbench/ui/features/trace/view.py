"""The tab that shows a trace: a filter, the timeline, the events and the line that each came from."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QPushButton, QToolButton, QWidget

from captures.trace import Event, Trace
from captures.trace.filters import FilterError, complete
from captures.trace.overview import ValueHistory
from captures.trace.study import Study
from decoders.fields.field import Field
from workbench.ui.features.trace.browsing import Browsing
from workbench.ui.features.trace.context_boxes import ContextBoxes
from workbench.ui.features.trace.event_table import EventTable
from workbench.ui.features.trace.filter_bar import FilterBar
from workbench.ui.features.trace.following import Following
from workbench.ui.features.trace.menus import event_menu
from workbench.ui.features.trace.moves import Moves, selection_of
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document
from workbench.ui.shell.jobs import BackgroundJob
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.text import fixed_font, plain_label, tooltip

if TYPE_CHECKING:
    from workbench.ui.features.trace.timeline import Timeline

_MOST_WARNINGS = 2
_LONGEST_LINE = 600
_TIMELINE_DELAY_MS = 30  # as a log grows, the table is painted first, so that neither frame is long


class TraceView(QWidget):
    def __init__(self, context: Context, document: Document) -> None:
        super().__init__()
        self.context, self.document = context, document
        self.browsing = Browsing(context.jobs, self, self._switch("fold"))
        self.table = EventTable()
        self.moves = Moves(context, document, self.table, self.browsing)
        example = "changed and block == PE" if document.capture.in_program else "write and reg == REQ_PUSH"
        self.filter = FilterBar(self.table, example, self._choices)
        self.around = ContextBoxes()
        self._following = context.shared(Following)
        self.pause = self._button("Pause", "trace.pause")
        self.status = ElidedLabel(role="muted")
        self.status.setMinimumHeight(self.fontMetrics().height() + 6)
        self.warnings, self.trouble = Banner(), QPushButton(icon("error"), "")
        self.trouble.setProperty("role", "link")
        self.original = plain_label(wrap=True, selectable=True)
        self.original.setFont(fixed_font())
        self.original.setMinimumWidth(1)
        self.timeline: Timeline | None = None
        self._page = ContentOrPlaceholder(self.table, "Reading the events…")
        self._original_bar = control_bar(self.original)
        self._fault: FilterError | None = None
        self._timeline_soon = QTimer(self, singleShot=True, interval=_TIMELINE_DELAY_MS)
        self._timeline_soon.timeout.connect(self._catch_up_timeline)
        self._plotting: BackgroundJob | None = None
        self._wanted: Selection | None = None  # asked for before there were rows
        buttons = [
            self._button(*each)
            for each in (("Fold", "trace.fold"), ("Submits", "pane.submits"), ("Registers", "pane.registers"))
        ]
        bars = (
            control_bar(self.filter, self.around, *buttons),
            control_bar(self.status, self.trouble, self.pause),
        )
        self._layout = stack(self, *bars, self.warnings, self._page)
        self._layout.addWidget(self._original_bar)
        self.setFocusProxy(self.table)
        self.trouble.hide()
        self.pause.hide()

        self.trouble.clicked.connect(self.moves.to_trouble)
        self.table.has_notes = lambda events: context.hooks.count_notes(Selection(document, events=events))
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._offer_menu)
        self.table.moved.connect(self._publish)
        self.table.loop_toggled.connect(self.browsing.toggle_loop)
        self.filter.dismissed.connect(self._page.show_content)  # so that the table can take the keyboard
        self.filter.asked.connect(self._ask)
        self.around.changed.connect(self._ask)
        self._following.changed.connect(self._show_status)
        self.browsing.changed.connect(self._show_rows)
        self.browsing.refused.connect(self._show_fault)
        context.hooks.marks_changed.connect(self.table.refresh)
        document.changed.connect(self._load)
        document.grew.connect(self._load)
        for name in ("fold", "timeline", "original"):
            context.actions[f"trace.{name}"].toggled.connect(self._follow_switches)
        self._load()
        self._follow_switches()

    @property
    def trace(self) -> Trace:
        """The one that the table shows."""
        return self.document.capture if self.table.rows is None else self.table.rows.trace

    @property
    def current_event(self) -> Event | None:
        cells = self.table.current()
        return cells.event if cells else None

    def show_selection(self, selection: Selection) -> None:
        if selection.events and self.context.selection.source is not self:
            if self.table.rows is None:
                self._wanted = selection
            elif selection.events != self.table.selected_events():
                self.moves.land_on(selection.events)
        self._show_place()

    def start_find(self) -> None:
        self.filter.begin()

    def go_to(self) -> None:
        self.moves.go_to()

    def next_change(self) -> None:
        self.moves.to_change(1)

    def previous_change(self) -> None:
        self.moves.to_change(-1)

    def copy_selection(self) -> None:
        self.table.copy_selection()

    def plot(self, event: int, field: Field | None) -> None:
        """Plot a field of an event's register over the whole trace, or with None the whole value."""
        self.context.actions["trace.timeline"].setChecked(True)
        self._plot(event, field, None)

    def _plot(self, event: int, field: Field | None, earlier: ValueHistory | None) -> None:
        trace = self.trace
        title = field.full_name if field else trace[event].label

        def show(series: ValueHistory) -> None:
            is_wanted = earlier is None or (self.timeline is not None and self.timeline.series is earlier)
            if self.timeline and is_wanted and self.trace.continues(trace):
                in_hex = field is None or field.type in ("address", "raw")
                self.timeline.show_series(series, title, in_hex)
                if series.trace is not self.trace:
                    self._timeline_soon.start()

        self._plotting = self.context.jobs.submit(
            lambda progress: ValueHistory(trace, event, field, earlier),
            label=f"Plotting {title}",
            on_done=show,
            replaces=(self, "plot"),
            owner=self,
        )

    def _update_plot(self) -> None:
        if self.timeline is None or (series := self.timeline.series) is None or series.trace is self.trace:
            return
        if not self.trace.continues(series.trace):
            self.timeline.show_series(None)
        elif self._plotting not in self.context.jobs.running:
            self._plot(series.event, series.field, series)

    def _switch(self, name: str) -> bool:
        return self.context.actions[f"trace.{name}"].isChecked()

    def _button(self, text: str, name: str) -> QToolButton:
        action, button = self.context.actions[name], QToolButton()
        action.setIconText(text)
        button.setDefaultAction(action)
        return button

    def _choices(self, expression: str, cursor: int) -> tuple[int, list[str]]:
        study = self.browsing.study
        return complete(study.trace, expression, cursor) if study else (cursor, [])

    def _ask(self) -> None:
        self.browsing.set_query(self.around.query(self.filter.text()))

    def _load(self) -> None:
        self.browsing.show_trace(self.document.capture)

    def _follow_switches(self) -> None:
        if self.browsing.settings.fold != self._switch("fold"):
            self.browsing.set_fold(self._switch("fold"))
        self._original_bar.setVisible(self._switch("original"))
        self._show_timeline()
        self._show_place()

    def _show_rows(self) -> None:
        shown, earlier = self.browsing.shown, self.table.rows
        assert shown is not None
        rows, place = shown.rows, self.context.selection.current
        self.table.show_rows(rows, shown.study is not None, shown.has_only_grown)
        self._page.show_content(len(rows) > 0)
        nothing = "There are no events yet." if rows.trace.followed else "There are no events."
        self._page.placeholder.set_text(
            "No event matches. Esc in the filter clears it." if rows.matches else nothing
        )
        if earlier is None and self.context.tabs.currentWidget() is self and not self.filter.hasFocus():
            self.table.setFocus()
        if self._wanted and self._wanted.events:
            self.moves.land_on(self._wanted.events)
        elif len(rows) and self.table.current() is None:
            kept = place.events[0] if place.document is self.document and place.events else 0
            at_end = rows.trace.followed and self.table.sticks_to_end
            self.table.move_to(len(rows) - 1 if at_end else rows.row_at(kept) or 0)
        is_same = shown.has_only_grown and (place.events or range(0)) == self.table.selected_events()
        if (
            not self._wanted
            and place.document is self.document
            and not is_same
            and (len(rows) or not len(rows.trace))
        ):
            self._publish(place.field)
        self._wanted = self._fault = None
        self._show_status()
        self._explain(rows.trace, shown.study)
        if not shown.has_only_grown:
            self._catch_up_timeline()
        elif not self._timeline_soon.isActive():
            self._timeline_soon.start()
        self._show_place()
        if not is_same:
            self.context.actions.refresh()

    def _show_status(self) -> None:
        rows, study, paused = self.table.rows, self.browsing.study, self._following.is_paused(self.document)
        if rows is None:
            return
        trace, about = rows.trace, []
        if paused or trace.followed:
            about.append("Paused" if paused else "Following")
        if rows.matches:
            about.append(f"{rows.matched:,} of {len(trace):,} events match")
        if trace.partial:
            about.append(f"The first {len(trace):,} events; the rest is loading")
        elif study:
            about.append(study.headline)
        fault = self._fault
        self.pause.setVisible(paused or trace.followed)
        self.status.set_text(f"Column {fault.start + 1}: {fault.reason}" if fault else ".  ".join(about))
        if fault is not self.filter.fault or (fault is None and self.status.property("role") != "muted"):
            self.filter.point_at(fault)
            self.status.setProperty("role", "error" if fault else "muted")
            self.status.style().polish(self.status)

    def _explain(self, trace: Trace, study: Study | None) -> None:
        notices = [*trace.damage, *trace.warnings]
        more = [f"and {len(notices) - _MOST_WARNINGS} more"] if len(notices) > _MOST_WARNINGS else []
        text = "; ".join([*notices[:_MOST_WARNINGS], *more])
        self.warnings.say(
            text[:1].upper() + text[1:] if not trace.damage else text, "error" if trace.damage else "warning"
        )
        self.warnings.setToolTip(tooltip("\n".join(notices)))
        self.trouble.setVisible(bool(study and len(study.troubled)))
        if study and len(study.troubled):
            submit, others = trace.submits[study.troubled[0]], len(study.troubled) - 1
            self.trouble.setText(
                f"Submit {study.troubled[0]}: {submit.outcome}" + (f", and {others:,} more" if others else "")
            )
            self.trouble.setToolTip(
                tooltip(f"{submit.reason}\nClick to go to the next submit that did not end well.")
            )

    def _show_fault(self, fault: FilterError) -> None:
        self._fault = fault
        self._show_status()

    def _catch_up_timeline(self) -> None:
        self._update_plot()
        self._show_timeline()

    def _show_timeline(self) -> None:
        shown, study = self.browsing.shown, self.browsing.study
        wanted = self._switch("timeline") and len(self.trace) > 0
        if wanted and study and self.timeline is None:
            from workbench.ui.features.trace.timeline import Timeline

            self.timeline = Timeline(self.context.theme)
            self.timeline.picked.connect(self.moves.jump)
            self._layout.insertWidget(self._layout.indexOf(self._page), self.timeline)
        if self.timeline:
            self.timeline.setVisible(wanted)
            if wanted and shown and study:
                self.timeline.show_study(study, shown.matching)

    def _show_place(self) -> None:
        if (cells := self.table.current()) is None:
            return
        if self.timeline and cells.event:
            self.timeline.show_event(cells.event.index)
        if self._switch("original"):
            text = self.trace.lines.line(cells.line - 1).strip()[:_LONGEST_LINE]
            self.original.setText(text if self.trace.in_program else f"{cells.line}: {text}")

    def _publish(self, field: Field | None = None) -> None:
        events = self.table.selected_events()
        event = self.trace[events[0]] if events else self.current_event
        self.context.selection.select(selection_of(self.document, event, field, events), source=self)
        self._show_place()

    def _offer_menu(self, position: QPoint) -> None:
        menu = self.context.actions.context_menu(self.table)
        event_menu(menu, self.table, position, self.filter, self.plot).popup(
            self.table.viewport().mapToGlobal(position)
        )
