"""Tables paint themselves, so these look at the pixels."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage

from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.theme import Tone, colours


@pytest.fixture
def table_of(qtbot):
    def make(rows, describe, **options):
        table = FastTable()
        table.setModel(model := TableModel(["A", "B"], table, **options))
        model.show_rows(rows, describe)
        qtbot.addWidget(table)
        table.resize(400, 200)
        table.show()
        return table

    return make


def pixels(table, row, column):
    box = table.visualRect(table.model().index(row, column)).adjusted(1, 1, -1, -1)
    image = table.viewport().grab(box).toImage().convertToFormat(QImage.Format.Format_RGB32)
    return np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1).copy()


def inked(table, row, column):
    """The columns of pixels that are not all background."""
    cell = pixels(table, row, column)
    return np.flatnonzero((cell != cell[0, -1]).any(axis=0))


def test_each_row_is_painted_in_its_place_however_far_it_is_scrolled(qtbot, table_of):
    tinted = {1: (Tone.ERROR, 0.5)}
    table = table_of(range(10**6), lambda row: Cells(["x" * (row % 3), ""], tints=tinted if row % 2 else {}))
    table.go_to_row(600_001)
    qtbot.keyClick(table, Qt.Key.Key_Down)
    assert 0 == len(inked(table, 600_000, 0)) < len(inked(table, 600_001, 0)) < len(inked(table, 600_002, 0))
    backgrounds = [QColor(int(pixels(table, row, 1)[0, 0])) for row in (600_001, 600_002)]
    assert backgrounds == [Tone.ERROR.tint(0.5), QColor(colours().selection)]


def test_text_stays_text_on_one_line_and_inside_its_cell(table_of):
    table = table_of(["<b></b>", "a\nb", "a b", "wide " * 100], lambda text: Cells([text, ""]))
    table.setAlternatingRowColors(False)
    assert len(inked(table, 0, 0)) > 20
    assert np.array_equal(pixels(table, 1, 0), pixels(table, 2, 0))
    assert len(inked(table, 3, 0)) and not len(inked(table, 3, 1))


def test_numbers_can_stand_on_the_right_and_a_moved_column_takes_its_text_along(table_of):
    table = table_of([1], lambda _: Cells(["7", ""]), align_right=True)
    table.horizontalHeader().moveSection(0, 1)
    assert inked(table, 0, 0).min() > table.columnWidth(0) - 30 and not len(inked(table, 0, 1))
