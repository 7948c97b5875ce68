"""The Compare menu: two captures, two tasks, a program and its original, and the matrix of many."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from captures.kinds import CaptureKind
from decoders.errors import WorkbenchError
from decoders.wording import counted
from workbench.ui.features.compare.operand import ComparedProgram
from workbench.ui.shell.abilities import ExportsReport
from workbench.ui.shell.actions import applied_to
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document, ProgramDocument
from workbench.ui.shell.tabs import TabKind

if TYPE_CHECKING:
    from workbench.ui.features.compare.matrix_view import MatrixView
    from workbench.ui.features.compare.view import ComparisonView

COMPARISON_TAB: TabKind[ComparisonView] = TabKind("comparison", "compare")
MATRIX_TAB: TabKind[MatrixView] = TabKind("matrix", "table")
_ANOTHER_FILE = "Another file…"
_LEFT, _RIGHT = 0, 1


def install(context: Context) -> None:
    context.hooks.compare = partial(compare, context)
    context.tabs.add_reopener(COMPARISON_TAB, partial(_reopen, context))
    context.tabs.add_reopener(MATRIX_TAB, partial(_reopen_matrix, context))
    add = partial(context.add_action, menu="Compare", group=10)
    add(
        "compare.captures",
        "&Compare…",
        partial(_choose_and_compare, context),
        tip="Compare two captures, and say how they differ",
        shortcut="Ctrl+Shift+D",
        icon="compare",
        toolbar="file",
    )
    add(
        "compare.original",
        "Compare with &Original",
        partial(_compare_with_original, context),
        tip="Compare this program, as it is in its file, with its edited self",
        enabled=lambda: context.program_document and context.program_document.modified,
    )
    add(
        "compare.tasks",
        "Compare with &Task…",
        partial(_compare_tasks, context),
        tip="Compare this task with another of the same program",
        enabled=lambda: context.program_document and len(context.program_document.program.chain) > 1,
        context_menu=True,
    )
    add(
        "compare.matrix",
        "&Matrix of Programs…",
        partial(_choose_matrix, context),
        tip="List the fields that vary across many programs",
        icon="table",
    )
    _add_tab_actions(context)


def compare(context: Context, left: Document, right: Document) -> None:
    """Open the comparison that suits two documents of any kind. Of a recording, that is its first submit."""
    if isinstance(left, ProgramDocument) and isinstance(right, ProgramDocument):
        _open(context, ComparedProgram(left), ComparedProgram(right), (0, 0) if left is right else None)
        return
    from captures.diff.traces.comparison import compares_as_traces

    if compares_as_traces(left.capture, right.capture):
        from workbench.ui.features.trace_compare.opening import open_comparison

        open_comparison(context, left, right)
    elif left.kind is CaptureKind.RECORDING:
        context.open_submit(left, 0, on_open=lambda submit: compare(context, submit, right))
    elif right.kind is CaptureKind.RECORDING:
        context.open_submit(right, 0, on_open=partial(compare, context, left))
    else:
        context.show_error("Compare", f"{left.name} and {right.name} are of kinds that cannot be compared.")


def _add_tab_actions(context: Context) -> None:
    def view() -> ComparisonView | None:
        """The comparison in front, if it has a result."""
        front = context.tabs.front(COMPARISON_TAB)
        return front if front and front.comparison is not None else None

    def reportable() -> ExportsReport | None:
        front = context.tabs.currentWidget()
        return front if isinstance(front, ExportsReport) and front.comparison is not None else None

    def copy_to(side: int) -> None:
        if front := view():
            front.copy_changes(side)

    def can_copy_to(side: int) -> bool:
        return (front := view()) is not None and front.can_copy(side)

    add = partial(context.add_action, menu="Compare", group=20, enabled=view)
    tip = "Go to the next change, in order of significance (also Ctrl+])"
    add(
        "compare.next",
        "&Next Change",
        applied_to(view, lambda front: front.next_change()),
        tip=tip,
        icon="down",
    )
    tip = "Go to the previous change (also Ctrl+[)"
    add(
        "compare.previous",
        "&Previous Change",
        applied_to(view, lambda front: front.previous_change()),
        tip=tip,
        icon="up",
    )
    for side, name, icon in ((_LEFT, "Left", "back"), (_RIGHT, "Right", "forward")):
        add(
            f"compare.copy_{name.lower()}",
            f"Copy Change to &{name}",
            partial(copy_to, side),
            tip=f"Edit the {name.lower()} program so that it has what the other has in the selected changes",
            shortcut=f"Ctrl+Shift+{name}",
            icon=icon,
            enabled=partial(can_copy_to, side),
            context_menu=True,
        )
    add(
        "compare.swap",
        "&Swap Sides",
        applied_to(view, lambda front: front.swap()),
        tip="Exchange left and right",
        icon="refresh",
    )
    tip = "Save this comparison, with the notes on its fields, as a web page"
    add(
        "compare.report",
        "&Export Report…",
        applied_to(reportable, lambda front: front.export_report()),
        tip=tip,
        icon="export",
        enabled=reportable,
    )


def _open(
    context: Context, left: ComparedProgram, right: ComparedProgram, tasks: tuple[int, int] | None = None
) -> None:
    context.jobs.in_steps(_open_in_steps(context, left, right, tasks))


def _open_in_steps(
    context: Context, left: ComparedProgram, right: ComparedProgram, tasks: tuple[int, int] | None
) -> Iterator[bool]:
    key, documents = ("comparison", frozenset((left, right)), tasks), [left.document, right.document]
    if existing := context.tabs.with_key(key):
        context.tabs.setCurrentWidget(existing)
        return
    from workbench.ui.features.compare.side_by_side import SideBySide
    from workbench.ui.features.compare.view import ComparisonView

    yield True
    sides = SideBySide(one_generation=left.program.generation == right.program.generation)
    yield True
    view = ComparisonView(context, left, right, tasks, sides)
    yield True

    def state() -> dict[str, Any]:
        sides = [[documents.index(side.document), side.as_saved] for side in view.operands]
        return {"sides": sides, "tasks": view.chosen_tasks}

    if context.tabs.with_key(key) or any(each not in context.documents for each in documents):
        view.deleteLater()
    else:
        context.add_tab(COMPARISON_TAB, view, view.title, documents=documents, key=key, state=state)
        yield from view.start()


def _reopen(context: Context, documents: Sequence[Document], state: dict[str, Any]) -> Iterator[bool]:
    programs = [document for document in documents if isinstance(document, ProgramDocument)]
    if len(programs) == 2:
        left, right = (ComparedProgram(programs[number], as_saved) for number, as_saved in state["sides"])
        yield from _open_in_steps(context, left, right, state["tasks"] and tuple(state["tasks"]))


def _reopen_matrix(context: Context, documents: Sequence[Document], state: None) -> Iterator[bool]:
    _open_matrix(context, documents)
    yield True


def _choose_and_compare(context: Context) -> None:
    documents, current = list(context.documents), context.document
    if len(documents) == 2:
        compare(context, *documents)
    elif current is None:
        paths = context.dialogs.ask_open_paths("Choose Two Captures to Compare")
        if len(paths) not in (0, 2):
            raise WorkbenchError(f"a comparison takes two captures, not {len(paths)}")
        _open_all(context, paths, lambda opened: compare(context, opened[0], opened[1]))
    else:
        # The likeliest comes first: the latest to be opened of the same sort.
        documents.sort(key=lambda each: _holds_tasks(each) == _holds_tasks(current))
        others = {document.name: document for document in reversed(documents) if document is not current}
        prompt = f"Compare {current.name} with:"
        choice = (
            context.dialogs.ask_choice("Compare", prompt, [*others, _ANOTHER_FILE])
            if others
            else _ANOTHER_FILE
        )
        if choice in others:
            compare(context, current, others[choice])
        elif choice and (path := context.dialogs.ask_open_path(f"Compare {current.name} With")):
            context.open_path(path, on_open=partial(compare, context, current))


def _holds_tasks(document: Document) -> bool:
    return document.kind in (CaptureKind.PROGRAM, CaptureKind.RECORDING)


def _compare_with_original(context: Context) -> None:
    document = context.program_document
    assert document is not None
    _open(context, ComparedProgram(document, as_saved=True), ComparedProgram(document))


def _compare_tasks(context: Context) -> None:
    from decoders.fields.values import parse_integer

    document, task = context.program_document, context.selection.current.task or 0
    assert document is not None
    count = len(document.program.chain)
    prompt = f"Compare task {task} with task (0 to {count - 1}):"
    if text := context.dialogs.ask_text("Compare Tasks", prompt, str((task + 1) % count)):
        if (other := parse_integer(text)) is None:
            raise WorkbenchError(f"{text!r} is not a task's number")
        document.program.require_task(other)
        _open(context, ComparedProgram(document), ComparedProgram(document), (task, other))


def _choose_matrix(context: Context) -> None:
    programs = context.documents.programs()
    choice = these = f"The {counted(len(programs), 'open program')}"
    if len(programs) > 1:
        choice = (
            context.dialogs.ask_choice("Matrix", "List what varies across:", [these, "Other files…"]) or ""
        )
    if len(programs) > 1 and choice == these:
        _open_matrix(context, programs)
    elif choice:
        open_matrix_of_files(context, context.dialogs.ask_open_paths("Choose the Programs to Compare"))


def open_matrix_of_files(context: Context, paths: Sequence[Path]) -> None:
    _open_all(context, paths, partial(_open_matrix, context))


def _open_matrix(context: Context, documents: Sequence[Document]) -> None:
    from workbench.ui.features.compare.matrix_view import MatrixView

    programs = [document for document in dict.fromkeys(documents) if isinstance(document, ProgramDocument)]
    if len(programs) < 2:
        context.show_error("Matrix", "A matrix needs at least two programs.")
    elif existing := context.tabs.with_key(key := ("matrix", *programs)):
        context.tabs.setCurrentWidget(existing)
    else:
        title = f"Matrix of {len(programs)}"
        context.add_tab(
            MATRIX_TAB, MatrixView(context, programs), title, documents=programs, key=key, state=lambda: None
        )


def _open_all(context: Context, paths: Sequence[Path], then: Callable[[list[Document]], object]) -> None:
    """Open files one after another. If one cannot be opened, the user is told and `then` is not called."""

    def open_next(opened: list[Document]) -> None:
        if len(opened) == len(paths):
            then(opened)
        else:
            context.open_path(paths[len(opened)], show=False, on_open=lambda each: open_next([*opened, each]))

    if paths:
        open_next([])
