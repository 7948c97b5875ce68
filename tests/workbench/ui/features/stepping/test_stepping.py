from PySide6.QtCore import Qt

from workbench.ui.features.replay.session import replays
from workbench.ui.shell.selection import Selection


def test_keys_step_through_a_chain_with_each_tasks_inputs_beside_it(
    qtbot, window, context, open_file, samples
):
    document, pane = open_file(samples / "chain.hwx"), context.panes["replay"].present()
    context.selection.select(Selection(document, 1))
    for key, task in ((Qt.Key.Key_F4, 1), (Qt.Key.Key_F8, 2), (Qt.Key.Key_F7, 1)):
        qtbot.keyClick(window, key)
        window.settle()
        done = replays(context).latest(document)
        assert (context.selection.current.task, list(done.arrays), done.experiment) == (
            task,
            [f"task{task}"],
            None,
        )
        assert f"task{task}" in pane.result.summary.full_text
        assert pane.task_inputs.isVisible() and "on the model" in pane.task_inputs.chooser.currentText()
    qtbot.keyClick(window, Qt.Key.Key_F5)
    window.settle()
    assert not pane.task_inputs.isVisible()


def test_there_is_no_step_past_either_end(context, open_file, samples):
    context.selection.select(Selection(open_file(samples / "add.hwx"), 0))
    enabled = [context.actions[f"step.{name}"].isEnabled() for name in ("back", "here", "forward")]
    assert enabled == [False, True, False]


def test_extracted_tasks_are_saved_and_opened(window, context, open_file, samples, tmp_path):
    context.selection.select(Selection(open_file(samples / "chain.hwx"), 1))
    context.dialogs.answers += ["1-2", tmp_path / "part.hwx"]
    context.actions["step.extract"].trigger()
    window.settle()
    assert (context.document.name, len(context.document.program.chain)) == ("part.hwx", 2)
