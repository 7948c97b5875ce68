import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from decoders.building import samples as built
from decoders.patches import RemoveTask
from plugins.dataflow import drawing
from plugins.dataflow.details import Produced
from tests.dataflow_programs import repeated_blocks
from tests.workbench.ui.conftest import context, make_window, open_file, window  # noqa: F401
from workbench.ui.features.replay.session import replays
from workbench.ui.shell.selection import Selection

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def pane(window):  # noqa: F811
    pane = window.context.panes["plugin.dataflow"].present().widget
    window.settle()
    yield pane
    assert not window.context.notices.texts()  # a plugin that crashes is switched off with a notice


@pytest.fixture
def document(pane, window, open_file, samples):  # noqa: F811
    document = open_file(samples / "chain.hwx")
    window.settle()
    return document


def click_task(qtbot, pane, task):
    qtbot.mouseClick(pane.view.viewport(), LEFT, pos=pane.view.place_of(pane.view.graph.picture.tasks[task]))
    pane.window().settle()


def test_it_starts_by_saying_what_to_do(pane):
    assert pane.pages.placeholder.isVisible()
    assert "Open a program" in pane.pages.placeholder.label.text()


def test_clicks_and_keys_move_the_shared_selection(qtbot, pane, document):
    selection = pane.window().context.selection
    click_task(qtbot, pane, 2)
    assert selection.current.task == 2
    assert pane.details.facts.shown["From 1"] == "scratch 0x8000-0xffff (32 KiB)"
    for key, task in ((Qt.Key.Key_Right, 3), (Qt.Key.Key_Up, 2), (Qt.Key.Key_Left, 1), (Qt.Key.Key_End, 4)):
        qtbot.keyClick(pane.view, key)
        assert selection.current.task == pane.view.selected == task


def test_after_a_replay_a_task_shows_its_tensor(qtbot, pane, document):
    context = pane.window().context  # noqa: F811
    click_task(qtbot, pane, 2)
    assert "Replay" in pane.details.hint.text()
    replays(context).run(document, {"picture": 1, "gain": 2})
    context.jobs.wait()
    context.panes["plugin.dataflow"].present()
    pane.window().settle()
    # Blurring ones leaves 9/16 in a corner and 12/16 along an edge; task 2 doubles what was lost.
    assert pane.details.values.text() == "0.875, 0.5, 0.5, …\nfrom 0 to 0.875"
    assert pane.details.heat_map.isVisible()
    document.apply(RemoveTask(4))
    pane.window().settle()
    assert not pane.details.heat_map.isVisible()


def test_an_edit_redraws_it_and_warns_of_what_is_now_unwritten(pane, document):
    document.apply(RemoveTask(0))
    pane.window().settle()
    assert len(pane.view.graph.flow) == 4
    assert "which no task wrote" in pane.banner.label.text()
    pane.window().context.documents.remove(document)
    pane.window().settle()
    pane.window().context.panes["plugin.dataflow"].present()  # it closed with the last program
    pane.window().settle()
    assert pane.pages.placeholder.isVisible()


def test_the_wheel_zooms_about_the_pointer(qtbot, pane, document):
    view = pane.view
    for _ in range(4):
        qtbot.mouseClick(pane.buttons["Zoom In"], LEFT)
    place, zoom = QPoint(300, 80), view.zoom
    before = view.mapToScene(place)
    none = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(
        QPointF(place), QPointF(view.mapToGlobal(place)), QPoint(), QPoint(0, 120), *none, False
    )
    QApplication.sendEvent(view.viewport(), event)
    assert view.zoom > zoom
    assert (view.mapToScene(place) - before).manhattanLength() < 3
    qtbot.keyClick(view, Qt.Key.Key_0)
    assert all(view.viewport().rect().contains(view.place_of(node)) for node in view.graph.picture.nodes)


def test_a_long_program_paints_only_what_is_in_sight(qtbot, pane, monkeypatch, tmp_path):
    context = pane.window().context  # noqa: F811
    (tmp_path / "long.hwx").write_bytes(bytes(repeated_blocks(3000).data))
    context.open_path(tmp_path / "long.hwx")
    pane.window().settle()
    context.reveal(Selection(context.document, 2500))
    pane.window().settle()
    painted = []
    monkeypatch.setattr(drawing.Painter, "node", lambda self, node: painted.append(node))
    pane.view.grab()
    assert pane.view.graph.picture.tasks[2500] in painted
    assert len(painted) < 100
    qtbot.mouseClick(pane.buttons["Fit"], LEFT)
    painted.clear()
    image = pane.view.grab().toImage()
    assert not painted
    assert len({image.pixel(x, image.height() // 2) for x in range(image.width())}) > 1


@pytest.mark.parametrize(("button", "start"), [("Export SVG…", "<svg"), ("Export DOT…", "digraph")])
def test_exports(qtbot, pane, document, tmp_path, button, start):
    context = pane.window().context  # noqa: F811
    context.dialogs.answers.append(tmp_path / "graph")
    qtbot.mouseClick(pane.buttons[button], LEFT)
    context.jobs.wait()
    assert (tmp_path / "graph").read_text("utf-8").startswith(start)


def test_an_export_never_replaces_an_open_capture(qtbot, pane, tmp_path):
    context = pane.window().context  # noqa: F811
    (path := tmp_path / "add.hwx").write_bytes(built.add())
    context.open_path(path)
    pane.window().settle()
    context.dialogs.answers.append(path)
    qtbot.mouseClick(pane.buttons["Export SVG…"], LEFT)
    context.jobs.wait()
    assert path.read_bytes() == built.add()
    assert "never overwritten" in str(context.dialogs.errors)


def test_accepting(qtbot, pane, document):
    context = pane.window().context  # noqa: F811
    qtbot.mouseClick(pane.buttons["Add to Notebook"], LEFT)
    context.jobs.wait()
    assert context.project.entries.get(1).title == "Dataflow: 5 tasks, 4 data edges"


@pytest.mark.parametrize(
    ("shape", "planes"),
    [
        ((1, 64, 1, 1), (1, 2, 32)),
        ((1, 3, 1, 7), (1, 3, 7)),
        ((2, 3, 4, 5), (6, 4, 5)),
        ((1, 5, 1, 1), (1, 1, 5)),
    ],
)
def test_any_tensor_becomes_planes(shape, planes):
    tensor = np.full(shape, -2, np.float16)
    tensor.flat[0] = np.inf
    produced = Produced.of(tensor)
    assert (produced.planes.shape, produced.limit) == (planes, 2)
    assert "not finite" in produced.summary


def test_after_a_replay_that_failed_it_says_why_and_does_not_ask_for_another(qtbot, pane, document):
    context = pane.window().context  # noqa: F811
    click_task(qtbot, pane, 2)
    replays(context).run(document, {"picture": "no such file.npy"})
    context.jobs.wait()
    context.panes["plugin.dataflow"].present()
    pane.window().settle()
    hint = pane.details.hint.text()
    assert hint.startswith("The last replay gave no result") and "no such file.npy" in hint
