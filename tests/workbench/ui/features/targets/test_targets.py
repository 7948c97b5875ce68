"""The target picker, the target form and test, and the notice of a lost job."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from decoders.patches import SetBits
from tests.workbench.replay.device import conftest as devices
from tests.workbench.replay.device.conftest import ADD, MULTIPLY
from workbench.notebook.store.local_state import SavedTarget
from workbench.replay.binding import make_job
from workbench.replay.guard import job_journal
from workbench.replay.run import replay
from workbench.replay.targets.interface import Contact
from workbench.replay.targets.submission import lay_out
from workbench.ui.features.replay.session import replays
from workbench.ui.features.targets import current_targets
from workbench.ui.features.targets.editor import TargetEditor
from workbench.ui.features.targets.picker import TargetPicker
from workbench.ui.features.targets.report import TargetReport
from workbench.ui.widgets.banner import Banner
from workbench.workflows.targets import saved_targets

compiled_cache, quick_devices = devices.compiled_cache, devices.quick_devices
remote, stack = devices.remote, devices.stack


def visible(window, kind):
    return [widget for widget in window.findChildren(kind) if widget.isVisible()]


@pytest.fixture
def enter(qtbot, window):
    """Fills in the form that an action opens, and presses Enter."""

    def fill(action, **texts):
        window.context.actions[action].trigger()
        (editor,) = visible(window, TargetEditor)
        for name, text in texts.items():
            getattr(editor, name).clear()
            qtbot.keyClicks(getattr(editor, name), text)
        qtbot.keyClick(editor.address, Qt.Key.Key_Return)
        window.context.jobs.wait()
        return editor

    return fill


def test_the_picked_target_is_the_one_that_runs_and_is_remembered(qtbot, window, make_window):
    targets, picker = current_targets(window.context), window.findChild(TargetPicker)
    assert targets.is_model and picker.currentText() == "model"
    with qtbot.waitSignal(targets.changed):
        qtbot.keyClick(picker, Qt.Key.Key_Down)
    assert not targets.is_model and targets.target() is targets.target()
    assert replay(ADD, targets.target()).source == "virtual"
    window.close()
    assert make_window().findChild(TargetPicker).currentText() == "virtual"


def test_a_target_is_added_tested_changed_and_removed(qtbot, window, context, enter):
    enter("targets.add", address="virtual:missing=module", name="<b>lab</b>")
    (report,) = visible(window, TargetReport)
    assert report.heading.text() == "<b>lab</b> cannot be used yet." and "modprobe" in report.fix.label.text()
    report.close()
    assert window.findChild(TargetPicker).currentText() == "<b>lab</b>"

    enter("targets.edit", address="virtual", name="desk")
    (report,) = visible(window, TargetReport)
    assert report.heading.text() == "desk is ready." and report.fix.isHidden()
    qtbot.mouseClick(report.again, Qt.MouseButton.LeftButton)
    assert not report.checks
    context.jobs.wait()
    assert report.checks[-1].name == "known-good program"
    assert [(target.name, target.spec) for target in saved_targets()] == [("desk", "virtual")]

    context.dialogs.answers.append(True)
    context.actions["targets.remove"].trigger()
    context.jobs.wait()
    assert not saved_targets() and current_targets(context).is_model
    assert not context.actions["targets.remove"].isEnabled()


def test_a_bare_host_is_an_ssh_target_named_after_it(qtbot, window, context):
    editor = TargetEditor(window, current_targets(context), None, on_saved=lambda: None)
    editor.show()
    qtbot.keyClicks(editor.address, "me@localhost:2222")
    qtbot.keyClick(editor.address, Qt.Key.Key_Return)
    context.jobs.wait()
    assert [(target.name, target.spec) for target in saved_targets()] == [
        ("localhost", "ssh://me@localhost:2222")
    ]


@pytest.mark.parametrize(
    ("address", "name", "complaint"),
    [("", "", "address"), ("-v", "x", "not an ssh target"), ("virtual", "model", "cannot name")],
)
def test_a_mistake_stays_in_the_form(enter, address, name, complaint):
    editor = enter("targets.add", address=address, name=name)
    assert editor.isVisible() and complaint in editor.complaint.label.text() and not saved_targets()


def test_the_pickers_last_entry_opens_the_form(qtbot, window):
    picker = window.findChild(TargetPicker)
    qtbot.keyClick(picker, Qt.Key.Key_End)
    assert visible(window, TargetEditor) and picker.currentText() == "model"


def test_closing_the_report_cancels_the_test(qtbot, window, context):
    current_targets(context).save(SavedTarget("slow", "virtual:delay=3000"))
    context.jobs.wait()
    button = context.actions.toolbar.widgetForAction(context.actions["targets.test"])
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    assert context.jobs.busy
    qtbot.keyClick(visible(window, TargetReport)[0], Qt.Key.Key_Escape)
    qtbot.waitUntil(lambda: not context.jobs.busy, timeout=30000)
    assert not context.dialogs.errors


def test_a_job_that_never_returned_is_announced_once_and_can_be_opened(qtbot, make_window):
    with job_journal.RunningJob(
        lay_out(make_job(MULTIPLY, {}, [])),
        "digest",
        "add.hwx with OpMode=mul",
        "m1",
        Contact("hardware", "m1"),
    ):
        pass
    window = make_window()
    (banner,) = visible(window.context.notices, Banner)
    assert "add.hwx with OpMode=mul, sent to m1" in banner.label.text()
    (button,) = (each for each in banner.findChildren(QPushButton) if each.text() == "Open Job")
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    window.context.jobs.wait()
    assert window.context.program_document.program.value(0, "PE.Cfg.OpMode") == 1
    window.close()

    context = make_window().context
    assert not context.notices.texts()
    context.dialogs.answers.append(f"1. never returned: {job_journal.journal_entries()[0]}")
    context.actions["targets.journal"].trigger()
    context.jobs.wait()
    assert context.program_document.program.kind == "recording" and not context.dialogs.answers


def test_f5_runs_the_edit_on_an_ssh_target_and_a_hang_loses_nothing(
    qtbot, remote, window, enter, open_file, samples
):
    server, context = remote(when=("PE.Cfg.OpMode=2",)), window.context
    enter("targets.add", address="m1")
    (report,) = visible(window, TargetReport)
    assert report.heading.text() == "m1 is ready."
    report.close()
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    document, session = open_file(samples / "add.hwx"), replays(context)
    session.choose(document, "a", "3")
    session.choose(document, "b", "2")

    def run_with(operation):
        document.apply(SetBits.of_field(0, context.table.find("PE.Cfg.OpMode"), operation))
        qtbot.keyClick(window, Qt.Key.Key_F5)
        context.jobs.wait()
        return session.latest(document)

    assert run_with(2).status == "hang" and len(document.patches) == 1
    assert "OpMode" in job_journal.journal_entries()[0].label
    done = run_with(1)
    assert (done.target, done.source) == ("m1", "virtual") and (done.arrays["out"] == 6).all()
    assert len(server.logins) == 1


def test_a_target_that_a_command_saves_is_listed(qtbot, window, anewb):
    anewb("target", "add", "desk", "virtual")
    qtbot.waitUntil(lambda: window.findChild(TargetPicker).findText("desk") >= 0)
