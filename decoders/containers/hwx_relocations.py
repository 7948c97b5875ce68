"""An HWX file's relocations: one for each word of a task that points into the weights."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from decoders.containers import macho
from decoders.editing import EditedChain, EditError
from decoders.fields.field import RegisterKey
from decoders.fields.table import builtin_table
from decoders.generations import H13
from decoders.meaning.registers import CORE_FIELDS
from decoders.meaning.streams import WEIGHTS_SLOT
from decoders.tasks.chain import Chain
from decoders.tasks.framing import walk

_Numbers = NDArray[np.int64]


def weight_pointers(chain: Chain) -> _Numbers:
    """The chain offsets of the words that point into the weights, task by task. Only H13's are known."""
    return _pointers(chain)[1]


def _pointers(chain: Chain) -> tuple[_Numbers, _Numbers]:
    """The task of each pointer, and its offset."""
    if chain.generation is not H13:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    find = builtin_table().find
    wanted = ["Header.KBase0", "Header.KBE0", *(core.enable for core in CORE_FIELDS)]
    slots, enabled, *fetches = (words for words, _ in chain.field_columns([*map(find, wanted)]).values())
    in_weights = (slots == WEIGHTS_SLOT) & (enabled != 0)
    keys = [find(core.base).register_key for core in CORE_FIELDS]
    positions = _positions(chain, keys)[chain.layout_ids]
    tasks, cores = np.nonzero(in_weights[:, None] & (np.transpose(fetches) != 0) & (positions >= 0))
    return tasks, chain.offsets[tasks] + 4 * positions[tasks, cores]


def moved_relocations(table: bytes, old: Chain, edited: EditedChain) -> bytes:
    """Each relocation follows its task and register, and a new task gets those that compilers give.

    Where no task moved, the weights or the tensors changed, and with them perhaps the cores in use.
    """
    entries = np.frombuffer(table, "<u4").reshape(-1, 2).astype(np.int64)
    new = walk(edited.data, old.generation, first_size=edited.first_size) if edited.rebuilt else old
    tasks, offsets = _pointers(new)
    given = np.column_stack((offsets, np.full(len(offsets), macho.WEIGHTS_RELOCATION)))
    if not edited.rebuilt:
        of_weights = entries[:, 1] == macho.WEIGHTS_RELOCATION
        if old.generation is not H13 or np.array_equal(np.sort(offsets), np.sort(entries[of_weights, 0])):
            return table
        return np.concatenate((given, entries[~of_weights])).astype("<u4").tobytes()
    origins = np.array([-1 if origin is None else origin for origin in edited.origins])
    inserted = origins[tasks] < 0
    followers, followed = _followed(entries, old, new, origins)
    order = np.argsort(np.concatenate((followers, tasks[inserted])), kind="stable")
    return np.concatenate((followed, given[inserted]))[order].astype("<u4").tobytes()


def _followed(entries: _Numbers, old: Chain, new: Chain, origins: _Numbers) -> tuple[_Numbers, _Numbers]:
    """The new task of each relocation whose task and register are still there, and its new entry."""
    tasks, registers = _registers_at(entries[:, 0], old)
    new_numbers = np.full(len(old), -1)
    new_numbers[origins[origins >= 0]] = np.flatnonzero(origins >= 0)
    tasks = new_numbers[tasks]
    positions = _positions(new, old.keys)[new.layout_ids[tasks], registers]
    kept = (tasks >= 0) & (positions >= 0)
    return tasks[kept], np.column_stack((new.offsets[tasks] + 4 * positions, entries[:, 1]))[kept]


def _registers_at(offsets: _Numbers, chain: Chain) -> tuple[_Numbers, _Numbers]:
    """For each offset its task, and its register as an index into `chain.keys`."""
    order = np.argsort(chain.offsets)
    tasks = order[np.searchsorted(chain.offsets[order], offsets, "right") - 1]
    positions = _positions(chain, chain.keys)
    layouts, keys = np.nonzero(positions >= 0)
    beyond = positions.max() + 1
    by_position = np.full((len(chain.layouts), beyond + 1), -1)
    by_position[layouts, positions[layouts, keys]] = keys
    words = (offsets - chain.offsets[tasks]) // 4
    registers = by_position[chain.layout_ids[tasks], words.clip(-1, beyond)]
    for offset in offsets[registers < 0][:1]:
        raise EditError(f"a relocation points at {offset:#x}, where there is no register")
    return tasks, registers


def _positions(chain: Chain, keys: Sequence[RegisterKey]) -> _Numbers:
    """One row for each layout, with the word that each key is in it, or -1."""
    return np.array([[layout.positions.get(key, -1) for key in keys] for layout in chain.layouts], np.int64)
