import threading

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

import workbench
from decoders.assignments import assignment
from tests.programs import sample
from workbench.notebook.store.local_state import SavedTarget
from workbench.replay.guard.job_journal import journal_entries
from workbench.ui.features.replay.input_list import FROM_FILE
from workbench.ui.features.replay.result_view import HEAT_MAP
from workbench.ui.features.replay.session import replays
from workbench.ui.features.targets import current_targets
from workbench.workflows import replaying


@pytest.fixture
def pane(context):
    return context.panes["replay"].present()


@pytest.fixture
def press_f5(qtbot, window):
    def press():
        qtbot.keyClick(window, Qt.Key.Key_F5)
        window.settle()

    return press


def edit(document, text):
    document.apply(assignment(document.program, 0, *text.split("=")))


def type_input(qtbot, pane, name, text):
    line = pane.inputs.boxes[name].lineEdit()
    line.selectAll()
    qtbot.keyClicks(line, text)


def row(pane, number):
    model = pane.result.model
    return [model.index(number, column).data() for column in range(model.columnCount())]


def test_f5_shows_the_edited_output_beside_the_original(qtbot, open_file, samples, pane, press_f5):
    document = open_file(samples / "add.hwx")
    type_input(qtbot, pane, "a", "ramp:0:63")
    type_input(qtbot, pane, "b", "2")
    press_f5()
    assert row(pane, 5) == ["5", "7.0"]
    edit(document, "PE.Cfg.OpMode=max")
    assert "before your last change" in pane.banner.label.text()
    press_f5()
    assert row(pane, 5) == ["5", "7.0", "5.0", "-2"]
    assert pane.result.summary.full_text.startswith("Software model") and pane.banner.isHidden()
    curves = pane.result.curves.plot.listDataItems()
    assert [(curve.name(), curve.yData[5]) for curve in curves] == [
        ("Original", 7),
        ("Edited", 5),
        ("Difference", -2),
    ]


def test_a_picture_comes_as_heat_maps_and_a_click_finds_its_value(qtbot, open_file, samples, pane, press_f5):
    edit(open_file(samples / "edges.hwx"), "weights[8]=1")
    press_f5()
    maps = pane.result.maps.maps
    assert pane.result.kinds.currentIndex() == HEAT_MAP
    original, edited, apart = maps.images
    assert apart.max() > 0.9
    np.testing.assert_allclose(edited - original, apart)
    point = maps.mapFromScene(maps._maps[1].box.mapViewToScene(QPointF(36.5, 36.5)))
    qtbot.mouseClick(maps.viewport(), Qt.MouseButton.LeftButton, pos=point)
    y, x = divmod(pane.result.table.currentIndex().row(), 128)
    assert abs(y - 36) <= 2 and abs(x - 36) <= 2


def test_what_was_not_written_is_shown_so_and_found(qtbot, open_file, samples, pane, press_f5):
    edit(open_file(samples / "relu.hwx"), "Wout=70")
    press_f5()
    qtbot.mouseClick(pane.result.next_difference, Qt.MouseButton.LeftButton)
    assert row(pane, pane.result.table.currentIndex().row())[::2] == ["70", "not written"]
    assert "7 never written" in pane.result.summary.full_text


def test_an_input_comes_from_a_file_and_outputs_go_to_one(
    qtbot, context, open_file, samples, pane, press_f5, tmp_path
):
    np.save(tmp_path / "x.npy", np.arange(77) - 3)
    open_file(samples / "relu.hwx")
    context.dialogs.answers += [tmp_path / "x.npy", tmp_path / "y.npz"]
    box = pane.inputs.boxes["x"]
    box.setCurrentIndex(box.findText(FROM_FILE) - 1)
    qtbot.keyClick(box, Qt.Key.Key_Down)
    press_f5()
    context.actions["replay.save"].trigger()
    context.jobs.wait()
    assert np.load(tmp_path / "y.npz")["y"].ravel()[:6].tolist() == [0, 0, 0, 0, 1, 2]


@pytest.mark.parametrize(
    ("change", "text", "message"),
    [
        ("Din=0", "1", "Hang (software model): task 0: Common.InDepth.Din"),
        ("Sx=2", "1", "does not cover"),
        ("Win=7", "<b>", "'<b>' is not a number"),
    ],
)
def test_a_failure_is_explained_in_the_pane(qtbot, open_file, samples, pane, press_f5, change, text, message):
    edit(open_file(samples / "relu.hwx"), change)
    type_input(qtbot, pane, "x", text)
    press_f5()
    assert message in pane.banner.label.text()


def test_a_device_is_compared_with_the_model_and_a_hang_needs_confirming(
    context, open_file, samples, pane, press_f5, require_tool
):
    require_tool("cc")
    document = open_file(samples / "relu.hwx")
    current_targets(context).pick("virtual")
    press_f5()
    assert pane.result.model.view.titles == ("Software model", "Virtual")
    assert "all 77 values are the same" in pane.result.summary.full_text
    edit(document, "Din=0")
    press_f5()
    assert "Send a known hang to virtual?" in context.dialogs.questions[-1]
    assert replays(context).latest(document).source is None
    context.dialogs.answers += [True, True]
    press_f5()
    assert replays(context).latest(document).status == "hang" and document.modified


def test_a_dump_borrows_weights(context, open_file, samples, pane, press_f5, tmp_path):
    (tmp_path / "bare").write_bytes(sample("sigmoid").chain.data)
    open_file(tmp_path / "bare")
    context.dialogs.answers.append(samples / "sigmoid.hwx")
    context.actions["replay.lend"].trigger()
    context.jobs.wait()
    press_f5()
    assert row(pane, 38) == ["38", "0.5"]


def test_a_replay_can_be_stopped_and_keeps_the_edit(qtbot, window, open_file, samples, pane, monkeypatch):
    def endless(*_, progress, **__):
        while True:
            progress(0, 1)
            threading.Event().wait(0.005)

    monkeypatch.setattr(replaying, "replay_subject", endless)
    document = open_file(samples / "add.hwx")
    edit(document, "Win=2")
    qtbot.keyClick(window, Qt.Key.Key_F5)
    assert not window.context.actions["replay.run"].isEnabled()
    qtbot.keyClick(window, Qt.Key.Key_F5, Qt.KeyboardModifier.ShiftModifier)
    window.settle()
    assert "cancelled" in pane.banner.label.text() and document.modified


@pytest.fixture
def hangs_on_max(context, require_tool):
    require_tool("cc")
    current_targets(context).save(SavedTarget("faulty", "virtual:when=PE.Cfg.OpMode=2"))
    context.jobs.wait()


def test_an_original_that_has_hung_is_sent_only_when_asked_for(
    qtbot, context, open_file, samples, pane, press_f5, hangs_on_max, tmp_path
):
    workbench.save(
        workbench.edit(workbench.load(samples / "add.hwx"), {"PE.Cfg.OpMode": 2}), tmp_path / "max.hwx"
    )
    document = open_file(tmp_path / "max.hwx")
    press_f5()
    edit(document, "PE.Cfg.OpMode=mul")
    press_f5()
    assert replays(context).latest(document).ok and "original was not sent" in pane.banner.label.text()
    assert (len(journal_entries()), context.dialogs.questions) == (1, [])
    qtbot.mouseClick(pane.send_original, Qt.MouseButton.LeftButton)
    context.jobs.wait()
    assert len(journal_entries()) == 2 and "Original: hang" in pane.banner.label.text()


def test_a_known_hang_is_asked_about_each_time_and_a_part_is_not_called_the_edit(
    context, open_file, samples, press_f5, hangs_on_max
):
    document = open_file(samples / "add.hwx")
    edit(document, "PE.Cfg.OpMode=max")
    context.dialogs.answers += [True]
    for _ in range(3):
        press_f5()
    assert ["This edit hung" in question for question in context.dialogs.questions] == [True, True]
    edit(document, "PE.BiasScale.Bias=1")
    press_f5()
    assert "A part of this edit hung" in context.dialogs.questions[-1] and len(journal_entries()) == 2


@pytest.mark.parametrize("cites", [[1], []])
def test_a_rejected_hypothesis_is_asked_about_only_for_its_own_edit_and_once(
    context, open_file, samples, press_f5, cites
):
    document = open_file(samples / "add.hwx")
    edit(document, "PE.Cfg.OpMode=2")
    press_f5()
    workbench.add_note(
        "2 is min", on="PE.Cfg.OpMode", kind="hypothesis", status="rejected", reason="no", cites=cites
    )
    edit(document, "PE.Cfg.OpMode=1")
    press_f5()
    assert context.dialogs.questions == []
    edit(document, "PE.Cfg.OpMode=2")
    context.dialogs.answers += [True]
    press_f5()
    press_f5()
    assert (
        len(context.dialogs.questions) == len(cites) and "#2" in replays(context).latest(document).warnings[0]
    )


def test_an_edit_is_laid_beside_the_original_until_the_user_chooses_otherwise(
    qtbot, open_file, samples, pane, press_f5, hangs_on_max
):
    document = open_file(samples / "add.hwx")
    press_f5()
    edit(document, "PE.Cfg.OpMode=mul")
    press_f5()
    assert pane.result.model.view.titles == ("Original", "Edited")
    qtbot.keyClick(pane.result.chooser, Qt.Key.Key_Down)
    press_f5()
    assert pane.result.model.view.titles == ("Software model", "Virtual")


def test_the_inputs_can_be_seen(qtbot, open_file, samples, pane, press_f5):
    open_file(samples / "add.hwx")
    type_input(qtbot, pane, "a", "ramp:0:63")
    press_f5()
    qtbot.keyClick(pane.result.chooser, Qt.Key.Key_Down)
    assert (pane.result.chooser.currentText(), row(pane, 5)) == ("Input a", ["5", "5.0"])


def test_expected_values_are_laid_beside_the_result_without_a_replay(
    qtbot, context, open_file, samples, pane, press_f5, tmp_path
):
    np.save(tmp_path / "y.npy", np.where(np.arange(77) == 9, 1.5, 1))
    document = open_file(samples / "relu.hwx")
    type_input(qtbot, pane, "x", "1")
    press_f5()
    result, settings = replays(context).latest(document), pane.inputs.settings
    context.dialogs.answers.append(tmp_path / "y.npy")
    qtbot.mouseClick(settings.expect, Qt.MouseButton.LeftButton)
    context.jobs.wait()
    qtbot.mouseClick(pane.result.next_difference, Qt.MouseButton.LeftButton)
    assert row(pane, pane.result.table.currentIndex().row()) == ["9", "1.5", "1.0", "-0.5"]
    settings.tolerance.setValue(0.4)
    context.jobs.wait()
    assert "within tolerance" in pane.result.summary.full_text and replays(context).latest(document) is result
