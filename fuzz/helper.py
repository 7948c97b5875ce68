"""Fuzzes the C helper's framing with libFuzzer and the sanitizers: `python -m fuzz.helper [SECONDS]`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from decoders.blob import Blob
from decoders.meaning.streams import PAGE_BYTES
from workbench.replay import native
from workbench.replay.targets import framing
from workbench.replay.targets.submission import DeviceBuffer, Submission

_HERE = Path(__file__).parent


def seeds() -> list[bytes]:
    buffers = {slot: DeviceBuffer(PAGE_BYTES, Blob(bytes(range(48)))) for slot in (0, 4, 5)}
    job = bytes(framing.job_frame(Submission(40, 1, 40, buffers, frozenset({4}))))
    probe = bytes(framing.probe_frame())
    return [probe, job, probe + job + job]


def run(*flags: str) -> int:
    """Build the fuzzer, run it with libFuzzer's `flags`, and return its status."""
    with tempfile.TemporaryDirectory() as name:
        program, corpus = Path(name, "fuzzer"), Path(name, "corpus")
        sanitizers = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
        sources = ["-I", Path(native.__file__).parent, _HERE / "helper_entry.c"]
        subprocess.run(["clang", "-g", "-O1", *sanitizers, *sources, "-o", program], check=True)
        corpus.mkdir()
        for index, seed in enumerate(seeds()):
            (corpus / str(index)).write_bytes(seed)
        limits = ["-rss_limit_mb=2048", "-timeout=20", "-verbosity=0", "-print_final_stats=1"]
        return subprocess.call([program, *limits, *flags, corpus])


def fuzz(seconds: int) -> int:
    (_HERE / "found").mkdir(exist_ok=True)
    return run(f"-max_total_time={seconds}", f"-artifact_prefix={_HERE / 'found'}/helper-")


if __name__ == "__main__":
    sys.exit(fuzz(int(sys.argv[1]) if sys.argv[1:] else 60))
