"""Editing a program through clicks and keys, and saving it."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox

from decoders.containers import decode_program
from decoders.fields.field import RegisterKey, Space
from decoders.fields.table import builtin_table
from decoders.patches import RemoveTask, SetBits
from decoders.program import Program
from tests.workbench.ui.conftest import choose_menu, click, click_cell, press, type_text
from workbench.ui.features.program.value_editor import parse_typed, typed_form
from workbench.ui.shell import editor
from workbench.ui.shell.selection import Selection


def operations(document):
    return [meaning.operation for meaning in document.program.meanings]


def test_an_enum_is_chosen_from_a_drop_down_then_undone_redone_and_reverted(window, view_of, click_field):
    view = view_of("add.hwx")
    document = view.document
    click_field("PE.Cfg.OpMode")
    press(window, "Return")
    assert view.fields.tree.findChild(QComboBox).itemText(2) == "max (2)"
    for key in ("Down", "Down", "Return"):
        press(window, key)
    assert operations(document) == ["max"] and len(document.patches) == 1
    assert window.windowTitle().startswith("add.hwx*")
    assert view.fields.tree.currentIndex().siblingAtColumn(1).data() == "● max (2)"
    assert view.bytes.view.is_edited(0x422C, 8) and not view.bytes.view.is_edited(0x422D, 0)
    window.activateWindow()
    window.settle()
    press(window, "Ctrl+Z")
    assert operations(document) == ["add"] and not document.modified
    press(window, "Ctrl+Y")
    assert operations(document) == ["max"]
    choose_menu(window, "edit.revert")
    assert bytes(document.program.data) == document.path.read_bytes()
    press(window, "Ctrl+Z")
    assert operations(document) == ["max"]


def test_a_value_out_of_range_is_refused_and_the_editor_stays(window, view_of, click_field):
    document = view_of("add.hwx").document
    click_field("InDim.Win")
    press(window, "F2")
    type_text(window, "99999")
    press(window, "Return")
    assert "range is 0 to 32767" in window.focusWidget().fault and not document.modified
    press(window, "Backspace")
    press(window, "Return")
    assert document.program.value(0, "InDim.Win") == 9999


def test_leaving_an_editor_as_it_was_is_no_edit(window, view_of, click_field):
    document = view_of("add.hwx").document
    click_field("BiasScale.Scale")
    for keys in ("F2", "Return", "F2", "7", "Esc"):
        press(window, keys)
    assert not document.can_undo


def test_what_was_typed_for_one_task_never_reaches_another(window, view_of, click_field):
    document = view_of("chain.hwx").document
    click_field("InDim.Win")
    for keys in ("F2", "7"):
        press(window, keys)
    choose_menu(window, "view.go_to", "3")
    click_field("InDim.Hin")
    assert not document.modified


@given(st.sampled_from(builtin_table().fields("H13")), st.integers(0, 2**32 - 1))
def test_what_an_editor_starts_with_reads_back_as_the_same_bits(field, word):
    raw = word & field.max_value
    assert parse_typed(field, typed_form(field, raw)) == raw


def test_the_inspector_flips_bits_and_takes_values(window, view_of, click_field, inspector):
    document, page = view_of("add.hwx").document, inspector.register
    click_field("PE.Cfg.OpMode")
    click(page.strip, page.strip.cell(2).center().toPoint())
    assert operations(document) == ["multiply"] and page.strip.edited_mask == 4
    assert page.facts.shown["In the file"] == "add (0)"
    choose_menu(window, "edit.restore")
    assert operations(document) == ["add"]
    click(page.strip, page.strip.cell(31).center().toPoint())
    assert page.word.text() == "0x80080000"
    press(window, "Space")
    assert page.word.text() == "0x00080000"
    click_field("BiasScale.Scale")
    page.value.setFocus()
    press(window, "Ctrl+A")
    type_text(window, "1e9")
    assert "largest fp16" in page.fault.text() and page.fault.isVisible()
    press(window, "Ctrl+A")
    type_text(window, "0.5")
    press(window, "Return")
    assert document.program.value(0, "BiasScale.Scale") == 0x3800


def test_scrolling_over_the_drop_down_edits_nothing(view_of, click_field, inspector):
    document = view_of("add.hwx").document
    click_field("PE.Cfg.OpMode")
    buttons = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    wheel = QWheelEvent(QPointF(5, 5), QPointF(5, 5), QPoint(), QPoint(0, -120), *buttons)
    QApplication.sendEvent(inspector.register.choice, wheel)
    assert not document.modified


def test_adding_and_dropping_a_register_write(window, view_of, inspector):
    document, key = view_of("add.hwx").document, RegisterKey(Space.TASK, 0x8810)
    choose_menu(window, "edit.add_write", "0x8810 = 0x12")
    assert document.program.chain[0].word(key) == 0x12 and window.context.selection.current.register == key
    assert inspector.register.facts.shown["In the file"] == "not written"
    choose_menu(window, "edit.add_write", "0x8810")
    assert "writes 0x08810 already" in window.context.dialogs.errors.pop()
    choose_menu(window, "edit.drop_write")
    assert document.program.chain[0].word(key) is None and inspector.register.strip.word is None


@pytest.mark.parametrize("at_once", [1000, 0], ids=["short", "on a worker"])
def test_tasks_are_inserted_duplicated_moved_and_removed(window, view_of, monkeypatch, at_once):
    monkeypatch.setattr(editor, "MOST_TASKS_AT_ONCE", at_once)
    view_of("sigmoid.hwx")
    view = view_of("chain.hwx")
    document, table = view.document, view.tasks.table
    click_cell(table, table.tasks.index(2, 1))
    press(window, "Ctrl+D")
    press(window, "Alt+Down")
    assert operations(document)[1:] == ["subtract", "multiply", "add", "multiply", "ReLU"]
    assert table.currentIndex().row() == 4
    choose_menu(window, "task.insert", "sigmoid.hwx")
    choose_menu(window, "task.move", "0")
    assert operations(document)[:2] == ["lookup table", "conv 3x3, 1→1"]
    assert [document.origin_of(task) for task in range(7)] == [None, 0, 1, 2, 3, None, 4]
    assert [table.tasks.index(row, 0).data() for row in (0, 1)] == ["0 ●", "1"]
    click_cell(table, table.tasks.index(6, 1))
    press(window, "Ctrl+Del")
    assert "ReLU" not in operations(document) and window.context.selection.current.task == 5
    for _ in range(5):
        press(window, "Ctrl+Z")
    assert bytes(document.program.data) == document.path.read_bytes()
    assert window.context.selection.current.task == 4 and not window.context.dialogs.errors


def test_a_refused_edit_is_explained_and_changes_nothing(window, view_of):
    document = view_of("chain.hwx").document
    choose_menu(window, "task.move", "5")
    choose_menu(window, "edit.add_write", "0x8802 = 1")
    assert ["from 0 to 4" in window.context.dialogs.errors[0], document.can_undo] == [True, False]
    assert "multiple of 4" in window.context.dialogs.errors[1]


def test_save_as_differs_in_one_byte_and_never_replaces_a_capture(
    window, view_of, click_field, inspector, tmp_path
):
    other = view_of("relu.hwx").document
    document, strip = view_of("add.hwx").document, inspector.register.strip
    before, dialogs = document.path.read_bytes(), window.context.dialogs
    click_field("PE.Cfg.OpMode")
    click(strip, strip.cell(3).center().toPoint())
    for capture in (document, other):
        choose_menu(window, "file.save_as", capture.path)
        assert "never overwritten" in dialogs.errors.pop()
    press(window, "Ctrl+W")
    assert "discard 1 edit" in dialogs.questions[-1] and len(window.context.documents) == 2
    dialogs.answers.append(tmp_path / "mäx 1.hwx")
    press(window, "Ctrl+S")
    saved = (tmp_path / "mäx 1.hwx").read_bytes()
    assert [at for at, pair in enumerate(zip(before, saved, strict=True)) if len(set(pair)) == 2] == [0x422C]
    press(window, "Ctrl+W")
    assert list(window.context.documents) == [other] and document.path.read_bytes() == before


def test_export_as_anec_matches_the_command(window, view_of, anewb, tmp_path):
    document = view_of("add.hwx").document
    choose_menu(window, "file.export_anec", "Payload at 0x800", tmp_path / "window.anec")
    assert (
        anewb("convert", document.path, "-o", tmp_path / "cli.anec", "--payload-offset", "0x800").status == 0
    )
    exported = (tmp_path / "window.anec").read_bytes()
    assert exported == (tmp_path / "cli.anec").read_bytes() and decode_program(exported).kind == "anec"


def test_export_offers_the_last_payload_offset_first(window, view_of, tmp_path):
    view_of("add.hwx")
    choose_menu(window, "file.export_anec", "Payload at 0x800", tmp_path / "first.anec")
    choose_menu(window, "file.export_anec")
    assert window.context.dialogs.questions[-1].endswith("Payload at 0x800\nPayload at 0x1000")


@pytest.mark.parametrize(
    ("action", "answers"),
    [("task.move", ["3"]), ("task.insert", ["chain.hwx", "2"]), ("edit.add_write", ["0x8840 = 1"])],
)
@pytest.mark.parametrize("meanwhile", ["add.hwx", "driver.log"])
def test_a_dialog_acts_on_what_it_was_opened_for(
    window, context, open_file, samples, monkeypatch, action, answers, meanwhile
):
    document, answer = open_file(samples / "chain.hwx"), context.dialogs._answer

    def answer_late(*question):
        open_file(samples / meanwhile)
        return answer(*question)

    monkeypatch.setattr(context.dialogs, "_answer", answer_late)
    choose_menu(window, action, *answers)
    assert [each for each in context.documents if each.modified] == [document] == [context.document]


def test_an_answer_is_refused_if_the_program_changed_while_it_was_asked_for(
    window, context, open_file, samples, monkeypatch
):
    document = open_file(samples / "chain.hwx")
    monkeypatch.setattr(context.dialogs, "_answer", lambda *_: document.apply(RemoveTask(0)) or "3")
    choose_menu(window, "task.move")
    assert document.patches == (RemoveTask(0),) and "changed while" in context.dialogs.errors[0]


def test_an_old_selection_of_a_task_that_has_gone_lands_on_the_last(window, context, open_file, samples):
    document = open_file(samples / "chain.hwx")
    context.reveal(Selection(document, 4, field=context.table.find("PE.Cfg.OpMode")))
    choose_menu(window, "inspector.pin")
    context.reveal(Selection(document, 0))
    choose_menu(window, "task.remove")
    choose_menu(window, "go.back")
    assert context.selection.current.task == 3
    context.panes["inspector"].content().register.strip.flipped.emit(5)
    assert document.patches[-1].task == 3


def test_a_long_undo_is_made_on_a_worker_and_keys_wait_their_turn(window, view_of, monkeypatch):
    document, scale = view_of("relu.hwx").document, window.context.table.find("NE.PostScale.PostScale")
    for value in range(1, 13):
        document.apply(SetBits.of_field(0, scale, value))
    monkeypatch.setattr(editor, "MOST_TASKS_AT_ONCE", 0)
    patched, threads = Program.patched, set()

    def watched(program, *patches):
        threads.update([threading.current_thread()] if patches else [])
        return patched(program, *patches)

    monkeypatch.setattr(Program, "patched", watched)
    for keys, presses, value in (("Ctrl+Z", 10, 2), ("Ctrl+Y", 9, 11)):
        for _ in range(presses):
            QTest.keySequence(window, QKeySequence(keys))
        window.context.jobs.wait()
        assert (len(document.patches), document.program.chain[0].value(scale)) == (value, value)
    assert threads and threading.main_thread() not in threads and not window.context.dialogs.errors
