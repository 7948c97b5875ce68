"""Runs the monkey once for each seed, in a process and a home of its own, and says what went wrong."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

# The monkey adds targets and Macs by made-up names. None of them may be reached.
_NO_SSH = "#!/bin/sh\necho 'ssh: the monkey has no network' >&2\nexit 255\n"


@click.command()
@click.option("--seed", "seeds", multiple=True, type=int, default=[1, 2, 3], show_default=True)
@click.option("--steps", default=10_000, show_default=True, help="For each seed.")
@click.option("--files", type=click.Path(exists=True, path_type=Path), help="Also open these folders' files.")
@click.option("--favour", default="", help="A regular expression: actions so named are picked often.")
@click.option("--keep", type=click.Path(path_type=Path), help="Where the logs go; by default a new folder.")
def main(seeds: tuple[int, ...], steps: int, files: Path | None, favour: str, keep: Path | None) -> None:
    """The status is 1 on a crash, a hang, an unexpected error, or Qt being touched by a worker.

    A seed fixes the choices but not the workers' timing, so a fault may take a few runs to come back.
    """
    root = (keep or Path(tempfile.mkdtemp(prefix="monkey"))).absolute()
    more = str(files.absolute()) if files else ""
    failed = [
        seed for seed in seeds if not _passes(root / f"seed{seed}", [str(seed), str(steps), more, favour])
    ]
    sys.exit(f"failed: seeds {failed}; steps.log and errors.log are under {root}" if failed else 0)


def _passes(folder: Path, arguments: list[str]) -> bool:
    shutil.rmtree(folder, ignore_errors=True)
    (ssh := folder / "bin" / "ssh").parent.mkdir(parents=True)
    ssh.write_text(_NO_SSH)
    ssh.chmod(0o755)
    environment = {"QT_QPA_PLATFORM": "offscreen", **os.environ, "ANEWB_HOME": str(folder / "home")}
    environment["PATH"] = f"{ssh.parent}:{os.environ['PATH']}"
    environment.pop("ANEWB_PROJECT", None)
    command = [sys.executable, "-m", "fuzz.window.monkey", str(folder), *arguments]
    with (folder / "errors.log").open("w") as errors:
        status = subprocess.call(command, env=environment, stdin=subprocess.DEVNULL, stderr=errors)
    for bulky in ("files", "saved", "home/cache"):
        shutil.rmtree(folder / bulky, ignore_errors=True)
    log = folder / "steps.log"
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    faults = Counter(line.partition(" FAULT ")[2] for line in lines if " FAULT " in line)
    tracebacks = (folder / "errors.log").read_text(errors="replace").count("Traceback (most recent")
    print(f"{folder.name}: status {status}, {faults.total()} faults, {tracebacks} tracebacks, {lines[-1:]}")
    for fault, count in faults.items():
        print(f"    {count} times: {fault}")
    return not (status or faults or tracebacks)


main()
