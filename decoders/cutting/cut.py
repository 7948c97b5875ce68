"""Cuts a chain after a task, so that a device hands back that task's result."""

from collections.abc import Iterable
from dataclasses import replace

from decoders.blob import round_up
from decoders.cutting.rerouting import (
    chain_of,
    free_slot,
    in_own_buffer,
    rerouted,
    result_name,
    result_shape,
    tensor_for,
)
from decoders.meaning.streams import LINE_BYTES, PAGE_BYTES, Place, dense_strides
from decoders.meaning.tensors import Tensor
from decoders.program import Program
from decoders.wording import counted

OTHER_RESULTS = "other results"


def cut_chain(program: Program, task: int, also: Iterable[int] = ()) -> Program:
    """Tasks 0 to `task`, with the same inputs. It is a program to replay, not to save.

    Its first output is that task's result. The results of the tasks in `also`, which no later one may read,
    go side by side into the output OTHER_RESULTS. Any output that the remaining tasks still write follows.
    """
    program.require_h13("cut")
    program.require_intact("cut")
    program.require_task(task)
    meaning, others = program.meaning(task), sorted(set(also) - {task})
    stream = in_own_buffer(meaning.result, spare_slot(program))
    outputs = [tensor_for(stream, result_name(task), "output", result_shape(meaning))]
    patches = rerouted(program.chain[task], meaning, [stream])
    if others:
        slot, end = spare_slot(program, outputs[0].slot), 0
        for other in others:
            stream = in_own_buffer(program.meaning(other).result, slot, end)
            patches += rerouted(program.chain[other], program.meaning(other), [stream])
            end = round_up(stream.end, LINE_BYTES)
        lines = (1, 1, end // LINE_BYTES, LINE_BYTES // 2)
        outputs.append(Tensor(OTHER_RESULTS, "output", slot, lines, dense_strides(lines)))
    written = {program.meaning(index).result.slot for index in set(range(task)).difference(others)}
    kept = [tensor for tensor in program.tensors if tensor.direction == "input" or tensor.slot in written]
    sizes = {tensor.slot: round_up(max(tensor.size, 1), PAGE_BYTES) for tensor in outputs}
    return replace(
        program,
        chain=chain_of(program.chain, range(task + 1), patches),
        tensors=(*outputs, *kept),
        slot_sizes={**program.slot_sizes, **sizes},
    )


def spare_slot(program: Program, *taken: int) -> int:
    """The first that the program neither declares nor uses."""
    used = (slot for _, meaning in program.meanings.distinct() for slot in meaning.reach if slot)
    return free_slot({*program.slot_sizes, *used, *taken})


def describe_cut(program: Program, task: int) -> str:
    """What `cut_chain` changes, in words."""
    result, dropped = program.meaning(task).result, len(program.chain) - 1 - task
    where = {Place.L2: "would stay in L2", Place.CHAINED: "would go straight to the next task"}.get(
        result.place, f"would go to {program.writes(task)}"
    )
    text = f"the program was changed: the result of task {task}, which {where}, goes to a buffer of its own"
    return (
        f"{text}, and the chain ends there, without its last {counted(dropped, 'task')}" if dropped else text
    )
