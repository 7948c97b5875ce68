"""The Sweep pane and its actions, and a notice of any sweep that a crash cut short."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from workbench.replay.series import sweeps_folder
from workbench.ui.features.replay.series import announce_crashes

if TYPE_CHECKING:
    from workbench.ui.features.sweep.pane import SweepPane
    from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    def build() -> SweepPane:
        from workbench.ui.features.sweep.pane import SweepPane

        return SweepPane(context)

    dock = context.add_pane(
        "sweep",
        "Sweep",
        build,
        tip="Replay once for each bit of a register or value of a field",
        order=60,
        shown=False,
        menu="Tools",
    )

    def has_register() -> bool:
        place = context.selection.current
        return place.program_document is not None and place.task is not None and place.register is not None

    context.add_action(
        "sweep.setup",
        "Sweep This Register…",
        lambda: dock.present(focus=True),
        menu="Replay",
        tip="Set up a sweep of the selected register or field",
        group=60,
        enabled=has_register,
        context_menu=True,
    )

    def add(name: str, text: str, run: Callable[[], None], can: Callable[[], bool], tip: str) -> None:
        context.add_action(
            f"sweep.{name}", text, run, menu="Replay", tip=tip, group=60, enabled=lambda: dock.built and can()
        )

    show, pane = dock.present, dock.content
    tip = "Run the sweep that the Sweep pane shows, or resume it"
    add("start", "Start Sweep", lambda: show().start(), lambda: pane().can_start(), tip)
    tip = "Stop after keeping the outcomes so far; starting again resumes"
    add("stop", "Stop Sweep", lambda: show().stop(), lambda: pane().can_stop(), tip)
    tip = "Keep the outcomes as a finding that cites the sweep"
    add("accept", "Add Sweep to Notebook", lambda: show().accept(), lambda: pane().can_accept(), tip)
    tip = "Name the selected unnamed bits, with the sweep as evidence"
    add("define", "Define Field from Sweep…", lambda: show().define(), lambda: pane().can_define(), tip)

    context.started.connect(
        lambda: announce_crashes(context, sweeps_folder(), "", "Show Sweep", dock.present)
    )
