"""A recorded submit as a program, and an edited one as a recording again."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from captures.recording import records
from captures.recording.submits import RecordedSubmit
from decoders.blob import Blob, round_up
from decoders.errors import DecodeError, Problem
from decoders.meaning.streams import COMMANDS_SLOT, PAGE_BYTES

if TYPE_CHECKING:
    from decoders.program import Container, Contents, Program
    from decoders.tasks.chain import Chain

_NID_BYTE = 2  # libane stamps it into the bootstrap copy alone, so it says nothing about the program


@dataclass(frozen=True)
class _Recorded:
    """Slot 0 is a bare chain. This carries the submit along through every edit of it."""

    chain: Container
    submit: RecordedSubmit
    info: Mapping[str, Any]
    warnings: tuple[Problem, ...]

    def decode(self, data: Blob, name: str, *, earlier: Chain | None = None) -> Program:
        return self._adopt(self.chain.decode(data, name, earlier=earlier))

    def rebuild(self, program: Program, contents: Contents) -> Program:
        return self._adopt(self.chain.rebuild(program, contents))

    def _adopt(self, program: Program) -> Program:
        sizes = {slot: round_up(len(buffer), PAGE_BYTES) for slot, buffer in self.submit.inputs.items()}
        if self.info.get("left_out"):
            sizes = {**program.slot_sizes, **sizes}
        return replace(
            program,
            kind="recording",
            container=replace(self, chain=program.container),
            slot_sizes=sizes,
            problems=(*program.problems, *self.warnings),
            synthetic=self.info.get("synthetic") is True,
        )


def submit_program(
    submit: RecordedSubmit, name: str, info: Mapping[str, Any], faults: Sequence[Problem]
) -> Program:
    """Its `data` is slot 0 as the engine saw it. `faults` are the file's, which lie after this submit."""
    from decoders.containers.bare import BareChain  # slow to import, and every load sniffs for recordings

    data, sizes = submit.before.get(COMMANDS_SLOT), submit.sizes
    if data is None or not (0 < sizes.tsk_size <= len(data) and sizes.td_size and sizes.td_count):
        fault = "slot 0 has no buffer" if data is None else f"its sizes do not fit slot 0's {len(data)} bytes"
        raise DecodeError(
            f"{name}: at {submit.offset:#x}: this submit ({submit.outcome}) holds no task chain: {fault}",
            submit.offset,
        )
    notes = [*_doubts(submit, info), *(f"in the file, {fault}" for fault in faults)]
    if bootstrap := submit.before.get(records.BOOTSTRAP):
        stored = data.read(0, sizes.td_size)
        launched = bytearray(bootstrap.read(0, len(stored)))
        launched[_NID_BYTE : _NID_BYTE + 1] = stored[_NID_BYTE : _NID_BYTE + 1]
        if not stored.startswith(launched):
            data = data.replace(0, launched)
            notes.append(
                "task 0 differs in slot 0 and the bootstrap buffer; the one that runs, the latter, is shown"
            )
    chain = BareChain(first_size=sizes.td_size, count=sizes.td_count, chain_size=sizes.tsk_size)
    warnings = tuple(Problem(0, note, "warning") for note in notes)
    return _Recorded(chain, submit, info, warnings).decode(data, name)


def recorded_submit(program: Program) -> RecordedSubmit | None:
    """The submit that a program, edited or not, came from."""
    return program.container.submit if isinstance(program.container, _Recorded) else None


def recorded_buffers(program: Program) -> Mapping[int, Blob]:
    """What slots 2 and up held before the submit. Empty for a program that is not from a recording."""
    submit = recorded_submit(program)
    return submit.inputs if submit else {}


def saved_form(program: Program) -> Blob:
    """The file to write for any program. A submit becomes a recording with no result."""
    if not isinstance(container := program.container, _Recorded):
        return program.data
    sizes = records.SubmitSizes(len(program.chain.data), len(program.chain), program.chain[0].size)
    if program.damaged:  # an edit broke the links, so the chain no longer tells its own length
        sizes = replace(sizes, td_count=container.submit.sizes.td_count)
    buffers = {COMMANDS_SLOT: program.data, **container.submit.inputs}
    return records.one_submit({**container.info, "edited": True}, sizes, buffers)


def _doubts(submit: RecordedSubmit, info: Mapping[str, Any]) -> Iterator[str]:
    if info.get("left_out"):
        yield "this journal entry leaves out weights or buffers that were too large to keep"
    first_slots: dict[int, int] = {}
    for slot, handle in submit.handles.items():
        if slot != records.BOOTSTRAP and first_slots.setdefault(handle, slot) != slot:
            yield f"slots {first_slots[handle]} and {slot} shared one buffer; a replay gives each a copy"
