import pytest
from PySide6.QtCore import QPoint, Qt

from captures.diff.traces.changes import USUALLY_IGNORED, Noise
from captures.trace.synthetic import enable, m1n1_lines, submit
from tests.workbench.ui.conftest import choose_menu
from workbench.ui.features.trace_compare.event_rows import DIFFERENCE, MARK
from workbench.ui.shell.selection import Selection

CONTROL, LEFT = Qt.KeyboardModifier.ControlModifier, Qt.MouseButton.LeftButton


@pytest.fixture
def logs(open_file, tmp_path):
    runs = {
        "<b>first.log": enable() + submit(polls=3) + submit(),
        "second.log": enable() + submit(td_size=0x1F8, polls=8) + submit()[:-1],
    }
    for name, accesses in runs.items():
        (tmp_path / name).write_text("".join(m1n1_lines(accesses)))
    return [open_file(tmp_path / name, show=False) for name in runs]


@pytest.fixture
def view(window, context, logs):
    context.hooks.compare(*logs)
    window.settle()
    return context.tabs.currentWidget()


def current(view):
    return view.model.cells(view.table.currentIndex().row()).texts


def tick(qtbot, window, box):
    qtbot.mouseClick(box, LEFT, pos=QPoint(6, box.height() // 2))
    window.settle()


def test_it_opens_at_the_first_change_with_its_fields_and_lines(view, context, logs):
    assert view.summary.full_text == "4 changes, led by event 45: write REQ_SIZE1[4]: TDSIZE 156 → 125."
    assert (current(view)[MARK], view.difference.full_text) == ("≠", "TDSIZE 156 → 125")
    assert [line.full_text[-8:] for line in view.lines] == ["0x9c0000", "0x7d0000"]
    assert context.selection.current.events == range(45, 46)


def test_next_and_previous_change(view, qtbot, window):
    seen = []
    for _ in range(3):
        qtbot.keyClick(window, Qt.Key.Key_BracketRight, CONTROL)
        seen.append(current(view)[1])
    assert seen == ["50", "131", "45"]
    qtbot.mouseClick(view.earlier, LEFT)
    assert (current(view)[DIFFERENCE], view.position.text()) == ("only on the left", "place 3 of 3")


def test_a_click_on_the_overview_goes_to_the_change_there(view, qtbot):
    qtbot.mouseClick(view.overview, LEFT, pos=QPoint(5, view.overview.height() - 2))
    assert current(view)[MARK] == "−"


def test_what_is_ignored_can_be_changed_and_is_kept(view, qtbot, window, make_window):
    assert {noise for noise, box in view.boxes.items() if box.isChecked()} == USUALLY_IGNORED
    tick(qtbot, window, view.boxes[Noise.POLLS])
    assert (view.diff.change_count, current(view)[1]) == (9, "45")
    window.close()
    assert not make_window().context.actions["compare.ignore_polls"].isChecked()


def test_changes_only(view, qtbot, window):
    tick(qtbot, window, view.changes_only)
    assert view.model.rowCount() == 13 + 4
    assert current(view)[1] == "45"


def test_enter_shows_the_event_in_its_trace(view, qtbot, context, logs):
    qtbot.keyClick(view.table, Qt.Key.Key_Return)
    assert context.tabs.currentWidget() is context.tabs.with_key(logs[0])
    assert context.selection.current.events == range(45, 46)


def test_swapping(view, window, context):
    context.actions["compare.swap_traces"].trigger()
    window.settle()
    assert "TDSIZE 125 → 156" in context.tabs.currentWidget().summary.full_text


def test_the_states_at_a_row(view, window, context):
    context.actions["compare.states"].trigger()
    window.settle()
    assert (
        context.tabs.currentWidget().summary.full_text
        == "1 of 45 registers differs: REQ_SIZE1[4]: TDSIZE 156 → 125."
    )


def test_the_states_at_two_events_of_a_trace(qtbot, window, context, logs):
    context.reveal(Selection(logs[0], events=range(1)))
    context.actions["compare.mark_state"].trigger()
    context.reveal(Selection(logs[0], events=range(1, 2)))
    context.actions["compare.states"].trigger()
    window.settle()
    states = context.tabs.currentWidget()
    assert list(current(states)) == ["TQ_EN", "0x2000", "0x3000", "behaviour", "ENABLE off (0) → on (1)"]
    qtbot.keyClick(states.spins[1], Qt.Key.Key_Up)
    window.settle()
    assert list(states.model.cells(1).texts[:3]) == ["PRTY[0]", "not seen", "0x1"]


def test_a_refusal_is_shown_in_place(open_file, window, context, tmp_path):
    (tmp_path / "dmesg.log").write_text("[ 1.000000] ane 26bc04000.ane: tm execution failed w/ -110\n")
    log = open_file(tmp_path / "dmesg.log")
    context.hooks.compare(log, log)
    window.settle()
    assert "has a register access to compare" in context.tabs.currentWidget().body.placeholder.label.text()


def test_its_report_is_the_commands(view, window, anewb, tmp_path):
    choose_menu(window, "compare.report", ours := tmp_path / "window.html")
    anewb(
        "diff", *(document.path for document in view.documents), "--html", theirs := tmp_path / "command.html"
    )
    assert "TDSIZE 156 → 125" in ours.read_text()
    assert ours.read_text() == theirs.read_text()
