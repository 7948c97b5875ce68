"""What comes back after a restart or a crash."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tracemalloc

import pytest
from PySide6.QtWidgets import QLabel, QPushButton
from sqlalchemy import Engine, event

import workbench
from captures import opened_file
from decoders import limits
from decoders.fields.field import RegisterKey, Space
from decoders.patches import SetBits
from tests.decoders.containers.test_unusual_files import two_programs
from tests.workbench.ui.conftest import choose_menu, click, press
from workbench import folders
from workbench.notebook.project import Project
from workbench.ui.features.replay.session import replays
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.window import MainWindow

PE_CFG = RegisterKey(Space.TASK, 0x8800)
TO_MAX, TO_MIN = SetBits(0, PE_CFG, 2, 2, 3), SetBits(0, PE_CFG, 3, 2, 3)

CRASH = """
import os, sys
from workbench.ui.qt_start import start_qt
start_qt()
from workbench.ui.window import MainWindow
from decoders.patches import SetBits
window = MainWindow(unattended=True)
window.show()
window.context.open_path(sys.argv[1])
window.settle()
window.context.document.apply(SetBits.of_field(0, window.context.table.find("PE.Cfg.OpMode"), 2))
window.settle()
os._exit(9)
"""


@pytest.fixture
def add(samples, tmp_path):
    return shutil.copy(samples / "add.hwx", tmp_path / "add ü.hwx")


def operations(window):
    return [(d.name, d.program.meaning(0).operation) for d in window.context.documents]


def test_a_crash_loses_no_edit(make_window, add):
    assert subprocess.run([sys.executable, "-c", CRASH, add], timeout=120).returncode == 9
    window = make_window()
    assert operations(window) == [("add ü.hwx", "max")]
    press(window, "Ctrl+Z")
    assert operations(window) == [("add ü.hwx", "add")]


def test_open_captures_come_back_in_order_and_closed_ones_do_not(make_window, window, open_file, samples):
    documents = [open_file(samples / name) for name in ("relu.hwx", "add.hwx", "multiply.hwx")]
    assert all(len(document.capture_id) == 64 for document in documents)
    documents[1].apply(TO_MAX)
    window.context.close_document(documents[2])
    window.context.tabs.show_document(documents[0])
    window.close()
    for _ in range(2):
        window = make_window()
        assert operations(window) == [("relu.hwx", "ReLU"), ("add.hwx", "max")]
        assert (window.context.tabs.count(), window.context.document.name) == (2, "relu.hwx")
        window.close()
    with Project() as project:
        assert len(project.open_captures.all()) == 2


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_edits_stay_with_the_bytes_that_they_were_made_on(make_window, window, open_file, add, samples, fate):
    open_file(add).apply(TO_MAX)
    window.close()
    add.unlink()
    if fate == "replaced":
        shutil.copy(samples / "relu.hwx", add)
    window = make_window()
    assert operations(window) == [("add ü.hwx", "max")]
    assert "has changed or gone" in window.context.notices.texts()[0]


def test_a_file_named_at_the_start_gets_its_edits_and_stays_in_front(qtbot, window, open_file, add, samples):
    open_file(add).apply(TO_MAX)
    open_file(samples / "relu.hwx")
    window.close()
    again = MainWindow(unattended=True)
    qtbot.addWidget(again)
    again.show()
    again.context.open_path(add)
    again.settle()
    assert operations(again) == [("add ü.hwx", "max"), ("relu.hwx", "ReLU")]
    assert again.context.tabs.count() == 1 and not again.context.dialogs.errors


def test_two_windows_keep_both_their_edits_of_one_file(make_window, window, open_file, add):
    first = open_file(add)
    second = make_window()
    second.context.documents[0].apply(TO_MIN)
    first.apply(TO_MAX)
    window.close()
    second.close()
    assert sorted(operation for _, operation in operations(make_window())) == ["max", "min"]


def test_a_program_with_no_file_comes_back(make_window, window, context, add):
    context.open_bytes(add.read_bytes(), "pasted text")
    window.settle()
    context.document.apply(TO_MAX)
    window.close()
    assert operations(make_window()) == [("pasted text", "max")]


def test_a_project_that_cannot_be_used_is_reported_and_editing_goes_on(make_window, add, tmp_path):
    (tmp_path / "broken.anewb").write_bytes(b"not a database" * 100)
    window = make_window(project=tmp_path / "broken.anewb")
    window.context.open_path(add)
    window.settle()
    window.context.document.apply(TO_MAX)
    window.settle()
    assert operations(window) == [("add ü.hwx", "max")]
    assert any("broken.anewb" in text for text in window.context.notices.texts())
    assert (tmp_path / "broken.anewb").read_bytes() == b"not a database" * 100


def test_only_a_project_can_be_switched_to(window, add, tmp_path):
    chosen = []
    window.context.project_chosen.connect(chosen.append)
    choose_menu(window, "project.open", add)
    choose_menu(window, "project.new", tmp_path / "other.anewb")
    assert chosen == [tmp_path / "other.anewb"] and chosen[0].exists()
    assert "add ü.hwx" in window.context.dialogs.errors[0]


def test_layout_theme_and_recent_files_come_back(make_window, window, open_file, add):
    window.context.close_document(open_file(add))
    window.context.panes["inspector"].close()
    choose_menu(window, "theme.dark")
    window.save_layout()
    window.close()
    window = make_window()
    window.restore_layout()
    assert window.context.theme.mode == "dark" and window.context.panes["inspector"].isHidden()
    recent = window.context.actions.menu("File/Open &Recent")
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    choose_menu(window, "view.reset")
    assert operations(window) == [("add ü.hwx", "add")] and window.context.panes["inspector"].isVisible()


def test_the_byte_order_of_an_ambiguous_dump_is_asked_once(make_window, window, context):
    context.dialogs.answers.append("Little-endian words, as xxd -e and od -x4 print")
    context.open_bytes(
        b"00000000: 01020304 05060708 090a0b0c 0d0e0f10\n00000010: 11121314 15161718 191a1b1c 1d1e1f80\n",
        "words",
    )
    window.settle()
    window.close()
    again = make_window().context
    assert len(context.dialogs.questions) == 1 and not again.dialogs.questions
    assert again.document.capture.regions[0].data[:4] == bytes([4, 3, 2, 1])


def tab_titles(context):
    return [context.tabs.tabText(index) for index in range(context.tabs.count())]


@pytest.mark.parametrize("front", ["multiply.hwx ↔ add.hwx", "chain.hwx"])
def test_every_comparison_comes_back(make_window, window, context, open_file, samples, front):
    add, multiply, chain, log = (
        open_file(samples / n) for n in ("add.hwx", "multiply.hwx", "chain.hwx", "driver.log")
    )
    context.tabs.show_document(chain)
    choose_menu(window, "compare.tasks", "2")
    choose_menu(window, "compare.matrix", "The 3 open programs")
    context.hooks.compare(log, add)
    context.reveal(Selection(log, events=range(20, 30)))
    choose_menu(window, "compare.states")
    moments = context.tabs.currentWidget().moments()
    context.hooks.compare(add, multiply)
    window.settle()
    choose_menu(window, "compare.swap")
    titles = tab_titles(context)
    context.tabs.setCurrentIndex(titles.index(front))
    window.close()

    again = make_window().context
    assert len(titles) == 9 and sorted(tab_titles(again)) == sorted(titles)
    assert again.tabs.tabText(again.tabs.currentIndex()) == front
    views = {title: again.tabs.widget(index) for index, title in enumerate(tab_titles(again))}
    assert views["chain.hwx: two tasks"].chosen_tasks == (0, 2)
    assert views["State: driver.log"].moments() == moments


def test_closing_a_second_windows_copy_leaves_the_first_windows_edits(make_window, window, open_file, add):
    open_file(add).apply(TO_MAX)
    window.settle()
    second = make_window()
    choose_menu(second, "file.close", True)
    second.close()
    with Project() as project:  # so that even a crash of the first would now lose nothing
        assert [len(record.patches) for record in project.open_captures.all()] == [1]
    window.close()
    assert operations(make_window()) == [("add ü.hwx", "max")]


@pytest.fixture
def large(monkeypatch):
    """Every file counts as one that is mapped, and too large for the project."""
    monkeypatch.setattr(opened_file, "MAPPED_FROM_BYTES", 1)
    monkeypatch.setattr(limits, "MAX_STORED_BYTES", 1)


@pytest.mark.parametrize("becomes", ["", "relu.hwx"])
def test_a_large_capture_and_its_edits_outlast_its_file(
    large, make_window, window, open_file, add, samples, becomes
):
    document, before = open_file(add), add.read_bytes()
    add.write_bytes((samples / becomes).read_bytes() if becomes else b"")
    document.apply(TO_MAX)
    choose_menu(window, "file.save_as", saved := add.with_name("saved.hwx"))
    assert sum(a != b for a, b in zip(saved.read_bytes(), before, strict=True)) == 1
    window.close()

    window = make_window()
    assert (
        operations(window) == [("add ü.hwx", "max")]
        and bytes(window.context.document.original.data) == before
    )
    choose_menu(window, "file.close", True)
    assert not list(folders.originals_folder().glob("*/*"))


def test_edits_whose_bytes_are_gone_can_be_laid_on_the_new_file(
    large, make_window, window, open_file, add, samples
):
    open_file(add).apply(TO_MAX)
    window.close()
    shutil.rmtree(folders.originals_folder())
    shutil.copy(samples / "multiply.hwx", add)
    window = make_window()
    assert not window.context.documents
    click(next(b for b in window.context.notices.findChildren(QPushButton) if b.text().startswith("Apply")))
    window.settle()
    assert operations(window) == [("add ü.hwx", "max")]


def test_the_memory_for_undo_is_linear_in_the_edits(open_file, add):
    document = open_file(add)

    def bytes_for(count):
        patches = [TO_MAX, TO_MIN] * (count // 2)
        edited = ProgramDocument(document.original, "", document.origin)
        tracemalloc.start()
        edited.restore(patches[: count // 2], document.original)
        for patch in patches[count // 2 :]:
            edited.accept([patch], document.original)
        used = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        edited.undo()
        assert edited.patches == tuple(patches[:-1])
        return used

    assert bytes_for(4000) < 6 * bytes_for(1000)


def test_a_stored_capture_is_not_titled_by_its_hash(context, open_file, samples, tmp_path):
    stored = open_file(log := shutil.copy(samples / "driver.log", tmp_path / "driver.log"))
    context.close_document(stored)
    log.write_bytes(log.read_bytes()[:5000])
    open_file(log)
    assert open_file(context.project.captures.file(stored.capture_id)).name == "driver.log (stored)"


def test_another_program_of_a_file_opens_and_comes_back(make_window, samples, tmp_path):
    (path := tmp_path / "two.hwx").write_bytes(bytes(two_programs().data))
    window = make_window()
    for opened, has_another in ((samples / "add.hwx", False), (path, True)):
        window.context.open_path(opened)
        window.settle()
        assert window.context.actions["file.open_sibling"].isEnabled() == has_another
    for name in ("two.hwx #1", "two.hwx", "two.hwx #1"):
        choose_menu(window, "file.open_sibling")
        assert window.context.document.name == name
    window.close()
    again = make_window().context
    assert [len(document.program.chain) for document in again.documents] == [1, 2, 1]


def test_a_file_of_the_real_size_for_mapping_stays_as_it_was_opened(window, open_file, add):
    window.context.keeps_session = False
    os.truncate(add, size := opened_file.MAPPED_FROM_BYTES + 1)
    document = open_file(add)
    add.write_bytes(b"")
    document.apply(TO_MAX)
    choose_menu(window, "file.save_as", saved := add.with_name("saved.hwx"))
    assert (saved.stat().st_size, workbench.load(saved).meaning(0).operation) == (size, "max")


def test_with_the_projects_disk_full_the_window_warns_saves_elsewhere_and_recovers(
    make_window, window, open_file, add, samples
):
    document, context = open_file(add), window.context

    def no_room(connection, cursor, statement, *_):
        if statement == "BEGIN IMMEDIATE":
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise error

    event.listen(Engine, "before_cursor_execute", no_room)
    try:
        document.apply(TO_MAX)
        open_file(samples / "relu.hwx")
        context.tabs.show_document(document)
        press(window, "F5")
        assert replays(context).latest(document).ok
        choose_menu(window, "file.save_as", saved := add.with_name("saved.hwx"))
    finally:
        event.remove(Engine, "before_cursor_execute", no_room)
    said = " ".join(label.text() for label in context.notices.findChildren(QLabel))
    assert "Edits are not being kept" in said and "the disk is full" in said and not context.dialogs.errors
    assert workbench.load(saved).meaning(0).operation == "max"
    window.close()
    assert ("add ü.hwx", "max") in operations(make_window())
