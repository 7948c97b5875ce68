"""Editing a program: values, register writes and whole tasks, with undo."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from decoders.errors import WorkbenchError
from decoders.fields.field import Space
from workbench.ui.features.program.install import program_view
from workbench.ui.shell.actions import applied_to
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.editor import WHOLE_WORD, Editor
from workbench.ui.shell.selection import Selection

if TYPE_CHECKING:
    from decoders.patches import Patch


def install(context: Context) -> None:
    _add_history_actions(context)
    edits = _Edits(context)
    add = partial(context.add_action, menu="Edit", group=30, context_menu=True)
    tip = "Change the selected field's value; Enter or a double click does too"
    add(
        "edit.value",
        "&Edit Value",
        edits.edit_value,
        tip=tip,
        shortcut="F2",
        enabled=edits.has_register,
        icon="edit",
    )
    tip = "Give the selected field or register the value that it has in the file"
    add("edit.restore", "Restore Original Value", edits.restore_value, tip=tip, enabled=edits.is_edited)
    tip = "Make this task write a register that it does not write now"
    add("edit.add_write", "&Add Register Write…", edits.add_write, tip=tip, enabled=edits.has_task)
    tip = "Make this task no longer write the selected register"
    add("edit.drop_write", "Dro&p Register Write", edits.drop_write, tip=tip, enabled=edits.can_drop)

    add = partial(context.add_action, menu="Edit/&Task", group=40, enabled=edits.has_task, context_menu=True)
    tip = "Insert a copy of a task of any open program before this one"
    add("task.insert", "&Insert Task…", edits.insert_task, tip=tip)
    tip = "Put a copy of this task after it"
    add("task.duplicate", "&Duplicate Task", edits.duplicate_task, tip=tip, shortcut="Ctrl+D")
    tip = "Take this task out of the chain"
    add(
        "task.remove",
        "&Remove Task",
        edits.remove_task,
        tip=tip,
        shortcut="Ctrl+Del",
        enabled=edits.has_others,
    )
    for name, step, tip in (
        ("Up", -1, "Run this task one place earlier"),
        ("Down", 1, "Run this task one place later"),
    ):
        move, can_move = partial(edits.move_by, step), partial(edits.can_move_by, step)
        add(
            f"task.{name.lower()}",
            f"Move Task {name}",
            move,
            tip=tip,
            shortcut=f"Alt+{name}",
            enabled=can_move,
        )
    tip = "Give this task another place in the chain"
    add("task.move", "&Move Task To…", edits.move_to, tip=tip, enabled=edits.has_others, context_menu=False)


def _add_history_actions(context: Context) -> None:
    def add(
        name: str,
        text: str,
        run: Callable[[ProgramDocument], None],
        tip: str,
        keys: list[str],
        possible: Callable[[ProgramDocument], bool],
    ) -> None:
        context.add_action(
            f"edit.{name}",
            text,
            applied_to(lambda: context.program_document, run),
            menu="Edit",
            group=10,
            tip=tip,
            shortcut=keys,
            icon=name if keys else "",
            toolbar="edit" if keys else "",
            enabled=lambda: context.program_document and possible(context.program_document),
        )

    add(
        "undo",
        "&Undo",
        context.shared(Editor).undo,
        "Undo the last edit",
        ["Ctrl+Z"],
        lambda document: document.can_undo,
    )
    add(
        "redo",
        "&Redo",
        context.shared(Editor).redo,
        "Make the edit again",
        ["Ctrl+Y", "Ctrl+Shift+Z"],
        lambda document: document.can_redo,
    )
    tip = "Go back to the program as it is in the file; Undo brings the edits back"
    add("revert", "Revert All Edits", ProgramDocument.revert, tip, [], lambda document: document.modified)


class _Subject(NamedTuple):
    """The task that an edit is for, noted before any question is asked: the selection may move meanwhile."""

    document: ProgramDocument
    task: int
    place: Selection
    patches: tuple[Patch, ...]

    def at(self, task: int) -> Selection:
        return replace(self.place, task=task, byte_range=None)


class _Edits:
    """The edits that apply to the selection, and whether each is possible now."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._editor = context.shared(Editor)

    @property
    def _place(self) -> Selection:
        return self._context.selection.current

    @property
    def _subject(self) -> _Subject:
        place = self._place
        assert place.program_document is not None and place.task is not None
        return _Subject(place.program_document, place.task, place, place.program_document.patches)

    def has_task(self) -> bool:
        document, task = self._place.program_document, self._place.task
        return document is not None and task is not None and task < len(document.program.chain)

    def has_others(self) -> bool:
        return self.has_task() and len(self._subject.document.program.chain) > 1

    def has_register(self) -> bool:
        return self.has_task() and self._place.register is not None

    def can_drop(self) -> bool:
        key = self._place.register
        return (
            self.has_task() and bool(key and key.space is Space.TASK) and self._place.current_word is not None
        )

    def can_move_by(self, step: int) -> bool:
        return self.has_task() and 0 <= self._subject.task + step < len(self._subject.document.program.chain)

    def is_edited(self) -> bool:
        return self.has_register() and bool(self._place.edited_mask & (self._place.bits or WHOLE_WORD).mask)

    def edit_value(self) -> None:
        program_view(self._context).fields.tree.edit_value()

    def restore_value(self) -> None:
        key, bits, word = self._place.register, self._place.bits, self._place.original_word
        assert key is not None
        if word is None:
            self.drop_write()
            return
        bits = bits if bits and self._place.current_word is not None else WHOLE_WORD
        self._editor.set_bits(
            self._subject.document, self._subject.task, key, bits, (word & bits.mask) >> bits.lsb
        )

    def add_write(self) -> None:
        from decoders.patches import SetBits
        from workbench.ui.features.program.value_editor import parse_typed

        document, task, place, _ = subject = self._subject
        suggestion = f"{place.register} = 0" if place.register and place.current_word is None else ""
        prompt = "The register's name or address, and its word, as in 0x8808 = 0x3c000000:"
        if text := self._context.dialogs.ask_text("Add Register Write", prompt, suggestion):
            name, _, value = text.partition("=")
            program = document.program
            key = program.table.find_register(name.strip(), program.generation).key
            if task < len(program.chain) and program.chain[task].word(key) is not None:
                raise WorkbenchError(f"task {task} writes {key} already: edit its value instead")
            patch = SetBits(task, key, parse_typed(None, value.strip() or "0"))
            self._apply(subject, patch, Selection(document, task, key))

    def drop_write(self) -> None:
        from decoders.patches import DropWrite

        assert self._place.register is not None
        subject = self._subject
        self._apply(subject, DropWrite(subject.task, self._place.register), subject.at(subject.task))

    def insert_task(self) -> None:
        from decoders.patches import InsertTask

        subject, dialogs = self._subject, self._context.dialogs
        document, task = subject.document, subject.task
        programs = ((other.name, other.program) for other in self._context.documents.programs())
        sources = {n: p for n, p in programs if p.generation == document.program.generation and len(p.chain)}
        name = dialogs.ask_choice("Insert Task", "Copy a task from:", list(sources))
        if name is None:
            return
        chain = sources[name].chain
        number = 0 if len(chain) == 1 else self._ask_task("Insert Task", f"Which task of {name}", len(chain))
        if number is not None:
            self._apply(subject, InsertTask(task, chain[number].data), subject.at(task))

    def duplicate_task(self) -> None:
        from decoders.patches import InsertTask

        document, task, _, _ = subject = self._subject
        self._apply(subject, InsertTask(task + 1, document.program.chain[task].data), subject.at(task + 1))

    def remove_task(self) -> None:
        from decoders.patches import RemoveTask

        document, task, _, _ = subject = self._subject
        self._apply(subject, RemoveTask(task), subject.at(min(task, len(document.program.chain) - 2)))

    def move_by(self, step: int) -> None:
        self._move(self._subject, self._subject.task + step)

    def move_to(self) -> None:
        document, task, _, _ = subject = self._subject
        to = self._ask_task("Move Task", f"The new number of task {task}", len(document.program.chain))
        if to is not None and to != task:
            self._move(subject, to)

    def _move(self, subject: _Subject, to: int) -> None:
        from decoders.patches import MoveTask

        self._apply(subject, MoveTask(subject.task, to), subject.at(to))

    def _ask_task(self, title: str, prompt: str, count: int) -> int | None:
        from decoders.fields.values import parse_integer

        text = self._context.dialogs.ask_text(title, f"{prompt}, from 0 to {count - 1}:")
        if text is None:
            return None
        number = parse_integer(text)
        if number is None or not 0 <= number < count:
            raise WorkbenchError(f"{text!r} is not a task number from 0 to {count - 1}")
        return number

    def _apply(self, subject: _Subject, patch: Patch, then_select: Selection) -> None:
        context, document = self._context, subject.document
        if document not in context.documents or document.patches != subject.patches:
            raise WorkbenchError(f"{document.name} changed while the question was open, so no edit was made")
        show = context.selection.select if context.document is document else context.show_selection
        self._editor.apply(document, [patch], partial(show, then_select))
