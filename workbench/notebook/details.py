"""An entry in full, in words: what `note show`, the window and the reports all say about it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from decoders.fields.devices import MappedDevice
from decoders.fields.field import Field
from workbench.notebook.entries.anchors import bit_range
from workbench.notebook.entries.content import NAMING_KINDS, Entry, Revision, Run, headline_of

if TYPE_CHECKING:
    from workbench.notebook.project import Project

_BASIS = {
    "hardware": "rests on a result from hardware",
    "model": "rests on the software model only: not hardware evidence",
}
_CHANGE_WORDS = {"anchor": "place", "cites": "evidence"}


@dataclass(frozen=True)
class Details:
    """`related` is (how, entry): its evidence, what cites it, and the other sides of a conflict."""

    entry: Entry
    basis: str
    facts: list[tuple[str, str]]
    related: list[tuple[str, Entry]]
    history: list[Revision]

    @property
    def byline(self) -> str:
        entry = self.entry
        return f"{entry.author}, {local_time(entry.created)}"


def details_of(project: Project, entry_id: int) -> Details:
    entries = project.entries
    entry = entries.get(entry_id)
    content, basis, history = entry.content, entries.basis(entry), entries.history(entry_id)
    facts = [("On", "" if content.kind in NAMING_KINDS else entry.place), ("Tags", " ".join(content.tags))]
    if content.status and not content.run:
        facts.append(("Reason", last_reason(history)))
    if content.cites:
        facts.append(("Basis", _BASIS.get(basis, "")))
    if measured := content.measurement:
        source = measured.source.label if measured.source else "source not stated"
        facts.append(("Measured", f"{measured.value:g} {measured.unit} ({source})"))
    if content.kind in NAMING_KINDS:
        names = project.fields.names()
        if content.definition:
            facts += field_facts(names.shown(content.definition.field()))
        if naming := content.register:
            facts += [
                ("Register", naming.name),
                ("Place", f"{naming.generation} {naming.space} {naming.key}"),
            ]
            facts.append(("Meaning", naming.meaning))
        if content.device:
            facts += _device_facts(content.device)
        facts.append(("Not in use", names.unused.get(entry.id, "")))
    if content.run:
        facts += _run_facts(content.run)
    related = [
        *(("Conflicts with", other) for other in entries.other_sides(entry)),
        *(("Evidence", cited) for cited in entries.cited(entry)),
        *(("Cited by", citing) for citing in entries.citing(entry)),
    ]
    return Details(entry, basis, [fact for fact in facts if fact[1]], related, history)


def field_facts(field: Field) -> list[tuple[str, str]]:
    bits = bit_range(field.lsb, field.width)
    facts = [
        ("Field", field.full_name),
        ("Place", f"{field.generation} {field.space} {field.register_key}, bits {bits}"),
        ("Type", field.type + (f", in units of {field.unit} bytes" if field.unit else "")),
        ("Values", ", ".join(f"{number} = {name}" for number, name in field.values)),
        ("Meaning", field.meaning),
        ("Evidence", field.evidence),
        ("Sources", ", ".join(source.strip() for source in field.sources)),
        ("Disputed", field.conflict),
    ]
    if was := field.original:
        facts.append(("Built in as", f"{was.full_name}, bits {bit_range(was.lsb, was.width)}: {was.meaning}"))
    return [fact for fact in facts if fact[1]]


def _device_facts(device: MappedDevice) -> Iterator[tuple[str, str]]:
    for instance in device.instances:
        yield "Device", f"{instance.name}, {device.size:#x} bytes at {instance.base:#x}"
    yield "Registers", ", ".join(register.name for register in device.registers)
    yield "Sources", ", ".join(device.sources)


def headline(entry: Entry) -> str:
    """An experiment also says where it ran."""
    content = entry.content
    source = content.run.source_label if content.run else None
    return headline_of(entry.id, content.kind, content.status, source, "deleted" if content.deleted else None)


def history_rows(history: list[Revision]) -> Iterator[tuple[str, str, str, str]]:
    """For each revision: the time, the author, what changed and the reason."""
    for number, revision in enumerate(history):
        changes = {k: v for k, v in revision.changes.items() if number or k in ("status", "text")}
        words = [*(() if number else ("written",)), *(_change(k, v) for k, v in changes.items())]
        yield local_time(revision.time), revision.author, "; ".join(words) or "remark", revision.reason


def last_reason(history: list[Revision]) -> str:
    """The reason that was given for the present status."""
    since = max((n for n, revision in enumerate(history) if "status" in revision.changes), default=0)
    return next((revision.reason for revision in history[since:] if revision.reason), "")


def local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def _change(key: str, value: Any) -> str:
    if key == "deleted":
        return "deleted" if value else "restored"
    if key == "text":
        words = " ".join(value.split())
        return f"text “{words[:120]}{'…' if len(words) > 120 else ''}”"
    if key in ("status", "kind"):
        return f"{key} {value or 'cleared'}"
    if key == "definition" and value:
        return f"defined as {value['name']}, bits {bit_range(value['lsb'], value['width'])}"
    return f"{_CHANGE_WORDS.get(key, key)} changed"


def _run_facts(run: Run) -> Iterator[tuple[str, str]]:
    yield "Source", run.source_label
    yield "Target", "" if run.target == run.source else run.target
    yield "Result", f"{run.status}: {run.message}" if run.message else run.status
    if run.seconds is not None:
        yield "Time", f"{run.seconds * 1000:.3f} ms on the {run.source_label}"
    if run.engine_seconds is not None:
        yield "Engine time", f"{run.engine_seconds * 1000:.3f} ms"
    yield "Driver", run.driver
    yield "Bound", "as libane would" if run.bind == "libane" else ""
    yield from (("Stamped", stamp) for stamp in run.stamped)
    yield from (("Edit", edit) for edit in run.edits)
    yield from (("Input", f"{name} = {spec}") for name, spec in run.input_specs.items())
    for output in run.outputs:
        shape = "×".join(map(str, output.shape))
        yield "Output", f"{output.name} (slot {output.slot}), {shape}, {output.written:,} elements written"
