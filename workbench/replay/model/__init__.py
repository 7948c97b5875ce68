"""The software model of the H13 datapath. It computes from registers and weights alone.

What it does not cover, it refuses. docs/replay.md says what that is, and where it differs from the chip.
"""

from workbench.replay.model.machine import BadAccess, Hang, ModelError, NotModelled, run_chain
from workbench.replay.model.target import ModelTarget

__all__ = ["BadAccess", "Hang", "ModelError", "ModelTarget", "NotModelled", "run_chain"]
