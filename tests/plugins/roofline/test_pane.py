import math

import pytest
from PySide6.QtCore import QPointF, Qt

from decoders.patches import SetBits
from tests.workbench.ui.conftest import context, make_window, open_file, window  # noqa: F401
from workbench.ui.features.replay.session import replays

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def pane(window):  # noqa: F811
    pane = window.context.panes["plugin.roofline"].present().widget
    window.settle()
    yield pane
    assert not window.context.notices.texts()  # a plugin that crashes is switched off with a notice


@pytest.fixture
def show(pane, open_file, samples):  # noqa: F811
    def open_sample(name):
        document = open_file(samples / name)
        pane.window().settle()
        return document

    return open_sample


def test_two_programs_overlaid(qtbot, pane, show):
    assert "Open a program" in pane.pages.placeholder.label.text()
    token = show("transformer-token.hwx")
    show("cnn-layer.hwx")
    qtbot.keyClick(pane.overlay, Qt.Key.Key_Down)
    pane.window().settle()
    assert [label.text().split(",")[0] for label in pane.headlines] == [
        "★ cnn-layer.hwx (synthetic): compute-bound",
        "◆ transformer-token.hwx (synthetic): bandwidth-bound",
    ]
    layer, starved = (series.tasks[0] for series in pane.plot.series)
    assert layer.y == pytest.approx(math.log10(12e12), abs=0.01)
    assert starved.y - starved.x == pytest.approx(math.log10(85e9), abs=0.02)
    pane.window().context.documents.remove(token)
    pane.window().settle()
    assert [series.name for series in pane.plot.series] == ["cnn-layer.hwx"]


def test_a_point_or_a_row_selects_its_task(qtbot, pane, show):
    show("chain.hwx")
    selection = pane.window().context.selection
    mark = next(mark for mark in pane.plot.series[0].tasks if 1 in mark.tasks)
    place = pane.plot.mapFromScene(pane.plot.getViewBox().mapViewToScene(QPointF(mark.x, mark.y)))
    qtbot.mouseClick(pane.plot.viewport(), LEFT, pos=place)
    assert selection.current.task == 1
    pane.tabs.setCurrentWidget(pane.table)
    pane.table.sortByColumn(4, Qt.SortOrder.DescendingOrder)  # MACs
    assert (selection.current.task, pane.model.task_at(pane.table.currentIndex().row())) == (1, 1)
    qtbot.mouseClick(pane.table.viewport(), LEFT, pos=pane.table.visualRect(pane.model.index(1, 1)).center())
    assert selection.current.task == 0


def test_a_replay_adds_a_labelled_point_and_an_edit_drops_it(pane, show):
    document, context = show("matvec.hwx"), pane.window().context  # noqa: F811
    replays(context).run(document)
    pane.window().settle()
    context.panes["plugin.roofline"].present()
    pane.window().settle()
    estimate, measured = pane.plot.series[0].whole
    assert (measured.x, measured.filled, "not the chip" in measured.tip) == (estimate.x, False, True)
    document.apply(SetBits.of_field(0, context.table.find("Cout.Cout"), 32))
    pane.window().settle()
    assert len(pane.plot.series[0].whole) == 1
    assert pane.model.index(0, 4).data() == "2.05 k"


def test_accepting(qtbot, pane, show):
    show("cnn-layer.hwx")
    qtbot.mouseClick(pane.buttons["Add to Notebook"], LEFT)
    pane.window().settle()
    assert pane.window().context.project.entries.get(1).title.startswith("Roofline: compute-bound")
