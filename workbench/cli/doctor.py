"""`anewb doctor`."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import click
from click.exceptions import Exit

from workbench.cli.common import echo, json_option, print_json, project_option, terminal_progress


@click.command()
@click.option(
    "--target",
    "spec",
    default="local",
    metavar="T",
    help="local (the default), ssh://HOST, virtual or a saved target.",
)
@click.option("--helper", default="", metavar="PATH", help="A prebuilt helper on the target.")
@json_option
@project_option
def command(spec: str, helper: str, as_json: bool, project: Path | None) -> None:
    """Test a replay target, and say how to fix the first thing that is wrong.

    The last check runs a known-good program on the device and compares its output.
    """
    from workbench.workflows.targets import examine, open_target

    with closing(open_target(spec, project, helper=helper)) as target:
        checks = examine(target, terminal_progress(f"Testing {target.name}"))
    last = checks[-1]
    verdict = f"{target.name} is ready" if last.ok else f"{target.name} cannot be used: {last.detail}"
    if as_json:
        failure = {} if last.ok else {"error": verdict}
        print_json(
            {"target": target.name, "ok": last.ok, "checks": [asdict(check) for check in checks], **failure}
        )
    else:
        width = max(len(check.name) for check in checks)
        for check in checks:
            detail = check.detail.replace("\n", "\n" + " " * (width + 8))
            echo(f"{'ok' if check.ok else 'FAIL':4}  {check.name:{width}}  {detail}")
        echo(f"\n{verdict}." if last.ok else f"\nFix: {last.fix}")
    raise Exit(0 if last.ok else 2)
