"""The engine's part: fetching a chain as the hardware would, and handing it to the software model."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping

import numpy as np

from captures.recording.records import SubmitSizes
from decoders.blob import round_up
from decoders.containers.bare import WEIGHTS_ALIGNMENT
from decoders.errors import WorkbenchError
from decoders.meaning.streams import COMMANDS_SLOT, QUEUE_NID, WEIGHTS_SLOT
from decoders.meaning.task import Meanings
from decoders.tasks.chain import Chain
from decoders.tasks.finish_event import finish_corrections
from decoders.tasks.framing import walk
from decoders.tasks.layout import header_field
from workbench.replay.job import KNOWN_GOOD_MARK, KNOWN_GOOD_MARK_AT
from workbench.replay.model import BadAccess, Hang, run_chain
from workbench.replay.virtual.behaviour import Behaviour, Failure
from workbench.replay.virtual.planting import PlantedFault


class EngineStopped(Exception):
    """A chain did not finish. `failure` is None where the model cannot say what the hardware would do."""

    def __init__(self, failure: Failure | None, reason: str) -> None:
        super().__init__(reason)
        self.failure = failure


class VirtualEngine:
    def __init__(self, behaviour: Behaviour, warn: Callable[[str], None]) -> None:
        self._behaviour, self._warn = behaviour, warn
        self._planted = PlantedFault(behaviour)
        self._numbers = itertools.count()
        self._garbling = False

    def run(self, sizes: SubmitSizes, bootstrap: memoryview, bound: Mapping[int, memoryview]) -> None:
        number = next(self._numbers)
        commands = bound[COMMANDS_SLOT]
        memory = {**bound, WEIGHTS_SLOT: commands[round_up(sizes.tsk_size, WEIGHTS_ALIGNMENT) :]}
        try:
            chain = _fetch(sizes, bootstrap, commands)
            wrong = set() if self._is_spared(bound) else set(self._fail_if_told(number, chain))
            run_chain(chain, memory, alter=lambda task, result: _spoiled(result) if task in wrong else result)
            self._await_finish_event(chain)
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

    def _is_spared(self, bound: Mapping[int, memoryview]) -> bool:
        """A fault that is planted in a task or a value is a program's, so the known-good check passes."""
        in_a_program = bool(self._behaviour.task or self._behaviour.when)
        return in_a_program and any(
            buffer[KNOWN_GOOD_MARK_AT] == KNOWN_GOOD_MARK for buffer in bound.values()
        )

    def _fail_if_told(self, number: int, chain: Chain) -> list[int]:
        """Returns the tasks that are to compute wrongly."""
        failing = [] if self._garbling else self._planted.failing_tasks(number, chain)
        failure = self._behaviour.fail or Failure.TIMEOUT
        if not failing or failure is Failure.WRONG:
            return failing
        self._garbling = failure is Failure.GARBLE
        raise EngineStopped(failure, f"the virtual ANE was told to fail submit {number}")

    def _await_finish_event(self, chain: Chain) -> None:
        """Only ABI 1 waits for it. The original driver polls until the engine is idle."""
        faults = _finish_faults(chain) if self._behaviour.abi == 1 else []
        if not faults:
            return
        reason = f"the chain raises no finish event ({'; '.join(faults)})"
        if self._behaviour.strict:
            raise EngineStopped(Failure.TIMEOUT, reason)
        self._warn(f"{reason}, so the ABI 1 driver would time out; --strict does so too")


def _spoiled(result: np.ndarray) -> np.ndarray:
    """Each value is far from right, zeros too, and by an amount that no later softmax or norm cancels."""
    if result.dtype == np.uint8:
        return result ^ 1
    nudges = 1 + np.arange(result.size).reshape(result.shape) % 3
    return np.where(np.abs(result) < 16, result + nudges, result / 2).astype(np.float16)


def _finish_faults(chain: Chain) -> list[str]:
    faults = [
        f"the last task's {field.full_name} is {chain[-1].value(field):#x}, and should be {value:#x}"
        for field, value in finish_corrections(chain).items()
    ]
    nid, keeps_nid = header_field("H13", "NID"), header_field("H13", "LNID")
    giver = np.flatnonzero(chain.field_column(keeps_nid)[0] == 0).max(initial=0)
    if (value := chain[int(giver)].value(nid)) != QUEUE_NID:
        faults.append(f"task {giver}'s {nid.full_name} is {value:#x}, and should be {QUEUE_NID:#x}")
    return faults


def _fetch(sizes: SubmitSizes, bootstrap: memoryview, commands: memoryview) -> Chain:
    """The first task comes from the bootstrap buffer, and the others from slot 0."""
    first = bytes(bootstrap[: sizes.td_size])
    chain = walk(first + commands[len(first) : sizes.tsk_size], first_size=sizes.td_size)
    chain = chain.first(sizes.td_count)
    if len(chain) and (size := chain[0].size) < sizes.td_size:
        reason = (
            f"td_size is {sizes.td_size:#x}, which runs past the first task's {size:#x} bytes into padding"
        )
        raise EngineStopped(Failure.TIMEOUT, reason)
    if chain.problems:
        raise EngineStopped(Failure.TIMEOUT, f"the chain is broken {chain.problems[0]}")
    if len(chain) < sizes.td_count:
        raise EngineStopped(
            Failure.TIMEOUT, f"td_count is {sizes.td_count}, but the chain ends after {len(chain)}"
        )
    return chain
