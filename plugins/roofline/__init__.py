"""Estimates what a program costs on an M1, and what holds it back."""

from workbench.plugin_api import Registry


def register(api: Registry) -> None:
    api.require(1)
    api.add_command("roofline", "Estimate a program's cost, and what bounds it.", ".command:command")
    api.add_pane(
        "roofline",
        "Roofline",
        "Plot a program against the M1's compute and bandwidth roofs",
        ".pane:RooflinePane",
    )
