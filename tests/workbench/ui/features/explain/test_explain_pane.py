import pytest

import workbench
from decoders.building.layers import Builder
from decoders.patches import RemoveTask
from tests.workbench.ui.conftest import click, click_cell, press
from workbench.ui.features.explain.pane import FORMULA
from workbench.ui.features.program.install import PROGRAM_TAB
from workbench.ui.features.program.task_table import OPERATION


@pytest.fixture
def softmax(tmp_path):
    builder = Builder()
    builder.output("y", builder.softmax(builder.input("x", "1x4x8x32")))
    workbench.save(builder.build(), tmp_path / "softmax.hwx")
    return tmp_path / "softmax.hwx"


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


def test_the_task_table_folds_by_layer(window, context, open_file, softmax):
    open_file(softmax)
    panel = context.tabs.front(PROGRAM_TAB).tasks
    unfolded = column(panel.table.tasks, OPERATION)
    click(panel.by_layer)
    window.settle()
    assert column(panel.table.tasks, OPERATION) == ["softmax"]
    assert panel.table.selectionModel().hasSelection()
    press(window, "Ctrl+Shift+L")
    assert column(panel.table.tasks, OPERATION) == unfolded


def test_the_graph_folds_by_layer(window, context, open_file, softmax):
    document = open_file(softmax)
    pane = context.panes["plugin.dataflow"].present().widget
    window.settle()
    assert len(set(pane.view.graph.picture.tasks)) == len(document.program.chain) > 1
    click(pane.buttons["Fold by Layer"])
    window.settle()
    (node,) = set(pane.view.graph.picture.tasks)
    assert node.box.layer == "softmax" and [source.label for source in node.sources] == ["x", "weights"]
    click(pane.view.viewport(), pane.view.place_of(node))
    assert context.selection.current.task == len(document.program.chain) - 1


def test_the_selected_task_stays_in_sight_when_the_pane_opens(window, context, open_file, samples):
    open_file(samples / "attention.hwx")
    window.settle()
    table = context.tabs.front(PROGRAM_TAB).tasks.table
    lowest = table.tasks.index(table.rowAt(table.viewport().height() - 30), OPERATION)
    click_cell(table, lowest)
    height = table.height()
    press(window, "Ctrl+Shift+X")
    window.settle()
    assert table.height() < height and table.viewport().rect().contains(table.visualRect(lowest).center())
