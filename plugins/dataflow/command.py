"""`anewb dataflow`."""

from pathlib import Path

import click

from plugins.dataflow.export import to_dot, to_svg
from plugins.dataflow.flow import Flow, named_tasks
from plugins.dataflow.layout import lay_out
from workbench import plugin_api as api


@click.command("dataflow")
@click.argument("file", type=api.FILE)
@click.option("--svg", type=api.OUTPUT, help="Save the graph as a picture.")
@click.option("--layers", "by_layer", is_flag=True, help="In the picture, draw each layer as one box.")
@click.option("--dot", type=api.OUTPUT, help="Save the graph for Graphviz.")
@click.option("--accept", is_flag=True, help="Add the graph to the notebook as a finding.")
@api.read_options
@api.json_option
def command(
    file: Path,
    svg: Path | None,
    by_layer: bool,
    dot: Path | None,
    accept: bool,
    options: api.ReadOptions,
    as_json: bool,
) -> None:
    """Say which task of FILE feeds which, by the last writer of each byte in DRAM, scratch and L2."""
    for path in filter(None, (svg, dot)):  # so that one is not left behind when the other fails
        api.require_writable(path, inputs=[file])
    program = api.read_program(file, options)
    program.require_intact("follow the data of")
    flow = Flow(program, api.terminal_progress("Following the data"))
    result = flow.to_json() if as_json else {}
    if svg:
        progress = api.terminal_progress("Laying out")
        picture = lay_out(flow, progress, api.explain(program, progress).groups if by_layer else [])
        api.write_file(svg, to_svg(flow, picture), inputs=[file])
    if dot:
        api.write_file(dot, to_dot(flow), inputs=[file])
    if accept:
        with api.Notebook(options["project"]) as notebook:
            result["accepted"] = notebook.add_finding(
                flow.finding(), capture=file, submit=options["submit"] or 0, tags=["dataflow"]
            )
    for warning in flow.warnings():
        api.warn(warning)
    if as_json:
        api.print_json(result)
        return
    _print(flow)
    if accept:
        api.echo(f"Added finding #{result['accepted']} to the notebook.")


def _print(flow: Flow) -> None:
    program, rows = flow.program, list[tuple[object, ...]]()
    api.echo(f"{program.name}{' (synthetic)' if program.synthetic else ''}: {flow.summary()}\n")
    for task, meaning in enumerate(program.meanings):
        first, *others = [*map(flow.describe, flow.reads[task])] or [""]
        rows.append((task, meaning.operation, first, program.writes(task)))
        rows += ((None, "", other, "") for other in others)
    api.print_table(("Task", "Operation", "Reads", "Writes"), rows)
    if flow.dataflow.edges:
        api.echo("\nData edges:")
    for task in range(len(flow)):
        if writers := flow.writers(task):
            api.echo(f"  {api.number_list(writers)} → {task}")
    if flow.unused:
        api.echo(f"\nNothing uses the result of {named_tasks(flow.unused)}.")
