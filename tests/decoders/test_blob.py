import mmap
import re
from pathlib import Path

import pytest

from decoders.blob import Blob

SIZE = 64 << 20


def resident_file_bytes():
    return 1024 * int(re.search(r"RssFile:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def read_through(blob):
    for start in range(0, len(blob), 1 << 22):
        blob.read(start, 1 << 22)


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux")
@pytest.mark.parametrize("pass_over", [Blob.sha256, read_through])
def test_a_pass_over_a_mapped_file_does_not_leave_it_resident(tmp_path, pass_over):
    with (tmp_path / "weights").open("w+b") as stream:
        stream.truncate(SIZE)
        blob = Blob(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    before = resident_file_bytes()
    pass_over(blob)
    assert resident_file_bytes() - before < SIZE // 4


def test_a_private_map_keeps_its_bytes():
    memory = mmap.mmap(-1, 1 << 21, flags=mmap.MAP_PRIVATE)
    memory[:4] = b"kept"
    read_through(Blob(memory))
    assert memory[:4] == b"kept"
