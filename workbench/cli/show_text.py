"""A program as text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from decoders.fields.field import Field
from decoders.fields.values import format_value, format_word
from decoders.meaning.description import Remark
from decoders.meaning.streams import format_bytes, format_shape
from decoders.program import Program
from decoders.tasks.schemas import UNKNOWN, WORD, parse_task
from decoders.wording import counted
from workbench.cli.columns import columns

_TASKS_NAMED = 8
_KINDS = {"hwx": "HWX file", "anec": "ANEC file", "raw-payload": "bare task chain", "text-dump": "text dump"}


def overview(program: Program, tasks: Sequence[int]) -> Iterator[str]:
    chip = program.chain.generation
    further = [*program.constants.values(), *program.unbound_weights.values()]
    facts = [
        _KINDS.get(program.kind, program.kind),
        f"payload at {program.chain_offset:#x}" if program.kind == "anec" else "",
        f"{chip.name} ({chip.chips})",
        program.compiler or ("synthetic" if program.synthetic else ""),
        counted(len(program.chain), "task"),
        f"{format_bytes(len(program.weights))} of weights" if len(program.weights) else "no weights",
        f"{format_bytes(sum(map(len, further)))} in {counted(len(further), 'further section')}"
        if further
        else "",
    ]
    yield f"{program.name}: {', '.join(filter(None, facts))}"
    if chip.name != "H13":
        yield f"{chip.name} decoding is {chip.checked}."
    if program.tensors:
        yield ""
        tensors = [
            (t.name, t.direction, str(t.slot), format_shape(t.shape), ", ".join(map(str, t.strides)), t.dtype)
            for t in program.tensors
        ]
        yield from columns([("tensor", "direction", "slot", "shape", "strides", "type"), *tensors])
    if tasks:
        yield ""
        heading = ("task", "offset", "size", "operation", "result", "reads", "writes")
        yield from columns([heading, *(_task_row(program, index) for index in tasks)])
        yield from _doubts(program, tasks)


def registers(program: Program, index: int) -> Iterator[str]:
    """One line a word, in m1n1's notation."""
    parsed = parse_task(program.chain[index], program.generation, program.table)
    rows = [
        (str(register.key), register.full_name, format_word(register, values[WORD]))
        for register, values in parsed
    ]
    return columns([("address", "register", "value"), *rows])


def fields(program: Program, index: int, notes_on: Callable[[Field], Iterable[object]]) -> Iterator[str]:
    rows = []
    for register, values in parse_task(program.chain[index], program.generation, program.table):
        address = str(register.key)
        for field in register.fields:
            bits = f"{field.lsb + field.width - 1}:{field.lsb}" if field.width > 1 else str(field.lsb)
            value, notes = format_value(field, values[field.full_name]), "; ".join(map(str, notes_on(field)))
            rows.append((address, bits, field.full_name, value, field.evidence, notes))
        if values[UNKNOWN] or not register.fields:
            rows.append(
                (address, "", f"{register.full_name} (unknown bits)", f"{values[UNKNOWN]:#x}", "", "")
            )
    return columns([("address", "bits", "field", "value", "evidence", "notes"), *rows])


def _doubts(program: Program, tasks: Sequence[int]) -> Iterator[str]:
    """Each once, with the tasks that have it."""
    having: dict[Remark, list[int]] = defaultdict(list)
    for task in tasks:
        for doubt in program.meaning(task).doubts:
            having[doubt].append(task)
    if having:
        yield "\nNot understood, so these tasks may do something else, and the model refuses them:"
    for doubt, found in having.items():
        more = f" and {len(found) - _TASKS_NAMED:,} more" if len(found) > _TASKS_NAMED else ""
        numbers = ", ".join(map(str, found[:_TASKS_NAMED]))
        yield f"  {'task' if len(found) == 1 else 'tasks'} {numbers}{more}: {doubt}"


def _task_row(program: Program, index: int) -> tuple[str, ...]:
    task, meaning = program.chain[index], program.meaning(index)
    place = str(index), f"{task.offset:#x}", f"{task.size:#x}"
    flow = ", ".join(program.reads(index)), program.writes(index)
    return *place, meaning.operation, format_shape(meaning.result.shape), *flow
