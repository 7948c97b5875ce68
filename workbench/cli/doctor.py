"""`anewb doctor`."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import click
from click.exceptions import Exit

from workbench.cli.columns import columns
from workbench.cli.common import echo, json_option, print_json, project_option, terminal_progress
from workbench.machines.checks import Check

_USUAL_MAC = "(unnamed)"


@click.command()
@click.option(
    "--target",
    "spec",
    metavar="T",
    help="local (the default), ssh://HOST, virtual or a saved target.",
)
@click.option("--helper", default="", metavar="PATH", help="A prebuilt helper on the target.")
@click.option(
    "--mac",
    is_flag=False,
    flag_value=_USUAL_MAC,
    metavar="[MAC]",
    help="Test a Mac, named as for `compile`: compile a tiny layer there, and replay it against NumPy.",
)
@json_option
@project_option
def command(spec: str | None, helper: str, mac: str | None, as_json: bool, project: Path | None) -> None:
    """Test a replay target or a Mac, and say how to fix the first thing that is wrong.

    For a target, the last check runs a known-good program on the device and compares its output.
    """
    if mac is None:
        from workbench.workflows.targets import LOCAL, examine, open_target

        with closing(open_target(LOCAL if spec is None else spec, project, helper=helper)) as target:
            name, checks = target.name, examine(target, terminal_progress(f"Testing {target.name}"))
    else:
        from workbench.workflows.compiling import default_mac
        from workbench.workflows.mac_doctor import examine_mac

        name = (spec or default_mac()) if mac == _USUAL_MAC else mac
        checks = examine_mac(name, project, terminal_progress(f"Testing {name}"))
    _report(name, checks, as_json)
    raise Exit(0 if checks[-1].ok else 2)


def _report(name: str, checks: list[Check], as_json: bool) -> None:
    last = checks[-1]
    verdict = f"{name} is ready" if last.ok else f"{name} cannot be used: {last.detail}"
    if as_json:
        failure = {} if last.ok else {"error": verdict}
        print_json({"target": name, "ok": last.ok, "checks": [asdict(check) for check in checks], **failure})
    else:
        rows = []
        for check in checks:
            first, *later = check.detail.split("\n")
            rows += [("ok  " if check.ok else "FAIL", check.name, first), *(("", "", line) for line in later)]
        for line in columns(rows):
            echo(line)
        echo(f"\n{verdict}." if last.ok else f"\nFix: {last.fix}")
