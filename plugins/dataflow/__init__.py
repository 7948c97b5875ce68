"""Draws where each task's data comes from and goes to."""

from workbench.plugin_api import Registry


def register(api: Registry) -> None:
    api.require(1)
    api.add_command("dataflow", "Say which task feeds which, and draw the graph.", ".command:command")
    api.add_pane(
        "dataflow",
        "Dataflow",
        "Follow the data from task to task through DRAM, scratch and L2",
        ".pane:DataflowPane",
    )
