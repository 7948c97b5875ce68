"""Runs the fuzzers under a cap on memory and time. Inputs that fail are saved in fuzz/found/."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from fuzz import helper, targets

_HELPER = "helper"  # the C helper's framing, under libFuzzer
_FOUND = Path(__file__).parent / "found"
_MEMORY_MIB, _SECONDS_AN_INPUT, _SECONDS_A_ROUND = 2048, 20, 150


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*targets.NAMES, _HELPER]))
@click.option("--seconds", default=60, show_default=True, help="For each fuzzer.")
@click.option("--corpus", type=click.Path(path_type=Path), hidden=True)
def main(names: tuple[str, ...], seconds: int, corpus: Path | None) -> None:
    """Fuzz these parsers, or all. The status is 1 if one fails."""
    if corpus:
        _fuzz(names[0], seconds, corpus)
    failed = []
    if (not names or _HELPER in names) and helper.fuzz(seconds):
        failed.append(_HELPER)
    for name in [name for name in names or targets.NAMES if name != _HELPER]:
        if not _passes(name, seconds):
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}; the inputs are in {_FOUND}" if failed else 0)


def _passes(name: str, seconds: int) -> bool:
    """In rounds that share their inputs, since atheris leaks the result of every comparison of arrays."""
    with tempfile.TemporaryDirectory() as folder:  # libFuzzer ends its process, so the parent tidies up
        command = [sys.executable, "-m", "fuzz", name, f"--corpus={folder}/corpus"]
        environment = os.environ | {"ANEWB_HOME": folder, "TMPDIR": folder}
        rounds = (min(left, _SECONDS_A_ROUND) for left in range(seconds, 0, -_SECONDS_A_ROUND))
        return not any(subprocess.call([*command, f"--seconds={each}"], env=environment) for each in rounds)


def _fuzz(name: str, seconds: int, corpus: Path) -> None:
    corpus.mkdir(exist_ok=True)
    _FOUND.mkdir(exist_ok=True)
    flags = [
        f"-max_total_time={seconds}",
        f"-rss_limit_mb={_MEMORY_MIB}",
        f"-timeout={_SECONDS_AN_INPUT}",
        f"-artifact_prefix={_FOUND}/{name}-",
        "-verbosity=0",
        "-print_final_stats=1",
    ]
    try:
        import atheris
    except ImportError:
        sys.exit("atheris is missing: use `uv run --group fuzz python -m fuzz`, on x86-64 Linux")
    with atheris.instrument_imports(include=["decoders", "captures", "workbench", "plugins"]):
        target = targets.load(name)
        for index, seed in enumerate(target.seeds()):
            (corpus / str(index)).write_bytes(seed)
            targets.survive(target, seed)  # so that what a parser imports late is instrumented too
    atheris.Setup([sys.argv[0], *flags, str(corpus)], lambda data: targets.survive(target, data))
    atheris.Fuzz()


main()
