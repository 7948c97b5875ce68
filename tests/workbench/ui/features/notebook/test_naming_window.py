"""Naming other devices' registers, importing maps and exporting text, through the window."""

import pytest
from PySide6.QtCore import Qt

from tests.workbench.cli.test_field_devices import LOG, MAP
from tests.workbench.ui.conftest import choose_menu
from tests.workbench.ui.features.notebook.test_notebook_window import User
from workbench.ui.features.trace.moves import selection_of


@pytest.fixture
def user(window, qtbot):
    return User(window, qtbot)


@pytest.fixture
def document(user, open_file, tmp_path):
    (tmp_path / "phy.log").write_text(LOG.format(first=0x42))
    opened = open_file(tmp_path / "phy.log")
    user.context.reveal(selection_of(opened, opened.capture[0]))
    user.window.settle()
    return opened


def test_n_names_any_address_and_then_its_bits(user, document):
    user.press(Qt.Key.Key_N)
    dialog = user.fill_in(name="9")
    assert "cannot name a register" in dialog.fault.label.text()
    dialog.name.clear()
    user.fill_in(name="CTRL")
    assert document.capture[0].name == "CTRL"
    user.press(Qt.Key.Key_N)
    user.fill_in(name="WORD")
    assert [field.full_name for field in document.capture[0].fields] == ["CTRL.WORD"]
    choose_menu(user.window, "fields.device")
    user.fill_in(name="phy")
    assert (document.capture[0].name, document.capture[0].block) == ("phy.CTRL", "phy")
    choose_menu(user.window, "fields.device")
    user.dialogs()[0].name.clear()
    user.fill_in(name="dp")
    assert document.capture[0].name == "dp.CTRL"
    user.press(Qt.Key.Key_N, Qt.KeyboardModifier.ShiftModifier)
    user.click(user.dialogs()[0].remove_button)
    assert document.capture[0].name is None


def test_a_map_is_imported_and_what_was_skipped_is_listed(user, document, tmp_path):
    (tmp_path / "phy.py").write_text(MAP)
    choose_menu(user.window, "fields.import", tmp_path / "phy.py")
    dialog = user.fill_in(device="phy")
    assert dialog.skipped.toPlainText() == "line 10: R_CTRL.BUSY overlaps STATE"
    assert document.capture[1].name == "phy.LANE[1]"


def test_the_project_goes_out_as_text_and_an_edit_comes_back(user, tmp_path):
    user.context.project.entries.add("Zebra")
    choose_menu(user.window, "project.export_text", tmp_path / "out", "Only their names and hashes")
    (page,) = (tmp_path / "out" / "notes").iterdir()
    page.write_text(page.read_text() + "\nAnd more.\n")
    choose_menu(user.window, "project.import_folder", tmp_path / "out")
    assert user.context.project.entries.get(1).content.text == "Zebra\n\nAnd more."
