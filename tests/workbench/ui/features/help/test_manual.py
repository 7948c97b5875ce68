"""Help opens the manual at the right page."""

import re

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtTest import QTest

from tests.workbench.ui.conftest import choose_menu, click, press
from workbench.ui.features.help.manual import Manual, to_html
from workbench.ui.features.help.pages import FIRST_PAGE, PAGES, manual_folder, page_about
from workbench.ui.features.targets.editor import TargetEditor


def test_every_page_that_is_named_is_in_the_manual():
    for link in [FIRST_PAGE, *PAGES]:
        name, _, heading = link.partition("#")
        assert f'name="{heading}' in to_html(manual_folder() / name), link


def test_every_pane_has_a_page_and_every_name_is_of_something(context):
    assert [pane.objectName() for pane in context.panes if not page_about(f"pane.{pane.objectName()}")] == []
    sources = "".join(path.read_text() for path in (manual_folder().parent / "workbench/ui").rglob("*.py"))
    tabs = [
        f"tab.{name}" for name in re.findall(r'TabKind(?:\[\w+\])?\(\s*"([^"]+)"', sources) if name != "other"
    ]
    assert [tab for tab in tabs if not page_about(tab)] == []
    parts = [*tabs, *(entry.name for entry in context.actions)]
    assert [
        n for names in PAGES.values() for n in names if not any(part.startswith(n) for part in parts)
    ] == []


@pytest.mark.parametrize(
    ("file", "pane", "part"),
    [("driver.log", "", "tab.trace"), ("add.hwx", "", "tab.program"), ("add.hwx", "console", "pane.console")],
)
def test_f1_opens_the_page_for_what_has_the_focus(window, open_file, samples, file, pane, part):
    open_file(samples / file)
    if pane:
        choose_menu(window, f"pane.{pane}")
    press(window, "F1")
    assert window.findChild(Manual).page.name == page_about(part).partition("#")[0]


def test_f1_works_in_a_dialog(qtbot, window):
    choose_menu(window, "targets.add")
    dialog = window.findChild(TargetEditor)
    dialog.activateWindow()
    qtbot.waitUntil(dialog.isActiveWindow)
    QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_F1)
    assert dialog.findChild(Manual).page.name == page_about("targets.add").partition("#")[0]


def test_links_back_and_search(window):
    choose_menu(window, "help.manual")
    manual, other = window.findChild(Manual), page_about("tab.trace").partition("#")[0]
    manual.text.anchorClicked.emit(QUrl(other))
    assert manual.page.name == other
    click(manual.back)
    assert manual.page.name == FIRST_PAGE and not manual.back.isEnabled()
    QTest.keyClicks(manual.search, "MAX_LOAD_COMMANDS\r")
    assert manual.text.textCursor().selectedText() == "MAX_LOAD_COMMANDS"
