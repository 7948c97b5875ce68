"""Dropping a model on the window, and varying a layer, against the stand-in for Apple's compiler."""

import sys

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.workbench.coreml.stand_in import PACKAGE_MIL, give_widths, write_model
from tests.workbench.ui.conftest import choose_menu, click, click_cell
from workbench.coreml.layers import LayerSettings
from workbench.ui.features.compare.install import COMPARISON_TAB, MATRIX_TAB
from workbench.ui.features.coreml.compile_dialog import CompileDialog
from workbench.ui.features.coreml.family_view import FAMILY_TAB
from workbench.ui.features.coreml.vary_dialog import VaryDialog


def drop(window, *, path=None, text=""):
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(path))]) if path else mime.setText(text)
    rest = (Qt.DropAction.CopyAction, mime, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(window, QDragEnterEvent(window.rect().center(), *rest))
    QApplication.sendEvent(window, QDropEvent(QPointF(window.rect().center()), *rest))


def shown(window, kind):
    return next((dialog for dialog in window.findChildren(kind) if dialog.isVisible()), None)


def source_of(window):
    pane = window.context.panes["explain"].present()
    window.context.jobs.wait()
    assert pane.source.isVisible() and pane.table.isVisible()
    return pane.source


def test_a_dropped_model_opens_and_keeps_its_source_over_a_restart(stand_in, make_window, tmp_path):
    window = make_window()
    drop(window, path=write_model(tmp_path / "My <b>net.mlpackage"))
    window.context.jobs.wait()
    assert window.context.program_document.name == "My <b>net.hwx" and not shown(window, CompileDialog)
    assert any("stand-in" in text for text in window.context.notices.texts())
    window.close()
    source = source_of(make_window())
    assert source.text.toPlainText() == PACKAGE_MIL
    assert source.summary.text().startswith("My <b>net.mlpackage, compiled for H13 by a stand-in")
    assert "macOS 26.1" in source.summary.text()


def test_open_takes_the_file_that_a_chooser_offers_inside_a_package(stand_in, window, tmp_path):
    choose_menu(window, "file.open", [write_model(tmp_path / "m.mlpackage") / "Manifest.json"])
    assert window.context.program_document.name == "m.hwx"


def test_dropped_mil_text_is_compiled(stand_in, window, open_file, samples):
    drop(window, text=(mil := LayerSettings("relu", {}).source().mil))
    window.context.jobs.wait()
    assert (source := source_of(window)).text.toPlainText() == mil
    open_file(samples / "relu.hwx")
    assert not source.isVisible()


@pytest.mark.skipif(sys.platform == "darwin", reason="this is a Mac")
def test_with_no_mac_the_dialog_asks_for_one_once(stand_in, remote_mac, samples, window, tmp_path):
    drop(window, path=write_model(tmp_path / "m.mlmodel"))
    window.context.jobs.wait()
    assert "anewb compile" in window.context.dialogs.errors.pop()
    choose_menu(window, "coreml.compile")
    dialog = shown(window, CompileDialog)
    click(dialog.start_button)
    window.context.jobs.wait()
    assert "needs macOS" in dialog.banner.label.text()
    QTest.keyClicks(dialog.mac, "mac")
    click(dialog.start_button)
    window.context.jobs.wait()
    stand_in.give((samples / "multiply.hwx").read_bytes())
    drop(window, path=write_model(tmp_path / "n.mil"))
    window.context.jobs.wait()
    assert [document.name for document in window.context.documents] == ["m.hwx", "n.hwx"]


def test_a_refusal_stays_in_the_dialog_and_cancel_stops_a_compile(stand_in, window, tmp_path, qtbot):
    stand_in.fail("returns 0 with status 1")
    choose_menu(window, "coreml.compile")
    dialog = shown(window, CompileDialog)
    window.context.dialogs.answers.append(write_model(tmp_path / "m.mlmodelc"))
    click(dialog.model.buttons["Folder…"])
    click(dialog.start_button)
    window.context.jobs.wait()
    assert "CompilationFailure" in dialog.banner.label.text()
    stand_in.fail("hang")
    click(dialog.start_button)
    qtbot.waitUntil((stand_in.root / "hanging").exists, timeout=30_000)
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    window.context.jobs.wait()
    qtbot.waitUntil(lambda: not stand_in.leftovers)
    assert not shown(window, CompileDialog) and not window.context.documents


def vary(window, folder, operation, **values):
    choose_menu(window, "coreml.vary")
    dialog = shown(window, VaryDialog)
    dialog.operation.setCurrentText(operation)
    for name, text in values.items():
        QTest.keyClicks(dialog.values[name], text)
    QTest.keyClicks(dialog.folder.line, str(folder))
    return dialog


def test_the_count_comes_first_and_a_bad_list_stops_the_start(window, tmp_path):
    dialog = vary(window, tmp_path, "conv", kernel="1,3", width="8..64:8")
    assert dialog.count.text() == "16 variants of conv"
    QTest.keyClicks(dialog.values["channels"], "1..999")
    assert "past the limit of 4,096" in dialog.banner.label.text() and not dialog.start_button.isEnabled()


def test_variants_go_on_to_the_matrix_and_correlate(stand_in, window, tmp_path):
    give_widths(stand_in, widths := (3, 5, 8, 13, 21, 30))
    click(vary(window, tmp_path / "v", "relu", width=",".join(map(str, (*widths, 20000)))).start_button)
    context = window.context
    context.jobs.wait()
    view = context.tabs.front(FAMILY_TAB)
    assert view.summary.text() == "6 compiled by a stand-in for Apple's compiler, 1 refused"
    click_cell(view.table, view.rows.index(6, 0))
    assert "longer than 16,384" in view.reason.label.text() and not view.open_button.isEnabled()
    assert "[1, 64, 8, 20000]" in view.mil.toPlainText()
    click(view.correlate_button)
    context.jobs.wait()
    assert "finding" in context.panes["plugin.correlate"].content().widget.summary.text()
    click(view.matrix_button)
    context.jobs.wait()
    assert context.tabs.front(MATRIX_TAB).rows.columnCount() == 2 + 6 and not context.dialogs.errors


def test_one_click_compares_apples_program_with_ours(stand_in, window, tmp_path):
    click(vary(window, tmp_path, "conv", channels="4").start_button)
    window.context.jobs.wait()
    click(window.context.tabs.front(FAMILY_TAB).compare_button)
    window.context.jobs.wait()
    assert window.context.tabs.front(COMPARISON_TAB).comparison.changes
    apples, ours = window.context.documents
    assert apples.path == tmp_path / "conv_channels-4_h13/model.hwx"
    assert {tensor.shape for tensor in ours.program.tensors} == {(1, 4, 8, 8)}
