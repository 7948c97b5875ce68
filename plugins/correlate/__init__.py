"""Finds the register bits that follow what was varied across a set of programs."""

from workbench.plugin_api import Registry


def register(api: Registry) -> None:
    api.require(1)
    api.add_command("correlate", "Find the bits that follow what was varied.", ".command:command")
    api.add_pane(
        "correlate",
        "Correlate",
        "Label programs with what was varied, and find the bits that follow each parameter",
        ".pane:CorrelatePane",
    )
