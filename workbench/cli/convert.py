"""`anewb convert`."""

from pathlib import Path

import click

from decoders.containers.anec import PAYLOAD_OFFSETS, slot_moves, to_anec
from decoders.fields.values import parse_integer
from decoders.meaning.streams import WEIGHTS_SLOT
from workbench.cli.common import OUTPUT, echo, json_option, print_json, warn
from workbench.cli.program_options import capture_argument, read_program
from workbench.files import write_file
from workbench.replay.preflight import blocking, check
from workbench.workflows.opening import ReadOptions


def _payload_offset(context: click.Context, parameter: click.Parameter, text: str) -> int | None:
    if (offset := parse_integer(text)) not in PAYLOAD_OFFSETS:
        raise click.BadParameter(f"it is 0x1000 or 0x800, not {text!r}")
    return offset


@click.command("convert")
@capture_argument
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="OUT.anec", help="The file to write.")
@click.option(
    "--payload-offset",
    default="0x1000",
    callback=_payload_offset,
    metavar="0x1000|0x800",
    help="Where libane reads the payload: 0x1000 (the default), or 0x800 for eiln's last version.",
)
@click.option("--keep-slots", is_flag=True, help="Leave the tasks' slots as they are, as anecc does.")
@json_option
def command(
    file: Path, options: ReadOptions, output: Path, payload_offset: int, keep_slots: bool, as_json: bool
) -> None:
    """Write FILE as an ANEC file for libane on Linux, with outputs from slot 4 and inputs after them."""
    program = read_program(file, options)
    anec = to_anec(program, payload_offset=payload_offset, keep_slots=keep_slots)
    write_file(output, anec, inputs=[file])
    moves = slot_moves(program)
    if moves and keep_slots:
        warn("its slots are not in libane's order, so libane will bind the wrong buffers; drop --keep-slots")
    for finding in blocking(check(program)):
        warn(f"{output} is not safe to run: {finding}")
    moved = [(program.slot_name(old), old, new) for old, new in moves.items() if not keep_slots]
    moved += [("further weights", slot, WEIGHTS_SLOT) for slot in program.constants]
    if as_json:
        slots = [{"name": name, "from": old, "to": new} for name, old, new in moved]
        print_json(
            {
                "output": str(output),
                "payload_offset": payload_offset,
                "moved_slots": slots,
                "sha256": anec.sha256(),
            }
        )
        return
    for name, old, new in moved:
        echo(f"{name}: slot {old} → {new}")
    echo(f"Wrote {output}, with its payload at {payload_offset:#x}")
    echo(f"sha256 {anec.sha256()}")
