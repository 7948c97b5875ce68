"""Which submits and tasks the virtual ANE has been told to fail."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from decoders.assignments import field_or_register
from decoders.errors import WorkbenchError
from decoders.fields.field import Field, RegisterKey
from decoders.fields.table import builtin_table
from decoders.fields.values import parse_integer, parse_value
from decoders.tasks.chain import Chain, Flags
from workbench.replay.virtual.behaviour import Behaviour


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
        named = field_or_register(builtin_table(), "H13", name)
        if isinstance(named, Field):
            return cls(named.register_key, named.mask, named.insert(0, parse_value(named, value)))
        word = parse_integer(value)
        if word is None or not 0 <= word < 1 << 32:
            raise WorkbenchError(f"{name} takes a 32-bit number, not {value!r}")
        return cls(named.key, 0xFFFFFFFF, word)

    def tasks(self, chain: Chain) -> Flags:
        words, written = chain.column(self.register)
        return written & (words & np.uint32(self.mask) == self.bits)


class PlantedFault:
    """Raises WorkbenchError for a condition that cannot be read."""

    def __init__(self, behaviour: Behaviour) -> None:
        self._told = behaviour
        self._conditions = [[Trigger.parse(part) for part in text.split("&")] for text in behaviour.when]

    def failing_tasks(self, submit: int, chain: Chain) -> list[int]:
        told = self._told
        if not (told.fail or told.submit or told.task or told.when):
            return []
        if told.submit and submit not in told.submit:
            return []
        failing = np.isin(np.arange(len(chain)), told.task) if told.task else np.ones(len(chain), bool)
        if self._conditions:
            failing &= np.any([_completing(triggers, chain) for triggers in self._conditions], axis=0)
        return np.flatnonzero(failing).tolist()


def _completing(triggers: list[Trigger], chain: Chain) -> Flags:
    """The tasks that meet one of the triggers, once they and the tasks before them have met all."""
    met = np.array([trigger.tasks(chain) for trigger in triggers])
    return np.logical_and(met.any(axis=0), np.logical_or.accumulate(met, axis=1).all(axis=0))
