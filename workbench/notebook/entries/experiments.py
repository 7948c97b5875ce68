"""Replays and sweeps as entries: recording them, finding their precedents, and setting them up again."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from sqlalchemy import func

from decoders import patches as stored_patches
from decoders.patches import Patch
from decoders.progress import Progress, no_progress
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Content, Entry, Output, Run, SweepCase
from workbench.notebook.entries.details import last_reason
from workbench.notebook.entries.effects import chain_hash, changes_place, changes_weights, effects_of
from workbench.notebook.store.arrays import load_arrays, store_arrays
from workbench.notebook.store.connection import ProjectError
from workbench.notebook.store.models import EntryRow
from workbench.replay.binding import find_tensor
from workbench.replay.job import Source, Status

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from decoders.program import Program
    from workbench.notebook.project import Project
    from workbench.replay.run import Replay

_EDITS_IN_TITLE = 3
_LINE = 4096


@dataclass(frozen=True)
class Subject:
    """What is replayed: a capture of the project, how it was opened, and the edits to it."""

    capture: str
    original: Program
    patches: Sequence[Patch] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # see OpenOptions
    weights_from: str = ""  # the capture that lent its weights
    edited: Program | None = None  # the original with the patches, if the caller has it already

    @cached_property
    def effects(self) -> tuple[str, ...]:
        return effects_of(self.original, self.patches)

    @cached_property
    def program_hash(self) -> str:
        return chain_hash(self.edited or self.original.patched(*self.patches))


@dataclass(frozen=True)
class OpenOptions:
    generation: str | None = None
    submit: int | None = None
    base: int | None = None
    byte_order: str | None = None


@dataclass(frozen=True)
class Precedent:
    """An earlier hang of the same edit, or a rejected hypothesis about it."""

    entry: Entry
    message: str
    source: Source | None = None  # where it hung

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Rerun:
    """All that a recorded replay needs to run again. `target` may have come from a bundle."""

    path: Path
    options: OpenOptions
    patches: tuple[Patch, ...]
    inputs: dict[str, NDArray]
    weights: Path | None
    target: str


class Experiments:
    def __init__(self, project: Project) -> None:
        self._project = project

    def record(self, subject: Subject, replay: Replay) -> Entry:
        """Keep a replay, whatever came of it."""
        specs = {find_tensor(replay.program, key).name: _in_words(v) for key, v in replay.inputs.items()}
        outputs = (
            Output(o.name[:_LINE], o.slot, o.values.shape, int(o.written.sum())) for o in replay.outputs
        )
        run = replace(
            self._run(subject, replay.target, replay.source, replay.status, replay.input_arrays),
            input_specs={name[:_LINE]: spec[:_LINE] for name, spec in specs.items()},
            outputs=tuple(outputs),
            outputs_data=store_arrays(self._project.blobs, replay.arrays),
            message=replay.message,
            seconds=replay.seconds,
        )
        more = len(run.edits) - _EDITS_IN_TITLE
        edits = "; ".join(run.edits[:_EDITS_IN_TITLE]) + (f"; and {more} more" if more > 0 else "")
        name = self._project.captures.get(subject.capture).name
        return self._add(f"Replay of {name}" + (f" with {edits}" if edits else ""), run, None)

    def record_sweep(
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
        """Keep a sweep. Each case is its label, its outcome, a detail, and the patches that it added."""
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
        if not any(case.outcome in ("same", "changed", "hang") for case in kept):
            run = replace(run, status=Status.REFUSED)
        specs = {name[:_LINE]: _in_words(values) for name, values in (inputs or {}).items()}
        return self._add(title, replace(run, input_specs=specs, cases=kept), anchor)

    def precedents(self, subject: Subject) -> list[Precedent]:
        """What should be seen before this is replayed: hangs on hardware first, then the newest."""
        found = [*_hangs_of(subject, self._hangs()), *self._rejections(subject)]
        return sorted(found, key=_urgency)

    def hung_before(self, subject: Subject, cases: Iterable[Sequence[Patch]]) -> list[Precedent | None]:
        """For each case of a sweep, the earlier hang that it would repeat."""
        hangs = self._hangs()
        edited = (replace(subject, patches=(*subject.patches, *patches), edited=None) for patches in cases)
        return [min(_hangs_of(case, hangs), key=_urgency, default=None) for case in edited]

    def timings(self, program: Program) -> list[Entry]:
        """The finished replays of this very chain that were timed, oldest first."""
        digest = chain_hash(program)
        return [
            entry
            for entry, run in self._runs(EntryRow.status == Status.OK.value, _mentions(digest))
            if run.program_hash == digest and run.seconds is not None
        ]

    def rerun(self, entry: Entry, progress: Progress = no_progress) -> Rerun:
        """Gather what a run needs. Inputs are the stored tensors, never files that the entry names."""
        run, captures = _run_of(entry), self._project.captures
        if run.input_specs and not run.inputs:
            raise ProjectError(f"the inputs of #{entry.id} were not kept, so it cannot be run again")
        return Rerun(
            captures.file(run.capture, progress),
            open_options(entry),
            tuple(map(stored_patches.from_json, run.patches)),
            load_arrays(self._project.blobs, run.inputs),
            captures.file(run.weights_from, progress) if run.weights_from else None,
            run.target,
        )

    def outputs(self, entry: Entry) -> dict[str, NDArray]:
        return load_arrays(self._project.blobs, _run_of(entry).outputs_data)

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
            subject.capture,
            target[:_LINE],
            source,
            status,
            options={key: value for key, value in subject.options.items() if value is not None},
            patches=tuple(map(stored_patches.to_json, subject.patches)),
            edits=tuple(
                stored_patches.describe(p, program.table, program.generation) for p in subject.patches
            ),
            effects=subject.effects,
            program_hash=subject.program_hash,
            weights_from=subject.weights_from,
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

    def _rejections(self, subject: Subject) -> Iterator[Precedent]:
        entries = self._project.entries
        for entry in entries.where(EntryRow.kind == "hypothesis", EntryRow.status == "rejected"):
            runs = [cited.content.run for cited in entries.cited(entry) if cited.content.run]
            tried = [run for run in runs if run.effects or run.cases] or runs  # the others are controls
            anchor = entry.content.anchor
            if any(_repeats(subject, run) or _repeated_cases(subject, run) for run in tried) or (
                anchor and anchor.in_register and changes_place(subject.effects, anchor)
            ):
                reason = last_reason(entries.history(entry.id))
                because = f" Reason: {' '.join(reason.split())[:300]}" if reason else ""
                yield Precedent(entry, f"Hypothesis #{entry.id} was rejected: “{entry.title}”.{because}")


def open_options(entry: Entry) -> OpenOptions:
    """How an experiment's capture was opened."""
    try:
        return msgspec.convert(_run_of(entry).options, OpenOptions)
    except msgspec.ValidationError as error:
        raise ProjectError(f"#{entry.id} does not say how to open its capture: {error}") from None


def _run_of(entry: Entry) -> Run:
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


def _repeats(subject: Subject, run: Run) -> bool:
    """Whether it has all of the run's edits; or the same tasks, as an edited file that was saved has."""
    if run.cases:
        return False
    if run.effects and set(run.effects) <= set(subject.effects):
        return True
    return not changes_weights(run.effects) and run.program_hash == subject.program_hash


def _repeated_cases(subject: Subject, run: Run) -> list[SweepCase]:
    effects = set(subject.effects)
    return [c for c in run.cases if c.effects and c.outcome != "not-run" and effects.issuperset(c.effects)]


def _hangs_of(subject: Subject, runs: Iterable[tuple[Entry, Run]]) -> Iterator[Precedent]:
    for entry, run in runs:
        when = f"on {entry.created:%Y-%m-%d} (#{entry.id}: {entry.title})"
        where = "the device" if run.source is Source.HARDWARE else f"the {run.source_label}"
        if run.status in (Status.HANG, Status.FAULT) and _repeats(subject, run):
            verb = "hung" if run.status is Status.HANG else "faulted"
            what = "edit" if run.effects else "program"
            yield Precedent(entry, f"This {what} {verb} {where} {when}.", run.source)
        elif case := next((c for c in _repeated_cases(subject, run) if c.outcome == "hang"), None):
            yield Precedent(entry, f"This edit, {case.case}, hung {where} {when}.", run.source)


def _urgency(precedent: Precedent) -> tuple[bool, int]:
    return precedent.source is not Source.HARDWARE, -precedent.entry.id
