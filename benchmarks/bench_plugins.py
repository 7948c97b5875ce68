"""How quickly Correlate and field recovery work."""

import random

import capstone

from benchmarks.harness import Figure, best_time
from decoders.building import samples
from decoders.containers import decode_program
from decoders.fields.table import builtin_table
from plugins.arm64.binary import Binary
from plugins.arm64.raw import raw_layout
from plugins.arm64.recover import recover
from plugins.correlate.samples import load_study
from plugins.correlate.search import correlate
from plugins.correlate.table import SampleRow, Table
from workbench.plugin_api import no_progress

_SETTER_AND_GETTER = bytes.fromhex("080840b9 28081e33 080800b9 c0035fd6 080840b9 00110253 c0035fd6")


def run(quick: bool) -> list[Figure]:
    return [_correlate(40 if quick else 500), _recover(500 if quick else 5000)]


def _correlate(count: int) -> Figure:
    rng = random.Random(0)
    labels = [(rng.choice(("add", "mul")), *(rng.randint(1, 200) for _ in "chw")) for _ in range(count)]
    files = [samples.elementwise(operation, (1, c, h, w)) for operation, c, h, w in labels]
    table = Table(("op", "c", "h", "w"), tuple(SampleRow("", "", tuple(map(str, row))) for row in labels))

    def decode() -> list:
        return [decode_program(file, "sample") for file in files]

    def search() -> None:
        assert correlate(load_study(table, decode(), builtin_table(), no_progress), builtin_table())[
            1
        ].findings

    name = f"Correlate {count} programs with 4 parameters"
    return Figure(name, best_time(search), "s", best_time(decode), "only decoding them")


def _recover(pairs: int) -> Figure:
    code = _SETTER_AND_GETTER * pairs
    binary = Binary("raw", code, raw_layout(code), 0)
    decoder = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)

    def search() -> None:
        assert len(recover(binary)) == 2 * pairs

    baseline = best_time(lambda: list(decoder.disasm(code, 0)))
    return Figure(
        f"Recover {2 * pairs:,} accessors", best_time(search), "s", baseline, "only disassembling them"
    )
