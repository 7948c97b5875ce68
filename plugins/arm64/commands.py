"""`anewb disasm` and `anewb recover`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench import plugin_api as api

if TYPE_CHECKING:
    from plugins.arm64.binary import Binary
    from plugins.arm64.recover import Accessor


def _binary_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--arch", type=click.Choice(["arm64", "arm64e"]), help="Which slice of a fat Mach-O file."
        ),
        click.option("--base", metavar="ADDR", help="Where the image was loaded. Raw code needs it."),
        click.argument("path", metavar="BINARY", type=api.FILE),
    ):
        command = option(command)
    return command


def _open(path: Path, base: str | None, arch: str | None) -> Binary:
    from plugins.arm64.binary import open_binary, parse_address

    address = None if base is None else parse_address(base)
    return open_binary(path, address, arch or "", api.terminal_progress(f"Reading {path.name}"))


@click.command("disasm")
@_binary_options
@click.option("--symbol", metavar="S", help="A function, as in ane_tm_enqueue or ane_tm_enqueue+0x48.")
@click.option("--address", metavar="A", help="An address inside the function.")
@click.option("--count", type=click.IntRange(1, 1 << 20), metavar="N", help="N instructions from that place.")
@click.option("--access", type=click.Choice(["read", "write"]), help="Mark the load or store at or after it.")
@api.json_option
def disasm(
    path: Path,
    base: str | None,
    arch: str | None,
    symbol: str | None,
    address: str | None,
    count: int | None,
    access: str | None,
    as_json: bool,
) -> None:
    """Disassemble a function of an ELF, Mach-O or raw ARM64 binary."""
    from plugins.arm64.binary import parse_address
    from plugins.arm64.listing import list_code, mark_access
    from plugins.arm64.recover import recover as find_accessors

    if (symbol is None) == (address is None):
        raise click.UsageError("give either --symbol or --address")
    binary = _open(path, base, arch)
    listing = list_code(
        binary, parse_address(address or "") if symbol is None else binary.locate(symbol), count
    )
    if access:
        listing = mark_access(listing, access, None, exact=False)
    function = listing.function
    accessors = find_accessors(binary, [function] if function else [])
    if as_json:
        instructions = [
            {
                "address": f"{line.instruction.address:#x}",
                "word": f"{line.instruction.word:#010x}",
                "mnemonic": line.instruction.mnemonic,
                "operands": line.instruction.operands,
                "comment": line.comment,
                "mark": listing.marker(line.instruction.address) or None,
            }
            for line in listing.lines
        ]
        name, fields = function.name if function else None, [_as_json(each) for each in accessors]
        api.print_json({"function": name, "instructions": instructions, "fields": fields})
        return
    api.echo(f"{function.name if function else binary.describe(listing.address)}:")
    for line in listing.lines:
        code = line.instruction
        comment = ", ".join(
            filter(None, ("the access" if code.address == listing.access else "", line.comment))
        )
        arrow = "=>" if listing.marker(code.address) else "  "
        text = f"{arrow} {code.address:#x}  {code.word:08x}  {code.mnemonic:7} {code.operands}"
        api.echo(text.rstrip() + (f"  ; {comment}" if comment else ""))
    for each in accessors:
        api.echo(
            f"\nA {each.kind} of {each.name}: offset {each.offset:#x}, lsb {each.lsb}, width {each.width}"
        )
    if listing.remark:
        api.echo(f"\n{listing.remark}")


@click.command("recover")
@_binary_options
@click.option("--match", metavar="TEXT", default="", help="Only functions with TEXT in their name.")
@click.option(
    "--accept",
    "accepted",
    multiple=True,
    metavar="FUNCTION[=REGISTER]",
    help="Keep a result in the notebook; with REGISTER (0x8800, H16:0x4500, mmio:0x24000), as a field.",
)
@api.project_option
@api.json_option
def recover(
    path: Path,
    base: str | None,
    arch: str | None,
    match: str,
    accepted: tuple[str, ...],
    project: Path | None,
    as_json: bool,
) -> None:
    """Propose fields from the setters and getters of an ARM64 binary.

    Each offset is that of an aligned 32-bit word, counted from the function's pointer argument.
    """
    from plugins.arm64.recover import HEADINGS
    from plugins.arm64.recover import recover as find_accessors

    binary = _open(path, base, arch)
    functions = [function for function in binary.functions if match.casefold() in function.name.casefold()]
    accessors = find_accessors(binary, functions, api.terminal_progress("Reading functions"))
    done = _accept(binary, accessors, accepted, project) if accepted else []
    if as_json:
        fields = [_as_json(accessor) for accessor in accessors]
        api.print_json({"functions": len(functions), "fields": fields, "accepted": done})
        return
    if accessors:
        api.print_table(HEADINGS, [accessor.cells() for accessor in accessors])
        api.echo()
    api.echo("\n".join([f"Setters and getters: {len(accessors):,} of {len(functions):,} functions.", *done]))


def _accept(
    binary: Binary, accessors: list[Accessor], choices: tuple[str, ...], project: Path | None
) -> list[str]:
    from plugins.arm64.accepting import accept

    chosen = []
    for name, has_register, register in (choice.partition("=") for choice in choices):
        address = binary.locate(name)
        at_address = [accessor for accessor in accessors if accessor.function.address == address]
        if not at_address:
            raise api.WorkbenchError(f"--accept {name}: no field was recovered from that function")
        named = [accessor for accessor in at_address if accessor.function in binary.functions_named(name)]
        chosen.append(((named or at_address)[0], register if has_register else None))
    with api.Notebook(project) as notebook:
        return [accept(notebook, api.field_table(project), binary, *choice) for choice in chosen]


def _as_json(accessor: Accessor) -> dict[str, Any]:
    function = accessor.function
    return {
        "function": function.name,
        "symbol": function.symbol or None,
        "address": f"{function.address:#x}",
        "name": accessor.name,
        "kind": accessor.kind,
        "offset": accessor.offset,
        "lsb": accessor.lsb,
        "width": accessor.width,
        "signed": accessor.bits.signed,
        "shift": accessor.bits.shift,
        "pointer": accessor.bits.pointer,
        "partner": accessor.partner or None,
    }
