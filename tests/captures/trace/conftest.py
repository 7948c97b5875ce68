import pytest

from captures.load import load_bytes
from captures.reader import LoadOptions
from captures.trace import importer, synthetic


@pytest.fixture
def read():
    """`read(text)` is the trace of a log; `read(accesses)` that of their m1n1 lines."""

    def load(log, **options):
        text = log if isinstance(log, str | bytes) else "".join(synthetic.m1n1_lines(log))
        return load_bytes(
            text.encode() if isinstance(text, str) else text, "test.log", LoadOptions(**options)
        )

    return load


@pytest.fixture
def small_pieces(monkeypatch):
    """Imports go a few lines at a time, so that whatever spans two pieces is tested."""
    monkeypatch.setattr(importer, "PIECE_BYTES", 4000)
    monkeypatch.setattr(importer, "_SMALL_BYTES", 2000)


@pytest.fixture(scope="session")
def driver():
    return load_bytes(synthetic.driver_log().encode(), "driver.log")
