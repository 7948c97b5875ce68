"""The notebook through the window's keys and buttons."""

import shutil
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

import workbench
from decoders import limits
from decoders.fields.bits import Bits
from decoders.patches import SetBits
from tests.workbench.notebook.conftest import OP_MODE, draft, record, set_op, subject_of
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Content
from workbench.notebook.project import Project
from workbench.replay.job import Source, Status
from workbench.ui.features.notebook.form import Form
from workbench.ui.features.notebook.pane import notebook_pane
from workbench.ui.features.notebook.search_box import SearchBox
from workbench.ui.features.notebook.section import NotesSection
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.features.replay.session import replays
from workbench.ui.shell.selection import Selection

CTRL = Qt.KeyboardModifier.ControlModifier
PE_CFG = OP_MODE.register_key


class User:
    def __init__(self, window, qtbot):
        self.window, self.context, self.qtbot = window, window.context, qtbot

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        if not self.dialogs():
            self.window.activateWindow()
            self.qtbot.waitUntil(self.window.isActiveWindow)
        self.qtbot.keyClick(QApplication.focusWidget() or self.window, key, modifier)
        self.window.settle()

    def select(self, *place, **more):
        self.context.show_selection(Selection(*place, **more))
        self.window.settle()

    def dialogs(self):
        return [dialog for dialog in self.window.findChildren(Form) if dialog.isVisible()]

    def fill_in(self, **texts):
        """Type into the open dialog and press its main button."""
        (dialog,) = self.dialogs()
        for name, text in texts.items():
            self.qtbot.keyClicks(getattr(dialog, name), text)
        self.click(dialog.save_button)
        return dialog

    def click(self, button):
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        self.window.settle()

    def act_on_entry(self, entry_id, name):
        pane = notebook_pane(self.context)
        pane.show_entry(entry_id)
        self.window.settle()
        self.click(pane.buttons.widgetForAction(self.context.actions[f"entry.{name}"]))

    def search(self, text):
        self.press(Qt.Key.Key_K, CTRL)
        self.qtbot.keyClicks(QApplication.focusWidget(), text)
        self.window.settle()
        return notebook_pane(self.context).hits.rows

    def notice_changes(self):
        self.context.shared(NotebookState).refresh()
        self.window.settle()

    @property
    def inspector_notes(self):
        return self.window.findChild(NotesSection).notes.text()


@pytest.fixture
def user(window, qtbot):
    window.settle()
    return User(window, qtbot)


def test_a_comment_on_a_field_shows_in_another_capture_and_after_a_restart(
    user, open_file, samples, make_window, qtbot
):
    user.select(open_file(samples / "add.hwx"), 0, field=OP_MODE)
    user.press(Qt.Key.Key_Semicolon)
    user.fill_in(text="picks the **operation**; <img src=x>", tags="pe")
    assert not user.dialogs()
    other = open_file(samples / "multiply.hwx")
    user.select(other, 0, field=OP_MODE)
    assert "<strong>operation</strong>; &lt;img" in user.inspector_notes
    assert user.context.hooks.count_notes(Selection(other, 0, field=OP_MODE)) == 1
    assert user.context.hooks.count_notes(Selection(other, 0)) == 0
    user.window.close()
    again = User(make_window(), qtbot)
    assert [hit.place for hit in again.search("picks tag:pe")] == ["PE.Cfg.OpMode"]
    again.press(Qt.Key.Key_Return)
    assert again.context.selection.current.field == OP_MODE


@pytest.mark.parametrize(
    ("name", "place", "label"),
    [
        ("chain.hwx", {"task": 3}, "mine, task 3"),
        ("add.hwx", {"byte_range": range(16, 32)}, "mine, bytes 0x10-0x1f"),
        ("driver.log", {"events": range(4, 5)}, "mine, event 4"),
        ("driver.log", {"events": range(55, 59)}, "mine, events 55-58"),
    ],
)
def test_a_hit_jumps_to_its_place_even_if_the_file_has_gone(
    user, open_file, samples, tmp_path, name, place, label
):
    document = open_file(path := shutil.copy(samples / name, tmp_path / "mine"))
    user.select(document, **place)
    user.press(Qt.Key.Key_Semicolon)
    user.fill_in(text="zebra")
    user.context.close_document(document)
    path.unlink()
    assert [hit.place for hit in user.search("zebra")] == [label]
    user.press(Qt.Key.Key_Return)
    selection = user.context.selection.current
    assert (selection.document.name, {key: getattr(selection, key) for key in place}) == ("mine", place)
    assert "zebra" in user.inspector_notes


def test_a_bookmark_is_toggled_and_jumped_to_by_key(user, open_file, samples):
    chain = open_file(samples / "chain.hwx")
    user.select(chain, 2, field=OP_MODE)
    user.press(Qt.Key.Key_B, CTRL)
    open_file(samples / "add.hwx")
    user.press(Qt.Key.Key_1, CTRL)
    assert user.context.selection.current == Selection(chain, 2, field=OP_MODE)
    user.press(Qt.Key.Key_B, CTRL)
    assert not user.context.actions["notebook.bookmark1"].isEnabled()


def test_typed_text_is_not_lost_to_a_refusal_or_a_slip(user, monkeypatch):
    monkeypatch.setattr(limits, "MAX_NOTE_CHARACTERS", 3)
    user.press(Qt.Key.Key_Semicolon)
    dialog = user.fill_in(text="too long")
    assert "limited to 3" in dialog.fault.label.text()
    user.qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert (user.dialogs(), dialog.text.toPlainText()) == ([dialog], "too long")
    user.context.dialogs.answers.append(True)
    user.qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert not user.dialogs()


def test_an_entry_is_edited_deleted_and_brought_back(user):
    entries = user.context.project.entries
    entries.add("first", tags=["kept"])
    user.notice_changes()
    user.act_on_entry(1, "edit")
    entries.edit(1, tags=["meanwhile"])
    user.fill_in(text=" and more")
    assert (entries.get(1).content.text, entries.get(1).content.tags) == ("first and more", ("meanwhile",))
    user.act_on_entry(1, "delete")
    assert notebook_pane(user.context).hits.rows == []
    user.press(Qt.Key.Key_Z, CTRL | Qt.KeyboardModifier.AltModifier)
    assert "first and more" in notebook_pane(user.context).reader.toPlainText()


def test_in_the_list_delete_and_ctrl_z_act_on_entries_and_not_on_edits(user, open_file, samples):
    (document := open_file(samples / "add.hwx")).apply(set_op(2))
    for text in ("first", "second"):
        user.context.project.entries.add(text)
    user.notice_changes()
    user.search("kind:note")
    user.press(Qt.Key.Key_Down)
    user.press(Qt.Key.Key_Delete)
    assert [hit.title for hit in notebook_pane(user.context).hits.rows] == ["first"]
    user.press(Qt.Key.Key_Z, CTRL)
    assert (len(notebook_pane(user.context).hits.rows), document.patches) == (2, (set_op(2),))


def test_a_note_cannot_make_the_reader_load_a_picture(user, tmp_path):
    user.window.grab().save(str(picture := tmp_path / "local.png"))
    user.context.project.entries.add(f'![a]({picture}) <img src="{picture}"> ![b]({picture.as_uri()})')
    user.notice_changes()
    reader = notebook_pane(user.context).reader
    user.window.settle()
    assert f'<img src="{picture}">' in reader.toPlainText()
    assert not any(style.isImageFormat() for style in reader.document().allFormats())


def test_selected_bits_are_named_and_decode_at_once(user, open_file, samples):
    other, document = open_file(samples / "multiply.hwx"), open_file(samples / "add.hwx")
    document.apply(SetBits.of_field(0, draft(), 2))
    user.select(document, 0, PE_CFG, bits=Bits(28, 2))
    user.press(Qt.Key.Key_N)
    user.fill_in(name="Mystery", values="2 = odd")
    field = user.context.selection.current.field
    assert (field.full_name, field.type, field.values) == ("PE.Cfg.Mystery", "enum", ((2, "odd"),))
    assert (document.program.value(0, "Mystery"), other.program.value(0, "Mystery")) == (2, 0)


def test_an_overlap_is_refused_by_name_before_saving(user, open_file, samples):
    user.select(open_file(samples / "add.hwx"), 0, PE_CFG, bits=Bits(3, 1))
    user.press(Qt.Key.Key_N)
    dialog = user.fill_in(name="Clash")
    assert dialog.fault.label.text() == "PE.Cfg.Clash would overlap PE.Cfg.OpMode"
    assert not dialog.save_button.isEnabled()


def test_a_built_in_field_is_renamed_and_put_back(user, open_file, samples):
    user.select(open_file(samples / "add.hwx"), 0, field=OP_MODE)
    user.press(Qt.Key.Key_N)
    user.fill_in(name="Operation")
    assert user.context.selection.current.field == replace(OP_MODE, name="Operation", original=OP_MODE)
    user.press(Qt.Key.Key_N)
    user.click(user.dialogs()[0].remove_button)
    assert user.context.selection.current.field == OP_MODE


def test_what_a_command_writes_appears_by_itself(user, open_file, samples):
    document = open_file(samples / "add.hwx")
    with Project() as elsewhere:
        elsewhere.fields.define(draft())
    user.qtbot.waitUntil(lambda: bool(document.program.table.matching_fields("Mystery")), timeout=20000)


def test_a_replay_is_recorded_cited_rejected_and_then_warned_of(user, open_file, samples):
    context, document = user.context, open_file(samples / "add.hwx")
    document.apply(set_op(2))
    user.press(Qt.Key.Key_F5)
    run = context.project.entries.get(1).content.run
    assert (run.source, run.edits, run.capture) == (
        "model",
        ("task 0: PE.Cfg.OpMode = max (2)",),
        document.capture_id,
    )
    user.act_on_entry(1, "cite")
    menu = QApplication.activePopupWidget()
    next(action for action in menu.actions() if "Hypothesis" in action.text()).trigger()
    menu.close()
    user.fill_in(text="2 is min")
    context.dialogs.answers.append("the larger came out")
    user.act_on_entry(2, "reject")
    assert "not hardware evidence" in notebook_pane(context).reader.toPlainText()
    user.press(Qt.Key.Key_F5)
    assert (
        "Hypothesis #2 was rejected: “2 is min”. Reason: the larger came out" in context.dialogs.questions[-1]
    )
    assert len(context.project.entries.of_kind("experiment")) == 1
    context.dialogs.answers.append(True)
    user.press(Qt.Key.Key_F5)
    assert len(context.project.entries.of_kind("experiment")) == 2


def test_an_edit_that_hung_asks_first(user, open_file, samples):
    project = user.context.project
    record(
        project,
        subject_of(project, samples / "add.hwx", set_op(3)),
        source=Source.HARDWARE,
        status=Status.HANG,
    )
    (document := open_file(samples / "add.hwx")).apply(set_op(3))
    user.press(Qt.Key.Key_F5)
    assert "This edit hung the device" in user.context.dialogs.questions[-1]
    assert replays(user.context).latest(document) is None


def test_a_rerun_leaves_the_user_s_own_edits_alone(user, open_file, samples):
    context, project = user.context, user.context.project
    first = record(project, subject_of(project, samples / "add.hwx", set_op(1))).content.run
    (mine := open_file(samples / "add.hwx")).apply(set_op(2))
    user.notice_changes()
    user.act_on_entry(1, "rerun")
    again = project.entries.get(2).content.run
    assert (again.patches, again.inputs, again.outputs_data) == (
        first.patches,
        first.inputs,
        first.outputs_data,
    )
    assert (mine.patches, context.document.patches) == ((set_op(2),), (set_op(1),))


def test_a_rerun_never_goes_to_a_target_that_only_the_entry_names(user, samples):
    project = user.context.project
    run = replace(
        record(project, subject_of(project, samples / "add.hwx")).content.run, target="ssh://x.invalid"
    )
    project.entries.add_content(Content("experiment", "imported", "ok", run=run))
    user.notice_changes()
    user.context.dialogs.answers.append(True)
    user.act_on_entry(2, "rerun")
    assert "not one of your saved targets" in user.context.dialogs.questions[-1]
    assert project.entries.get(3).content.run.target == "model"


def test_the_filters_narrow_the_list(user):
    for kind, tag in (("note", "a"), ("hypothesis", "a"), ("hypothesis", "b")):
        user.context.project.entries.add("entry", kind, tags=[tag])
    user.notice_changes()
    pane = notebook_pane(user.context)
    user.window.settle()
    for name, choice, expected in (("tag", "a", [2, 1]), ("status", "open", [2]), ("kind", "note", [])):
        pane.filters[name].setCurrentText(choice)
        user.window.settle()
        assert [hit.id for hit in pane.hits.rows] == expected
    assert "Nothing matches" in pane.results.placeholder.label.text()


def test_a_field_with_no_capture_open_is_shown_in_the_reference(user, tmp_path):
    context = user.context
    context.project.entries.add("zebra", anchor=Anchor.on_field(OP_MODE))
    user.notice_changes()
    user.search("pe.cfg.opmode kind:field")
    user.press(Qt.Key.Key_Return)
    reference = context.tabs.currentWidget()
    assert (context.selection.current.field, "zebra" in user.inspector_notes) == (OP_MODE, True)
    reference.subset.setCurrentText("With notes")
    assert reference.fields.rows == [OP_MODE]
    context.shared(SearchBox).clear()
    context.dialogs.answers += ["C header", tmp_path / "ane.h"]
    context.actions["fields.export"].trigger()
    user.window.settle()
    assert "ANE_H13_PE_CFG_OPMODE_MASK" in (tmp_path / "ane.h").read_text()


def test_coverage_leads_to_an_example_and_shrinks_as_bits_are_named(user, open_file, samples, tmp_path):
    context = user.context
    unnamed = workbench.edit(workbench.load(samples / "chain.hwx"), {"0x13840": 0x5})
    workbench.save(unnamed, tmp_path / "unnamed.hwx")
    context.close_document(open_file(tmp_path / "unnamed.hwx"))
    context.actions["fields.coverage"].trigger()
    user.window.settle()
    view = context.tabs.currentWidget()
    first, *others = view.runs.rows
    user.click(view.name_button)
    user.fill_in(name="Known")
    assert [(run.register.key, run.lsb) for run in view.runs.rows] == [
        (run.register.key, run.lsb) for run in others
    ]
    assert context.table.find("Known").lsb == first.lsb
    user.click(view.show_button)
    selection = context.selection.current
    assert selection.current_word & selection.bits.mask == selection.bits.mask


def test_bundles_and_reports_are_written_and_imported_from_the_menus(user, samples, tmp_path):
    context = user.context
    record(context.project, subject_of(context.project, samples / "add.hwx"))
    user.notice_changes()
    context.dialogs.answers.append(tmp_path / "report.html")
    user.act_on_entry(1, "report")
    assert "Replay of add.hwx" in (tmp_path / "report.html").read_text()
    for action, answer in (
        ("export", tmp_path / "b.zip"),
        ("import", [tmp_path / "b.zip", samples / "relu.hwx"]),
    ):
        context.dialogs.answers.append(answer)
        context.actions[f"project.{action}"].trigger()
        user.window.settle()
    assert "0 new, 0 updated, 1 unchanged" in context.notices.texts()[-1]
    assert [hit.title for hit in user.search("kind:capture")] == ["relu.hwx", "add.hwx"]


def test_a_damaged_project_is_reported_once(user):
    project = user.context.project
    project.entries.add("note", anchor=Anchor.on_field(OP_MODE))
    with project.database.write() as connection:
        connection.exec_driver_sql("UPDATE entries SET detail = '{'")
    for _ in range(2):
        user.notice_changes()
    assert ["is damaged" in text for text in user.context.notices.texts()] == [True]
