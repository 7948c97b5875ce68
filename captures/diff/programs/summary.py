"""A comparison in words: one sentence that leads with the cause, and remarks on the two files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Protocol

from captures.diff.programs.changes import LEFT, RIGHT, Changes, Group
from captures.diff.programs.pairing import Pairing
from decoders.meaning.liveness import Significance
from decoders.meaning.task import meaning_of_task
from decoders.program import Program
from decoders.wording import counted


class Compared(Protocol):
    """What these sentences need of a comparison."""

    @property
    def programs(self) -> tuple[Program, Program]: ...

    @property
    def changes(self) -> Changes: ...

    @property
    def pairing(self) -> Pairing: ...

    @property
    def omissions(self) -> tuple[str, ...]: ...


def summarise(comparison: Compared) -> str:
    changes, pairing = comparison.changes, comparison.pairing
    if not pairing.related:
        sizes = " and ".join(f"{len(program.chain):,}" for program in comparison.programs)
        return f"The programs look unrelated: of their {sizes} tasks, {len(pairing.left):,} could be paired."
    if not changes:
        return "No differences in what was compared." if comparison.omissions else "No differences."
    lead, behaviour = changes.groups[0], changes.counts[Significance.BEHAVIOUR]
    if behaviour:
        if behaviour == len(lead) and (lead.uniform or lead.change.kind != "task"):
            return f"{_cause(lead)}; no other behaviour change."
        more = counted(behaviour - len(lead), "more behaviour change") if behaviour > len(lead) else ""
        return _cause(lead) + (f", and {more}{_new_operation(comparison)}." if more else ".")
    if comparison.programs[LEFT].generation != comparison.programs[RIGHT].generation:
        return _across_generations(comparison)
    if writes := _only_writes(changes):
        return f"No behaviour change and no changed value: {writes}."
    if lead.significance is Significance.IDLE:
        return f"No behaviour change: every difference is idle, such as {_cause(lead, capital=False)}."
    if lead.significance is Significance.UNKNOWN:
        return f"{_cause(lead)}, to unknown effect; no known behaviour change."
    return f"{_cause(lead)}; no {'known ' if changes.counts[Significance.UNKNOWN] else ''}behaviour change."


def tally(counts: Mapping[Significance, int]) -> str:
    """`1 behaviour, 6 layout, 43 idle`."""
    return ", ".join(f"{count:,} {significance}" for significance, count in counts.items() if count)


def caveats_on(comparison: Compared) -> Iterator[str]:
    left, right = comparison.programs
    for program in {id(program): program for program in comparison.programs}.values():
        if program.damaged:
            yield f"{program.name} is damaged, so only its readable tasks were compared."
    if left.generation != right.generation:
        yield f"{left.generation} against {right.generation}: fields are matched by meaning, not by address."
    for generation in dict.fromkeys(program.chain.generation for program in comparison.programs):
        if generation.name != "H13":
            yield f"The reading of {generation.name} is {generation.checked}."
    yield from comparison.omissions


def remarks_on(comparison: Compared) -> Iterator[str]:
    left, right = comparison.programs
    if left.compiler and right.compiler and left.compiler != right.compiler:
        yield f"The compilers differ: {left.compiler} and {right.compiler}."
    if not comparison.changes and left.generation == right.generation:
        pairs = zip(
            left.chain.layout_ids[comparison.pairing.left],
            right.chain.layout_ids[comparison.pairing.right],
            strict=True,
        )
        if any(left.chain.layouts[a].packets != right.chain.layouts[b].packets for a, b in set(pairs)):
            yield "The same values are written by different packets."


def _cause(group: Group, *, capital: bool = True) -> str:
    change = group.change
    if change.kind == "task" and len(group) > 1:
        return f"{len(group):,} tasks are {change.details['action']}, from {change.where} on"
    place = f" in {group.where}" if change.kind != "task" and group.where else ""
    if not group.uniform:
        verb = "differ" if change.name.endswith("s") else "differs"
        return (
            f"{change.name} {verb}{place}" if change.kind == "field" else f"The {change.name} {verb}{place}"
        )
    left, right = change.parts
    if left and right and not left.holds_slot:
        return f"{change.name} {left.brief(change.left)} → {right.brief(change.right)}{place}"
    text = str(change)
    return (text[0].upper() + text[1:] if capital and change.sentence else text) + place


def _new_operation(comparison: Compared) -> str:
    lead = comparison.changes[0]
    if lead.left_task is None or lead.right_task is None:
        return ""
    sides = (comparison.programs[LEFT], lead.left_task), (comparison.programs[RIGHT], lead.right_task)
    before, after = (
        meaning_of_task(program.chain[task], program.generation).operation for program, task in sides
    )
    return f': "{before}" becomes "{after}"' if before != after else ""


def _across_generations(comparison: Compared) -> str:
    left, right = comparison.programs
    groups = [group for group in comparison.changes.groups if group.change.kind == "field"]
    shared, lone = ({g.change.name for g in groups if all(g.change.parts) == both} for both in (True, False))
    return (
        f"No known behaviour change from {left.generation} to {right.generation}: "
        f"{counted(len(shared), 'field')} set differently, and {len(lone):,} on one side only."
    )


def _only_writes(changes: Changes) -> str:
    """If every change is a register that only one side writes, say how many; else ""."""
    if any(group.one_sided is None for group in changes.groups):
        return ""
    phrases = []
    for side, verb in ((LEFT, "no longer written"), (RIGHT, "newly written")):
        parts = (group.change.part for group in changes.groups if group.one_sided == side)
        if keys := sorted({part.key for part in parts if part}):
            places = ", ".join(map(str, keys)) if len(keys) <= 3 else f"from {keys[0]} to {keys[-1]}"
            phrases.append(f"{counted(len(keys), 'register')} {verb} ({places})")
    return " and ".join(phrases)
