"""Reading a program: one selection in the tasks, fields, bytes and inspector."""

import struct

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu

from decoders import search
from decoders.building import samples as sample_programs
from decoders.building.builder import wrap_hwx
from decoders.containers import decode_program
from decoders.fields.bits import Bits
from decoders.fields.field import RegisterKey, Space
from decoders.patches import DropWrite, SetBits
from decoders.tasks.framing import SIZED_PREFIX
from tests.workbench.ui.conftest import choose_menu, click, click_cell, press, type_text
from workbench.ui.features.program.field_model import GRADE
from workbench.ui.features.program.field_tree import FieldTree
from workbench.ui.features.program.task_table import NOTES, OPERATION, READS

PE_CFG = RegisterKey(Space.TASK, 0x8800)
OP_MODE_OFFSET = 0x422C


def shown_rows(tree):
    return {row.name: row.text(tree.fields.task) for _, rows in tree.fields.blocks for row in rows}


def column(table, number):
    return [table.tasks.index(row, number).data() for row in range(table.tasks.rowCount())]


def test_tasks_tensors_and_captures_are_listed(context, view_of):
    view = view_of("chain.hwx")
    assert column(view.tasks.table, OPERATION) == ["conv 3x3, 1→1", "subtract", "multiply", "add", "ReLU"]
    assert column(view.tasks.table, READS)[0] == "picture, weights"
    assert view.tasks.summary.full_text.startswith("Synthetic")
    pane = context.panes["captures"].content()
    assert [(line.name, line.detail) for line in pane.captures.lines] == [
        ("chain.hwx", "5 tasks · synthetic")
    ]
    assert {line.name: line.icon for line in pane.tensors.lines}["sharp"] == "output"


def test_clicking_a_tensor_marks_the_tasks_that_use_it(context, view_of, inspector):
    view, tensors = view_of("chain.hwx"), context.panes["captures"].content().tensors
    row = [line.name for line in tensors.lines].index("picture")
    click_cell(tensors, tensors.model().index(row, 0))
    assert column(view.tasks.table, 0) == ["0 ◆", "1 ◆", "2", "3 ◆", "4"]
    assert inspector.facts.shown["Shape"] == "1x1x128x128 (NCHW)"


def test_clicking_a_capture_brings_its_tab_and_selection_back(context, view_of, click_field):
    first = view_of("add.hwx")
    field = click_field("PE.Cfg.OpMode")
    view_of("relu.hwx")
    captures = context.panes["captures"].content().captures
    click_cell(captures, captures.model().index(0, 0))
    assert context.tabs.currentWidget() is first and context.selection.current.field == field


def test_a_field_lights_its_bytes_and_its_bits(view_of, click_field, inspector):
    view = view_of("multiply.hwx")
    field = click_field("PE.Cfg.OpMode")
    assert view.bytes.view.selected == range(OP_MODE_OFFSET, OP_MODE_OFFSET + 1)
    page = inspector.register
    assert (page.title.full_text, page.strip.selected, page.choice.currentText()) == (
        "PE.Cfg",
        (2, 3),
        "mul (1)",
    )
    assert page.facts.shown["Meaning"] == field.meaning
    assert (
        page.facts.shown["Evidence"].startswith("hardware") and field.sources[0] in page.facts.shown["Source"]
    )


def test_a_byte_selects_its_task_and_field(context, view_of):
    view = view_of("chain.hwx")
    hex_view, offset = view.bytes.view, OP_MODE_OFFSET + 2 * 0x300
    hex_view.scroll_to(offset, top=True)
    click(hex_view.viewport(), hex_view.byte_rect(offset).center().toPoint())
    assert (context.selection.current.task, view.tasks.table.currentIndex().row()) == (2, 2)
    assert view.fields.tree.current_row.name == "Cfg.OpMode"
    assert hex_view.selected == range(offset, offset + 1)


def test_bytes_outside_the_fields_are_explained(window, view_of, inspector):
    program = view_of("edges.hwx").document.program
    for offset, part in (
        (0, "the container, outside the tasks and weights"),
        (OP_MODE_OFFSET - 4, "task 0, the header of a packet that writes 4 words from 0x08800"),
        (program.weights_offset + 2, "weights[0x2]"),
    ):
        choose_menu(window, "view.go_to", f"@{offset}")
        assert inspector.facts.shown["Part of"] == part


def test_the_strip_moves_the_tree(view_of, click_field, inspector):
    view, strip = view_of("add.hwx"), inspector.register.strip
    click_field("PE.Cfg.OpMode")
    below = strip.cell(18).center().toPoint()
    below.setY(int(strip.cell(18).bottom()) + 5)
    click(strip, below)
    assert view.fields.tree.current_row.name == "Cfg.SecSrc" and not view.document.modified


def test_arrow_keys_keep_the_field_from_task_to_task(window, view_of, click_field, inspector):
    table = view_of("chain.hwx").tasks.table
    click_field("PE.Cfg.OpMode")
    click_cell(table, table.tasks.index(1, OPERATION))
    press(window, "Down")
    assert (window.context.selection.current.task, inspector.register.choice.currentText()) == (2, "mul (1)")


def test_a_pinned_inspector_stays_until_its_capture_is_closed(window, view_of, click_field, inspector):
    pinned = view_of("multiply.hwx").document
    click_field("PE.Cfg.OpMode")
    press(window, "Ctrl+Shift+I")
    view_of("add.hwx")
    click_field("InDim.Win")
    assert inspector.register.choice.currentText() == "mul (1)"
    window.context.close_document(pinned)
    assert inspector.register.name.full_text == "Win" and not inspector.pin_notice.isVisible()


def test_columns_fit_the_width_until_the_user_hides_one(window, view_of):
    tree = view_of("chain.hwx").fields.tree
    header = tree.header()
    assert not tree.isColumnHidden(GRADE) and header.length() == tree.viewport().width()
    header.customContextMenuRequested.emit(QPoint(5, 5))
    menu = header.findChild(QMenu)
    click(menu, menu.actionGeometry(menu.actions()[GRADE]).center())
    window.resize(1500, 800)
    window.settle()
    assert tree.isColumnHidden(GRADE)


def test_filter_and_hide_zero(window, view_of):
    view = view_of("multiply.hwx")
    tree = view.fields.tree
    everything = shown_rows(tree)
    click(view.fields.hide_zero, QPoint(8, 8))
    assert "Cfg.ReluEn" in everything.keys() - shown_rows(tree) and "Cfg.OpMode" in shown_rows(tree)
    tree.setFocus()
    press(window, "Ctrl+F")
    type_text(window, "pe.cfg opmode")
    assert shown_rows(tree) == {"Cfg.OpMode": "mul (1)"}
    press(window, "Return")
    assert window.context.selection.current.field.name == "OpMode"
    press(window, "Ctrl+F")
    type_text(window, "no such thing")
    assert not tree.isVisible()
    press(window, "Esc")
    assert tree.isVisible() and "InDim.Win" in shown_rows(tree)


def test_going_to_a_hidden_field_shows_it(window, view_of):
    view = view_of("add.hwx")
    view.fields.hide_zero.setChecked(True)
    choose_menu(window, "view.go_to", "ReluEn")
    assert view.fields.tree.current_row.name == "Cfg.ReluEn"


def test_unwritten_is_not_zero_and_unnamed_bits_are_shown(view_of):
    view = view_of("add.hwx")
    view.document.apply(SetBits(0, PE_CFG, 1, 30, 1), DropWrite(0, RegisterKey(Space.TASK, 0x8808)))
    rows = shown_rows(view.fields.tree)
    assert (rows["Cfg (unnamed bits)"], rows["PreScale.SrcScale"]) == ("0x40000000", "not written")


@pytest.mark.parametrize(
    ("text", "task", "register"),
    [("3", 3, None), ("999", 4, None), ("0x8800", 0, PE_CFG), ("pe.cfg", 0, PE_CFG), ("@0x452c", 1, PE_CFG)],
)
def test_go_to_then_back_and_forward(window, view_of, text, task, register):
    view_of("chain.hwx")
    selection = window.context.selection
    start = selection.current
    window.context.dialogs.answers.append(text)
    press(window, "Ctrl+G")
    assert (selection.current.task, selection.current.register) == (task, register)
    press(window, "Alt+Left")
    assert selection.current == start
    press(window, "Alt+Right")
    assert (selection.current.task, selection.current.register) == (task, register)


def test_go_to_suggests_a_name(window, view_of):
    view_of("add.hwx")
    choose_menu(window, "view.go_to", "ReluEm")
    assert "did you mean PE.Cfg.ReluEn" in window.context.dialogs.errors[0]


@pytest.mark.parametrize(
    ("query", "tasks"),
    [("conv", [0]), ("pe picture", [1, 3]), ("PE.Cfg.OpMode == mul", [2]), ("Kw>1 and conv", [0])],
)
def test_tasks_are_filtered_by_words_and_conditions(window, view_of, query, tasks):
    view = view_of("chain.hwx")
    press(window, "Ctrl+F")
    type_text(window, query)
    press(window, "Return")
    assert view.tasks.table.shown.tolist() == tasks


def test_a_bad_task_filter_says_why_and_keeps_the_rows(window, view_of):
    view = view_of("chain.hwx")
    press(window, "Ctrl+F")
    type_text(window, "OpMode=1")
    press(window, "Return")
    assert "ambiguous" in view.tasks.summary.full_text and view.tasks.table.tasks.rowCount() == 5


def test_next_change_and_field_columns(window, view_of, click_field):
    view = view_of("chain.hwx")
    click_field("PE.Cfg.OpMode")
    press(window, "Ctrl+]")
    assert window.context.selection.current.task == 2
    press(window, "Ctrl+[")
    assert window.context.selection.current.task == 1
    choose_menu(window, "program.column")
    assert column(view.tasks.table, NOTES + 1)[1:4] == ["add (0)", "mul (1)", "add (0)"]
    choose_menu(window, "program.column")
    assert view.tasks.table.tasks.columnCount() == NOTES + 1


def test_finding_bytes_goes_round_the_file(window, view_of, monkeypatch):
    monkeypatch.setattr(search, "_CHUNK_BYTES", OP_MODE_OFFSET - 2)  # the first match lies across two chunks
    view = view_of("chain.hwx")
    view.bytes.view.setFocus()
    press(window, "Ctrl+F")
    type_text(window, "0x0c008800")
    found = []
    for keys in ("Return", "F3", "Shift+F3", "Shift+F3"):
        press(window, keys)
        found.append(view.bytes.view.selected.start)
    assert found == [OP_MODE_OFFSET - 4 + 0x300 * task for task in (0, 1, 0, 4)]


def test_copying(window, view_of, click_field):
    view, clipboard = view_of("multiply.hwx"), QGuiApplication.clipboard()
    click_field("PE.Cfg.OpMode")
    press(window, "Ctrl+C")
    assert clipboard.text() == "PE.Cfg.OpMode\tmul (1)\t0x08800 4:2\n"
    for name, text in {
        "name": "PE.Cfg.OpMode",
        "address": "0x08800",
        "word": "0x00080004",
        "bytes": "04",
        "offset": "0x422c",
    }.items():
        choose_menu(window, f"copy.{name}")
        assert clipboard.text() == text
    view.tasks.table.setFocus()
    press(window, "Ctrl+C")
    assert clipboard.text().startswith("0\tmultiply\tPE\t")


def test_a_damaged_file_shows_its_intact_tasks_and_is_not_saved(window, view_of, tmp_path):
    data = bytearray(sample_programs.long_chain(8))
    pointer = 0x4000 + 3 * 0x300 + 28
    struct.pack_into("<I", data, pointer, 0x300)
    (tmp_path / "loop.hwx").write_bytes(data)
    view = view_of(tmp_path / "loop.hwx")
    assert column(view.tasks.table, 0) == ["0", "1", "2", "3 ✕"]
    assert view.banner.isVisible() and f"Damaged at {pointer:#x}" in view.banner.label.text()
    click(view.show_fault)
    assert window.context.selection.current.field.name == "NextPointer"
    for action in ("file.save_as", "file.export_anec"):
        choose_menu(window, action)
    assert ["damaged" in error for error in window.context.dialogs.errors] == [True, True]
    assert not window.context.dialogs.questions


@pytest.mark.parametrize("size", [0, 3, 20, 200, 0x4010, 0x4000 + 3 * 0x300 + 100])
def test_a_file_cut_short_gives_an_error_or_a_banner(window, context, tmp_path, size):
    (tmp_path / "cut.hwx").write_bytes(sample_programs.long_chain(8)[:size])
    context.open_path(tmp_path / "cut.hwx")
    window.settle()
    if context.documents:
        assert "Damaged at 0x" in context.tabs.currentWidget().banner.label.text()
    else:
        assert "cut.hwx" in context.dialogs.errors[0]


def test_a_later_generation_says_how_far_it_is_checked(view_of, tmp_path):
    task = struct.pack("<10I", 10 << 16, *[0] * 7, 0, 64)
    (tmp_path / "m2.hwx").write_bytes(wrap_hwx(SIZED_PREFIX + task + bytes(8), "H14"))
    view = view_of(tmp_path / "m2.hwx")
    assert f"H14 is {view.document.program.chain.generation.checked}" in view.banner.label.text()


def test_two_trees_have_the_same_rows(qtbot):
    left = decode_program(sample_programs.add())
    right = left.patched(SetBits(0, PE_CFG, 1, 2, 3), SetBits(0, RegisterKey(Space.TASK, 0x9000), 7))
    trees = FieldTree(), FieldTree()
    for tree, (own, other) in zip(trees, ((left, right), (right, left)), strict=True):
        qtbot.addWidget(tree)
        tree.show_task(own, 0, other=other.chain[0])
        tree.set_differences_only(True)
    assert shown_rows(trees[0]) == {"Cfg.OpMode": "add (0)", "0x09000 (unnamed)": "not written"}
    assert shown_rows(trees[1]) == {"Cfg.OpMode": "mul (1)", "0x09000 (unnamed)": "0x00000007"}
    trees[0].select(PE_CFG, Bits(2, 3))
    assert not trees[0].currentIndex().siblingAtColumn(1).flags() & Qt.ItemFlag.ItemIsEditable


def test_every_real_program_is_shown(window, context, open_file, corpus):
    for path in sorted((corpus / "programs").iterdir())[::3] + sorted((corpus / "dumps").iterdir()):
        document = open_file(path)
        window.grab()
        assert context.tabs.currentWidget().tasks.table.tasks.rowCount() == len(document.program.chain) > 0
        context.close_document(document)
    assert not context.dialogs.errors


def test_go_to_asks_which_field_is_meant_and_leaves_it_ready_to_edit(window, view_of):
    view = view_of("chain.hwx")
    choose_menu(window, "view.go_to", "OpMode", "PE.Cfg.OpMode")
    assert window.context.dialogs.questions[-1].endswith("PE.Cfg.OpMode\nNE.MACCfg.OpMode")
    assert view.fields.tree.current_row.name == "Cfg.OpMode" and view.fields.tree.hasFocus()
