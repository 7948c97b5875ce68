"""A capture is what it was when it was opened."""

import os
import tempfile

import pytest

from captures import opened_file
from captures.source import CaptureBytes
from decoders.errors import WorkbenchError

CONTENT = bytes(range(256)) * 100


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "capture").write_bytes(CONTENT)
    os.utime(path, (1, 1))
    return path


def no_room(**_):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize("copy", ["small", "large", "large, with the disks full"])
@pytest.mark.parametrize("later", [b"", CONTENT[::-1]])
def test_what_was_read_whole_never_changes(path, monkeypatch, copy, later):
    if copy != "small":
        monkeypatch.setattr(opened_file, "MAPPED_FROM_BYTES", 1)
    if "full" in copy:
        monkeypatch.setattr(tempfile, "TemporaryFile", no_room)
    source = CaptureBytes.from_path(path)
    data = source.data()
    path.write_bytes(later)
    assert data[:] == b"".join(source.stored_chunks(1000)) == CONTENT


def test_a_sparse_file_is_copied_with_its_holes(path, monkeypatch):
    monkeypatch.setattr(opened_file, "MAPPED_FROM_BYTES", 1)
    with path.open("r+b") as file:
        file.seek(1 << 20)
        file.write(b"island")
        file.truncate(2 << 20)
    assert CaptureBytes.from_path(path).data()[:] == path.read_bytes()


@pytest.mark.parametrize("later", [b"", CONTENT[:100], CONTENT[::-1], CONTENT[::-1] * 2])
@pytest.mark.parametrize("read", [CaptureBytes.data, lambda source: list(source.chunks())])
def test_a_file_that_changes_while_it_is_read_is_refused(path, later, read):
    source = CaptureBytes.from_path(path)
    path.write_bytes(later)
    with pytest.raises(WorkbenchError, match="capture has changed since it was opened"):
        read(source)


def test_what_is_appended_is_no_part_of_it(path):
    source = CaptureBytes.from_path(path)
    with path.open("ab") as file:
        file.write(b"one more line\n")
    assert b"".join(source.chunks()) == CONTENT
