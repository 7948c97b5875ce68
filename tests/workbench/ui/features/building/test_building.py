import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import workbench
from decoders.assignments import assignment
from tests.random_layers import assert_close, convolved, halves, replayed
from workbench.ui.features.building.new_dialog import NewProgramDialog
from workbench.ui.features.building.reshape_dialog import ReshapeDialog
from workbench.ui.widgets.command_buttons import named_actions


def opened(context, action, kind):
    context.actions[action].trigger()
    return next(dialog for dialog in context.window.findChildren(kind) if dialog.isVisible())


def type_over(line, text):
    line.selectAll()
    QTest.keyClicks(line, text)


def submit(context, dialog):
    QTest.mouseClick(dialog.start_button, Qt.MouseButton.LeftButton)
    context.jobs.wait()


def test_a_new_program_opens_in_a_tab(context, tmp_path):
    weights, x = halves((4, 8, 5, 5)), halves((1, 8, 16, 16))
    np.save(tmp_path / "w.npy", weights)
    dialog = opened(context, "file.new", NewProgramDialog)
    type_over(dialog.shape, "1x8x16x16")
    context.dialogs.answers.append(tmp_path / "w.npy")
    QTest.mouseClick(dialog.files["weights"].buttons["Choose…"], Qt.MouseButton.LeftButton)
    submit(context, dialog)
    document = context.program_document
    assert document.name == "conv.hwx" and document.program.synthetic
    assert_close(replayed(document.program, x=x), convolved(x, weights), 0.001)
    assert any("a kernel of 5x5" in text for text in context.notices.texts())


def test_a_refusal_stays_in_the_dialog_and_hidden_options_do_not_count(context):
    dialog = opened(context, "file.new", NewProgramDialog)
    type_over(dialog.lines["stride"], "3")
    submit(context, dialog)
    assert dialog.isVisible() and "stride must be 1 or 2" in dialog.banner.label.text()
    dialog.operation.setCurrentText("softmax")
    assert dialog.lines["axis"].isVisible() and not dialog.lines["stride"].isVisible()
    submit(context, dialog)
    assert context.program_document.name == "softmax.hwx"


def test_a_reshape_is_one_step_to_undo_and_survives_a_restart(make_window, samples):
    window = make_window()
    context = window.context
    context.open_path(samples / "matvec.hwx")
    context.jobs.wait()
    dialog = opened(context, "edit.reshape", ReshapeDialog)
    type_over(dialog.shape, "2x40x3x3")
    submit(context, dialog)
    document = context.program_document
    after = bytes(document.program.data)
    assert [tensor.shape for tensor in document.program.tensors if tensor.name == "spectrum"] == [
        (2, 64, 3, 3)
    ]
    assert any("cut to the first 40" in text for text in context.notices.texts())
    context.actions["edit.undo"].trigger()
    assert not document.modified and not document.can_undo
    context.actions["edit.redo"].trigger()
    context.jobs.wait()
    window.close()
    QApplication.processEvents()
    restored = make_window().context
    restored.jobs.wait()
    assert bytes(restored.documents.programs()[0].program.data) == after


def test_the_warning_about_a_hand_edit_leads_to_the_shape_that_was_meant(context, open_file, samples):
    document = open_file(samples / "add.hwx")
    document.apply(*(assignment(document.program, 0, name, "128") for name in ("Cin.Cin", "Cout.Cout")))
    (action,) = named_actions(context.window, workbench.check(document.program)[0].message)
    assert action is context.actions["edit.reshape"]
    dialog = opened(context, "edit.reshape", ReshapeDialog)
    assert dialog.shape.text() == "1x128x1x1"
    submit(context, dialog)
    assert workbench.check(document.program) == []
    assert {tensor.shape for tensor in document.program.tensors} == {(1, 128, 1, 1)}
