"""Replays, sweeps and bisections as entries: recording them, and finding the precedents of the next."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import func

from decoders import patches as stored_patches
from decoders.errors import WorkbenchError
from decoders.patches import Patch
from workbench.notebook.details import last_reason
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Content, Entry, Output, Run, SweepCase
from workbench.notebook.entries.effects import chain_hash, changes_place, changes_weights, effects_of
from workbench.notebook.store.arrays import load_arrays, store_arrays
from workbench.notebook.store.connection import ProjectError
from workbench.notebook.store.models import EntryRow
from workbench.replay.binding import Inputs, find_tensor
from workbench.replay.inputs import is_generated
from workbench.replay.job import Source, Status
from workbench.replay.subject import Precedent, Subject

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from decoders.program import Program
    from workbench.notebook.project import Project
    from workbench.replay.run import Replay

_EDITS_IN_TITLE = 3
_LINE = 4096
_TRIED = ("same", "changed", "hang")  # the outcomes of a case that reached its target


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


class Experiments:
    def __init__(self, project: Project) -> None:
        self._project = project

    def record(self, subject: Subject, replay: Replay) -> Entry:
        """Keep a replay of a capture that the project holds. One that never ran is kept without tensors."""
        inputs = replay.input_arrays if replay.status in (Status.OK, Status.HANG, Status.FAULT) else {}
        specs = {find_tensor(replay.program, key).name: _in_words(v) for key, v in replay.inputs.items()}
        outputs = (
            Output(o.name[:_LINE], o.slot, o.values.shape, int(o.written.sum())) for o in replay.outputs
        )
        run = replace(
            self._run(subject, replay.target, replay.source, replay.status, inputs),
            input_specs={name[:_LINE]: spec[:_LINE] for name, spec in specs.items()},
            outputs=tuple(outputs),
            outputs_data=store_arrays(self._project.blobs, replay.arrays),
            message=replay.message,
            seconds=replay.seconds,
        )
        more = len(run.edits) - _EDITS_IN_TITLE
        edits = "; ".join(run.edits[:_EDITS_IN_TITLE]) + (f"; and {more} more" if more > 0 else "")
        name = self._project.captures.get(subject.sha256).name
        return self._add(f"Replay of {name}" + (f" with {edits}" if edits else ""), run, None)

    def record_cases(
        self,
        subject: Subject,
        title: str,
        target: str,
        source: Source | None,
        cases: Iterable[tuple[str, str, str, Sequence[Patch]]],
        *,
        inputs: Mapping[str, NDArray] | None = None,
        anchor: Anchor | None = None,
    ) -> Entry:
        """Keep a sweep or a bisection. Each case is its label, outcome, detail and added patches."""
        kept = tuple(
            SweepCase(
                label[:_LINE],
                outcome,
                detail[:_LINE],
                tuple(map(stored_patches.to_json, patches)),
                effects_of(subject.original, (*subject.patches, *patches)),
            )
            for label, outcome, detail, patches in cases
        )
        run = self._run(subject, target, source, Status.OK, inputs or {})
        if not any(case.outcome in _TRIED for case in kept):
            run = replace(run, status=Status.REFUSED)
        specs = {name[:_LINE]: _in_words(values) for name, values in (inputs or {}).items()}
        return self._add(title, replace(run, input_specs=specs, cases=kept), anchor)

    def precedents(self, subject: Subject) -> list[Precedent]:
        """What should be seen before this is replayed: hangs on hardware first, then the newest."""
        edit = _Edit.of(subject)
        return sorted([*_hangs_of(edit, self._hangs()), *self._rejections(edit)], key=_urgency)

    def hung_before(self, subject: Subject, cases: Iterable[Sequence[Patch]]) -> dict[int, Precedent]:
        """By place, the cases that would repeat a hang of hardware. A virtual one may be planted."""
        hangs = [(entry, run) for entry, run in self._hangs() if run.source is Source.HARDWARE]
        found = {}
        for index, patches in enumerate(cases if hangs else ()):
            with suppress(WorkbenchError):  # a case that cannot be made is not run either
                if precedents := list(_hangs_of(_Edit.of(subject.patched(patches)), hangs)):
                    found[index] = min(precedents, key=_urgency)
        return found

    def timings(self, program: Program) -> list[Entry]:
        """The finished replays of this very chain that were timed, oldest first."""
        digest = chain_hash(program)
        return [
            entry
            for entry, run in self._runs(EntryRow.status == Status.OK.value, _mentions(digest))
            if run.program_hash == digest and run.seconds is not None
        ]

    def inputs(self, entry: Entry) -> Inputs:
        """The stored tensors, or what generates them; never a file that the entry names."""
        run = run_of(entry)
        if run.inputs or not run.input_specs:
            return load_arrays(self._project.blobs, run.inputs)
        if run.reached_target or not all(map(is_generated, run.input_specs.values())):
            raise ProjectError(f"the inputs of #{entry.id} were not kept, so it cannot be run again")
        return run.input_specs

    def outputs(self, entry: Entry) -> dict[str, NDArray]:
        return load_arrays(self._project.blobs, run_of(entry).outputs_data)

    def _run(
        self,
        subject: Subject,
        target: str,
        source: Source | None,
        status: Status,
        inputs: Mapping[str, NDArray],
    ) -> Run:
        program = subject.original
        return Run(
            subject.sha256,
            target[:_LINE],
            source,
            status,
            options={key: value for key, value in subject.options.items() if value},
            patches=tuple(map(stored_patches.to_json, subject.patches)),
            edits=tuple(
                stored_patches.describe(p, program.table, program.generation) for p in subject.patches
            ),
            effects=effects_of(program, subject.patches),
            program_hash=chain_hash(subject.program),
            weights_from=subject.weights.sha256 if subject.weights else "",
            inputs=store_arrays(self._project.blobs, inputs),
        )

    def _add(self, title: str, run: Run, anchor: Anchor | None) -> Entry:
        anchor = anchor or Anchor("capture", run.capture, run.options.get("submit", 0))
        return self._project.entries.add_content(
            Content("experiment", title, run.status, (), anchor, run=run)
        )

    def _runs(self, *conditions: Any) -> list[tuple[Entry, Run]]:
        entries = self._project.entries.where(EntryRow.kind == "experiment", *conditions)
        return [(entry, entry.content.run) for entry in entries if entry.content.run]

    def _hangs(self) -> list[tuple[Entry, Run]]:
        return self._runs(_mentions(Status.HANG) | _mentions(Status.FAULT))

    def _rejections(self, edit: _Edit) -> Iterator[Precedent]:
        entries = self._project.entries
        for entry in entries.where(EntryRow.kind == "hypothesis", EntryRow.status == "rejected"):
            runs = [cited.content.run for cited in entries.cited(entry) if cited.content.run]
            edited = [run.effects for run in runs if run.effects and not run.cases]
            edited += [case.effects for run in runs for case in run.cases if case.outcome in _TRIED]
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


def run_of(entry: Entry) -> Run:
    if entry.content.run is None:
        raise ProjectError(f"#{entry.id} is not a recorded replay")
    return entry.content.run


def _in_words(value: object) -> str:
    """An input as it was given. A file goes by its name alone, because entries are shared."""
    if isinstance(value, str | os.PathLike):
        return Path(value).name
    return str(value) if isinstance(value, int | float) else "stored values"


def _mentions(text: str) -> Any:
    return func.instr(EntryRow.detail, f'"{text}"') > 0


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
