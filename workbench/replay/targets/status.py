"""What the helper found on a machine."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from workbench.replay.job import Source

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
        text = self.facts.get("abi", "")
        return int(text) if text.isdecimal() and len(text) < 10 else None

    @property
    def wedged(self) -> bool:
        return self.facts.get("wedged") == "1"
