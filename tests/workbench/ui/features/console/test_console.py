import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from workbench.ui.features.console.interpreter import is_unfinished
from workbench.ui.shell.selection import Selection


@pytest.fixture
def console(context):
    return context.panes["console"].present(focus=True)


@pytest.fixture
def enter(console, context, qtbot):
    """Type lines, each ended by Enter, and return what they printed."""

    def type_lines(*lines, wait=True):
        console.transcript.clear()
        for line in lines:
            qtbot.keyClicks(console.prompt, line)
            qtbot.keyClick(console.prompt, Qt.Key.Key_Return)
        if wait:
            context.jobs.wait()
        shown = console.transcript.toPlainText().splitlines()
        return "\n".join(line for line in shown if not line.startswith((">>>", "...")))

    return type_lines


def test_its_names_follow_the_window(enter, context, open_file, samples):
    assert enter("captures, capture, task") == "({}, None, None)"
    chain, log = open_file(samples / "chain.hwx"), open_file(samples / "driver.log")
    context.reveal(Selection(log, events=range(3, 4)))
    assert enter("list(captures), event.index, task") == "(['chain.hwx', 'driver.log'], 3, None)"
    enter("select(1, 'Win', 'chain.hwx')")
    assert context.selection.current == Selection(chain, 1, field=context.table.find("Win"))
    assert enter("task.index, field.name") == "(1, 'Win')"
    enter("task = 'mine'")
    assert enter("task, _") == "('mine', (1, 'Win'))"


def test_it_edits_with_undo_and_shows_what_it_makes(enter, context, open_file, samples):
    document = open_file(samples / "add.hwx")
    assert enter("edit('PE.Cfg.OpMode', 'max')") == ""
    assert enter("capture.meaning(0).operation") == "'max'"
    context.actions["edit.undo"].trigger()
    assert not document.modified
    assert "is ambiguous" in enter("edit('OpMode', 1)")
    enter("show(workbench.edit(capture, {'PE.Cfg.OpMode': 'min'}), 'least')")
    assert (context.document.name, context.document.program.meaning(0).operation) == ("least", "min")


def test_blocks_errors_and_markup(enter):
    assert enter("for i in range(2):", "print('<b>', i)", "") == "<b> 0\n<b> 1"
    failure = enter("1 / 0")
    assert failure.endswith("ZeroDivisionError: division by zero") and "interpreter.py" not in failure
    assert "SyntaxError" in enter("1 +* 2")
    assert "EOFError" in enter("input()")
    assert "does not exit" in enter("raise SystemExit")
    flood = enter("print(*range(20_000), 'x' * 5000, sep='\\n')").splitlines()
    assert (len(flood), flood[-2], len(flood[-1])) == (5000, "19999", 2001)


@pytest.mark.parametrize("how", ["key", "status bar"])
def test_endless_code_can_be_stopped(enter, console, context, qtbot, how):
    enter("while True: started = print('.', end='') if 'started' not in dir() else 1", "", wait=False)
    qtbot.waitUntil(lambda: console.transcript.toPlainText().endswith("\n."))
    if how == "key":
        qtbot.keyClick(console.prompt, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    else:
        context.jobs.cancel_all()
    context.jobs.wait()
    assert console.transcript.toPlainText().endswith("Stopped.")
    assert enter("6 * 7") == "42"


def test_completion_and_history_past_a_restart(enter, console, window, make_window, qtbot):
    qtbot.keyClicks(console.prompt, "capture")
    qtbot.keyClick(console.prompt, Qt.Key.Key_Tab)
    assert console.transcript.toPlainText().endswith("\ncapture  captures")
    console.prompt.clear()
    qtbot.keyClicks(console.prompt, "np.count_non")
    qtbot.keyClick(console.prompt, Qt.Key.Key_Tab)
    assert enter("([0, 4])") in ("1", "np.int64(1)")
    window.close()
    prompt = make_window().context.panes["console"].present().prompt
    qtbot.keyClick(prompt, Qt.Key.Key_Up)
    assert prompt.toPlainText() == "np.count_nonzero([0, 4])"


@pytest.mark.parametrize(
    ("source", "unfinished"),
    [
        ("x = 1", False),
        ("f(", True),
        ("if x:", True),
        ("if x:\n  y", True),
        ("if x:\n  y\n  ", False),
        ("1 +* 2", False),
    ],
)
def test_when_enter_adds_a_line(source, unfinished):
    assert is_unfinished(source) == unfinished


def test_the_palette_runs_actions_and_goes_to_captures(window, context, open_file, samples, qtbot):
    def choose(query, *keys):
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        qtbot.keyClick(
            window, Qt.Key.Key_P, Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
        )
        palette = QApplication.activePopupWidget()
        qtbot.keyClicks(palette.query, query)
        shown, tip = [command.text for command in palette.shown], palette.tip.full_text
        for key in keys:
            qtbot.keyClick(palette.query, key)
        context.jobs.wait()
        return shown, tip

    assert choose("undo", Qt.Key.Key_Return, Qt.Key.Key_Escape)[1].startswith("Not available now.")
    assert choose("zzz(", Qt.Key.Key_Return, Qt.Key.Key_Escape) == ([], "Nothing matches.")
    first, _ = open_file(samples / "add.hwx"), open_file(samples / "relu.hwx")
    choose("add.h", Qt.Key.Key_Return)
    assert context.document is first
    choose("corr", Qt.Key.Key_Return)
    assert context.panes["plugin.correlate"].isVisible()
    assert choose("", Qt.Key.Key_Down, Qt.Key.Key_Escape)[0][:2] == ["Correlate", "add.hwx"]
