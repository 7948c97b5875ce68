"""The window on a log that is being written."""

import os

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import workbench
from captures.trace import synthetic
from decoders import limits
from tests.workbench.ui.conftest import choose_menu, click, press
from tests.workbench.ui.features.notebook.test_notebook_window import User
from workbench.folders import data_folder
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.project import Project
from workbench.ui.features.notebook.jumping import go_to
from workbench.ui.features.trace.event_table import DEVICE

SUBMIT = "".join(synthetic.m1n1_lines(synthetic.submit(polls=10)))
EVENTS = SUBMIT.count("\n")


class Live:
    """A log in the tab in front, and its writer."""

    def __init__(self, window, path, qtbot):
        self.window, self.context, self.path, self.qtbot = window, window.context, path, qtbot

    @property
    def view(self):
        return self.context.tabs.currentWidget()

    def open(self):
        self.context.open_path(self.path)
        self.window.settle()
        return self

    def write(self, text, mode="a"):
        with self.path.open(mode) as file:
            file.write(text)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=15_000)
        self.context.jobs.wait()

    def grow(self, text):
        self.write(text)
        size = self.path.stat().st_size
        self.until(lambda: self.view.trace.log_bytes > size - 50 and self.view.browsing.study)

    def go_to(self, event):
        self.view.table.setFocus()
        self.context.dialogs.answers.append(str(event))
        press(self.window, "Ctrl+G")

    @property
    def at_end(self):
        bar = self.view.table.verticalScrollBar()
        return bar.value() == bar.maximum() > 0

    def noted_events(self):
        self.until(lambda: self.context.project and not self.context.jobs.busy)
        return [
            event
            for event in range(len(self.view.trace))
            if self.view.table.has_notes(range(event, event + 1))
        ]


@pytest.fixture
def live(window, tmp_path, qtbot):
    (tmp_path / "live.log").write_text(SUBMIT)
    return Live(window, tmp_path / "live.log", qtbot).open()


def test_rows_filter_plot_and_submits_keep_up(live):
    live.view.filter.apply("REQ_PUSH or TM_STATUS")
    waiting = SUBMIT.index("= 0x405") + 500
    live.grow(SUBMIT[:waiting])
    assert [submit.outcome for submit in live.view.trace.submits] == ["ok", "running"]
    assert not live.view.trouble.isVisible()
    live.go_to(40)
    press(live.window, "P")
    live.grow(SUBMIT[waiting:] + SUBMIT)
    view = live.view
    assert [row.loop.rounds for row in view.table.rows if row.loop] == [10] * 3
    assert view.status.full_text.startswith(f"Following.  36 of {3 * EVENTS} events match")
    live.until(lambda: len(view.timeline.series.events) == 3)
    assert view.timeline.visible_events == range(3 * EVENTS)
    assert live.context.selection.current.events == range(40, 41)


def test_it_sticks_to_the_end_until_the_user_scrolls(live):
    live.grow(SUBMIT)
    live.window.resize(live.window.width(), live.window.height() - 100)
    live.window.settle()
    assert live.at_end
    bar = live.view.table.verticalScrollBar()
    QTest.keyClick(bar, Qt.Key.Key_PageUp)
    place = bar.value()
    live.grow(SUBMIT)
    assert (bar.value(), live.at_end) == (place, False)
    QTest.keyClick(live.view.table, Qt.Key.Key_End)
    live.grow(SUBMIT)
    assert live.at_end


def test_pausing_holds_the_trace_and_resuming_catches_up(live, qtbot):
    live.grow(SUBMIT)
    click(live.view.pause)
    live.write(SUBMIT)
    qtbot.wait(300)
    assert (len(live.view.trace), live.view.status.full_text[:6]) == (2 * EVENTS, "Paused")
    choose_menu(live.window, "trace.pause")
    live.until(lambda: len(live.view.trace) == 3 * EVENTS)


def add_note(live, event, text):
    live.go_to(event)
    user = User(live.window, live.qtbot)
    user.press(Qt.Key.Key_Semicolon)
    user.fill_in(text=text)
    live.window.activateWindow()
    live.until(live.window.isActiveWindow)
    live.until(lambda: event in live.noted_events())


def test_a_note_stays_on_its_event_after_a_restart_and_in_a_longer_copy(live, make_window, qtbot, tmp_path):
    add_note(live, 5, "before it grew")
    live.grow(SUBMIT)
    add_note(live, EVENTS + 40, "the second push")
    live.grow(SUBMIT)
    assert live.noted_events() == [5, EVENTS + 40]
    live.window.close()
    live.write(SUBMIT)
    again = Live(make_window(), live.path, qtbot)
    again.until(lambda: again.view and len(again.view.trace) == 4 * EVENTS and again.noted_events())
    assert again.noted_events() == [5, EVENTS + 40]
    again.path = tmp_path / "copy.log"
    again.write(SUBMIT * 5)
    again.open().until(again.noted_events)
    assert again.noted_events() == [5, EVENTS + 40]


@pytest.mark.parametrize("grown", [False, True])
def test_after_truncation_the_notes_stay_with_the_earlier_log(live, grown):
    if grown:
        live.grow(SUBMIT)
    add_note(live, 5, "of the first run")
    live.write("".join(synthetic.m1n1_lines(synthetic.enable())), "w")
    live.until(lambda: len(live.view.trace) == 12)
    assert "was truncated" in live.view.trace.warnings[0]
    assert live.noted_events() == []
    live.context.tabs.show_document(live.context.documents[1])
    live.window.settle()
    assert (live.view.document.name, live.noted_events()) == ("live.log, earlier", [5])


def test_a_pipe_shows_as_it_comes_is_saved_and_blocks_nothing(window, tmp_path, qtbot, open_file, samples):
    os.mkfifo(tmp_path / "fifo")
    live = Live(window, tmp_path / "fifo", qtbot)
    window.context.open_path(live.path)
    with live.path.open("w", buffering=1) as writer:
        window.context.open_path(samples / "add.hwx")
        qtbot.waitUntil(lambda: len(window.context.documents) == 1, timeout=15_000)
        writer.write(SUBMIT)
        live.until(lambda: len(window.context.documents) == 2)
        assert (len(live.view.trace), live.view.trace.followed) == (EVENTS, True)
        writer.write(SUBMIT)
    live.until(lambda: not live.view.trace.followed)
    assert (live.view.document.name, len(live.view.trace)) == ("fifo", 2 * EVENTS)
    assert live.view.document.path.read_text() == SUBMIT * 2


def test_a_pipe_that_holds_a_program_opens_as_one(window, tmp_path, samples):
    os.mkfifo(tmp_path / "fifo")
    window.context.open_path(tmp_path / "fifo")
    (tmp_path / "fifo").write_bytes((samples / "add.hwx").read_bytes())
    window.settle()
    assert window.context.program_document.name == "fifo"
    assert not list((data_folder() / "pipes").iterdir())


def test_an_empty_log_can_be_followed(window, tmp_path, qtbot):
    live = Live(window, tmp_path / "new.log", qtbot)
    live.write("")
    choose_menu(window, "trace.follow", [live.path])
    live.grow(SUBMIT + SUBMIT[:30])
    assert (len(live.view.trace), live.view.trace.warnings) == (EVENTS, ())
    assert not live.view.table.isColumnHidden(DEVICE)


def test_notes_of_the_first_release_stay_on_their_events_though_more_lines_are_read(
    make_window, tmp_path, qtbot
):
    write = "[cpu0] MMIO: W.4 0x26bc24000 = 0x{:x}".format
    lines = [
        "[cpu0] MMIO: W.8 0x26bc24000 = 0x1",
        "[cpu0] PMGR R 28e080100+0:32 = 0xff -> 0xff",
        f"{write(2)} {write(3)}",
        "ANERD TM_TQ_EN stop tm+0x0c (drain) -> 0x4",
        "ANERD TM_STATUS tm+0x54 -> 0x5",
        write(6),
    ]
    (path := tmp_path / "mixed.log").write_text("\n".join(lines) + "\n")
    with Project(None) as project:
        sha256 = project.captures.add(path, workbench.load_trace(path)).sha256
        old = [project.entries.add("old", anchor=Anchor("events", sha256, start=n)) for n in (2, 3)]
    live = Live(make_window(), path, qtbot).open()
    live.until(live.noted_events)
    assert [live.view.trace[event].value for event in live.noted_events()] == [2, 5]
    go_to(live.context, old[1].content.anchor)
    live.until(lambda: live.context.selection.current.events == range(6, 7))
    add_note(live, 2, "new")
    assert live.noted_events() == [2, 3, 6]


def test_a_note_leads_to_the_longer_log_and_a_stored_copy_keeps_its_name(live):
    add_note(live, 5, "early")
    context, (entry,) = live.context, live.context.project.entries.on_capture(live.view.document.kept_as)
    context.close_document(live.view.document)
    live.write(SUBMIT)
    go_to(context, entry.content.anchor)
    live.until(lambda: context.selection.current.events == range(5, 6))
    assert len(live.view.trace) == 2 * EVENTS
    context.open_path(context.project.captures.file(entry.content.anchor.capture))
    live.window.settle()
    assert (live.view.document.name, len(live.view.trace)) == ("live.log (stored)", EVENTS)


def test_a_log_too_large_to_store_is_found_in_its_longer_file(live, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STORED_BYTES", 10)
    live.grow(SUBMIT)
    add_note(live, EVENTS + 5, "referenced")
    sha256 = live.view.document.kept_as
    live.grow(SUBMIT)
    assert not live.context.project.captures.get(sha256).stored
    assert live.context.project.captures.file(sha256).read_text() == 2 * SUBMIT
