"""What the virtual ANE is told to be, and to get wrong."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from decoders.errors import WorkbenchError

ABIS = (0, 1, 2)  # the original driver, its successor, and the M2's
MAX_DELAY_SECONDS = 3600

_REPEATABLE = ("submit", "task", "when")
_SWITCH = dict.fromkeys(("", "1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


class Failure(StrEnum):
    TIMEOUT = "timeout"  # ETIMEDOUT, and the device recovers
    FAULT = "fault"  # EIO; the original driver does not notice faults, and times out
    WEDGE = "wedge"  # ETIMEDOUT, and the device never recovers
    GARBLE = "garble"  # ETIMEDOUT, and later submits succeed with wrong output, as was seen on an M1 Max
    WRONG = "wrong"  # the submit succeeds, but the chosen tasks compute wrongly


class Missing(StrEnum):
    NODE = "node"  # no device-tree node
    MODULE = "module"
    PERMISSION = "permission"


@dataclass(frozen=True)
class Behaviour:
    abi: int = 1
    fail: Failure | None = (
        None  # every submit, unless the next three narrow it; with them, by default a time-out
    )
    submit: tuple[int, ...] = ()  # counted from 0, over all that reach the engine
    task: tuple[int, ...] = ()  # by position in the chain
    when: tuple[str, ...] = ()  # `FIELD=VALUE` or `REGISTER=WORD`, or several joined by `&`; one is enough
    missing: Missing | None = None
    delay: float = 0  # seconds that each submit takes, at least
    strict: bool = False  # ABI 1 times out on a chain that raises no finish event, where it would only warn

    def __post_init__(self) -> None:
        if self.abi not in ABIS:
            raise WorkbenchError(f"the virtual ANE has ABI 0, 1 or 2, not {self.abi}")
        if not 0 <= self.delay <= MAX_DELAY_SECONDS:
            raise WorkbenchError(
                f"the virtual ANE's delay is 0 to {MAX_DELAY_SECONDS} seconds, not {self.delay}"
            )

    @classmethod
    def parse(cls, spec: str) -> Behaviour:
        """From a target such as `virtual:fail=fault,when=PE.Cfg.OpMode=1`."""
        readers: dict[str, Callable[[str], object]] = {
            "abi": int,
            "fail": Failure,
            "submit": int,
            "task": int,
            "when": str,
            "missing": Missing,
            "delay": float,
            "strict": _SWITCH.__getitem__,
        }
        settings: dict[str, Any] = {}
        for setting in filter(None, spec.partition(":")[2].split(",")):
            key, _, text = setting.strip().partition("=")
            try:
                value = readers[key](text)
            except (KeyError, ValueError):
                raise WorkbenchError(
                    f"{spec}: cannot read {setting!r}. The settings are abi=0|1|2, fail={'|'.join(Failure)}, "
                    f"submit=N, task=N, when=FIELD=VALUE, missing={'|'.join(Missing)}, "
                    "delay=SECONDS and strict"
                ) from None
            settings[key] = (*settings.get(key, ()), value) if key in _REPEATABLE else value
        return cls(**settings)
