"""Choosing, saving and testing replay targets in the window."""

from workbench.ui.features.targets.current import CurrentTargets, current_targets

__all__ = ["CurrentTargets", "current_targets"]
