"""The engine's part: fetching a chain as the hardware would, and handing it to the software model."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from captures.recording.records import SubmitSizes
from decoders.blob import round_up
from decoders.containers.bare import WEIGHTS_ALIGNMENT
from decoders.errors import WorkbenchError
from decoders.fields.field import RegisterKey
from decoders.fields.table import builtin_table
from decoders.fields.values import parse_integer, parse_value
from decoders.meaning.streams import COMMANDS_SLOT, WEIGHTS_SLOT
from decoders.meaning.task import Meanings
from decoders.tasks.chain import Chain
from decoders.tasks.framing import first_task_size, walk
from workbench.replay.model import BadAccess, Hang, run_chain
from workbench.replay.virtual.behaviour import Behaviour, Failure


class EngineStopped(Exception):
    """A chain did not finish. `failure` is None where the model cannot say what the hardware would do."""

    def __init__(self, failure: Failure | None, reason: str) -> None:
        super().__init__(reason)
        self.failure = failure


@dataclass(frozen=True)
class Trigger:
    """Some bits of a register having a value."""

    register: RegisterKey
    mask: int
    bits: int

    @classmethod
    def parse(cls, text: str) -> Trigger:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise WorkbenchError(f"{text!r} is no condition: write FIELD=VALUE or REGISTER=WORD")
        table = builtin_table()
        if RegisterKey.parse(name) is None:
            field = table.find(name)
            return cls(field.register_key, field.mask, field.insert(0, parse_value(field, value)))
        word = parse_integer(value)
        if word is None or not 0 <= word < 1 << 32:
            raise WorkbenchError(f"{name} takes a 32-bit number, not {value!r}")
        return cls(table.find_register(name).key, 0xFFFFFFFF, word)

    def matches(self, chain: Chain) -> bool:
        words, written = chain.column(self.register)
        return bool((written & (words & np.uint32(self.mask) == self.bits)).any())


class Engine:
    def __init__(self, behaviour: Behaviour) -> None:
        self._behaviour = behaviour
        self._triggers = [Trigger.parse(text) for text in behaviour.when]
        self._numbers = itertools.count()
        self._garbling = False

    def run(self, sizes: SubmitSizes, bootstrap: memoryview, bound: Mapping[int, memoryview]) -> None:
        number = next(self._numbers)
        commands = bound[COMMANDS_SLOT]
        memory = {**bound, WEIGHTS_SLOT: commands[round_up(sizes.tsk_size, WEIGHTS_ALIGNMENT) :]}
        try:
            chain = _fetch(sizes, bootstrap, commands)
            self._fail_if_told(number, chain)
            run_chain(chain, memory)
        except Hang as error:
            raise EngineStopped(Failure.TIMEOUT, str(error)) from error
        except BadAccess as error:
            raise EngineStopped(Failure.FAULT, str(error)) from error
        except WorkbenchError as error:
            raise EngineStopped(None, str(error)) from error
        if self._garbling:
            written = {meaning.result.slot for _, meaning in Meanings(chain).distinct()}
            for slot in (slot for slot in bound if slot in written):
                np.frombuffer(bound[slot], "<u2")[:] ^= 0x200  # the top bit of each fp16 fraction

    def _fail_if_told(self, number: int, chain: Chain) -> None:
        told = self._behaviour
        if self._garbling or not (told.fail or told.submit or told.when):
            return
        if told.submit and number not in told.submit:
            return
        if self._triggers and not any(trigger.matches(chain) for trigger in self._triggers):
            return
        self._garbling = told.fail is Failure.GARBLE
        raise EngineStopped(told.fail or Failure.TIMEOUT, f"the virtual ANE was told to fail submit {number}")


def _fetch(sizes: SubmitSizes, bootstrap: memoryview, commands: memoryview) -> Chain:
    """The first task comes from the bootstrap buffer, and the others from slot 0."""
    first = bytes(bootstrap[: sizes.td_size])
    size = first_task_size(first)
    if size and size < len(first) and not any(first[size : size + 4]):
        reason = (
            f"td_size is {sizes.td_size:#x}, which runs past the first task's {size:#x} bytes into padding"
        )
        raise EngineStopped(Failure.TIMEOUT, reason)
    chain = walk(first + commands[len(first) : sizes.tsk_size], first_size=sizes.td_size)
    if len(chain) > sizes.td_count:
        count = sizes.td_count
        faults = (problem for problem in chain.problems if problem.offset < chain.offsets[count])
        chain = replace(
            chain, offsets=chain.offsets[:count], layout_ids=chain.layout_ids[:count], problems=(*faults,)
        )
    if chain.problems:
        raise EngineStopped(Failure.TIMEOUT, f"the chain is broken {chain.problems[0]}")
    if len(chain) < sizes.td_count:
        raise EngineStopped(
            Failure.TIMEOUT, f"td_count is {sizes.td_count}, but the chain ends after {len(chain)}"
        )
    return chain
