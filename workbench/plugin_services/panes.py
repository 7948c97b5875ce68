"""What a plugin's pane is told about the window, and may ask of it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

if TYPE_CHECKING:
    import numpy as np

    from decoders.fields.field import RegisterKey
    from decoders.fields.table import FieldTable
    from decoders.progress import Progress
    from workbench.plugin_host.access import Access
    from workbench.plugin_services.notebook import Notebook
    from workbench.plugin_services.programs import OpenProgram

_Result = TypeVar("_Result")

Change = Literal["selection", "programs", "replay", "theme"]
"""`programs`: one was opened, closed or edited, or fields were renamed. `replay`: one has finished."""


class PaneContext(Protocol):
    """But for `task_result`, it is for the UI thread. A callback that crashes switches its plugin off.

    A WorkbenchError is no crash: its message is shown, and the plugin stays on.
    """

    @property
    def programs(self) -> list[OpenProgram]: ...

    @property
    def current(self) -> OpenProgram | None:
        """The program of the selection."""

    @property
    def task(self) -> int | None:
        """The selected task of `current`."""

    @property
    def access(self) -> Access | None:
        """The selected event of a trace."""

    @property
    def table(self) -> FieldTable: ...

    def on(self, change: Change, callback: Callable[[], object]) -> None:
        """Call `callback()` after each change of this kind. While the pane is hidden, the call waits."""

    def select(
        self,
        program: OpenProgram,
        task: int | None = None,
        register: RegisterKey | None = None,
        bits: tuple[int, int] | None = None,
    ) -> None:
        """Move the selection that all panes share, and show the program's tab. `bits` is (lsb, width)."""

    def open(self, path: Path, on_open: Callable[[OpenProgram], object] | None = None) -> None:
        """Open a capture in the window. `on_open` follows if it is a program."""

    def task_result(self, program: OpenProgram, task: int, progress: Progress) -> np.ndarray | None:
        """The NCHW tensor that the software model gives for a task, with the inputs of the last replay.

        None unless that replay finished, and was of the program as it is now. It runs the model, so call
        it from the `work` of `run`.
        """

    def replay_failure(self, program: OpenProgram) -> str:
        """Why the last replay of the program, as it is now, gave no result. Empty if it did, or none ran."""

    def run(
        self,
        label: str,
        work: Callable[[Progress], _Result],
        on_done: Callable[[_Result], object],
        on_stop: Callable[[str], object] | None = None,
        *,
        replaces: str = "",
    ) -> None:
        """Run `work(progress)` on a thread, which the user can cancel, and then `on_done(result)`.

        `on_stop(message)` is called instead if it fails or is cancelled; without one, a failure is shown.
        An older job of this pane with the same `replaces` is dropped in silence.
        """

    def use_notebook(
        self, work: Callable[[Notebook], _Result], on_done: Callable[[_Result], object] | None = None
    ) -> None:
        """Run `work(notebook)` in the background. New fields then appear everywhere in the window."""

    def guarded(self, callback: Callable[[], object]) -> Callable[..., None]:
        """`callback` as a slot for any Qt signal: `button.clicked.connect(context.guarded(self.save))`."""

    def add_action(self, text: str, tip: str, callback: Callable[[], object]) -> None:
        """Put something that the pane can do in the Tools menu and the command palette."""

    def button(self, text: str, tip: str, callback: Callable[[], object]) -> Any:
        """A QPushButton for the pane, with its `add_action`. The action is enabled while the button is."""

    def remember(self, state: object) -> None:
        """Keep a small JSON value for this pane, past a restart."""

    def recall(self) -> Any:
        """What was last remembered, or None."""

    def style_plot(self, plot: Any) -> None:
        """Keep a pyqtgraph widget's background and axes in the theme's colours."""

    def show_status(self, text: str) -> None: ...

    def confirm(self, title: str, text: str, accept: str = "Continue") -> bool: ...

    def ask_text(self, title: str, prompt: str, text: str = "") -> str | None:
        """Like the other questions, it returns None if the user cancels."""

    def ask_open_path(self, title: str, filters: str = "") -> Path | None: ...

    def ask_save_path(self, title: str, name: str, filters: str = "") -> Path | None: ...
