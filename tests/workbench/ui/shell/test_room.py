"""Room goes to what has content, and a message that names a command has its button."""

import ast
import re
import shutil
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtWidgets import QMessageBox, QToolButton

from tests.workbench.ui.conftest import choose_menu, click, press
from workbench.ui.shell.commands import ACTION_OF_COMMAND
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.command_buttons import named_actions
from workbench.ui.widgets.dialogs import Dialogs
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.text import told_apart

ROOT = Path(__file__).parents[4]


def bottom(context):
    context.window.settle()
    return [pane.objectName() for pane in context.panes.at_bottom()]


def test_each_kind_of_tab_has_its_own_panes_and_none_is_empty(
    make_window, window, context, open_file, samples
):
    add = open_file(samples / "add.hwx")
    assert bottom(context) == []
    choose_menu(window, "pane.weights")
    press(window, "F5")
    assert bottom(context) == ["weights", "replay"]
    open_file(samples / "driver.log")
    assert "replay" not in bottom(context) and "weights" not in bottom(context)
    choose_menu(window, "pane.registers")
    open_file(samples / "relu.hwx")
    assert bottom(context) == ["weights"]
    context.tabs.show_document(add)
    assert bottom(context) == ["weights", "replay"]
    window.save_layout()
    window.close()

    again = make_window().context
    assert bottom(again) == ["weights"]
    again.tabs.show_document(again.documents[1])
    assert bottom(again)[-1] == "registers"


def test_the_status_bar_opens_a_pane_and_puts_it_away_and_the_console_stays(
    window, context, open_file, samples
):
    open_file(samples / "add.hwx")
    button = next(each for each in window.statusBar().findChildren(QToolButton) if each.text() == "Console")
    click(button)
    open_file(samples / "driver.log")
    assert bottom(context)[-1] == "console" and button.isChecked()
    click(button)
    assert bottom(context) == [] and not button.isChecked()


def test_a_long_program_shows_enough_tasks_and_fields(window, context, open_file, samples):
    document = open_file(samples / "chain.hwx")
    while len(document.program.chain) < 24:
        choose_menu(window, "task.duplicate")
    window.settle()
    view = context.tabs.currentWidget()
    table, tree = view.tasks.table, view.fields.tree
    assert (window.width(), window.height()) == (1280, 800)
    assert table.viewport().height() // table.rowHeight(0) >= 10
    assert tree.viewport().height() // tree.sizeHintForRow(0) >= 13


def test_a_notice_and_an_error_offer_the_command_that_they_name(qtbot, window, context, open_file, samples):
    open_file(samples / "add.hwx")
    context.notify("Its slots are out of order: `anewb convert` renumbers them")
    window.settle()
    (button,) = context.notices.findChild(Banner).commands.buttons
    click(button)
    assert context.dialogs.questions[0].startswith("Export as ANEC")

    Dialogs(window, context.settings).show_error(
        "Moved", "Run `anewb import --locate FOLDER`, or File > Save As"
    )
    buttons = {each.text(): each for each in window.findChild(QMessageBox).buttons()}
    assert buttons.keys() == {"Close", "Locate Moved Captures…", "Save As…"}
    click(buttons["Save As…"])
    qtbot.waitUntil(lambda: context.dialogs.questions[-1].startswith("Save As"))


def messages():
    """Every text in the code that the window can come to show."""
    for package in ("decoders", "captures", "workbench"):
        for path in (ROOT / package).rglob("*.py"):
            if "cli" not in path.relative_to(ROOT).parts and re.search(
                "`anewb | > [A-Z]", source := path.read_text()
            ):
                nodes = list(ast.walk(ast.parse(source)))
                docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
                texts = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
                yield from (text for text in texts if isinstance(text, str))


def test_every_command_that_a_message_names_has_an_action(window, context):
    assert [name for name in ACTION_OF_COMMAND.values() if name not in context.actions] == []
    named = {
        mention
        for text in messages()
        for mention in re.findall(
            r"(?<=`)anewb \w[^`]*|(?:File|Edit|View|Trace|Replay|Notebook|Help) > .*", text
        )
    }
    assert "anewb convert" in named
    assert [mention for mention in named if not named_actions(window, mention)] == []


def test_no_column_is_cut_while_another_has_room_left(qtbot):
    qtbot.addWidget(table := FastTable(model := TableModel(("#", "Software model", "Empty", "Text"))))
    table.keep_sharing_width()
    table.resize(420, 200)
    table.show()
    model.show_rows(range(10_000), lambda row: Cells([str(row), "1", "", "a sentence of several words"]))
    for column, text in enumerate(("9999", "Software model", "Empty", "a sentence of several words")):
        assert table.columnWidth(column) > table.fontMetrics().horizontalAdvance(text)
    assert not table.horizontalScrollBar().maximum()


def test_variants_of_one_layer_are_told_apart_wherever_names_are_cut(
    window, context, open_file, samples, tmp_path
):
    for variant, sample in (("st1_g4", "add"), ("st2_g4", "multiply"), ("st2_g64", "relu")):
        open_file(
            shutil.copy(samples / f"{sample}.hwx", tmp_path / f"conv_probe_k3_c64_{variant}_bias1_same.hwx")
        )
    short = ["conv…st1_g4…", "conv…st2_g4…", "conv…st2_g64…"]
    assert [context.tabs.tabText(index) for index in range(3)] == short
    assert [line.name for line in context.panes["captures"].content().captures.lines] == short
    choose_menu(window, "compare.matrix", "The 3 open programs")
    assert context.tabs.currentWidget().rows.titles[2:] == short
    context.documents.remove(context.documents[2])
    choose_menu(window, "compare.captures")
    assert [context.tabs.tabText(index) for index in (0, 2)] == ["conv…st1…", "conv…st1… ↔ conv…st2…"]


@given(st.lists(st.text("ab_.", max_size=8), min_size=2, max_size=4, unique=True))
def test_names_that_differ_are_never_shortened_to_the_same(middles):
    names = [f"a_long_shared_start_{middle}_end.hwx" for middle in middles]
    assert len({told_apart(name, names) for name in names}) == len(names)
