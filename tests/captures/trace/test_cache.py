import gzip
import os
from itertools import islice

import pytest

from captures.load import load
from captures.reader import LoadOptions
from captures.trace import importer, synthetic
from decoders import limits

TEXT = (
    "# a note\n"
    + "".join(synthetic.ftrace_lines(islice(synthetic.busy_driver(), 1000)))
    + "CPU:1 [LOST 2 EVENTS]\n"
)


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "a b é.log"
    path.write_text(TEXT)
    return path


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def opened(folder, monkeypatch):
    """`opened(path)` gives all that a trace says, and whether it was imported."""
    imports, import_log = [], importer.import_log
    monkeypatch.setattr(
        importer, "import_log", lambda *arguments: imports.append(1) or import_log(*arguments)
    )

    def open_log(path, **options):
        imports.clear()
        trace = load(path, LoadOptions(cache_folder=folder, **options))
        arrays = [trace.value, trace.place, trace.columns.time, trace.columns.line, trace.columns.notes]
        return ([a.tolist() for a in arrays], trace[-1], trace.warnings, "".join(trace.lines.blocks())), bool(
            imports
        )

    return open_log


def test_a_log_is_imported_once(opened, log):
    content, imported = opened(log)
    assert imported
    assert opened(log) == (content, False)
    assert content[3] == TEXT


def test_a_small_archive_of_a_long_log_is_kept_too(opened, log):
    log.write_bytes(gzip.compress(TEXT.encode()))
    assert [opened(log)[1] for _ in range(2)] == [True, False]


def test_the_cache_holds_no_names(opened, log):
    opened(log)
    content, imported = opened(log, base=0xFFFF_9000_0000_0000)
    assert (content[1].name, imported) == (None, False)


def test_a_change_is_noticed_though_size_and_time_are_kept(opened, log):
    opened(log)
    status, place = log.stat(), len(TEXT) // 4
    changed = TEXT[:place] + TEXT[place:].replace("val=0x405", "val=0x305", 1)
    log.write_text(changed)
    os.utime(log, ns=(status.st_atime_ns, status.st_mtime_ns))
    content, imported = opened(log)
    assert (content[3], imported) == (changed, True)


def test_a_cut_or_damaged_entry_is_made_again(opened, log, folder):
    content, _ = opened(log)
    (entry,) = folder.iterdir()
    good = entry.read_bytes()
    flips = [
        good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]
        for at in (0, 13, 40, *range(4096, len(good), 4096))
    ]
    for damaged in [b"", good[:9], good[:100], good[: len(good) // 2], bytes(len(good)), *flips]:
        entry.unlink()
        entry.write_bytes(damaged)
        assert opened(log) == (content, True)
    assert opened(log) == (content, False)


def test_the_cache_is_bounded_and_drops_what_was_used_longest_ago(opened, log, folder, monkeypatch):
    opened(log)
    size = next(folder.iterdir()).stat().st_size
    second, third = log.with_name("2"), log.with_name("3")
    for path in (second, third):
        path.write_text(TEXT)
    monkeypatch.setattr(limits, "MAX_TRACE_CACHE_BYTES", 2 * size)
    assert [opened(path)[1] for path in (second, log, third, log, third, second)] == [
        True,
        False,
        True,
        False,
        False,
        True,
    ]
    assert sum(entry.stat().st_size for entry in folder.iterdir()) == 2 * size
    monkeypatch.setattr(limits, "MAX_TRACE_CACHE_BYTES", size - 1)
    assert [opened(log)[1] for _ in range(2)] == [True, True]


def test_a_cache_that_cannot_be_written_does_no_harm(opened, log, folder):
    folder.write_text("a file is in the way")
    assert opened(log)[0][3] == TEXT
