import numpy as np
import pytest
from PySide6.QtCore import Qt

from tests.programs import edited, sample
from tests.weighted_programs import sparse_layer
from workbench.ui.features.replay.session import Replays
from workbench.ui.shell.selection import Selection


@pytest.fixture
def open_weights(window, open_file, samples):
    def show(name):
        document = open_file(samples / name)
        pane = window.context.panes["weights"].present()
        window.settle()
        return document, pane

    return show


def type_over(qtbot, window, pane, row, column, text):
    table = pane.view.table
    table.setFocus()
    table.setCurrentIndex(table.model().index(row, column))
    qtbot.keyClick(table, Qt.Key.Key_F2)
    editor = table.indexWidget(table.currentIndex())
    editor.selectAll()
    qtbot.keyClicks(editor, text)
    qtbot.keyClick(editor, Qt.Key.Key_Return)
    window.settle()


def test_a_weight_is_typed_over_and_undone(qtbot, window, open_weights):
    document, pane = open_weights("edges.hwx")
    assert pane.view.map.images[0].tolist() == [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]
    type_over(qtbot, window, pane, 1, 1, "0.5")
    assert document.program.weights.read(8, 2) == b"\0\x38"
    assert pane.view.map.images[0][1, 1] == 0.5
    assert pane.view.model.index(1, 1).data(Qt.ItemDataRole.FontRole).bold()
    qtbot.keyClick(window, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    window.settle()
    assert pane.view.model.index(1, 1).data() == "0.0"


def test_a_bad_weight_is_refused(qtbot, window, open_weights):
    document, pane = open_weights("edges.hwx")
    type_over(qtbot, window, pane, 0, 0, "1e9")
    assert "largest fp16" in window.context.dialogs.errors[-1] and not document.modified


def test_a_tables_curve_follows_its_knots(qtbot, window, open_weights):
    _, pane = open_weights("sigmoid.hwx")
    curve = pane.view.curve
    assert curve.curve.yData[512] == 0.5
    type_over(qtbot, window, pane, 20, 0, "0.25")
    assert (curve.curve.yData[512], curve.original.yData[512]) == (0.25, 0.5)


def test_the_pane_follows_the_selected_task(window, open_weights):
    document, pane = open_weights("chain.hwx")
    assert pane.chooser.currentText() == "Weights"
    window.context.selection.select(Selection(document, 1))
    window.settle()
    assert pane.chooser.currentText() == "All weights"
    assert pane.note.full_text.startswith("Task 1 fetches no weights")


def test_a_wide_grid_gets_half_of_the_pane(open_weights):
    _, pane = open_weights("matvec.hwx")
    assert pane.view.table.width() == pytest.approx(pane.width() / 2, abs=10)


def test_weights_go_out_and_sparse_ones_come_back_as_one_edit(qtbot, window, open_file, tmp_path):
    (path := tmp_path / "sparse.hwx").write_bytes(bytes(sparse_layer().data))
    document, pane = open_file(path), window.context.panes["weights"].present()
    window.settle()
    window.context.dialogs.answers += [tmp_path / "out.npz", tmp_path / "zeros.npy"]
    qtbot.mouseClick(pane.export_button, Qt.MouseButton.LeftButton)
    window.settle()
    np.save(tmp_path / "zeros.npy", np.zeros(np.load(tmp_path / "out.npz")["weights"].shape))
    qtbot.mouseClick(pane.import_button, Qt.MouseButton.LeftButton)
    window.settle()
    assert not pane.view.map.images[0].any() and "sparse" in pane.note.full_text
    assert len(document.program.weights) < len(document.original.weights) / 4
    qtbot.keyClick(window, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    window.settle()
    assert not document.modified and not window.context.dialogs.errors


def test_an_array_of_another_shape_is_refused(window, open_weights, tmp_path):
    document, _ = open_weights("edges.hwx")
    np.save(tmp_path / "bias.npy", np.ones(5))
    window.context.dialogs.answers.append(tmp_path / "bias.npy")
    window.context.actions["weights.import_bias"].trigger()
    window.settle()
    assert "must be 1, not 5" in window.context.dialogs.errors[-1] and not document.modified


def test_weights_that_are_a_tensor_follow_the_replays_inputs(window, open_file, tmp_path):
    (path := tmp_path / "product.hwx").write_bytes(
        bytes(edited(sample("edges"), "RuntimeKernel=1", "KBase0=5").data)
    )
    document, pane = open_file(path), window.context.panes["weights"].present()
    window.context.shared(Replays).choose(document, "picture", "3")
    window.settle()
    assert pane.view.map.images[0].tolist() == [[3] * 3] * 3 and "a tensor, in picture" in pane.note.full_text
