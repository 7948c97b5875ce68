"""The earlier hangs and rejected hypotheses that an edit would repeat."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from decoders.errors import WorkbenchError
from decoders.patches import Patch
from workbench.notebook.details import last_reason
from workbench.notebook.entries.content import Entry, Run
from workbench.notebook.experiments.effects import chain_hash, changes_place, changes_weights, effects_of
from workbench.notebook.experiments.experiment_store import TRIED, runs_mentioning
from workbench.notebook.store.models import EntryRow
from workbench.replay.job import Source, Status
from workbench.replay.subject import Precedent, Subject

if TYPE_CHECKING:
    from workbench.notebook.project import Project


class _Edit(NamedTuple):
    """What a subject is recognised by."""

    effects: frozenset[str]
    program_hash: str

    @classmethod
    def of(cls, subject: Subject) -> _Edit:
        return cls(frozenset(effects_of(subject.original, subject.patches)), chain_hash(subject.program))

    def repeats(self, run: Run) -> bool:
        """Whether it has the run's edits and no others; or the same tasks, as a saved copy has."""
        same_tasks = run.program_hash == self.program_hash and not changes_weights(run.effects)
        return not run.cases and (same_tasks or self.equals(run.effects))

    def equals(self, effects: Sequence[str]) -> bool:
        return bool(effects) and self.effects == set(effects)

    def includes(self, effects: Sequence[str]) -> bool:
        return bool(effects) and self.effects.issuperset(effects)


def find_precedents(project: Project, subject: Subject) -> list[Precedent]:
    """What should be seen before this is replayed: hangs on hardware first, then the newest."""
    edit = _Edit.of(subject)
    return sorted([*_hangs_of(edit, _hangs(project)), *_rejections(project, edit)], key=_urgency)


def hung_before(project: Project, subject: Subject, cases: Iterable[Sequence[Patch]]) -> dict[int, Precedent]:
    """By place, the cases that would repeat a hang of hardware. A virtual one may be planted."""
    hangs = [(entry, run) for entry, run in _hangs(project) if run.source is Source.HARDWARE]
    found = {}
    for index, patches in enumerate(cases if hangs else ()):
        with suppress(WorkbenchError):  # a case that cannot be made is not run either
            if precedents := list(_hangs_of(_Edit.of(subject.patched(patches)), hangs)):
                found[index] = min(precedents, key=_urgency)
    return found


def _hangs(project: Project) -> list[tuple[Entry, Run]]:
    return runs_mentioning(project, Status.HANG, Status.FAULT)


def _rejections(project: Project, edit: _Edit) -> Iterator[Precedent]:
    entries = project.entries
    for entry in entries.where(EntryRow.kind == "hypothesis", EntryRow.status == "rejected"):
        runs = [cited.content.run for cited in entries.cited(entry) if cited.content.run]
        edited = [run.effects for run in runs if run.effects and not run.cases]
        edited += [case.effects for run in runs for case in run.cases if case.outcome in TRIED]
        tried = [run for run in runs if run.effects or run.cases] or runs  # the others are controls
        exact = any(map(edit.repeats, tried)) or any(map(edit.equals, edited))
        anchor = entry.content.anchor
        # What it cites says which values it is about. With nothing cited, it may be about any.
        on_same_bits = not runs and anchor and anchor.in_register and changes_place(edit.effects, anchor)
        if exact or on_same_bits or any(map(edit.includes, edited)):
            reason = last_reason(entries.history(entry.id))
            about = "" if exact else ", which is about bits that this edit sets,"
            because = f" Reason: {' '.join(reason.split())[:300]}" if reason else ""
            message = f"Hypothesis #{entry.id}{about} was rejected: “{entry.title}”.{because}"
            yield Precedent(message, hung=False, exact=exact, entry=entry.id)


def _hangs_of(edit: _Edit, runs: Iterable[tuple[Entry, Run]]) -> Iterator[Precedent]:
    for entry, run in runs:
        if found := _hang_in(edit, run):
            (what, exact), on_hardware = found, run.source is Source.HARDWARE
            where = "the device" if on_hardware else f"the {run.source_label}"
            message = f"{what} {where} on {entry.created:%Y-%m-%d} (#{entry.id}: {entry.title})."
            yield Precedent(message, hung=True, exact=exact, on_hardware=on_hardware, entry=entry.id)


def _hang_in(edit: _Edit, run: Run) -> tuple[str, bool] | None:
    """The start of a sentence about it, and whether it was this very edit."""
    hung = [case for case in run.cases if case.outcome == "hang" and edit.includes(case.effects)]
    if same := next((case for case in hung if edit.equals(case.effects)), None):
        return f"This edit, {same.case}, hung", True
    if hung:
        return f"A part of this edit, {hung[0].case}, hung", False
    if run.status not in (Status.HANG, Status.FAULT):
        return None
    verb = "hung" if run.status is Status.HANG else "faulted"
    if edit.repeats(run):
        return f"This {'edit' if run.effects else 'program'} {verb}", True
    return (f"A part of this edit {verb}", False) if edit.includes(run.effects) else None


def _urgency(precedent: Precedent) -> tuple[bool, bool, int]:
    return not precedent.on_hardware, not precedent.exact, -(precedent.entry or 0)
