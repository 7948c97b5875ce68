"""The Bisect pane and its actions, and a notice of any bisection that a crash cut short."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.replay.series import bisections_folder
from workbench.ui.features.compare.install import COMPARISON_TAB
from workbench.ui.features.compare.operand import ComparedProgram
from workbench.ui.features.replay.series import announce_crashes

if TYPE_CHECKING:
    from workbench.ui.features.bisect.pane import BisectPane
    from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    def build() -> BisectPane:
        from workbench.ui.features.bisect.pane import BisectPane

        return BisectPane(context)

    tip = "Find the task or the change that makes a program hang or go wrong"
    dock = context.add_pane("bisect", "Bisect", build, tip=tip, order=61, shown=False, menu="Tools")

    def is_running() -> bool:
        return dock.built and dock.content().is_running

    def compared() -> tuple[ComparedProgram, ComparedProgram] | None:
        front = context.tabs.front(COMPARISON_TAB)
        return front.operands if front and front.operands[0] != front.operands[1] else None

    def bisect_chain() -> None:
        if document := context.program_document:
            dock.present().start(ComparedProgram(document))

    def bisect_changes() -> None:
        if operands := compared():
            dock.present().start(*operands)

    context.add_action(
        "bisect.chain",
        "Bisect the Chain",
        bisect_chain,
        menu="Replay",
        group=65,
        tip="Find the first task that hangs the picked target, or differs there from the model",
        enabled=lambda: context.program_document and not is_running(),
    )
    context.add_action(
        "bisect.changes",
        "Bisect the Changes",
        bisect_changes,
        menu="Replay",
        group=65,
        icon="play",
        tip="Find which changes make the good program, on the left, go wrong as the one on the right does",
        enabled=lambda: compared() and not is_running(),
    )
    context.add_action(
        "bisect.stop",
        "Stop Bisection",
        lambda: dock.content().stop(),
        menu="Replay",
        group=65,
        tip="Stop after keeping the steps so far; starting again resumes",
        enabled=is_running,
    )
    context.add_action(
        "bisect.accept",
        "Add Bisection to Notebook",
        lambda: dock.content().accept(),
        menu="Replay",
        group=65,
        tip="Keep the answer as a finding that cites the bisection",
        enabled=lambda: dock.built and dock.content().can_accept,
    )
    advice = "Start it again, with the same inputs and target, to resume it."
    context.started.connect(
        lambda: announce_crashes(context, bisections_folder(), advice, "Show", dock.present)
    )
