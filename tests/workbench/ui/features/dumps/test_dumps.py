import struct

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from decoders.building import samples as builders
from decoders.containers import decode_program
from tests.captures.dumps.printers import chexdump, libane, poll, word_rows

CONTROL = Qt.KeyboardModifier.ControlModifier
MANAGER = 0x26BC24000


@pytest.fixture
def paste(qtbot, window, context):
    def press(text):
        QGuiApplication.clipboard().setText(text)
        qtbot.keyClick(window, Qt.Key.Key_V, CONTROL)
        window.settle()
        return context.tabs.currentWidget()

    return press


def rows(view):
    return [list(view.model.cells(row).texts) for row in range(view.model.rowCount())]


def manager(push=0, status=0):
    return struct.pack("<32I", 0, 0, push, *[0] * 18, status, *[0] * 10)


POLLS = (
    poll(MANAGER, manager(status=1))
    + poll(MANAGER, manager(0x405), manager(status=1))
    + poll(MANAGER, manager(0x405, 1), manager(0x405))
)


def test_a_pasted_dump_opens_as_a_program_and_the_next_can_be_chosen(paste, context):
    add, multiply = (decode_program(build()).chain[0].data for build in (builders.add, builders.multiply))
    paste("$ ./run\n" + libane(add) + libane(multiply))
    assert context.program_document.program.chain[0].data == add
    context.dialogs.answers = ["Dump 1"]
    context.actions["dump.choose"].trigger()
    context.jobs.wait()
    assert context.program_document.program.chain[0].data == multiply


def test_an_ambiguous_dump_is_asked_about_and_can_be_read_the_other_way(paste, context):
    text = word_rows(bytes(range(1, 33)))
    paste(text)
    assert "byte order" in context.dialogs.errors.pop()
    context.dialogs.answers = [context.dialogs.questions[-1].splitlines()[-2]]
    assert paste(text).hex_view.data.read(0, 4) == bytes([1, 2, 3, 4])
    context.actions["dump.other_order"].trigger()
    context.jobs.wait()
    assert context.tabs.currentWidget().hex_view.data.read(0, 4) == bytes([4, 3, 2, 1])


def test_going_to_an_address_finds_its_dump(paste, qtbot, window, context):
    view = paste(chexdump(bytes(range(32)), 0x8000) + chexdump(b"the second dump.", 0x4000))
    context.dialogs.answers = ["0x4004", "0x9000"]
    qtbot.keyClick(window, Qt.Key.Key_G, CONTROL)
    assert (view.hex_view.base, view.hex_view.selected) == (0x4000, range(4, 5))
    qtbot.keyClick(view.hex_view, Qt.Key.Key_Right)
    assert context.selection.current.byte_range == range(0x4005, 0x4006)
    qtbot.keyClick(window, Qt.Key.Key_G, CONTROL)
    assert "has no byte at '0x9000'" in context.dialogs.errors[0]


def test_stepping_through_polls(paste, qtbot, window, context):
    view = paste(POLLS)
    assert rows(view)[0] == [
        "0x26bc24008",
        "REQ_PUSH",
        "0x00000000",
        "0x00000405",
        "PRIORITY 0 → 5, QID 0 → 4",
    ]
    assert context.selection.current.word == 0x405
    qtbot.keyClick(window, Qt.Key.Key_BracketRight, CONTROL)
    window.settle()
    assert [row[1:4] for row in rows(view)] == [["TM_STATUS", "0x00000000", "0x00000001"]]
    assert not view.later.isEnabled()
    for _ in range(2):
        qtbot.mouseClick(view.earlier, Qt.MouseButton.LeftButton)
    window.settle()
    assert view.headline.full_text.startswith("Poll 0")
    assert [row[1:4] for row in rows(view)] == [["TM_STATUS", "", "0x00000001"]]


def test_the_cursor_stays_on_a_register_that_was_gone_to(paste, qtbot, window, context):
    view = paste(POLLS)
    context.dialogs.answers = ["tq_en"]
    qtbot.keyClick(window, Qt.Key.Key_G, CONTROL)
    window.settle()
    qtbot.mouseClick(view.later, Qt.MouseButton.LeftButton)
    window.settle()
    assert (view.model.rowCount(), rows(view)[view.table.currentIndex().row()][1]) == (32, "TQ_EN")


def test_two_polls_are_compared(paste, window, context):
    view = paste(POLLS)
    view.slider.setValue(0)
    context.actions["compare.mark_state"].trigger()
    view.slider.setValue(2)
    context.actions["compare.states"].trigger()
    window.settle()
    assert [row[:3] for row in rows(context.tabs.currentWidget())] == [["REQ_PUSH", "0x0", "0x405"]]
