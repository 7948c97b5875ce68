"""Replays, sweeps and bisections as entries: recording them, and reading back their tensors."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import func, or_

from decoders import patches as stored_patches
from decoders.patches import Patch
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Content, Entry, Run, StoredOutput, SweepCase
from workbench.notebook.experiments.effects import chain_hash, effects_of
from workbench.notebook.store.arrays import load_arrays, store_arrays
from workbench.notebook.store.connection import ProjectError
from workbench.notebook.store.models import EntryRow
from workbench.replay.binding import Inputs, find_tensor
from workbench.replay.inputs import is_generated
from workbench.replay.job import Source, Status
from workbench.replay.subject import Subject

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from decoders.program import Program
    from workbench.notebook.project import Project
    from workbench.replay.run import Replay

_EDITS_IN_TITLE = 3
_LINE = 4096
TRIED = ("same", "changed", "hang")  # the outcomes of a case that reached its target


class Experiments:
    def __init__(self, project: Project) -> None:
        self._project = project

    def record(self, subject: Subject, replay: Replay) -> Entry:
        """Keep a replay of a capture that the project holds. One that never ran is kept without tensors."""
        inputs = replay.input_arrays if replay.status in (Status.OK, Status.HANG, Status.FAULT) else {}
        specs = {find_tensor(replay.program, key).name: _in_words(v) for key, v in replay.inputs.items()}
        outputs = (
            StoredOutput(o.name[:_LINE], o.slot, o.values.shape, int(o.written.sum())) for o in replay.outputs
        )
        run = replace(
            self._run(subject, replay.target, replay.source, replay.status, inputs),
            input_specs={name[:_LINE]: spec[:_LINE] for name, spec in specs.items()},
            outputs=tuple(outputs),
            outputs_data=store_arrays(self._project.blobs, replay.arrays),
            message=replay.message,
            seconds=replay.seconds,
            engine_seconds=replay.engine_seconds,
            driver=(replay.driver or "")[:_LINE],
            stamped=replay.stamped,
            bind=replay.bind,
            until=replay.until,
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
        if not any(case.outcome in TRIED for case in kept):
            run = replace(run, status=Status.REFUSED)
        specs = {name[:_LINE]: _in_words(values) for name, values in (inputs or {}).items()}
        return self._add(title, replace(run, input_specs=specs, cases=kept), anchor)

    def timings(self, program: Program) -> list[Entry]:
        """The finished replays of this very chain that were timed, oldest first."""
        digest = chain_hash(program)
        return [
            entry
            for entry, run in runs_mentioning(self._project, digest)
            if run.status is Status.OK and run.program_hash == digest and run.seconds is not None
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


def runs_mentioning(project: Project, *words: str) -> list[tuple[Entry, Run]]:
    """The experiments in whose record any of these is a value. The caller looks more closely."""
    mentions = or_(*(func.instr(EntryRow.detail, f'"{word}"') > 0 for word in words))
    entries = project.entries.where(EntryRow.kind == "experiment", mentions)
    return [(entry, entry.content.run) for entry in entries if entry.content.run]


def run_of(entry: Entry) -> Run:
    if entry.content.run is None:
        raise ProjectError(f"#{entry.id} is not a recorded replay")
    return entry.content.run


def _in_words(value: object) -> str:
    """An input as it was given. A file goes by its name alone, because entries are shared."""
    if isinstance(value, str | os.PathLike):
        return Path(value).name
    return str(value) if isinstance(value, int | float) else "stored values"
