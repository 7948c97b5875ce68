"""`anewb check`."""

from dataclasses import asdict
from pathlib import Path

import click

from workbench.cli.common import echo, json_option, print_json
from workbench.cli.program_options import capture_argument
from workbench.cli.replay_options import weights_option
from workbench.cli.show_json import problems_json
from workbench.replay.preflight import blocking, check
from workbench.workflows.experiments import open_subject
from workbench.workflows.opening import ReadOptions


@click.command("check")
@capture_argument
@weights_option
@json_option
def command(file: Path, options: ReadOptions, weights: Path | None, as_json: bool) -> int:
    """Look for what would hang or fault an M1.

    The status is 1 if a finding blocks replay on a device, and 2 if FILE is damaged.
    """
    program = open_subject(file, options, weights).program
    program.require_h13("check")
    findings = check(program, options["progress"])
    if as_json:
        print_json(
            {
                "findings": [asdict(finding) for finding in findings],
                "problems": problems_json(program.problems),
            }
        )
    else:
        for finding in findings:
            echo(f"{program.name}: {finding.severity}: {finding}")
        if not blocking(findings):
            echo(f"{program.name}: nothing blocks it. Only recorded hangs are known, so it may still hang.")
    return 2 if program.damaged else 1 if blocking(findings) else 0
