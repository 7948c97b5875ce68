"""A task chain: columns for all its tasks at once, and an object for the one being looked at."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from decoders.errors import Problem
from decoders.fields.field import Field, RegisterKey, Space
from decoders.generations import Generation
from decoders.tasks.layout import Layout

Words = NDArray[np.uint32]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Task:
    """One task descriptor. What it does not write is None, never zero."""

    index: int
    offset: int  # from the start of the chain
    data: bytes
    layout: Layout

    @property
    def size(self) -> int:
        return len(self.data)

    @cached_property
    def words(self) -> tuple[int, ...]:
        return struct.unpack(f"<{len(self.data) // 4}I", self.data)

    @property
    def header(self) -> tuple[int, ...]:
        return self.words[: self.layout.header_words]

    @property
    def registers(self) -> dict[int, int]:
        """The words that its packets write, by ascending address."""
        positions = sorted(self.layout.positions.items())
        return {key.address: self.words[at] for key, at in positions if key.space is Space.TASK}

    def word(self, key: RegisterKey) -> int | None:
        position = self.layout.positions.get(key)
        return None if position is None else self.words[position]

    def value(self, field: Field) -> int | None:
        word = self.word(field.register_key)
        return None if word is None else field.extract(word)

    def word_offset(self, key: RegisterKey) -> int | None:
        """Where a word lies, in bytes from the start of the chain."""
        position = self.layout.positions.get(key)
        return None if position is None else self.offset + 4 * position


@dataclass(frozen=True, eq=False)
class Chain:
    """The tasks that could be read from `data`, in the order that they run."""

    generation: Generation
    data: bytes
    offsets: NDArray[np.int64]
    layouts: tuple[Layout, ...]
    layout_ids: NDArray[np.int64]  # for each task, its index in `layouts`
    problems: tuple[Problem, ...] = ()  # at offsets from the start of the chain

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, index: int) -> Task:
        offset, layout = int(self.offsets[index]), self.layouts[self.layout_ids[index]]
        return Task(index % len(self), offset, self.data[offset : offset + 4 * layout.size_words], layout)

    def __iter__(self) -> Iterator[Task]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        return np.array([4 * layout.size_words for layout in self.layouts], np.int64)[self.layout_ids]

    @cached_property
    def end(self) -> int:
        """One past the last byte of any task."""
        return int((self.offsets + self.sizes).max(initial=0))

    @cached_property
    def keys(self) -> tuple[RegisterKey, ...]:
        """Every word that some task has: the header's, then registers by address."""
        return tuple(sorted({key for layout in self.layouts for key in layout.positions}))

    def first(self, count: int) -> Chain:
        """Its first tasks, as an engine that is told to run only so many sees them."""
        if count >= len(self):
            return self
        problems = tuple(problem for problem in self.problems if problem.offset < self.offsets[count])
        return replace(
            self, offsets=self.offsets[:count], layout_ids=self.layout_ids[:count], problems=problems
        )

    def task_at(self, offset: int) -> int | None:
        """The index of the task that holds a byte of the chain."""
        inside = np.flatnonzero((self.offsets <= offset) & (offset < self.offsets + self.sizes))
        return int(inside[0]) if len(inside) else None

    def column(self, key: RegisterKey) -> tuple[Words, Flags]:
        """One register in every task, and which tasks write it. The word is 0 in those that do not."""
        words, written = self.matrix([key])
        return words[:, 0], written[:, 0]

    def field_column(self, field: Field) -> tuple[Words, Flags]:
        words, written = self.column(field.register_key)
        return (words >> field.lsb & field.max_value).astype(np.uint32, copy=False), written

    def field_columns(self, fields: Sequence[Field]) -> dict[Field, tuple[Words, Flags]]:
        """`field_column` for many fields, reading the chain once."""
        keys = {key: at for at, key in enumerate(dict.fromkeys(field.register_key for field in fields))}
        words, written = (_transposed(array) for array in self.matrix(list(keys)))
        rows = ((field, keys[field.register_key]) for field in fields)
        return {field: (words[at] >> field.lsb & field.max_value, written[at]) for field, at in rows}

    def matrix(self, keys: Sequence[RegisterKey], tasks: slice = slice(None)) -> tuple[Words, Flags]:
        """`column` for many registers: arrays of one row a task and one column a key."""
        starts, layout_ids = self.offsets[tasks] // 4, self.layout_ids[tasks]
        stream = np.frombuffer(self.data, "<u4", len(self.data) // 4)
        words = np.zeros((len(starts), len(keys)), np.uint32)
        written = np.zeros(words.shape, np.bool_)
        order = np.argsort(layout_ids, kind="stable")
        ends = np.bincount(layout_ids).cumsum().tolist()
        for layout, start, end in zip(self.layouts, [0, *ends], ends, strict=False):
            if start == end:
                continue
            group = order[start:end]
            positions = np.array([layout.positions.get(key, -1) for key in keys], np.int64)
            written[group] = present = positions >= 0
            for first in range(0, len(group), _ROWS_AT_ONCE):
                rows = group[first : first + _ROWS_AT_ONCE]
                words[rows] = stream.take(starts[rows, None] + positions, mode="clip") * present
        return words, written


_ROWS_AT_ONCE = 512  # few enough that the index array stays in the processor's cache


def _transposed(array: NDArray) -> NDArray:
    """A contiguous transpose, made in blocks: several times faster than NumPy's own on tall arrays."""
    result = np.empty(array.shape[::-1], array.dtype)
    for start in range(0, len(array), _ROWS_AT_ONCE):
        result[:, start : start + _ROWS_AT_ONCE] = array[start : start + _ROWS_AT_ONCE].T
    return result
