"""The frame: features, actions and errors."""

import shutil
import subprocess
import sys
import time
from collections import defaultdict

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QAction, QColor, QDragEnterEvent, QDropEvent, QGuiApplication, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QMessageBox

from decoders.building.samples import multiply
from decoders.containers import decode_program
from decoders.patches import SetBits
from tests.workbench.ui.conftest import click, press
from workbench.ui.app import report_unexpected_errors
from workbench.ui.feature_list import FEATURES
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.dialogs import Dialogs
from workbench.ui.widgets.theme import DARK, LIGHT, plot_pen
from workbench.ui.window import MainWindow


def test_a_feature_that_fails_is_reported_and_the_rest_start(make_window, monkeypatch):
    monkeypatch.setitem(FEATURES, "appearance", lambda context: 1 / 0)
    context = make_window().context
    assert "The appearance feature could not start: division by zero" in context.notices.texts()
    assert "file.open" in context.actions and "theme.dark" not in context.actions


def test_an_inspector_section_that_fails_is_reported_once(window, context, open_file, samples):
    context.hooks.add_inspector_section("Faulty", lambda: 1 / 0)
    for name in ("add.hwx", "relu.hwx"):
        open_file(samples / name)
    assert "ZeroDivisionError" in context.dialogs.tracebacks.pop() and len(context.dialogs.errors) == 1
    assert context.panes["inspector"].content().facts.shown["Operation"] == "ReLU"


def test_every_feature_starts_and_every_pane_fits_1280_by_800(window, context, open_file, samples):
    assert not window.failed_features
    open_file(samples / "chain.hwx")
    for pane in context.panes:
        pane.present()
        window.settle()
        assert (window.width(), window.height()) == (1280, 800), pane.windowTitle()
    assert not context.dialogs.errors


def menu_actions(menu):
    for action in menu.actions():
        yield from menu_actions(action.menu()) if action.menu() else [action]


def test_every_action_has_a_menu_entry_and_a_tooltip(window, context):
    in_menus = set(menu_actions(window.menuBar()))
    entries = list(context.actions)
    assert len(entries) > 50
    assert [entry.name for entry in entries if entry.action not in in_menus] == []
    assert [entry.name for entry in entries if len(entry.tip) < 10 or entry.tip == entry.text] == []
    on_toolbar = [a for a in context.actions.toolbar.actions() if a.text() and not a.isSeparator()]
    assert on_toolbar and set(on_toolbar) <= in_menus


def test_no_two_actions_share_a_key(window, context, open_file, samples):
    open_file(samples / "add.hwx")
    owners = defaultdict(list)
    for action in window.findChildren(QAction):
        if action.shortcutContext() in (
            Qt.ShortcutContext.WindowShortcut,
            Qt.ShortcutContext.ApplicationShortcut,
        ):
            for keys in action.shortcuts():
                owners[keys.toString()].append(action.text())
    for menu in window.menuBar().actions():
        owners[QKeySequence.mnemonic(menu.text()).toString()].append(menu.text())
    assert {keys: names for keys, names in owners.items() if keys and len(names) > 1} == {}
    habits = "Ctrl+G G Alt+Left Alt+Right Ctrl+F F3 Shift+F3 Ctrl+[ Ctrl+] Ctrl+Z Ctrl+Y Ctrl+C Ctrl+V"
    habits += " Ctrl+B Ctrl+1 Ctrl+0 N ; X Ctrl+Shift+P F5"
    assert [keys for keys in habits.split() if keys not in owners] == []


def test_no_enabled_action_fails_unexpectedly(window, context, open_file, samples):
    """With nothing open, and with a field selected. Each question is cancelled."""
    closer = QTimer(interval=20)
    closer.timeout.connect(lambda: (modal := QApplication.activeModalWidget()) and modal.close())
    closer.start()
    for selected in (False, True):
        for entry in context.actions:
            if entry.menu.startswith(("File", "Edit", "Go", "Help")) and not entry.name.startswith(
                ("sample.", "file.quit")
            ):
                if selected:
                    document = open_file(samples / "chain.hwx")
                    context.reveal(Selection(document, 1, field=context.table.find("InDim.Win")))
                context.actions.refresh()
                entry.action.trigger()
    window.settle()
    assert not context.dialogs.tracebacks


def test_the_window_appears_before_the_heavy_libraries_are_imported():
    code = (
        "import sys; from workbench.ui.qt_start import start_qt; start_qt();"
        "from workbench.ui.app import MainWindow; window = MainWindow(); window.show();"
        "print(*{'numpy', 'sqlalchemy', 'pyqtgraph', 'polars', 'construct', 'lief'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120).split() == []


def test_an_unexpected_error_can_be_copied_and_the_edits_live_on(qtbot, samples, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    window = MainWindow()
    qtbot.addWidget(window)
    context = window.context
    report_unexpected_errors(context)
    window.show()
    context.open_path(samples / "add.hwx")
    window.settle()
    context.document.apply(SetBits.of_field(0, context.table.find("PE.Cfg.OpMode"), 2))
    for _ in range(2):
        QTimer.singleShot(0, lambda: {}["<b>key</b>"])
    qtbot.waitUntil(lambda: bool(window.findChildren(QMessageBox)))  # a real event loop, as in the app
    window.settle()
    [box] = window.findChildren(QMessageBox)
    assert "KeyError: '<b>key</b>'" in box.text() and box.textFormat() == Qt.TextFormat.PlainText
    click(next(button for button in box.buttons() if button.text() == "Copy Details"))
    assert QGuiApplication.clipboard().text().startswith("Traceback")
    assert window.isVisible() and context.document.modified


def test_the_welcome_page_offers_synthetic_samples(window, context):
    assert window.welcome.isVisible()
    click(window.welcome.cards["edges.hwx"])
    window.settle()
    assert context.document.program.synthetic and not window.welcome.isVisible()
    press(window, "Ctrl+W")
    assert window.welcome.isVisible()


@pytest.mark.filterwarnings("ignore:.*QDragEnterEvent")  # its newer form is not in Qt 6.8
def test_dropped_files_are_opened(window, context, samples):
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(samples / name) for name in ("add.hwx", "relu.hwx")])
    how = Qt.DropAction.CopyAction, mime, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for event in (QDragEnterEvent(QPoint(600, 300), *how), QDropEvent(QPointF(600, 300), *how)):
        QApplication.sendEvent(window, event)
    window.settle()
    assert [document.name for document in context.documents] == ["add.hwx", "relu.hwx"]


def test_a_pasted_hex_dump_is_decoded(window, context):
    data = decode_program(multiply()).chain[0].data
    lines = (f"{at:08x}  {data[at : at + 16].hex(' ')}" for at in range(0, len(data), 16))
    QGuiApplication.clipboard().setText("\n".join(lines))
    press(window, "Ctrl+V")
    assert context.document.program.meaning(0).operation == "multiply"
    QGuiApplication.clipboard().setText("a shopping list")
    press(window, "Ctrl+V")
    assert "a shopping list" in context.dialogs.errors[0] and len(context.documents) == 1


def test_names_are_never_read_as_markup(window, context, open_file, samples, tmp_path):
    name = "<b>R&D<i>.hwx"
    open_file(shutil.copy(samples / "add.hwx", tmp_path / name))
    window.settle()
    assert context.tabs.tabText(0) == "<b>R&&D<i>.hwx" and "&lt;b&gt;R&amp;D" in context.tabs.tabToolTip(0)
    showing = [label for label in window.findChildren(QLabel) if "<b>R" in label.text()]
    assert showing and {label.textFormat() for label in showing} == {Qt.TextFormat.PlainText}


def test_panes_that_share_a_place_are_named_once_and_can_be_put_away(window, context):
    panes = [context.add_pane(name, name, QLabel, tip="A pane for this test") for name in ("one", "two")]
    for pane in reversed(panes):
        pane.present()
    window.settle()
    assert [pane.titleBarWidget().height() for pane in panes[:1]] == [0]
    assert context.panes["inspector"].titleBarWidget().height() > 10
    press(window, "Ctrl+J")
    assert all(pane.isHidden() for pane in panes)
    press(window, "Ctrl+J")
    assert not panes[0].visibleRegion().isEmpty()
    heights = []
    for _ in range(2):
        press(window, "Ctrl+Shift+J")
        heights.append(panes[0].height())
    assert heights[0] > 400 > 300 > heights[1]


@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=["light", "dark"])
def test_text_colours_have_enough_contrast(theme):
    def luminance(colour):
        channels = (
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in QColor(colour).getRgbF()
        )
        return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), channels, strict=False)) + 0.05

    for role in ("text", "muted", "accent", "ok", "warning", "error", "edited", "unknown"):
        low, high = sorted((luminance(getattr(theme, role)), luminance(theme.base)))
        assert high / low >= 4.5, role


def test_a_job_shows_progress_and_can_be_cancelled(window, context, qtbot):
    outcomes = []

    def work(progress):
        while True:
            progress(1, 4)
            time.sleep(0.01)

    context.jobs.submit(
        work, label="Counting", on_done=outcomes.append, on_cancel=lambda: outcomes.append("stopped")
    )
    status = window.statusBar()
    qtbot.waitUntil(status.cancel.isVisible)
    assert (status.job_label.full_text, status.progress.value()) == ("Counting…", 250)
    click(status.cancel)
    window.settle()
    assert outcomes == ["stopped"] and not status.progress.isVisible()


def test_namesakes_are_known_by_the_folder_that_differs(open_file, samples, tmp_path):
    names = []
    for folder in ("add", "relu", "multiply"):
        (inner := tmp_path / folder / "compiled").mkdir(parents=True)
        names.append(open_file(shutil.copy(samples / f"{folder}.hwx", inner / "model.hwx")).name)
    assert names == ["model.hwx", "model.hwx (relu)", "model.hwx (multiply)"]


def test_captures_take_the_room_that_tensors_leave(window, context, open_file, samples):
    for name in ("add", "multiply", "sigmoid", "edges", "matvec", "chain", "cnn-layer", "relu"):
        open_file(samples / f"{name}.hwx")
    window.settle()
    pane = context.panes["captures"].content()
    assert [each.verticalScrollBar().maximum() for each in (pane.captures, pane.tensors)] == [0, 0]


@pytest.mark.parametrize(("keys", "answer"), [(["Return"], "opm"), (["Down", "Return"], "PE.Cfg.OpMode")])
def test_a_question_offers_completions_and_takes_one_enter(window, context, keys, answer):
    def reply():
        dialog = QApplication.activeModalWidget()
        QTest.keyClicks(dialog.findChild(QLineEdit), "opm")
        for key in keys:
            QTest.keyClick(QApplication.activePopupWidget(), QKeySequence(key)[0].key())
        if dialog.isVisible():
            dialog.reject()

    QTimer.singleShot(0, reply)
    dialogs = Dialogs(window, context.settings)
    assert dialogs.ask_text("Go To", "Where?", completions=["Cin", "PE.Cfg.OpMode"]) == answer


@pytest.mark.parametrize("density", [1, 2])
def test_a_plots_line_is_as_thick_at_any_density(qapp, monkeypatch, density):
    monkeypatch.setattr(type(qapp.primaryScreen()), "devicePixelRatio", lambda screen: density)
    pen = plot_pen("#102030", 1.5)
    assert (pen.isCosmetic(), pen.widthF() / density, pen.color().name()) == (True, 1.5, "#102030")
