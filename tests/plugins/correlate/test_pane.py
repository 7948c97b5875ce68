import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from decoders.patches import SetBits
from tests.plugins.correlate.planting import UNNAMED, planted, write_study
from workbench.ui.shell.documents import Origin

DEPTHS = [1, 2, 3, 5, 8, 13, 21, 34]


@pytest.fixture
def pane(context):
    return context.panes["plugin.correlate"].present().widget


@pytest.fixture
def press(pane, context, qtbot):
    def click(text, *answers):
        context.dialogs.answers += answers
        qtbot.mouseClick((pane.buttons | pane.samples.buttons)[text], Qt.MouseButton.LeftButton)
        context.jobs.wait()

    return click


def column(table, number):
    return [table.model().index(row, number).data() for row in range(table.model().rowCount())]


def test_open_programs_are_labelled_by_keyboard(
    pane, press, window, make_window, open_file, samples, qtbot, tmp_path
):
    for name in ("add.hwx", "multiply.hwx"):
        open_file(samples / name)
    press("Add Programs", "operation")
    for label in ("add", "mul"):
        qtbot.keyClick(pane.samples.sheet, label[0])
        editor = QApplication.focusWidget()
        qtbot.keyClicks(editor, label[1:])
        qtbot.keyClick(editor, Qt.Key.Key_Return)
        window.context.jobs.wait()
    press("Correlate")
    assert column(pane.results, 1) == ["PE.Cfg.OpMode"]
    assert pane.banner.label.text().startswith("Too few samples")
    pane.results.go_to_row(0)
    assert window.context.selection.current.field.name == "OpMode"
    assert not pane.buttons["Accept as Field…"].isEnabled()
    press("Accept as Finding")
    assert window.statusBar().currentMessage() == "Added finding #1"

    press("Save…", tmp_path / "saved.csv")
    assert (tmp_path / "saved.csv").read_text("utf-8-sig").splitlines()[2].endswith("multiply.hwx,mul")
    window.close()
    restored = make_window().context.panes["plugin.correlate"].present().widget
    assert (column(restored.samples.sheet, 0), column(restored.samples.sheet, 1)) == (
        ["add.hwx", "multiply.hwx"],
        ["add", "mul"],
    )


def test_a_loaded_table_leads_to_a_new_field(pane, press, context, qtbot, tmp_path):
    press("Load…", write_study(tmp_path, [planted(depth << 8) for depth in DEPTHS], depth=DEPTHS))
    assert column(pane.results, 1) == ["TileDMASrc.0x13840[13:8] (unnamed)"]
    pane.results.go_to_row(0)
    pane.results.activated.emit(pane.results.currentIndex())
    context.jobs.wait()
    place = context.selection.current
    assert (place.document.name, place.register, place.bits) == ("run0.hwx", UNNAMED, (8, 6))
    press("Accept as Field…", "Depth")
    assert column(pane.results, 1) == ["TileDMASrc.0x13840.Depth"]
    assert context.document.program.value(0, "Depth") == 1

    pane.samples.sheet.setCurrentIndex(pane.samples.sheet.model().index(7, 0))
    press("Remove")
    assert (len(column(pane.samples.sheet, 0)), column(pane.results, 1)) == (7, [])
    (tmp_path / "run3.hwx").unlink()
    press("Correlate")
    assert pane.pages.placeholder.label.text().startswith("row 4: cannot read")
    pane.samples.sheet.selectColumn(1)
    press("Remove")
    assert (pane.samples.sheet.headings, pane.buttons["Correlate"].isEnabled(), context.dialogs.errors) == (
        [],
        False,
        [],
    )


def test_unsaved_edits_count_and_unsaved_labels_are_not_replaced_unasked(pane, press, open_file, tmp_path):
    table = write_study(tmp_path, [planted(depth or 99) for depth in [0, *DEPTHS[1:]]], depth=DEPTHS)
    press("Load…", table)
    assert column(pane.results, 1) == []
    open_file(tmp_path / "run0.hwx").apply(SetBits(0, UNNAMED, 1))
    press("Add Programs")
    press("Correlate")
    assert (len(pane.samples.sheet.entries), column(pane.results, 6)) == (8, ["depth"])
    press("Parameter…", "other")
    press("Load…", False)
    assert pane.samples.sheet.headings == ["depth", "other"]
    press("Load…", True, table)
    assert pane.samples.sheet.headings == ["depth"]


def test_submits_of_one_recording_are_different_rows(pane, press, context, tmp_path):
    path = tmp_path / "run.anerec"
    for submit in (0, 1):
        context.open_capture(planted(submit + 5), f"run #{submit}", origin=Origin(path, submit=submit))
    press("Add Programs", "n")
    press("Save…", tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text("utf-8-sig").split() == [
        "file,submit,n",
        "run.anerec,,",
        "run.anerec,1,",
    ]
    assert pane.samples.open_programs() == context.documents.programs()
