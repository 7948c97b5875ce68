"""A recording's tab."""

from PySide6.QtCore import Qt

from captures.recording import records
from tests.captures.recording.test_recording import DATA, FIXTURE, SECOND


def cells(table, row):
    return [table.model().index(row, column).data() for column in range(table.model().columnCount())]


def test_submits_and_their_buffers_are_shown_and_open_as_programs(qtbot, context, open_file):
    open_file(FIXTURE)
    view = context.tabs.currentWidget()
    assert [cells(view.submits, row)[2:4] for row in (0, 1)] == [
        ["virtual, ABI 1", "ok"],
        ["virtual, ABI 1", "timed out"],
    ]
    assert cells(view.slots, view.slots.currentIndex().row()) == ["4", "16,384", "yes"]
    assert view.after.data.read(0, 2) == b"\0\x45" and view.after.is_edited(1, 0x45)
    qtbot.keyClick(view.submits, Qt.Key.Key_Down)
    assert {cells(view.slots, row)[2] for row in range(5)} == {"no"}
    qtbot.keyClick(view.submits, Qt.Key.Key_Return)
    context.jobs.wait()
    assert context.program_document.program.value(0, "PE.Cfg.OpMode") == 1
    assert not context.actions["recording.open_submit"].isEnabled()


def test_two_selected_submits_can_be_compared(qtbot, context, open_file):
    compared = []
    context.hooks.compare = lambda *documents: compared.extend(documents)
    open_file(FIXTURE)
    view = context.tabs.currentWidget()
    assert not view.compare_button.isEnabled()
    qtbot.keyClick(view.submits, Qt.Key.Key_Down, Qt.KeyboardModifier.ShiftModifier)
    qtbot.mouseClick(view.compare_button, Qt.MouseButton.LeftButton)
    context.jobs.wait()
    assert [document.program.value(0, "PE.Cfg.OpMode") for document in compared] == [0, 1]


def test_after_a_crash_the_submit_that_never_returned_is_selected(context, open_file, tmp_path):
    (tmp_path / "cut.anerec").write_bytes(DATA[: SECOND + records.SUBMIT_BYTES + 20])
    open_file(tmp_path / "cut.anerec")
    view = context.tabs.currentWidget()
    assert cells(view.submits, view.submits.currentIndex().row())[3] == "never returned"
    assert "cut short" in view.problems.label.text() and not view.after.isVisible()


def test_an_empty_recording_offers_nothing_to_open(context, open_file, tmp_path):
    (tmp_path / "empty.anerec").write_bytes(bytes(records.file_start({"command": ["true"]})))
    open_file(tmp_path / "empty.anerec")
    assert not context.tabs.currentWidget().open_button.isEnabled()
    assert not context.actions["recording.open_submit"].isEnabled()
