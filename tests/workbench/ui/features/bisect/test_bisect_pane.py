from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton

from decoders.assignments import assignment
from tests.workbench.replay.device.conftest import compiled_cache, quick_devices  # noqa: F401
from tests.workbench.ui.conftest import choose_menu, click, click_cell, press
from workbench.notebook.search.finder import search
from workbench.ui.features.compare.install import COMPARISON_TAB
from workbench.ui.features.targets.editor import TargetEditor
from workbench.ui.features.targets.report import TargetReport


def add_target(qtbot, window, address):
    choose_menu(window, "targets.add")
    editor = window.findChild(TargetEditor)
    qtbot.keyClicks(editor.address, address)
    qtbot.keyClicks(editor.name, "faulty")
    qtbot.keyClick(editor.name, Qt.Key.Key_Return)
    window.settle()
    qtbot.keyClick(window.findChild(TargetReport), Qt.Key.Key_Escape)
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)


def test_the_tutorial_finds_a_planted_hang(qtbot, window, context, open_file, samples):
    add_target(qtbot, window, "virtual:task=3")
    document = open_file(samples / "chain.hwx")
    press(window, "F5")
    assert context.panes["replay"].content().banner.label.text().startswith("Hang")
    (offered,) = context.panes["replay"].content().prompt.commands.buttons
    click(offered)
    context.jobs.wait()
    pane = context.panes["bisect"].content()
    assert (
        pane.isVisible()
        and "Task 3" in pane.banner.label.text()
        and "not the chip's" in pane.banner.label.text()
    )
    click_cell(pane.culprit_table, pane.culprits.index(0, 0))
    assert (context.document, context.selection.current.task) == (document, 3)
    click(pane.buttons["accept"])
    context.jobs.wait()
    finding, bisection, _ = (hit.entry for hit in search(context.project, ""))
    assert finding.content.cites == (bisection.uid,) and "is the first that hangs" in finding.title


def test_a_comparison_is_bisected_to_the_two_changes_that_hang_together(
    qtbot, window, context, open_file, samples
):
    hints = [f"KernelDMASrc.CoeffDMAConfig[{core}].CacheHint" for core in range(8)]
    add_target(qtbot, window, f"virtual:when={hints[2]}=1&{hints[6]}=1")
    document = open_file(samples / "add.hwx")
    document.apply(*(assignment(document.program, 0, name, "1") for name in hints))
    choose_menu(window, "compare.original")
    window.settle()
    button = context.tabs.front(COMPARISON_TAB).header.buttons["bisect.changes"]
    assert isinstance(button, QToolButton)
    click(button)
    window.settle()
    pane = context.panes["bisect"].content()
    click_cell(pane.culprit_table, pane.culprits.index(1, 0))
    assert (len(pane.culprits.rows), context.selection.current.field.full_name) == (2, hints[6])


def test_it_can_be_stopped_and_then_resumes(qtbot, window, context, open_file, samples):
    add_target(qtbot, window, "virtual:task=4,delay=0.15")
    open_file(samples / "chain.hwx")
    pane = context.panes["bisect"].present()
    context.actions.refresh()
    click(pane.buttons["chain"])
    qtbot.waitUntil(lambda: len(pane.steps.rows) > 1, timeout=60_000)
    click(pane.buttons["stop"])
    window.settle()
    assert "Start it again to resume" in pane.banner.label.text()
    click(pane.buttons["chain"])
    window.settle()
    assert (pane.bisection.task, pane.bisection.resumed > 1) == (4, True)
