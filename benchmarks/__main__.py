"""Runs the benchmarks, each in a process and a home of its own, and prints Markdown tables."""

import importlib
import os
import pkgutil
import subprocess
import sys
import tempfile

import click

import benchmarks

_PREFIX = "bench_"
TOPICS = [
    m.name.removeprefix(_PREFIX)
    for m in pkgutil.iter_modules(benchmarks.__path__)
    if m.name.startswith(_PREFIX)
]


@click.command()
@click.argument("topics", nargs=-1, type=click.Choice(TOPICS))
@click.option("--quick", is_flag=True, help="Use small inputs, to see that they run. Goals are not judged.")
def main(topics: tuple[str, ...], quick: bool) -> None:
    """Run these benchmarks, or all. The status is 1 if one misses its goal."""
    if len(topics) == 1:
        sys.exit(0 if _run(topics[0], quick) or quick else 1)
    command = [sys.executable, "-m", "benchmarks", *["--quick"] * quick]
    statuses = {topic: subprocess.call([*command, topic]) for topic in topics or TOPICS}
    failed = [f"{topic} (status {status})" for topic, status in statuses.items() if status]
    sys.exit(f"failed, or missed a goal: {', '.join(failed)}" if failed else 0)


def _run(topic: str, quick: bool) -> bool:
    with tempfile.TemporaryDirectory() as home:
        os.environ["ANEWB_HOME"] = home
        for name in ("ANEWB_PROJECT", "PYTHONDONTWRITEBYTECODE"):  # start-up is timed as users have it
            os.environ.pop(name, None)
        figures = importlib.import_module(f"benchmarks.{_PREFIX}{topic}").run(quick)
    print(f"### {topic}\n\n| Measured | Result | Baseline | Goal |\n|---|---|---|---|")
    print(*(f"| {' | '.join(figure.cells())} |" for figure in figures), "", sep="\n", flush=True)
    return all(figure.met for figure in figures)


main()
