"""The window's replays: each document's chosen inputs and latest result, and the run in progress."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from decoders.errors import WorkbenchError
from workbench.ui.features.targets import current_targets
from workbench.ui.shell.documents import Document, ProgramDocument

if TYPE_CHECKING:
    from decoders.patches import Patch
    from decoders.program import Program
    from decoders.progress import Progress
    from workbench.replay.binding import Inputs
    from workbench.replay.expectation import Expectation
    from workbench.replay.run import Binding
    from workbench.replay.subject import Precedent, Subject
    from workbench.ui.shell.context import Context
    from workbench.ui.shell.jobs import BackgroundJob
    from workbench.workflows.replay_views import ShownReplay
    from workbench.workflows.replaying import ReplayResult

AS_RECORDED = "as recorded"
_MOST_PRECEDENTS = 4


@dataclass
class ReplayState:
    """What the window knows of one document's replays."""

    choices: dict[str, str] = field(default_factory=dict)  # by tensor name; only what the user has chosen
    bind: Binding = "tasks"
    weights: Subject | None = None  # borrowed for a dump that has none
    expectation: Expectation | None = None
    shown: ShownReplay | None = None
    failure: str = ""  # why the last run gave no result
    patches: tuple[Patch, ...] = ()  # the document's, when the last run began
    ran_with: tuple[Mapping[str, str], str] = ({}, "")  # and its choices and binding


@dataclass(frozen=True)
class _Request:
    """One press of Replay, with what the user has agreed to since."""

    document: ProgramDocument
    subject: Subject
    inputs: Inputs
    target: str
    bind: Binding
    force_original: bool
    until: int | None
    despite_precedents: bool = False
    force: bool = False


class _Unasked(WorkbenchError):
    """The user has yet to see these precedents."""

    def __init__(self, precedents: Sequence[Precedent]) -> None:
        self.precedents = precedents


class Replays(QObject):
    changed = Signal(object)
    """A document's inputs, weights or result have changed, or its run has begun."""
    finished = Signal(object, object)
    """The document and its ReplayResult, well or ill; or None if it could not even be tried."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self._states: dict[Document, ReplayState] = {}
        self._job: BackgroundJob | None = None
        self.running: Document | None = None
        self._agreed: set[str] = set()  # the precedents that the user has chosen to go past
        context.documents.removed.connect(self._forget)

    def state(self, document: Document) -> ReplayState:
        return self._states.setdefault(document, ReplayState())

    def latest(self, document: Document) -> ReplayResult | None:
        shown = self.state(document).shown
        return shown.result if shown else None

    def choices(self, document: ProgramDocument) -> dict[str, str]:
        """What each input is set to. Until the user chooses, one that makes an edit's effect easy to see."""
        from captures.recording import recorded_buffers

        program, defaults = self.bound(document), dict[str, str]()
        inputs = [tensor for tensor in program.tensors if tensor.direction == "input"]
        read_first = [source.slot for source in program.meaning(0).sources] if len(program.chain) else []
        for tensor in sorted(inputs, key=lambda tensor: [*read_first, tensor.slot].index(tensor.slot)):
            first, later = ("testcard", "1") if min(tensor.shape[2:]) > 1 else ("ramp", "random")
            recorded = tensor.slot in recorded_buffers(program)
            defaults[tensor.name] = AS_RECORDED if recorded else later if defaults else first
        return {name: self.state(document).choices.get(name, text) for name, text in defaults.items()}

    def bound(self, document: ProgramDocument) -> Program:
        """With the tensors that a replay fills. If libane could not load it, the replay will say so."""
        from workbench.replay.run import bound

        try:
            return bound(document.program, self.state(document).bind)
        except WorkbenchError:
            return document.program

    def inputs(self, document: ProgramDocument) -> dict[str, str]:
        """The choices, as `replay` takes them."""
        return {name: text for name, text in self.choices(document).items() if text != AS_RECORDED}

    def choose(self, document: ProgramDocument, tensor: str, text: str) -> None:
        self.state(document).choices[tensor] = text
        self.changed.emit(document)

    def set_binding(self, document: ProgramDocument, bind: Binding) -> None:
        self.state(document).bind = bind
        self.changed.emit(document)

    def borrow_weights(
        self, document: ProgramDocument, path: Path, then: Callable[[], object] = lambda: None
    ) -> None:
        """Replay `document` from now on with the weights of the capture at `path`."""
        program = document.program

        def read(progress: Progress) -> Subject:
            from workbench.workflows.experiments import weights_for

            return weights_for(program, path)

        def keep(weights: Subject) -> None:
            self.state(document).weights = weights
            self.changed.emit(document)
            then()

        self._context.jobs.submit(read, label=f"Reading the weights of {path.name}", on_done=keep)

    def expect(self, document: ProgramDocument, path: Path | None, tolerance: float | None = None) -> None:
        """Lay the arrays at `path` beside the latest result and those to come. It replays nothing."""
        state, result = self.state(document), self.latest(document)

        def work(progress: Progress) -> tuple[Expectation | None, ShownReplay | None]:
            from workbench.replay.expectation import Expectation
            from workbench.workflows.replay_views import ShownReplay

            expectation = Expectation(path, tolerance) if path else None
            return expectation, ShownReplay.of(result, expectation) if result else None

        def keep(found: tuple[Expectation | None, ShownReplay | None]) -> None:
            state.expectation = found[0]
            if state.shown and state.shown.result is result:
                state.shown = found[1]
            self.changed.emit(document)

        self._context.jobs.submit(
            work, label="Comparing with what was expected", on_done=keep, replaces=document
        )

    def subject(self, document: ProgramDocument) -> Subject:
        """The document as it is now, for a replay, a sweep or a bisection."""
        from workbench.replay.subject import Subject

        origin, weights = document.origin, self.state(document).weights
        return Subject(
            document.original,
            document.source,
            origin.options,
            document.patches,
            document.program,
            weights,
            document.capture_id or "",
        )

    def prepared(self, document: ProgramDocument) -> Program:
        """The program as it would run, with any weights that it has borrowed."""
        return self.subject(document).program if self.state(document).weights else document.program

    def is_stale(self, document: ProgramDocument) -> bool:
        state = self.state(document)
        return state.patches != document.patches or state.ran_with != (self.choices(document), state.bind)

    def run(
        self,
        document: ProgramDocument,
        inputs: Inputs | None = None,
        target: str | None = None,
        *,
        force_original: bool = False,
        until: int | None = None,
    ) -> None:
        """Replay with the chosen inputs on the toolbar's target, unless given others."""
        self._context.panes["replay"].present()
        inputs = self.inputs(document) if inputs is None else inputs
        target, bind = target or current_targets(self._context).name, self.state(document).bind
        self._start(_Request(document, self.subject(document), inputs, target, bind, force_original, until))

    def stop(self) -> None:
        if self._job:
            self._job.cancel()

    def _start(self, request: _Request) -> None:
        if self.running:
            raise WorkbenchError(f"the replay of {self.running.name} has not ended yet")
        context, document, state = self._context, request.document, self.state(request.document)
        targets, expectation, agreed = current_targets(context), state.expectation, set(self._agreed)
        is_model, choices = targets.is_the_model(request.target), self.choices(document)

        def ask_first(precedents: Sequence[Precedent]) -> None:
            """Each is asked about once, but a hang every time that it would go to a device."""
            unasked = [
                each
                for each in precedents
                if (each.hung and not is_model) or (each.exact and each.message not in agreed)
            ]
            if unasked and not request.despite_precedents:
                raise _Unasked(unasked)

        def work(progress: Progress) -> ShownReplay:
            from workbench.workflows.experiments import ExperimentLog
            from workbench.workflows.replay_views import ShownReplay
            from workbench.workflows.replaying import ReplaySettings, replay_subject

            settings = ReplaySettings(
                request.force,
                until=request.until,
                bind=request.bind,
                with_original=True,
                force_original=request.force_original,
            )
            stepping = is_model and request.until is not None  # which would fill the notebook
            target, log = targets.target(request.target), ExperimentLog(context.project, records=not stepping)
            result = replay_subject(
                request.subject,
                target,
                request.inputs,
                log,
                settings,
                before_sending=ask_first,
                progress=progress,
            )
            return ShownReplay.of(result, expectation)

        def end(shown: ShownReplay | None = None, failure: str = "") -> None:
            state.shown, state.failure = shown, failure
            state.patches, state.ran_with = tuple(request.subject.patches), (choices, request.bind)
            self._idle(document)

        def done(shown: ShownReplay) -> None:
            end(shown)
            if shown.result.experiment is not None:
                context.show_status(f"Recorded as experiment #{shown.result.experiment}")
            self.finished.emit(document, shown.result)
            if not request.force and self._confirm_known_hang(shown.result):
                self._start(replace(request, force=True, despite_precedents=True))

        def failed(error: Exception) -> None:
            if isinstance(error, _Unasked):
                self._idle(document)
                if self._confirm_precedents(error.precedents):
                    self._start(replace(request, despite_precedents=True))
                return
            end(failure=str(error))
            self.finished.emit(document, None)
            if not isinstance(error, WorkbenchError):
                context.show_error(f"Replaying {document.name} failed", error)

        self.running = document
        self._job = context.jobs.submit(
            work,
            label=f"Replaying {document.name}",
            on_done=done,
            on_error=failed,
            on_cancel=lambda: end(failure="The replay was cancelled. Your edits are kept."),
        )
        self.changed.emit(document)

    def _confirm_precedents(self, precedents: Sequence[Precedent]) -> bool:
        exact = any(precedent.exact for precedent in precedents)
        lines = [precedent.message for precedent in precedents[:_MOST_PRECEDENTS]]
        if len(precedents) > len(lines):
            lines.append(f"And {len(precedents) - len(lines)} more.")
        title = "This has been tried before" if exact else "This may hang the device"
        if agrees := self._context.confirm(title, "\n\n".join(lines), "Replay Anyway"):
            self._agreed.update(precedent.message for precedent in precedents)
        return agrees

    def _confirm_known_hang(self, result: ReplayResult) -> bool:
        """Whether pre-flight stopped it for recorded hangs alone, and the user wants it sent anyway."""
        return result.forceable and self._context.confirm(
            f"Send a known hang to {result.target}?",
            f"{result.message}\n\nIt can lock up the whole machine. The job is written to disk first.",
            "Send Anyway",
        )

    def _idle(self, document: Document) -> None:
        self.running = self._job = None
        self.changed.emit(document)

    def _forget(self, document: Document) -> None:
        self._states.pop(document, None)


def replays(context: Context) -> Replays:
    return context.shared(Replays)
