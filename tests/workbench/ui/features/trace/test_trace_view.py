import threading

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QMenu

from captures.trace import importer, synthetic
from decoders.fields.field import Field, Space
from workbench.ui.features.trace.event_facts import EventFacts
from workbench.ui.features.trace.event_table import ADDRESS, FIELDS, REGISTER, VALUE
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.theme import Tone

Key = Qt.Key


class Browser:
    """Drives the tab in front as a user would."""

    def __init__(self, context):
        self.context, self.view = context, context.tabs.currentWidget()
        self.table = self.view.table

    def press(self, *keys):
        for key in keys:
            QTest.keySequence(
                self.view.filter.completions.popup()
                if self.completing
                else self.context.window.focusWidget(),
                QKeySequence(key),
            )
            self.context.jobs.wait()

    @property
    def completing(self):
        return self.view.filter.completions.popup().isVisible()

    def filter(self, expression):
        self.press("Ctrl+F")
        QTest.keyClicks(self.view.filter, expression)
        self.press("Return")

    def go_to(self, text):
        self.table.setFocus()
        self.context.dialogs.answers.append(text)
        self.press("Ctrl+G")

    def cell(self, column, x=12):
        box = self.table.visualRect(self.table.model().index(self.table.currentIndex().row(), column))
        return QPoint(box.left() + x, box.center().y())

    def choose(self, position, start):
        self.table.customContextMenuRequested.emit(position)
        menu = next(menu for menu in self.table.findChildren(QMenu) if menu.isVisible())
        next(action for action in menu.actions() if action.text().startswith(start)).trigger()
        menu.close()
        self.context.window.activateWindow()
        self.context.jobs.wait()

    @property
    def events(self):
        return self.context.selection.current.events

    @property
    def shown(self):
        return [row.event for row in self.table.rows]


@pytest.fixture
def browse(context, open_file):
    def open_and_browse(path):
        open_file(path)
        context.window.settle()
        return Browser(context)

    return open_and_browse


@pytest.fixture
def browser(browse, samples):
    return browse(samples / "driver.log")


def test_rows_decode_fold_and_keep_other_lines(browser):
    table = browser.table
    assert table.cells(0).note.text.startswith("# Synthetic")
    assert "synthetic m1n1-print, 572 reads" in browser.view.status.full_text
    browser.go_to("59")
    assert [chip.text for chip in table.current().chips] == ["▸ ×12", "IDLE=0"]
    assert 60 not in browser.shown
    browser.press("Down")
    cells = table.current()
    assert [cells.texts[column] for column in (ADDRESS, REGISTER, VALUE)] == [
        "0x26bc24054",
        "TM_STATUS",
        "0x1 •",
    ]
    assert [(chip.text, chip.tone) for chip in cells.chips] == [("IDLE=1", Tone.WARNING)]
    facts = [label.text() for label in browser.context.window.findChild(EventFacts).findChildren(QLabel)]
    assert "0xffff80007a0c1080" in facts
    browser.press("Up")
    assert browser.events == range(59, 71)
    browser.press("Space")
    assert (60 in browser.shown, 400 in browser.shown) == (True, False)
    browser.press("Ctrl+Shift+F")
    assert 400 in browser.shown
    browser.press("O")
    assert browser.view.original.isVisible()
    assert browser.view.original.text() == f"62: {browser.view.trace.original_line(59)}"


def test_filtering_completion_and_faults(browser):
    view = browser.view
    browser.press("Ctrl+F")
    QTest.keyClicks(view.filter, "write and reg == req_pu")
    assert browser.completing
    browser.press("Tab", "Return")
    assert view.filter.text() == "write and reg == REQ_PUSH"
    assert browser.shown == [58, 127, 198, 345]
    assert view.status.full_text.startswith("4 of 751 events match")
    QTest.keyClicks(view.filter, " and QUD == 4")
    browser.press("Return")
    assert view.status.full_text == "Column 31: there is no field or register called QUD; did you mean QID?"
    assert (view.filter.fault.start, len(browser.shown)) == (30, 4)
    view.grab()
    browser.filter("value == 12345")
    assert not browser.table.isVisible()
    browser.press("Ctrl+F", "Esc")
    assert len(browser.shown) > 200
    assert browser.context.window.focusWidget() is browser.table


def test_a_right_click_builds_a_filter_from_the_cell(browser):
    browser.go_to("197")
    browser.choose(browser.cell(REGISTER), "Filter:")
    assert (browser.view.filter.text(), browser.events) == ("reg == REQ_INFO", range(197, 198))
    browser.choose(browser.cell(FIELDS), "Exclude:")
    assert browser.view.filter.text() == "reg == REQ_INFO and not REQ_INFO.TDCOUNT == 8"
    assert browser.shown == [57, 126, 344]


def test_moving_about(browser):
    browser.go_to("0x26bc24004")
    assert browser.events[0] == 57
    QTest.mouseClick(browser.table.viewport(), Qt.MouseButton.LeftButton, pos=browser.cell(FIELDS))
    assert (browser.context.selection.current.field.name, browser.context.selection.current.word) == (
        "TDCOUNT",
        0x9C0001,
    )
    for key, event in (
        ("Ctrl+]", 197),
        ("[", 126),
        ("Alt+Left", 197),
        ("Alt+Right", 126),
        ("Ctrl+Down", 127),
        ("Ctrl+Up", 58),
    ):
        browser.press(key)
        assert (key, browser.events[0], browser.view.current_event.index) == (key, event, event)
    browser.press("X")
    assert browser.shown == [58, 127, 198, 345]
    browser.press("X")
    QTest.mouseClick(browser.view.trouble, Qt.MouseButton.LeftButton)
    assert (browser.view.trouble.text(), browser.events[0]) == ("Submit 3: hang", 345)
    browser.context.reveal(Selection(browser.view.document, events=range(4, 10)))
    assert browser.table.selected_events() == browser.events == range(4, 10)


def test_select_all_and_copy(browser):
    browser.filter("REQ_PUSH")
    browser.table.setFocus()
    browser.press("Ctrl+A", "Ctrl+C")
    assert browser.events == range(58, 346)
    assert [line.split()[0] for line in QGuiApplication.clipboard().text().splitlines()] == [
        "58",
        "127",
        "198",
        "345",
    ]


def test_the_timeline_zooms_plots_and_goes_where_it_is_clicked(browser):
    timeline = browser.view.timeline
    browser.go_to("197")
    browser.press("+")
    assert 197 in timeline.visible_events
    assert len(timeline.visible_events) < 200
    browser.press("0")
    spot = timeline.mapFromScene(timeline.lanes.vb.mapViewToScene(QPointF(320, 1)))
    QTest.mouseClick(timeline.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    assert abs(browser.events[0] - 320) <= 2
    browser.context.dialogs.answers.append("tm.REQ_INFO.TDCOUNT")
    browser.context.actions["trace.plot_any"].trigger()
    browser.context.jobs.wait()
    assert timeline.curve.yData.tolist() == [1, 1, 8, 1]
    browser.go_to("58")
    browser.press("P")
    assert timeline.curve.yData.tolist() == [0x405] * 4
    browser.press("P")
    assert not timeline.graph.isVisible()


def test_the_panes_list_submits_and_registers(browser):
    context = browser.context
    submits = context.panes["submits"].present().table
    assert submits.model().cells(2).texts[1:6] == ["event 198", "ok", "4", "8", "0x274 bytes"]
    QTest.mouseClick(
        submits.viewport(),
        Qt.MouseButton.LeftButton,
        pos=submits.visualRect(submits.model().index(1, 1)).center(),
    )
    assert browser.events[0] == 127
    registers = context.panes["registers"].present().table.model()
    context.window.settle()
    state = {
        registers.cells(row).texts[1]: registers.cells(row).texts[2:4] for row in range(registers.rowCount())
    }
    assert (state["REQ_INFO"], state["TM_STATUS"]) == (["0x7d0001", "W.4 at 126"], ["0x1", "R.4 at 71"])
    context.close_document(browser.view.document)
    context.window.settle()
    assert not context.panes["registers"].content().table.isVisible()


def test_export_writes_the_matches_and_spares_the_capture(browser, tmp_path):
    browser.filter("REQ_PUSH")
    for path in (tmp_path / "out.jsonl", browser.view.document.path):
        browser.context.dialogs.answers.append(path)
        browser.press("Ctrl+Shift+E")
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 4
    assert "never overwritten" in str(browser.context.dialogs.errors)


def test_a_base_and_a_new_field_rename_what_is_shown(browse, context, tmp_path):
    (path := tmp_path / "f.log").write_text(
        "".join(synthetic.ftrace_lines([synthetic.read("TM_STATUS", 0x10)]))
    )
    browser = browse(path)
    assert "give its base" in browser.view.warnings.label.text()
    context.dialogs.answers.append(hex(synthetic.VIRTUAL_BASE))
    context.actions["trace.base"].trigger()
    context.jobs.wait()
    assert browser.table.current().texts[FIELDS] == "IDLE=0 unknown=0x10"
    assert not browser.view.warnings.isVisible()
    browser.view.document.use_table(
        context.table.with_fields([Field("H13", Space.MMIO, 0x1C24054, "", "", "Mine", 4, 1)])
    )
    context.jobs.wait()
    browser.filter("Mine == 1")
    assert browser.table.current().texts[FIELDS] == "IDLE=0 Mine=1"


def test_a_log_of_messages_alone(browse, tmp_path):
    (path := tmp_path / "s.log").write_text(
        "<b>x</b>\nioctl(3, 0xc0986443, 0x7) = -1 ETIMEDOUT (Connection timed out)\n"
    )
    browser = browse(path)
    QTest.mouseClick(browser.view.trouble, Qt.MouseButton.LeftButton)
    assert browser.table.current().texts[0].startswith("SUBMIT:  ioctl(3")
    browser.filter("text contains '<b>'")
    assert [browser.table.cells(row).texts[0] for row in range(len(browser.shown))] == ["<b>x</b>"]


def test_a_program_opens_as_a_trace(context, open_file, samples):
    open_file(samples / "multiply.hwx")
    QTest.keySequence(context.window, QKeySequence("Ctrl+T"))
    context.window.settle()
    browser = Browser(context)
    browser.filter("PE.Cfg.OpMode == mul")
    assert [browser.table.cells(row).texts[REGISTER] for row in range(len(browser.shown))] == ["PE.Cfg"]


def test_the_first_rows_show_while_the_rest_loads(context, qtbot, samples, monkeypatch):
    go_on, add = threading.Event(), importer.Joiner.add

    def slow_add(builder, piece):
        assert not builder.event_count or go_on.wait(60)
        add(builder, piece)

    monkeypatch.setattr(importer, "PIECE_BYTES", 20_000)
    monkeypatch.setattr(importer.Joiner, "add", slow_add)
    context.open_path(samples / "driver.log")
    qtbot.waitUntil(
        lambda: (
            "the rest is loading"
            in str(getattr(getattr(context.tabs.currentWidget(), "status", 0), "full_text", ""))
        ),
        timeout=30_000,
    )
    browser = Browser(context)
    assert 0 < len(browser.view.trace) < 751
    assert not context.actions["trace.export"].isEnabled()
    browser.view.moves.jump(58)
    go_on.set()
    context.jobs.wait()
    assert (len(browser.view.trace), browser.view.current_event.index) == (751, 58)


def test_a_run_of_events_stays_selected_when_loops_unfold(browser):
    browser.go_to("55")
    browser.press("Shift+Down", "Shift+Down", "Ctrl+Shift+F")
    assert browser.table.selected_events() == browser.events == range(55, 58)


def test_the_capture_list_says_that_a_trace_is_synthetic(browser):
    assert browser.context.panes["captures"].content().captures.lines[0].detail == "751 events · synthetic"


def test_context_from_the_boxes_or_typed(browser):
    browser.filter("REQ_PUSH and submit == 0")
    QTest.keyClick(browser.view.around.before, Key.Key_Up)
    browser.context.jobs.wait()
    assert browser.shown == [57, 58]
    assert browser.table.cells(0).tones[REGISTER] is Tone.MUTED
    assert browser.table.cells(1).is_match
    browser.filter("REQ_PUSH and submit == 0 -B 3")
    assert browser.shown == [55, 56, 57, 58]
    assert browser.view.status.full_text.startswith("1 of 751")


def test_a_run_of_events_is_inspected_as_its_first(browser):
    table = browser.table
    for event, modifier in ((1, Qt.KeyboardModifier.NoModifier), (6, Qt.KeyboardModifier.ShiftModifier)):
        box = table.visualRect(table.model().index(table.rows.row_at(event), ADDRESS))
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, modifier, box.center())
    place, first = browser.context.selection.current, browser.view.trace[1]
    assert (place.events, place.register, place.word) == (range(1, 7), first.key, first.value)


def test_names_and_lane_labels_have_room(browse, tmp_path):
    accesses = [synthetic.read("dart2.UNK_CONFIG_68"), synthetic.read("TM_STATUS")]
    (tmp_path / "dart.log").write_text("".join(synthetic.m1n1_lines(accesses)))
    view = browse(tmp_path / "dart.log").view
    assert view.table.columnWidth(REGISTER) > view.fontMetrics().horizontalAdvance("dart2.UNK_CONFIG_68") + 8
    assert view.timeline.lanes.vb.height() >= 2 * view.fontMetrics().height()
