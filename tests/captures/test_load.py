import gzip
import mmap
import os
import subprocess
import sys
import threading

import pytest

from captures import opened_file
from captures.load import load, load_bytes
from captures.reader import Reader
from captures.recording import Recording, records
from captures.source import CaptureBytes
from captures.text import clean_chunks, clean_text
from decoders import limits
from decoders.blob import Blob
from decoders.building import samples
from decoders.building.builder import build_hwx
from decoders.errors import DecodeError, LimitError, WorkbenchError

LINE = b"MMIO: W.4 0x26bc24008 = 0x405\n"


def test_a_program_loads_without_the_log_parser(samples):
    code = "import sys, captures.load as l; l.load(sys.argv[1]); sys.exit('polars' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code, samples / "add.hwx"]) == 0


def test_a_large_file_is_mapped_and_a_small_one_copied(samples, monkeypatch):
    path = samples / "add.hwx"
    assert isinstance(CaptureBytes.from_path(path).data(), bytes)
    monkeypatch.setattr(opened_file, "MAPPED_FROM_BYTES", path.stat().st_size)
    assert isinstance(CaptureBytes.from_path(path).data(), mmap.mmap)
    assert bytes(load(path).data) == path.read_bytes()


def test_a_compressed_program_loads():
    assert bytes(load_bytes(gzip.compress(samples.add()), "add.gz").data) == samples.add()


@pytest.mark.parametrize("filler", [b"\0\0", b"\0<", b"<\n"])
def test_weights_that_look_like_text_do_not_make_a_file_text(filler):
    task = load_bytes(samples.add(), "add").chain[0].data
    assert len(load_bytes(build_hwx([task], weights=filler * 40_000), "x").chain) == 1
    recording = records.one_submit(
        {"label": "x\n" * 4000}, records.SubmitSizes(4, 1, 4), {0: Blob(filler * 40_000)}
    )
    assert isinstance(load_bytes(bytes(recording), "x"), Recording)


def test_added_readers_come_first():
    reader = Reader("mine", lambda source: source.head.startswith(b"MMIO"), lambda source, *_: source.text())
    assert load_bytes(LINE, "x", readers=[reader]) == LINE.decode()


def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[gzip.compress(LINE * 5000)])
    writer.start()
    assert len(load(pipe)) == 5000
    writer.join()


def test_what_cannot_be_read_is_named(tmp_path):
    (tmp_path / "empty").touch()
    for name, message in (
        ("absent", "cannot read .*absent"),
        (".", "cannot read"),
        ("empty", "empty is empty"),
    ):
        with pytest.raises(WorkbenchError, match=message):
            load(tmp_path / name)
    with pytest.raises(DecodeError, match="gzip data is damaged"):
        load_bytes(b"\x1f\x8b\x08" + bytes(7) + b"\xff" * 50, "x")


@pytest.mark.parametrize(
    ("limit", "data", "size"),
    [
        ("MAX_LINE_BYTES", LINE + b"x" * 100 + b"\n", 100),
        ("MAX_DECOMPRESSED_BYTES", gzip.compress(LINE * 9), 9 * len(LINE)),
        ("MAX_IN_MEMORY_BYTES", gzip.compress(samples.add()), len(samples.add())),
    ],
    ids=["line", "log", "program"],
)
def test_limits(monkeypatch, limit, data, size):
    monkeypatch.setattr(limits, limit, size)
    assert load_bytes(data, "x").name == "x"
    monkeypatch.setattr(limits, limit, size - 1)
    with pytest.raises(LimitError, match=f"{size - 1:,} bytes"):
        load_bytes(data, "x")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_cleaning_does_not_depend_on_where_chunks_end(encoding):
    data = "\ufeff\x1b]0;title\aé \x1b[31mred\x1b[m\r\r\nx\bb\r\n\r\nc\r\rd".encode(encoding)
    assert clean_text(data) == "é red\nb\n\nc\n\nd"
    for size in range(1, 9):
        chunks = [data[at : at + size] for at in range(0, len(data), size)]
        assert b"".join(clean_chunks(chunks, encoding, "x")).decode() == clean_text(data)
