"""What a newcomer does first, by clicks and keys alone: open, compare, change add to max, replay."""

import numpy as np
from PySide6.QtCore import QPoint

from tests.workbench.ui.conftest import click, click_cell, press, type_text


def click_button(window, name):
    actions = window.context.actions
    click(actions.toolbar.widgetForAction(actions[name]))
    window.settle()


def see_the_bit_then_change_it_and_replay(window, adding):
    context, inspector = window.context, window.context.panes["inspector"].content().register
    comparison = context.tabs.currentWidget()
    assert comparison.header.summary.text().startswith("PE.Cfg.OpMode add → mul in task 0")
    trees = comparison.sides.trees
    assert [tree.current_row.text(tree.fields.task) for tree in trees] == ["add (0)", "mul (1)"]

    click_cell(trees[1], trees[1].currentIndex())
    multiplying_word = inspector.strip.word
    click_cell(trees[0], trees[0].currentIndex())
    assert context.document is adding and inspector.name.full_text == "OpMode"
    assert inspector.strip.word ^ multiplying_word == 1 << 2

    click(inspector.choice)
    for key in ("Down", "Down", "Return"):
        press(window, key)
    window.activateWindow()
    window.settle()
    assert adding.program.meaning(0).operation == "max"

    assert context.document is adding
    pane = context.panes["replay"].content()
    for box, value in zip(pane.inputs.boxes.values(), ("ramp", "0.5"), strict=True):
        click(box.lineEdit(), QPoint(5, 5))
        press(window, "Ctrl+A")
        type_text(window, value)
        press(window, "Return")
    press(window, "F5")
    window.settle()

    result = pane.result
    assert result.isVisible() and result.summary.full_text.startswith("Software model")
    model = result.table.model()
    titles = [model.headerData(column, result.table.horizontalHeader().orientation()) for column in (1, 2)]
    original, edited = (
        np.array([model.index(row, column).data() for row in range(model.rowCount())], np.float16)
        for column in (1, 2)
    )
    ramp = np.linspace(-4, 4, 64).astype(np.float16)
    assert titles == ["Original", "Edited"]
    np.testing.assert_array_equal(original, ramp + np.float16(0.5))
    np.testing.assert_array_equal(edited, np.maximum(ramp, np.float16(0.5)))
    assert not context.dialogs.errors


def test_with_the_samples(window):
    click(window.welcome.tour)
    window.settle()
    see_the_bit_then_change_it_and_replay(window, window.context.documents[0])


def test_with_core_ml_programs(window, corpus):
    window.context.dialogs.answers.append([corpus / "programs" / name for name in ("sum.hwx", "mul.hwx")])
    click_button(window, "file.open")
    click_button(window, "compare.captures")
    see_the_bit_then_change_it_and_replay(window, window.context.documents[0])
