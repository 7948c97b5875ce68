from decoders.patches import RemoveTask
from tests.workbench.ui.conftest import click_cell, press
from workbench.ui.features.explain.pane import FORMULA
from workbench.ui.features.program.install import PROGRAM_TAB
from workbench.ui.features.program.task_table import OPERATION


def column(model, number):
    return [model.cells(row).texts[number] for row in range(model.rowCount())]


def test_the_listing_follows_the_selection_and_edits_and_moves_the_selection(
    window, context, open_file, samples
):
    document = open_file(samples / "chain.hwx")
    press(window, "Ctrl+Shift+X")
    pane, tasks = context.panes["explain"].content(), context.tabs.front(PROGRAM_TAB).tasks.table
    window.settle()
    assert column(pane.model, FORMULA)[1] == "t1 = picture - t0"
    click_cell(pane.table, pane.model.index(2, FORMULA))
    assert (context.selection.current.task, tasks.currentIndex().row()) == (2, 2)
    click_cell(tasks, tasks.tasks.index(1, OPERATION))
    assert pane.table.currentIndex().row() == 1
    document.apply(RemoveTask(0))
    window.settle()
    assert column(pane.model, FORMULA)[0] == "t0 = picture - unwritten"
