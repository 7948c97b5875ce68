"""Replay targets: the toolbar's picker, testing one, and the jobs that did not end well."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from workbench.ui.features.targets import current_targets
from workbench.ui.features.targets.picker import TargetPicker
from workbench.ui.shell.context import Context

if TYPE_CHECKING:
    from workbench.replay.guard.job_journal import JournalEntry

_MOST_NOTICES = 3


def install(context: Context) -> None:
    targets = current_targets(context)
    picker = TargetPicker(targets, lambda: context.actions["targets.add"].trigger())
    context.add_toolbar_widget("target", picker)

    def choose() -> None:
        picker.setFocus()
        picker.showPopup()

    def is_saved() -> bool:
        return targets.name in targets.saved

    context.add_action(
        "targets.choose",
        "Choose Target",
        choose,
        menu="Replay",
        group=70,
        shortcut="Ctrl+F5",
        tip="Pick where Replay runs",
    )
    test = context.add_action(
        "targets.test",
        "Test Target",
        lambda: _test(context),
        menu="Replay",
        group=70,
        icon="refresh",
        toolbar="target",
        tip="Test the target: reach it, find its driver, and run a known-good program",
    )
    test.setIconText("Test")
    context.add_action(
        "targets.add",
        "Add Target…",
        lambda: _edit(context, new=True),
        menu="Replay",
        group=70,
        tip="Save an M1 that ssh reaches",
    )
    context.add_action(
        "targets.edit",
        "Edit Target…",
        lambda: _edit(context, new=False),
        menu="Replay",
        group=70,
        enabled=is_saved,
        tip="Change the picked target's name, address or helper",
    )
    context.add_action(
        "targets.remove",
        "Remove Target",
        lambda: _remove(context),
        menu="Replay",
        group=70,
        enabled=is_saved,
        tip="Forget the picked target",
    )
    context.add_action(
        "targets.journal",
        "Open Failed Job…",
        lambda: _choose_failed_job(context),
        menu="Replay",
        group=80,
        tip="Open a job that hung, faulted or never returned, as it was sent",
    )
    targets.changed.connect(context.actions.refresh)
    context.started.connect(targets.restore)
    context.started.connect(lambda: _announce_lost_jobs(context))


def _test(context: Context) -> None:
    from workbench.ui.features.targets.report import TargetReport

    TargetReport(context).show()


def _edit(context: Context, *, new: bool) -> None:
    from workbench.ui.features.targets.editor import TargetEditor

    targets = current_targets(context)
    editing = None if new else targets.saved[targets.name]
    TargetEditor(context.window, targets, editing, context.actions["targets.test"].trigger).open()


def _remove(context: Context) -> None:
    targets = current_targets(context)
    name = targets.name
    if context.confirm(f"Remove the target {name}?", f"It is {targets.choices[name]}.", "Remove"):
        targets.remove(name)


def _choose_failed_job(context: Context) -> None:
    from workbench.replay.guard import job_journal

    def choose(entries: list[JournalEntry]) -> None:
        by_title = {
            f"{number}. {entry.outcome}: {entry}": entry for number, entry in enumerate(entries[::-1], 1)
        }
        if not entries:
            context.show_status("No job has hung, faulted or failed to return.")
        elif title := context.dialogs.ask_choice("Open Failed Job", "Newest first:", list(by_title)):
            context.open_path(by_title[title].path, submit=0)

    context.jobs.submit(
        lambda _: job_journal.journal_entries(), label="Reading the job journal", on_done=choose
    )


def _announce_lost_jobs(context: Context) -> None:
    def find(_: object) -> list[JournalEntry]:
        from workbench.replay.guard import job_journal

        return job_journal.take_unfinished_jobs()[-_MOST_NOTICES:]

    def announce(entries: list[JournalEntry]) -> None:
        for entry in entries:
            text = f"A job never returned, and may have locked up its machine: {entry}."
            context.notify(text, "warning", "Open Job", partial(context.open_path, entry.path, submit=0))

    context.jobs.submit(find, label="Reading the job journal", on_done=announce)
