"""The meanings of a chain's tasks. The model, pre-flight, the diff and the analyses all ask here."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import Any, TypeVar, TypeVarTuple

import numpy as np

from decoders import limits
from decoders.blob import Blob
from decoders.fields.field import WORD_MASK, RegisterKey, Space
from decoders.generations import Generation
from decoders.meaning.description import Meaning
from decoders.meaning.functions import best_fit
from decoders.meaning.harmless import always_harmless
from decoders.meaning.prose import describe
from decoders.meaning.reading.task import read_task
from decoders.progress import Progress, no_progress
from decoders.tasks.chain import Chain, Task
from decoders.tasks.layout import header_field
from decoders.weights.lookup import TABLE_BYTES, LookupTable

_TASKS_PER_REPORT = 16  # reading these takes a few milliseconds, and a report lets the window go first
_Content = tuple[bytes, bytes]
"""All that a meaning depends on: a task's header without its links, ids and event masks, and its packets."""

_Answer = TypeVar("_Answer")
_Given = TypeVarTuple("_Given")
_REMEMBERED_QUESTIONS = 16


class Meanings:
    """Each is worked out when asked for, and once for tasks that are alike.

    Meanings, and the `answers` that follow from them, are remembered by the task's content, whichever
    program it is in. So after an edit, only the tasks that it touched are worked out again.
    """

    def __init__(self, chain: Chain, constants: Mapping[int, Blob] | None = None) -> None:
        """With `constants`, the weights in each slot, operations name the functions of their tables."""
        self.chain, self._constants = chain, constants or {}
        self._known: dict[int, Meaning] = {}

    def __len__(self) -> int:
        return len(self.chain)

    def __getitem__(self, index: int) -> Meaning:
        first = self.first_alike[index]
        return self._known.get(first) or self._read(first)

    def __iter__(self) -> Iterator[Meaning]:
        return map(self.__getitem__, range(len(self)))

    def distinct(self, progress: Progress = no_progress) -> Iterator[tuple[int, Meaning]]:
        """Each different meaning, with the first task that has it."""
        for count, first in enumerate(self._contents):
            if count % _TASKS_PER_REPORT == 0:
                progress(first, len(self))
            yield first, self._known.get(first) or self._read(first)

    def answers(
        self,
        question: Callable[[Meaning, *_Given], _Answer],
        *given: *_Given,
        progress: Progress = no_progress,
    ) -> dict[int, _Answer]:
        """`question(meaning, *given)` for each different meaning, by its first task. Empty ones are left out.

        The answer must depend on nothing else, so the `operation` here does not name a table's function.
        """
        remembered, found = _remembered(self.chain.generation.name, question, given), {}
        for count, (first, content) in enumerate(self._contents.items()):
            if count % _TASKS_PER_REPORT == 0:
                progress(first, len(self))
            if (answer := remembered.get(content)) is None:
                answer = _remember(remembered, content, question(self._read_registers(first), *given))
            if answer:
                found[first] = answer
        return found

    @property
    def first_alike(self) -> list[int]:
        """For each task, the first that differs from it only in ids, links and event masks."""
        return self._likeness[0]

    @property
    def _contents(self) -> dict[int, _Content]:
        return self._likeness[1]

    @cached_property
    def _likeness(self) -> tuple[list[int], dict[int, _Content]]:
        chain, seen = self.chain, dict[_Content, int]()
        masks = _header_masks(chain.generation)
        words, _ = chain.matrix([RegisterKey(Space.HEADER, 4 * word) for word in range(len(masks))])
        headers = (words & masks).view(f"V{masks.nbytes}").ravel().tolist()
        header_bytes = np.array([4 * layout.header_words for layout in chain.layouts], np.int64)
        starts, ends = chain.offsets + header_bytes[chain.layout_ids], chain.offsets + chain.sizes
        rows = enumerate(zip(headers, starts.tolist(), ends.tolist(), strict=True))
        firsts = [
            seen.setdefault((header, chain.data[start:end]), index) for index, (header, start, end) in rows
        ]
        return firsts, {first: content for content, first in seen.items()}

    def _read(self, first: int) -> Meaning:
        meaning, content = self._read_registers(first), self._contents[first]
        if self._constants and (function := self._table_function(meaning)):
            named = _remembered(self.chain.generation.name, describe, function)
            meaning = named.get(content) or _remember(
                named, content, replace(meaning, operation=describe(meaning, meaning.doubts, function))
            )
        self._known[first] = meaning
        return meaning

    def _read_registers(self, first: int) -> Meaning:
        generation, content = self.chain.generation.name, self._contents[first]
        read = _remembered(generation, read_task, ())
        return read.get(content) or _remember(read, content, read_task(self.chain[first], generation))

    def _table_function(self, meaning: Meaning) -> str:
        stream = meaning.table
        if stream is None or stream.slot is None or stream.slot not in self._constants:
            return ""
        data = self._constants[stream.slot].read(stream.base, TABLE_BYTES)
        fit = best_fit(LookupTable(data)) if len(data) == TABLE_BYTES else None
        return fit.name if fit else ""


def meaning_of_task(task: Task, generation: str = "H13") -> Meaning:
    """Of one task, without the pass over its whole chain that `Meanings` makes first."""
    return read_task(task, generation)


def forget_meanings() -> None:
    """Read every task afresh from now on, as a benchmark must."""
    _remembered.cache_clear()


@lru_cache(maxsize=_REMEMBERED_QUESTIONS)
def _remembered(generation: str, question: Hashable, given: Hashable) -> dict[_Content, Any]:
    """The answers so far to one question."""
    return {}


def _remember(answers: dict[_Content, Any], content: _Content, answer: _Answer) -> _Answer:
    if len(answers) >= 2 * limits.MAX_TASKS:
        answers.clear()
    answers[content] = answer
    return answer


@cache
def _header_masks(generation: Generation) -> np.ndarray:
    """The bits of each header word that a meaning can depend on. The core count is there for its oddity."""
    keys = [RegisterKey(Space.HEADER, 4 * word) for word in range(generation.header_words + 1)]
    masks = [WORD_MASK & ~always_harmless(generation.name, key) for key in keys]
    cores = header_field(generation.name, "ENE")
    masks[cores.address // 4] |= cores.mask
    return np.array(masks, np.uint32)
