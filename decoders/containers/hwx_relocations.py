"""An HWX file's relocations: one for each word of a task that points into the weights."""

from collections import defaultdict

import numpy as np

from decoders.containers import macho
from decoders.editing import EditedChain, EditError
from decoders.fields.field import RegisterKey
from decoders.fields.table import builtin_table
from decoders.generations import H13
from decoders.meaning.registers import CORE_FIELDS
from decoders.meaning.streams import WEIGHTS_SLOT
from decoders.tasks.chain import Chain
from decoders.tasks.framing import walk


def weight_pointers(chain: Chain) -> list[list[int]]:
    """For each task, the chain offsets of its words that point into the weights. Only H13's are known."""
    pointers: list[list[int]] = [[] for _ in range(len(chain))]
    if chain.generation is not H13:
        return pointers
    find = builtin_table().find
    slots, enabled = (chain.field_column(find(name))[0] for name in ("Header.KBase0", "Header.KBE0"))
    in_weights = (slots == WEIGHTS_SLOT) & (enabled != 0)
    for fields in CORE_FIELDS:
        key = find(fields.base).register_key
        positions = np.array([layout.positions.get(key, -1) for layout in chain.layouts])[chain.layout_ids]
        fetches = chain.field_column(find(fields.enable))[0] != 0
        tasks = np.flatnonzero(in_weights & fetches & (positions >= 0))
        for task, offset in zip(tasks.tolist(), (chain.offsets + 4 * positions)[tasks].tolist(), strict=True):
            pointers[task].append(offset)
    return pointers


def moved_relocations(table: bytes, old: Chain, edited: EditedChain) -> bytes:
    """Each relocation follows its task and register, and a new task gets those that compilers give.

    Where no task moved, the weights or the tensors changed, and with them perhaps the cores in use.
    """
    entries = np.frombuffer(table, "<u4").reshape(-1, 2).tolist()
    new = walk(edited.data, old.generation, first_size=edited.first_size)
    pointers = weight_pointers(new)
    if not edited.rebuilt:
        wanted = [[offset, macho.WEIGHTS_RELOCATION] for task in pointers for offset in task]
        others = [entry for entry in entries if entry[1] != macho.WEIGHTS_RELOCATION]
        if old.generation is not H13 or sorted(wanted + others) == sorted(entries):
            return table
        return np.array(wanted + others, "<u4").tobytes()
    by_task, entries = _by_task(entries, old), []
    for index, origin in enumerate(edited.origins):
        if origin is None:
            entries += [[offset, macho.WEIGHTS_RELOCATION] for offset in pointers[index]]
        elif origin in by_task:
            task = new[index]
            entries += [
                [at, info] for key, info in by_task[origin] if (at := task.word_offset(key)) is not None
            ]
    return np.array(entries, "<u4").tobytes()


def _by_task(entries: list[list[int]], chain: Chain) -> dict[int, list[tuple[RegisterKey, int]]]:
    """The register of each relocation, with its kind."""
    order = np.argsort(chain.offsets)
    tasks = order[np.searchsorted(chain.offsets[order], [offset for offset, _ in entries], "right") - 1]
    keys = [{at: key for key, at in layout.positions.items()} for layout in chain.layouts]
    starts, layout_ids = chain.offsets.tolist(), chain.layout_ids.tolist()
    by_task = defaultdict(list)
    for task, (offset, info) in zip(tasks.tolist(), entries, strict=True):
        if (key := keys[layout_ids[task]].get((offset - starts[task]) // 4)) is None:
            raise EditError(f"a relocation points at {offset:#x}, where there is no register")
        by_task[task].append((key, info))
    return by_task
