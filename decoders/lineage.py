"""Which task of a file each task of its edited program came from."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decoders.patches import Patch


class Lineage:
    def __init__(self, task_count: int) -> None:
        self._task_count = task_count
        self._start_again()

    def _start_again(self) -> None:
        self._patches: tuple[Patch, ...] = ()
        self._origins: list[int | None] = list(range(self._task_count))
        self._touched: set[int | None] = {None}

    def follow(self, patches: tuple[Patch, ...]) -> None:
        """Become the lineage after these edits. Where they only add to the last ones, just those are read."""
        if patches is self._patches:
            return
        from decoders.patches import DropWrite, InsertTask, MoveTask, RemoveTask, SetBits, SetSlot

        if patches[: len(self._patches)] != self._patches:
            self._start_again()
        for patch in patches[len(self._patches) :]:
            # A header edit can change how many tasks are read, so a patch may name one past the end.
            if isinstance(patch, InsertTask):
                self._origins.insert(patch.task, None)
            elif isinstance(patch, SetBits | DropWrite | SetSlot | MoveTask):
                self._touched.add(origin := self.origin_of(patch.task))
                if isinstance(patch, MoveTask):
                    del self._origins[patch.task : patch.task + 1]
                    self._origins.insert(patch.to, origin)
            elif isinstance(patch, RemoveTask):
                del self._origins[patch.task : patch.task + 1]
        self._patches = patches

    def origin_of(self, task: int) -> int | None:
        return self._origins[task] if task < len(self._origins) else None

    def is_edited(self, task: int) -> bool:
        """Whether the task is new, was moved, or had a register changed."""
        return self.origin_of(task) in self._touched
