"""Things that are found, pair by pair, to belong together."""

from collections.abc import Hashable
from typing import Generic, TypeVar

_Member = TypeVar("_Member", bound=Hashable)


class Classes(Generic[_Member]):
    def __init__(self) -> None:
        self._parents: dict[_Member, _Member] = {}

    def of(self, member: _Member) -> _Member:
        """The one member that stands for all that have been joined with this one."""
        root = member
        while root in self._parents:
            root = self._parents[root]
        if root != member:
            self._parents[member] = root
        return root

    def join(self, first: _Member, second: _Member) -> None:
        if (root := self.of(first)) != (other := self.of(second)):
            self._parents[other] = root
