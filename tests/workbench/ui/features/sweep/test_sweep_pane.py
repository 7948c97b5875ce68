import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from decoders.fields.bits import Bits
from decoders.meaning.registers import builtin_field
from decoders.patches import SetBits
from tests.workbench.ui.conftest import choose_menu, click, click_cell
from workbench.replay.model import ModelTarget
from workbench.replay.sweep import plan
from workbench.ui.features.notebook.field_dialog import FieldDialog
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.bit_strip import BitStrip

OP_MODE = builtin_field("PE.Cfg.OpMode")


def open_sweep(window, path):
    context = window.context
    context.open_path(path)
    window.settle()
    context.reveal(Selection(context.document, 0, field=OP_MODE))
    choose_menu(window, "sweep.setup")
    window.settle()
    return context.panes["sweep"].content()


@pytest.fixture
def pane(window, samples):
    return open_sweep(window, samples / "add.hwx")


def press_button(pane, name):
    assert pane.buttons[name].isEnabled()
    click(pane.buttons[name])
    pane.window().settle()


def column(pane, number):
    return [pane.model.index(row, number).data() for row in range(pane.model.rowCount())]


def changed_bits(strip):
    return [bit for bit, mark in strip.marks.items() if mark.symbol == "Δ"]


def test_with_no_register_it_says_what_to_do(context):
    pane = context.panes["sweep"].present()
    assert "Select a register" in pane.pages.placeholder.label.text()
    assert not any(
        context.actions[f"sweep.{name}"].isEnabled() for name in ("setup", "start", "stop", "accept")
    )


def test_outcomes_are_painted_on_the_strips_until_an_edit(pane, context):
    press_button(pane, "start")
    inspector = context.panes["inspector"].findChild(BitStrip)
    assert changed_bits(pane.strip) == changed_bits(inspector) == [2, 3, 4, 5, 16, 18]
    assert "known hang" in inspector.marks[19].tip
    assert "not the chip's" in pane.banner.label.text()
    click_cell(pane.table, pane.model.index(5, 0))
    assert context.selection.current.field.name == "ReluEn"
    context.program_document.apply(SetBits.of_field(0, OP_MODE, 1))
    assert (inspector.marks, "edited since" in pane.banner.label.text()) == ({}, True)
    context.program_document.undo()
    assert changed_bits(inspector) == [2, 3, 4, 5, 16, 18]


def test_stepping_a_field_and_keeping_the_result(qtbot, pane, context):
    qtbot.keyClick(pane.mode, Qt.Key.Key_Down)
    qtbot.keyClicks(pane.values, "add, max, 9")
    press_button(pane, "start")
    assert "does not fit" in str(context.dialogs.errors.pop())
    qtbot.keyClick(pane.values, Qt.Key.Key_Backspace)
    qtbot.keyClicks(pane.values, "7\r")
    pane.window().settle()
    assert column(pane, 3) == ["= same", "Δ changed", "× refused"]
    press_button(pane, "accept")
    experiment, finding = map(context.project.entries.get, (1, 2))
    assert (finding.place, finding.content.cites) == ("PE.Cfg.OpMode", (experiment.uid,))


def test_unnamed_bits_become_a_field_that_cites_the_sweep(qtbot, pane, context):
    press_button(pane, "start")
    assert not pane.buttons["define"].isEnabled()
    click(pane.strip, pane.strip.cell(20).center().toPoint())
    assert context.selection.current.bits == Bits(20, 1)
    press_button(pane, "define")
    dialog = pane.window().findChild(FieldDialog)
    QApplication.processEvents()
    qtbot.keyClicks(dialog.focusWidget(), "Spare\r")
    pane.window().settle()
    assert context.table.find("PE.Cfg.Spare").evidence == "model"
    assert context.project.entries.get(2).content.cites == (context.project.entries.get(1).uid,)


def test_stopping_keeps_the_outcomes_and_offers_to_resume(qtbot, pane, monkeypatch):
    reached, on_model = threading.Event(), ModelTarget.run

    def stuck_at_bit_4(self, job, progress):
        while job.label.endswith("bit 4"):
            reached.set()
            threading.Event().wait(0.01)
            progress(0, 0)
        return on_model(self, job, progress)

    with monkeypatch.context() as patch:
        patch.setattr(ModelTarget, "run", stuck_at_bit_4)
        click(pane.buttons["start"])
        qtbot.waitUntil(reached.is_set, timeout=60_000)
        press_button(pane, "stop")
    assert pane.status.text() == "2 changed, 2 refused, 28 not run"
    assert "is unfinished" in pane.offer.label.text()
    click(pane.resume_button)
    pane.window().settle()
    assert "Resumed with 4 of the outcomes" in pane.banner.label.text()
    assert (changed_bits(pane.strip), pane.offer.isVisible()) == ([2, 3, 4, 5, 16, 18], False)


@pytest.fixture
def crashed(anewb, samples, monkeypatch):
    on_model = ModelTarget.run

    def die_at_bit_3(self, job, progress):
        if job.label.endswith("bit 3"):
            raise GeneratorExit
        return on_model(self, job, progress)

    with monkeypatch.context() as patch, pytest.raises(GeneratorExit):
        patch.setattr(ModelTarget, "run", die_at_bit_3)
        anewb("sweep", samples / "add.hwx", "--register", "PE.Cfg", "--bits", "2-4", "--input", "a=5")


def test_the_next_start_names_the_case_and_resumes_a_commands_sweep(crashed, make_window, samples):
    window = make_window()
    window.settle()
    assert window.context.notices.texts() == [
        "Sweep of PE.Cfg.OpMode in add.hwx, task 0 was cut short during bit 3."
    ]
    pane = open_sweep(window, samples / "add.hwx")
    click(pane.resume_button)
    window.settle()
    assert column(pane, 3) == ["Δ changed"] * 3
    assert "which died during bit 3" in pane.banner.label.text()


def test_an_unfinished_sweep_can_be_discarded(crashed, make_window, samples):
    pane = open_sweep(make_window(), samples / "multiply.hwx")
    assert ("Open that program" in pane.offer.label.text(), pane.resume_button.isVisible()) == (True, False)
    pane.window().context.dialogs.answers.append(True)
    click(pane.discard_button)
    pane.window().settle()
    assert not pane.offer.isVisible()


def test_the_cases_are_listed_off_the_ui_thread(pane, monkeypatch):
    threads, make_case = set(), plan.Case

    def watched(*arguments, **options):
        threads.add(threading.current_thread())
        return make_case(*arguments, **options)

    monkeypatch.setattr(plan, "Case", watched)
    press_button(pane, "start")
    assert threads and threading.main_thread() not in threads


def test_a_kept_sweep_is_rerun_from_the_notebook(anewb, samples, make_window):
    swept = ["--field", "PE.Cfg.OpMode", "--values", "mul,max", "--input", "a=2", "b=2", "--accept"]
    anewb("sweep", samples / "add.hwx", *swept)
    window = make_window()
    context = window.context
    notebook = context.panes["notebook"].present()
    window.settle()
    click_cell(notebook.table, notebook.table.model().index(1, 0))
    window.settle()
    click(notebook.buttons.widgetForAction(context.actions["entry.rerun"]))
    window.settle()
    assert column(context.panes["sweep"].content(), 3) == ["= same", "Δ changed"]  # 2 * 2 = 2 + 2
    first, again = (context.project.entries.get(number).content.run for number in (1, 3))
    assert (again.cases, again.inputs) == (first.cases, first.inputs)
