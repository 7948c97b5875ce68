import shutil

import pytest
from PySide6.QtCore import Qt

from captures.diff.programs.changes import LEFT, RIGHT
from decoders.assignments import assignment
from decoders.building import samples as built
from decoders.containers import decode_program
from decoders.patches import InsertTask, SetWeights
from tests.later_programs import ADD, later_program, later_task
from tests.programs import damaged_files, edited, sample
from tests.workbench.ui.conftest import choose_menu, click, click_cell, press, type_text
from workbench.ui.features.compare.change_list import REMARK
from workbench.ui.shell.selection import Selection


@pytest.fixture
def compare(window, context, open_file, tmp_path):
    """Opens two programs, clicks Compare, and returns the tab."""

    def run(*programs):
        for name, program in zip(("left.hwx", "right.hwx"), programs, strict=True):
            (tmp_path / name).write_bytes(program if isinstance(program, bytes) else bytes(program.data))
            open_file(tmp_path / name, show=False)
        click(context.actions.toolbar.widgetForAction(context.actions["compare.captures"]))
        context.jobs.wait()
        return context.tabs.currentWidget()

    return run


def rows(view):
    model = view.list.model()
    return [model.index(row, 0).data().strip(" ▸▾") for row in range(model.rowCount())]


def click_row(view, text):
    row = next(number for number, name in enumerate(rows(view)) if text in name)
    click_cell(view.list, view.list.model().index(row, 0))


def click_button(view, context, name):
    click(view.header.buttons[f"compare.{name}"])
    context.jobs.wait()


def test_the_cause_is_first_and_selected_on_both_sides(compare, context):
    view = compare(sample("add"), sample("multiply"))
    assert view.header.summary.text() == "PE.Cfg.OpMode add → mul in task 0; no other behaviour change."
    assert context.tabs.tabText(context.tabs.currentIndex()) == "left.hwx ↔ right.hwx"
    assert str(context.selection.current) == "left.hwx  ›  task 0  ›  PE.Cfg.OpMode"
    shown = [tree.currentIndex().siblingAtColumn(1).data() for tree in view.sides.trees]
    assert shown == ["◆ add (0)", "◆ mul (1)"]


def test_idle_changes_are_folded_and_next_change_passes_them_by(compare, window, context):
    view = compare(sample("add"), edited(sample("multiply"), "ExeCycles=9", "TileDMADst.BaseAddr.Addr=1"))
    assert "Header.ExeCycles" not in rows(view)
    visited = []
    for keys in ("Ctrl+]", "Ctrl+]", "Ctrl+["):
        press(window, keys)
        visited.append(context.selection.current.field.full_name)
    assert visited == ["TileDMADst.BaseAddr.Addr", "TileDMADst.BaseAddr.Addr", "PE.Cfg.OpMode"]
    click_row(view, "Idle")
    click_button(view, context, "next")
    assert context.selection.current.field.full_name == "Header.ExeCycles"


def test_a_change_in_many_tasks_is_one_row_that_unfolds(compare, window, context):
    left = right = decode_program(built.long_chain(6))
    for task in (1, 3, 4):
        right = edited(right, "ReluEn=1", task=task)
    view = compare(left, right)
    assert view.list.model().index(1, 1).data() == "3 tasks"
    tasks = [context.selection.current.task]
    for keys in ("Ctrl+]", "Ctrl+]", "Ctrl+[", "Ctrl+["):
        press(window, keys)
        tasks.append(context.selection.current.task)
    assert (tasks, len(rows(view))) == ([1, 3, 4, 3, 1], 5)
    press(window, "Left")
    assert len(rows(view)) == 2


def test_tasks_are_aligned_and_scrolling_is_linked(compare):
    left = decode_program(built.long_chain(60, 60))
    view = compare(left, left.patched(InsertTask(40, sample("relu").chain[0].data)))
    tables, trees = view.sides.tables, view.sides.trees
    assert [[table.model().index(row, 0).data() for table in tables] for row in (39, 40, 41)] == [
        ["39", "39"],
        ["—", "40 +"],
        ["40", "41"],
    ]
    click_cell(tables[RIGHT], tables[RIGHT].model().index(50, 1))
    assert view.sides.tasks == (49, 50)
    for views in (tables, trees):
        views[LEFT].verticalScrollBar().setValue(7)
        assert views[RIGHT].verticalScrollBar().value() == 7
        views[RIGHT].verticalScrollBar().setValue(3)
        assert views[LEFT].verticalScrollBar().value() == 3


def test_the_filter_and_differences_only_narrow_both_sides(compare, window):
    view = compare(sample("add"), sample("multiply"))

    def names():
        return [[row.name for _, block in tree.fields.blocks for row in block] for tree in view.sides.trees]

    press(window, "Ctrl+F")
    type_text(window, "ReluEn")
    assert names() == [["Cfg.ReluEn"]] * 2
    press(window, "Esc")
    view.sides.differences_only.setFocus()
    press(window, "Space")
    assert names() == [["Cfg.OpMode"]] * 2


@pytest.mark.parametrize(("side", "name", "operation"), [(LEFT, "left", "multiply"), (RIGHT, "right", "add")])
def test_copying_a_change_is_an_edit_that_undo_takes_back(compare, window, context, side, name, operation):
    view = compare(sample("add"), sample("multiply"))
    click_button(view, context, f"copy_{name}")
    assert context.documents[side].program.meaning(0).operation == operation
    assert (view.header.summary.text(), context.documents[1 - side].modified) == ("No differences.", False)
    press(window, "Ctrl+Z")
    assert view.header.summary.text().startswith("PE.Cfg.OpMode add → mul")


def test_a_heading_copies_all_that_is_under_it(compare, window, context):
    left = sample("chain")
    right = edited(left, "ReluEn=1", "ExeCycles=9", task=2).patched(InsertTask(1, left.chain[3].data))
    view = compare(left, right)
    click_row(view, "Behaviour")
    press(window, "Ctrl+Shift+Left")
    assert [change.name for change in view.comparison.changes] == ["Header.ExeCycles"]


def test_a_change_that_cannot_be_copied_says_why(compare, context):
    view = compare(sample("add"), built.elementwise("add", style=7))
    assert view.pages.currentWidget() is view.tensors
    assert "≠ 6" in [view.tensors.table.model().index(2, column).data() for column in range(8)]
    click_button(view, context, "copy_left")
    assert "slot table" in context.dialogs.errors[0]
    assert not context.documents[LEFT].modified


def test_an_edit_made_elsewhere_moves_neither_the_side_nor_the_field(compare, context):
    view = compare(sample("add"), edited(sample("multiply"), "ReluEn=1"))
    tree = view.sides.trees[RIGHT]
    click_cell(tree, tree.currentIndex())
    assert context.document is context.documents[RIGHT]
    click_cell(tree, tree.indexBelow(tree.currentIndex()))
    before = context.selection.current
    assert str(before) == "right.hwx  ›  task 0  ›  PE.Cfg.ReluEn"
    context.documents[RIGHT].apply(assignment(sample("add"), 0, "ReluEn", "0"))
    context.jobs.wait()
    assert (context.selection.current, len(view.comparison.changes)) == (before, 1)


def test_a_value_is_edited_in_place(compare, window, context):
    view = compare(sample("add"), edited(sample("add"), "Cin.Cin=3"))
    view.sides.trees[RIGHT].setFocus()
    press(window, "Return")
    type_text(window, "64")
    press(window, "Return")
    window.settle()
    assert context.documents[RIGHT].program.value(0, "Cin.Cin") == 64


def test_swap(compare, context):
    view = compare(sample("add"), sample("multiply"))
    click_button(view, context, "swap")
    assert view.header.summary.text().startswith("PE.Cfg.OpMode mul → add")
    assert [title.full_text for title in view.sides.titles] == ["right.hwx", "left.hwx"]


def test_weights_are_pictured(compare, context):
    view = compare(sample("matvec"), sample("matvec").patched(SetWeights(0, b"\0\x40")))
    context.jobs.wait()
    left, right, difference = view.pictures.maps.images
    assert (left[0, 0], right[0, 0], difference.sum(), view.pictures.isVisible()) == (0.125, 2, 1.875, True)


def test_a_program_against_its_original(window, context, open_file, samples):
    document = open_file(samples / "sigmoid.hwx")
    document.apply(SetWeights(40, b"\0\x3c"))
    choose_menu(window, "compare.original")
    view = context.tabs.currentWidget()
    assert view.header.summary.text().startswith("1 of 64 lookup table entries differs")
    assert view.pictures.curves.isVisible()
    assert not view.header.buttons["compare.copy_left"].isEnabled()
    click_button(view, context, "copy_right")
    assert bytes(document.program.data) == bytes(document.original.data)


def test_two_tasks_of_one_program(window, context, open_file, samples):
    context.reveal(Selection(open_file(samples / "chain.hwx"), 2))
    choose_menu(window, "compare.tasks", "9")
    assert "has no task 9" in context.dialogs.errors[0]
    choose_menu(window, "compare.tasks", "3")
    view = context.tabs.currentWidget()
    assert view.header.summary.text().startswith("PE.Cfg.OpMode mul → add in task 2 → 3")
    view.header.numbers[RIGHT].setFocus()
    press(window, "Down")
    assert view.header.summary.text() == "No differences."


def test_generations_are_matched_by_meaning_and_say_how_far_they_are_checked(compare):
    view = compare(sample("add"), later_program("H17", later_task("H17", ADD | {"PE.Cfg.OpMode": 1})))
    assert [tree.current_row.field.full_name for tree in view.sides.trees] == [
        "PE.Cfg.OpMode",
        "PE.Config.Operation",
    ]
    assert "against no whole file" in view.header.remarks.text()


def test_a_damaged_program_is_compared_as_far_as_it_reads(compare):
    view = compare(built.long_chain(8), damaged_files()["points back"][0])
    assert view.header.summary.text().startswith("4 tasks are removed")
    assert "right.hwx is damaged" in view.header.remarks.text()


def test_notes_show_and_the_report_has_them(anewb, make_window, samples, tmp_path):
    anewb("note", "add", "One bit picks the operation", "--on", "PE.Cfg.OpMode")
    window = make_window()
    context = window.context
    choose_menu(window, "compare.captures", [samples / "add.hwx", samples / "multiply.hwx"])
    view = context.tabs.currentWidget()
    assert view.list.model().index(1, REMARK).data(Qt.ItemDataRole.DecorationRole) is not None
    context.dialogs.answers.append(tmp_path / "report.html")
    click_button(view, context, "report")
    assert "One bit picks the operation" in (tmp_path / "report.html").read_text()


def test_names_stay_text(window, context, open_file, samples, tmp_path):
    open_file(shutil.copy(samples / "add.hwx", tmp_path / "<b>a&b.hwx"))
    choose_menu(window, "compare.captures", samples / "multiply.hwx")
    assert context.tabs.tabText(context.tabs.currentIndex()) == "<b>a&&b.hwx ↔ multiply.hwx"
    assert context.tabs.currentWidget().sides.titles[LEFT].textFormat() == Qt.TextFormat.PlainText


def test_with_many_open_it_asks_and_traces_are_handed_over(window, context, open_file, samples):
    for name in ("driver.log", "relu.hwx", "add.hwx"):
        open_file(samples / name)
    choose_menu(window, "compare.captures", "relu.hwx")
    programs = context.tabs.currentWidget()
    assert programs.title == "add.hwx ↔ relu.hwx"
    choose_menu(window, "compare.captures", "driver.log")
    assert type(context.tabs.currentWidget()).__module__.startswith("workbench.ui.features.trace_compare")


def test_the_tab_closes_with_either_program(compare, context):
    compare(sample("add"), sample("multiply"))
    for document in context.documents:
        context.tabs.show_document(document)
    context.close_document(context.documents[RIGHT])
    assert context.tabs.count() == 1


def test_the_matrix(window, context, open_file, samples):
    documents = [open_file(samples / name) for name in ("add.hwx", "multiply.hwx")]
    choose_menu(window, "compare.matrix", "The 2 open programs")
    view = context.tabs.currentWidget()
    assert [view.rows.index(0, column).data() for column in range(4)] == [
        "◆ PE.Cfg.OpMode",
        "0",
        "add (0)",
        "≠ mul (1)",
    ]
    documents[1].apply(assignment(sample("add"), 0, "ExeCycles", "9"))
    context.jobs.wait()
    assert view.rows.rowCount() == 1
    view.show_idle.setFocus()
    press(window, "Space")
    click_cell(view.table, view.rows.index(1, 3))
    press(window, "Return")
    assert str(context.selection.current) == "multiply.hwx  ›  task 0  ›  Header.ExeCycles"
    assert context.tabs.currentWidget() is context.tabs.with_key(documents[1])


def test_the_latest_capture_of_the_same_sort_is_offered_first(window, open_file, samples):
    for name in ("relu.hwx", "add.hwx", "driver.log", "multiply.hwx"):
        open_file(samples / name)
    choose_menu(window, "compare.captures")
    assert window.context.dialogs.questions[-1].split("\n")[2:5] == ["add.hwx", "relu.hwx", "driver.log"]


@pytest.mark.parametrize("closed", [False, True])
def test_a_comparison_that_is_being_built_comes_once_and_not_for_a_closed_capture(
    context, open_file, samples, closed
):
    left, right = (open_file(samples / name) for name in ("add.hwx", "multiply.hwx"))
    context.hooks.compare(left, right)
    context.hooks.compare(left, right)
    if closed:
        context.documents.remove(left)
    context.jobs.wait()
    assert context.tabs.count() == (1 if closed else 3)


def test_the_tensors_are_headed_by_their_programs(compare):
    model = compare(sample("add"), sample("relu")).tensors.table.model()
    assert [model.headerData(column, Qt.Orientation.Horizontal) for column in (0, 4)] == [
        "left.hwx",
        "right.hwx",
    ]


def test_the_list_grows_to_show_what_is_unfolded(window, compare):
    add = sample("add")
    idle = [assignment(add, 0, f"CoeffBfrSize[{core}].MemBfrSize", "9") for core in range(6)]
    view = compare(add, add.patched(assignment(add, 0, "PE.Cfg.OpMode", "max"), *idle))
    folded = len(rows(view))
    click_row(view, "Idle")
    window.settle()
    assert view.list.viewport().height() // view.list.rowHeight(0) >= len(rows(view)) == folded + 6


def test_the_gap_opposite_an_inserted_task_cannot_be_edited(window, compare):
    chain = sample("chain")
    view = compare(chain, chain.patched(InsertTask(1, sample("relu").chain[0].data)))
    click_row(view, "task inserted")
    gap = view.sides.trees[LEFT]
    click_cell(gap, gap.fields.index(0, 0, gap.fields.index(1, 0)))
    assert gap.fields.task is None and gap.current_row is not None
    press(window, "Return")
    assert gap.state() == gap.State.NoState
