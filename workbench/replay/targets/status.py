"""What the helper found on a machine."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from workbench.replay.job import Source

BASE_M1 = "apple,t8103-ane"
M1_FAMILY = (BASE_M1, "apple,t6000-ane", "apple,t6001-ane", "apple,t6002-ane")

VIRTUAL_MARK = "virtual: ANE Workbench's software model"
"""In the virtual ANE's description of itself, which is how any client can tell it from silicon."""


@dataclass(frozen=True)
class DeviceStatus:
    facts: Mapping[str, str]

    @property
    def source(self) -> Source:
        virtual = "virtual" in self.facts or VIRTUAL_MARK in self.facts.get("description", "")
        return Source.VIRTUAL if virtual else Source.HARDWARE

    @property
    def identity(self) -> str:
        """The same for one device under any of its target's names."""
        parts = [self.facts.get(key) for key in ("virtual", "machine", "host")]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]

    @property
    def abi(self) -> int | None:
        """None if no ANE could be opened."""
        return self._number("abi")

    @property
    def driver(self) -> str | None:
        if self.abi is None:
            return None
        version = self.facts.get("version")
        return f"ABI {self.abi}, version {version}" if version else f"ABI {self.abi}"

    @property
    def engine_seconds(self) -> float | None:
        nanoseconds = self._number("engine_ns")
        return None if nanoseconds is None else nanoseconds / 1e9

    @property
    def is_base_m1(self) -> bool:
        return self.facts.get("compatible", BASE_M1) == BASE_M1

    @property
    def can_reset(self) -> bool:
        """Before 0.5.8, closing the device clears `wedged` without recovering, so `reset` does nothing."""
        release = tuple(int(part) for part in re.findall(r"[0-9]{1,9}", self.facts.get("version", ""))[:3])
        return self.abi == 1 and (release >= (0, 5, 8) or self.source is Source.VIRTUAL)

    @property
    def wedged(self) -> bool:
        return self.facts.get("wedged") == "1"

    def _number(self, key: str) -> int | None:
        text = self.facts.get(key, "")
        return int(text) if text.isdecimal() and len(text) < 20 else None
