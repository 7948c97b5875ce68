"""A roofline in words, as table rows and as JSON. The command, the pane and the notebook share these."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from plugins.roofline import cost as m1
from plugins.roofline.cost import Bound, Cost, Roofline
from workbench.plugin_api import CORE_COUNT, ReplayTime, Source, format_bytes, markdown_text

BASIS = "Counted from the registers, with times estimated from the M1's published roofs; nothing was run."
_MOST_LISTED = 50  # tasks of one finding


def number(value: float) -> str:
    """Three significant digits, or the whole of a larger number."""
    return f"{value:,.0f}" if value >= 999.5 else f"{value:.3g}"


def scaled(value: float, unit: str = "") -> str:
    """`1.85 G`, `12 TFLOP/s`, `230 µs`."""
    prefixes = (
        (1e15, "P"),
        (1e12, "T"),
        (1e9, "G"),
        (1e6, "M"),
        (1e3, "k"),
        (1, ""),
        (1e-3, "m"),
        (1e-6, "µ"),
    )
    size, prefix = next(
        (pair for pair in prefixes if value >= 0.9995 * pair[0]), (1e-9, "n") if value else (1, "")
    )
    return f"{number(value / size)} {prefix}{unit}".strip()


def percent(share: float) -> str:
    if 0 < share < 0.00095:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.01 else f"{100 * share:,.0f}%"


class Column(NamedTuple):
    heading: str
    meaning: str
    value: Callable[[Cost], Any]
    text: Callable[[Any], str]

    def cell(self, cost: Cost) -> str:
        value = self.value(cost)
        return "" if value is None else self.text(value)


COLUMNS = (
    Column("Operation", "What the task computes", lambda c: c.operation, str),
    Column("Bound", "What limits it: compute, bandwidth or dispatch", lambda c: c.bound, str),
    Column("Est. time", "The longer of computing and moving; for all, plus dispatch", lambda c: c.seconds,
           lambda seconds: scaled(seconds, "s")),
    Column("MACs", "Multiply-accumulates; each is two FLOP", lambda c: c.macs, scaled),
    Column("FLOP/B", "Intensity: FLOP for each byte of DRAM traffic", lambda c: c.intensity, number),
    Column("Cores", f"Neural cores with work, of {CORE_COUNT}", lambda c: c.cores,
           lambda cores: f"{cores:.3g}/{CORE_COUNT}"),
    Column("Kernel mem", "Weights, against the 1 MiB kernel memory", lambda c: c.kernel_memory_use, percent),
    Column("Tile mem", "What it holds at once, against the 2 MiB tile memory", lambda c: c.tile_memory_use,
           percent),
    Column("Read", "Source bytes from DRAM", lambda c: c.read_bytes, format_bytes),
    Column("Weights", "Kernel bytes from DRAM", lambda c: c.kernel_bytes, format_bytes),
    Column("Written", "Result bytes to DRAM", lambda c: c.written_bytes, format_bytes),
    Column("Element ops", "Results of a task that has no MACs", lambda c: c.element_ops, scaled),
)  # fmt: skip


def headline(roofline: Roofline) -> str:
    return f"{roofline.name}{' (synthetic)' if roofline.synthetic else ''}: {_verdict(roofline)}"


def _verdict(roofline: Roofline) -> str:
    total = roofline.total
    if total.seconds is None:
        return f"{scaled(total.macs)} MACs and {format_bytes(total.bytes_moved)} of DRAM traffic"
    rate = f" at {scaled(total.flop / total.seconds, 'FLOP/s')}" if total.macs else ""
    return f"{total.bound}-bound, an estimated {scaled(total.seconds, 's')}{rate}"


def story(roofline: Roofline) -> str:
    """Why it is bound as it is, for someone who has not met a roofline before."""
    total = roofline.total
    sentences = [_work(total), _weights(total)]
    if not total.has_roofs:
        sentences.append(f"No roofs are known for {roofline.generation}, so no time is estimated.")
    if total.bound is Bound.DISPATCH:
        work, floor = scaled(total.work_seconds, "s"), scaled(total.dispatch_seconds, "s")
        sentences.insert(
            0, f"Its work takes about {work}, less than the {floor} that starting any chain costs."
        )
    if total.has_roofs and total.macs and total.cores < CORE_COUNT:
        sentences.append(f"Its MACs use {total.cores:.3g} of the {CORE_COUNT} cores.")
    if not total.exact:
        sentences.append("Some tasks are only partly understood, so their counts may be wrong.")
    return " ".join(filter(None, sentences))


def _work(total: Cost) -> str:
    moved = format_bytes(total.bytes_moved)
    if not total.macs:
        return f"It has no MACs: it moves {moved} for {scaled(total.element_ops)} element operations."
    if total.intensity is None:
        return "It moves nothing through DRAM."
    ratio = f"It does {number(total.intensity)} FLOP for each byte that it moves"
    if not total.has_roofs:
        return f"{ratio}."
    ratio += f", and the cores need {m1.RIDGE:.0f} to stay busy"
    if total.roof is Bound.COMPUTE:
        if total.intensity < m1.RIDGE:
            return f"{ratio}; but most of its time goes to tasks that do reach that."
        return f"{ratio}: DRAM keeps up with them."
    busy = percent(total.flop / m1.COMPUTE_ROOF / total.work_seconds)
    if total.intensity >= m1.RIDGE:
        return f"{ratio}; but most of its time goes to tasks that fall short of that."
    return f"{ratio}: they work for {busy} of the time, and wait for DRAM for the rest."


def _weights(total: Cost) -> str:
    if not total.macs or total.kernel_bytes <= total.bytes_moved / 1000:
        return ""
    uses = total.flop / total.kernel_bytes  # a weight is two bytes, as a MAC is two FLOP
    often = "only once" if uses < 1.5 else f"about {float(f'{uses:.3g}'):,.0f} times"
    share = percent(total.kernel_bytes / total.bytes_moved)
    return f"Weights are {share} of those bytes, and each one fetched is used {often}."


def _timing_label(timing: ReplayTime) -> str:
    """Where a time was measured. Only one from hardware says anything about the chip."""
    if timing.source is Source.HARDWARE:
        return f"measured on hardware ({timing.target})"
    return f"measured on the {timing.source.label}, not the chip"


def timing_lines(timings: Sequence[ReplayTime]) -> list[str]:
    """The best time from each place."""
    groups: dict[str, list[float]] = {}
    for timing in timings:
        groups.setdefault(_timing_label(timing), []).append(timing.seconds)
    return [
        f"{scaled(min(times), 's')} {label}" + (f", best of {len(times):,}" if len(times) > 1 else "")
        for label, times in groups.items()
    ]


def finding(roofline: Roofline, timings: Sequence[ReplayTime]) -> str:
    """A notebook entry, in Markdown, with the counts that it rests on."""
    rows = [["Task", *(column.heading for column in COLUMNS)], ["---"] * (len(COLUMNS) + 1)]
    for task, cost in (*enumerate(roofline.tasks[:_MOST_LISTED]), ("all", roofline.total)):
        rows.append([str(task), *(column.cell(cost) for column in COLUMNS)])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    title = f"Roofline: {_verdict(roofline)}"
    roofs = f"{scaled(m1.COMPUTE_ROOF, 'FLOP/s')}, {scaled(m1.BANDWIDTH_ROOF, 'B/s')}"
    basis = f"{BASIS} Roofs: {roofs}, {scaled(m1.DISPATCH_SECONDS, 's')} a dispatch."
    if not roofline.total.has_roofs:
        basis = "Counted from the registers; nothing was run."
    return "\n\n".join([title, story(roofline), table, basis, *map(markdown_text, timing_lines(timings))])


def to_json(roofline: Roofline, timings: Sequence[ReplayTime]) -> dict[str, Any]:
    def counts(cost: Cost) -> dict[str, Any]:
        return {
            "macs": cost.macs,
            "element_ops": cost.element_ops,
            "read_bytes": cost.read_bytes,
            "kernel_bytes": cost.kernel_bytes,
            "written_bytes": cost.written_bytes,
            "intensity": cost.intensity,
            "cores": cost.cores,
            "kernel_memory_use": cost.kernel_memory_use,
            "tile_memory_use": cost.tile_memory_use,
            "bound": cost.bound,
            "exact": cost.exact,
            "estimated_seconds": cost.seconds,
        }

    return {
        "name": roofline.name,
        "basis": BASIS,
        "tasks": [{"operation": c.operation} | counts(c) for c in roofline.tasks],
        "total": counts(roofline.total),
        "measured": [timing._asdict() for timing in timings],
        "roofs": {
            "flop_per_second": m1.COMPUTE_ROOF,
            "bytes_per_second": m1.BANDWIDTH_ROOF,
            "dispatch_seconds": m1.DISPATCH_SECONDS,
        }
        if roofline.total.has_roofs
        else None,
    }
