"""Decoding and printing long task chains."""

import struct
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import ANEWB, Figure, best_time, run_process
from decoders.building.samples import long_chain
from decoders.containers import decode_program
from decoders.fields.field import Field, Space
from decoders.fields.table import builtin_table
from decoders.meaning.registers import SQUARE_OF_SUM, builtin_field
from decoders.meaning.task import forget_meanings
from decoders.patches import SetBits
from workbench.replay.preflight import check
from workbench.replay.run import replay

_VARIETY = 200


def run(quick: bool) -> list[Figure]:
    count = 1_000 if quick else 20_000
    fields = builtin_table().fields("H13")
    data, tenth = long_chain(count, _VARIETY), long_chain(count // 10, _VARIETY)
    program = decode_program(data)
    text, first_size = program.chain.data, program.chain[0].size
    _require_same(_columns(data, fields), _struct_loop(text, first_size, fields))
    decoding = best_time(lambda: _columns(data, fields), 7)
    with tempfile.TemporaryDirectory() as folder:
        long, short = Path(folder, "long.hwx"), Path(folder, "short.hwx")
        long.write_bytes(data)
        short.write_bytes(tenth)
        shown, shown_tenth = (
            min(run_process([*ANEWB, "show", path, "--json", "--fields"]) for _ in range(3))
            for path in (long, short)
        )
    tasks, fewer = f"{count:,} tasks", f"{count // 10:,} tasks"
    by_loop = best_time(lambda: _struct_loop(text, first_size, fields))
    return [
        Figure(f"Decode all {len(fields)} fields of {tasks}", decoding, "s", by_loop, "a `struct` loop", 0.1),
        Figure(
            f"The same, against {fewer}",
            decoding,
            "s",
            best_time(lambda: _columns(tenth, fields), 7),
            fewer,
            12,
        ),
        Figure(f"`show --json --fields`, {tasks}", shown.seconds, "s", shown_tenth.seconds, fewer, 12),
        Figure("Its peak memory", shown.peak_mib, "MiB", at_most=300),
        Figure(f"Load and pre-flight {tasks}", best_time(lambda: _first_check(data))),
        Figure(f"Replay {tasks} on the model", best_time(lambda: replay(program), 1)),
        *_different_tasks(count * 13 // 20),
        _help_start(),
    ]


def _first_check(data: bytes) -> None:
    forget_meanings()
    check(decode_program(data))


def _different_tasks(count: int) -> list[Figure]:
    """No two are alike, so each is read on its own."""
    data, tenth = long_chain(count, count), long_chain(count // 10, count)
    tasks, fewer = f"{count:,} different tasks", f"{count // 10:,}"
    short, first = best_time(lambda: _first_check(tenth)), best_time(lambda: _first_check(data), 1)
    program, operation = decode_program(data), builtin_field("PE.Cfg.OpMode")
    edits = (SetBits.of_field(task, operation, SQUARE_OF_SUM) for task in range(count))
    again = best_time(lambda: check(program.patched(next(edits))))
    return [
        Figure(f"Load and pre-flight {tasks}", first, "s", short, fewer, 14),
        Figure("Edit one of them and pre-flight again", again, "s", first, "the first time", 0.1),
        Figure(f"Replay {tasks} on the model", best_time(lambda: replay(program), 1)),
    ]


def _help_start() -> Figure:
    commands = [*ANEWB, "--help"], [sys.executable, "-c", "import click"]
    ours, bare = (min(run_process(command).seconds for _ in range(10)) for command in commands)
    return Figure("`anewb --help`", ours, "s", bare, '`python -c "import click"`', 3)


def _columns(data: bytes, fields: list[Field]) -> dict[Field, tuple]:
    return decode_program(data).chain.field_columns(fields)


def _struct_loop(text: bytes, size: int, fields: list[Field]) -> list[list[int | None]]:
    """The baseline: follow the links, walk each task's packets, and cut out each field."""
    cuts = [(-1 - f.address if f.space is Space.HEADER else f.address, f.lsb, f.max_value) for f in fields]
    offset, tasks = 0, []
    while True:
        words = struct.unpack_from(f"<{size // 4}I", text, offset)
        position = 10 + (words[6] >> 24 & 1)
        registers = {-1 - 4 * index: words[index] for index in range(position)}
        while position < len(words):
            count, address = (words[position] >> 26) + 1, words[position] & 0x3FF_FFFF
            registers.update(zip(range(address, address + 4 * count, 4), words[position + 1 :], strict=False))
            position += 1 + count
        tasks.append([registers[key] >> lsb & mask if key in registers else None for key, lsb, mask in cuts])
        offset, size = words[7], 4 * ((words[1] >> 16 & 0x1FF) + 1)
        if not offset:
            return tasks


def _require_same(columns: dict[Field, tuple], rows: list[list[int | None]]) -> None:
    for (values, written), by_loop in zip(columns.values(), zip(*rows, strict=True), strict=True):
        if values[written].tolist() != [value for value in by_loop if value is not None]:
            raise AssertionError("the baseline and the decoder disagree")
