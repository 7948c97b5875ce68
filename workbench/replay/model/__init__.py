"""The software model of the datapath. It computes from each task's meaning and its weights alone.

What is in doubt, it refuses. docs/replay.md says what that is, and where the model differs from the chip.
"""

from workbench.replay.model.errors import BadAccess, Hang, ModelError, NotModelled
from workbench.replay.model.machine import run_chain
from workbench.replay.model.target import ModelTarget

__all__ = ["BadAccess", "Hang", "ModelError", "ModelTarget", "NotModelled", "run_chain"]
