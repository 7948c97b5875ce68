"""What a tab, or any widget in the window, can offer by having the methods.

A key goes to the nearest widget around the focus that has the ability, and otherwise to the tab in front.
"""

from pathlib import Path
from typing import Protocol, runtime_checkable

from workbench.ui.shell.documents import Document
from workbench.ui.shell.selection import Selection


@runtime_checkable
class FollowsSelection(Protocol):
    def show_selection(self, selection: Selection) -> None:
        """Move to the selection. It is called while the tab is in front."""


@runtime_checkable
class StartsSelected(Protocol):
    def first_selection(self) -> Selection:
        """What is selected when the tab opens, if that is more than its first document."""


@runtime_checkable
class FillsLater(Protocol):
    def fill(self) -> None:
        """Show its document for the first time. Building and filling a large view at once is a stall."""


@runtime_checkable
class Copies(Protocol):
    def copy_selection(self) -> None: ...


@runtime_checkable
class Finds(Protocol):
    def start_find(self) -> None: ...


@runtime_checkable
class StepsThroughMatches(Protocol):
    def find_next(self) -> None: ...

    def find_previous(self) -> None: ...


@runtime_checkable
class ExportsReport(Protocol):
    @property
    def comparison(self) -> object | None:
        """None until there is a result to report."""

    def export_report(self) -> None: ...


@runtime_checkable
class ShowsMoments(Protocol):
    def current_moments(self) -> tuple[Document, range]:
        """What is on show, where the selection does not say it: a poll of register snapshots."""


@runtime_checkable
class GoesTo(Protocol):
    def go_to(self) -> None: ...


@runtime_checkable
class StepsThroughChanges(Protocol):
    def next_change(self) -> None: ...

    def previous_change(self) -> None: ...


@runtime_checkable
class LoadsTables(Protocol):
    def load_table(self, path: Path) -> None:
        """Take up a CSV table of programs and their labels."""
