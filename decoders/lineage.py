"""Which task of a file each task of its edited program came from."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decoders.patches import Patch


class Lineage:
    def __init__(self, task_count: int, patches: tuple[Patch, ...]) -> None:
        from decoders.patches import DropWrite, InsertTask, MoveTask, RemoveTask, SetBits, SetSlot

        self.patches = patches
        self._origins: list[int | None] = list(range(task_count))
        self._touched: set[int | None] = {None}
        for patch in patches:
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

    def origin_of(self, task: int) -> int | None:
        return self._origins[task] if task < len(self._origins) else None

    def is_edited(self, task: int) -> bool:
        """Whether the task is new, was moved, or had a register changed."""
        return self.origin_of(task) in self._touched
