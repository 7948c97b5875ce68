"""The window's replays: each document's chosen inputs and latest result, and the run in progress."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from decoders.errors import WorkbenchError
from workbench.ui.features.targets import current_targets
from workbench.ui.shell.documents import Document, ProgramDocument

if TYPE_CHECKING:
    from decoders.patches import Patch
    from decoders.program import Program
    from decoders.progress import Progress
    from workbench.replay.run import Replay
    from workbench.replay.trial import Trial
    from workbench.ui.shell.context import Context
    from workbench.ui.shell.jobs import BackgroundJob

AS_RECORDED = "as recorded"
_EDITS_IN_A_LABEL = 20


@dataclass
class ReplayState:
    """What the window knows of one document's replays."""

    choices: dict[str, str] = field(default_factory=dict)  # by tensor name; only what the user has chosen
    weights_source: Program | None = None  # of weights, to a dump that has none
    weights_path: Path | None = None
    trial: Trial | None = None
    failure: str = ""  # why the last run gave no trial
    patches: tuple[Patch, ...] = ()  # the document's, when the last run began
    ran_with: Mapping[str, str] = field(default_factory=dict)


class Replays(QObject):
    changed = Signal(object)
    """A document's inputs, weights or result have changed, or its run has begun."""
    finished = Signal(object, object)
    """The document and its Replay, well or ill. `state(document).patches` are the edits that ran."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self._states: dict[Document, ReplayState] = {}
        self._job: BackgroundJob | None = None
        self.running: Document | None = None
        self.before_run: list[Callable[[ProgramDocument], bool]] = []
        """Each is asked before a run, and stops it by returning False."""
        context.documents.removed.connect(self._forget)

    def state(self, document: Document) -> ReplayState:
        return self._states.setdefault(document, ReplayState())

    def latest(self, document: Document) -> Replay | None:
        trial = self.state(document).trial
        return trial.replay if trial else None

    def choices(self, document: ProgramDocument) -> dict[str, str]:
        """What each input is set to. Until the user chooses, one that makes an edit's effect easy to see."""
        from captures.recording import recorded_buffers

        program, defaults = document.program, dict[str, str]()
        inputs = [tensor for tensor in program.tensors if tensor.direction == "input"]
        read_first = [source.slot for source in program.meaning(0).sources] if len(program.chain) else []
        for tensor in sorted(inputs, key=lambda tensor: [*read_first, tensor.slot].index(tensor.slot)):
            first, later = ("testcard", "1") if min(tensor.shape[2:]) > 1 else ("ramp", "random")
            recorded = tensor.slot in recorded_buffers(program)
            defaults[tensor.name] = AS_RECORDED if recorded else later if defaults else first
        return {name: self.state(document).choices.get(name, text) for name, text in defaults.items()}

    def inputs(self, document: ProgramDocument) -> dict[str, str]:
        """The choices, as `replay` takes them."""
        return {name: text for name, text in self.choices(document).items() if text != AS_RECORDED}

    def choose(self, document: ProgramDocument, tensor: str, text: str) -> None:
        self.state(document).choices[tensor] = text
        self.changed.emit(document)

    def lend(self, document: ProgramDocument, path: Path, then: Callable[[], object] = lambda: None) -> None:
        """Replay `document` from now on with the weights of the capture at `path`."""
        program = document.program

        def read(progress: Progress) -> Program:
            from workbench.replay.binding import lend_weights
            from workbench.workflows.opening import open_program

            weights_source = open_program(path, table=program.table, progress=progress)
            lend_weights(program, weights_source)
            return weights_source

        def keep(weights_source: Program) -> None:
            state = self.state(document)
            state.weights_source, state.weights_path = weights_source, path
            self.changed.emit(document)
            then()

        self._context.jobs.submit(read, label=f"Reading the weights of {path.name}", on_done=keep)

    def prepared(self, document: ProgramDocument, *, original: bool = False) -> Program:
        """The program as it would run, with any weights that it has been lent."""
        program, weights_source = (
            document.original if original else document.program,
            self.state(document).weights_source,
        )
        if weights_source is None:
            return program
        from workbench.replay.binding import lend_weights

        return lend_weights(program, weights_source)

    def is_stale(self, document: ProgramDocument) -> bool:
        state = self.state(document)
        return state.patches != document.patches or state.ran_with != self.choices(document)

    def run(
        self,
        document: ProgramDocument,
        inputs: Mapping[str, Any] | None = None,
        target_spec: str | None = None,
    ) -> None:
        """Replay with the chosen inputs on the toolbar's target, unless given others."""
        if self.running:
            raise WorkbenchError(f"the replay of {self.running.name} has not ended yet")
        if all(allows(document) for allows in self.before_run):
            self._context.panes["replay"].present()
            self._start(
                document, self.inputs(document) if inputs is None else inputs, target_spec, force=False
            )

    def stop(self) -> None:
        if self._job:
            self._job.cancel()

    def _start(
        self, document: ProgramDocument, inputs: Mapping[str, Any], spec: str | None, force: bool
    ) -> None:
        context, state, patches = self._context, self.state(document), document.patches
        program = self.prepared(document)
        original = self.prepared(document, original=True) if patches else None
        picked = None if spec else current_targets(context).target()

        def work(progress: Progress) -> Trial:
            from workbench.replay.targets import open_target
            from workbench.replay.trial import run_trial

            label = _label(document.name, program, patches)
            with (
                nullcontext(picked)
                if picked
                else closing(open_target(spec or "", context.project_path)) as target
            ):
                return run_trial(
                    program, original, target, inputs, force=force, label=label, progress=progress
                )

        def done(trial: Trial) -> None:
            self._end(document, trial)
            if not force and self._forced(trial.replay):
                self._start(document, inputs, spec, force=True)
            else:
                self.finished.emit(document, trial.replay)

        def failed(error: Exception) -> None:
            self._end(document, failure=str(error))
            if not isinstance(error, WorkbenchError):
                context.show_error(f"Replaying {document.name} failed", error)

        state.patches, state.ran_with = patches, self.choices(document)
        self.running = document
        self._job = context.jobs.submit(
            work,
            label=f"Replaying {document.name}",
            on_done=done,
            on_error=failed,
            on_cancel=lambda: self._end(document, failure="The replay was cancelled. Your edits are kept."),
        )
        self.changed.emit(document)

    def _forced(self, replay: Replay) -> bool:
        """Whether pre-flight stopped it for recorded hangs alone, and the user wants it sent anyway."""
        return replay.forceable and self._context.confirm(
            f"Send a known hang to {replay.target}?",
            f"{replay.message}\n\nIt can lock up the whole machine. The job is written to disk first.",
            "Send Anyway",
        )

    def _end(self, document: Document, trial: Trial | None = None, failure: str = "") -> None:
        self.running = self._job = None
        if document in self._context.documents:
            state = self.state(document)
            state.trial, state.failure = trial, failure
        self.changed.emit(document)

    def _forget(self, document: Document) -> None:
        self._states.pop(document, None)


def _label(name: str, program: Program, patches: tuple[Patch, ...]) -> str:
    from decoders.patches import describe

    edits = [describe(patch, program.table) for patch in patches[-_EDITS_IN_A_LABEL:]]
    return "; ".join([name, "…", *edits] if len(patches) > len(edits) else [name, *edits])


def replays(context: Context) -> Replays:
    return context.shared(Replays)
