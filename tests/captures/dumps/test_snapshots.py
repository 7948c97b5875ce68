import struct
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captures.load import load
from decoders.errors import WorkbenchError
from tests.captures.dumps.printers import WAYS_OF_SAVING, poll, read

MANAGER, QUEUES = 0x26BC24000, 0x26BC25000


def words(**values):
    """128 bytes of zeros but for some words, as in `words(w2=0x405)`."""
    return struct.pack("<32I", *(values.get(f"w{index}", 0) for index in range(32)))


def state(snapshots, index):
    values, known = snapshots.state(index)
    addresses = snapshots.space.addresses(np.flatnonzero(known))
    return dict(zip(addresses.tolist(), values[known].tolist(), strict=True))


def news(snapshots, index):
    return [(word.name or word.address, before, after) for word, before, after in snapshots.news(index)]


LOG = (
    poll(MANAGER, words(w3=0x2000))
    + poll(QUEUES, words(), name="")
    + poll(MANAGER, words(w2=0x405, w3=0x3000), words(w3=0x2000))
    + poll(QUEUES, words(w4=1), words(), name="")
    + poll(QUEUES, words(w4=1, w8=0x4000), words(w4=1), name="")
)


@pytest.mark.parametrize("way", WAYS_OF_SAVING)
def test_polls_of_two_ranges_however_they_are_saved(way):
    snapshots = read(WAYS_OF_SAVING[way](LOG))
    assert [news(snapshots, index) for index in range(len(snapshots.polls))] == [
        [("TQ_EN", None, 0x2000)],
        [("REQ_PUSH", 0, 0x405), ("TQ_EN", 0x2000, 0x3000), ("PRTY[0]", 0, 1)],
        [("BAR1[0,0]", 0, 0x4000)],
    ]
    assert len(state(snapshots, 0)) == 64
    assert state(snapshots, 2)[MANAGER + 8] == 0x405


@given(
    st.lists(
        st.dictionaries(st.sampled_from([f"w{n}" for n in range(32)]), st.integers(0, 2**32 - 1)), min_size=1
    )
)
def test_every_poll_gives_its_whole_state(contents):
    states = [words(**content) for content in contents]
    states = [states[0], *(new for old, new in pairwise(states) if new != old)]
    snapshots = read("".join(poll(MANAGER, new, old) for old, new in pairwise([None, *states])))
    assert [snapshots.state(index)[0].tobytes() for index in range(len(snapshots.polls))] == states


def test_a_word_is_unknown_until_it_is_printed():
    snapshots = read(poll(MANAGER, words(w2=1), words()) + poll(MANAGER, words(w2=1, w21=1), words(w2=1)))
    assert MANAGER + 0x54 not in state(snapshots, 0)
    assert news(snapshots, 1) == [("TM_STATUS", None, 1)]


def test_a_lost_range_is_unknown_until_it_is_read_again():
    lost = f"# Lost: engine ({MANAGER:#x}..{MANAGER + 127:#x})\n"
    snapshots = read(poll(MANAGER, words(w2=1)) + lost + poll(MANAGER, words(w2=2)))
    assert [state(snapshots, index).get(MANAGER + 8) for index in range(3)] == [1, None, 2]
    assert [problem.severity for problem in snapshots.problems] == ["warning"]


def test_polls_with_no_headings():
    first = words(**{f"w{index}": index for index in range(32)})
    second = first[:-4] + b"\xff" * 4
    snapshots = read(
        poll(0x26BD00000, first, heading=False) + poll(0x26BD00000, second, first, heading=False)
    )
    assert news(snapshots, 1) == [(0x26BD0007C, 31, 0xFFFFFFFF)]


def test_dump_regs():
    line = "0x26bc24000+{:06x} {} = {:#x} ()\n".format
    snapshots = read(line(8, "REQ_PUSH", 0) + line(0x54, "TM_STATUS", 1) + line(8, "REQ_PUSH", 0x405))
    assert state(snapshots, 1) == {MANAGER + 8: 0x405, MANAGER + 0x54: 1}


def test_task_registers_are_named_in_the_engine():
    snapshots = read(poll(0x285C08000, words(w0=0x10001)) + poll(0x285C08800, words(w0=0x80004)))
    assert [name for name, _, _ in news(snapshots, 0)] == ["Common.InDim (copy)", "PE.Cfg"]


def test_a_given_base_names_the_words():
    assert news(read(poll(0x301C24000, words(w2=5)), base=0x300000000), 0) == [("REQ_PUSH", None, 5)]


def test_one_poll_of_a_task_is_a_program(task):
    assert read(poll(0x800000000, task + bytes(-len(task) % 32))).chain[0].data == task


def test_a_poll_that_is_not_there():
    with pytest.raises(WorkbenchError, match="has no poll 3"):
        read(LOG).state(3)


def test_json_and_text():
    snapshots = read(LOG)
    assert snapshots.summary()["snapshots"][1]["words"][0] == {
        "address": "0x26bc24008",
        "register": "REQ_PUSH",
        "before": "0x0",
        "value": "0x405",
    }
    assert any("REQ_PUSH" in line and "0x0 → 0x405 (PRIORITY=5, QID=4)" in line for line in snapshots.lines())


@pytest.mark.parametrize("most, last", [(32, "0x1010101"), (31, "… and 1 more")])
def test_a_long_poll_is_listed_in_part(monkeypatch, most, last):
    monkeypatch.setattr("captures.dumps.snapshots.MOST_WORDS_LISTED", most)
    snapshots = read(poll(0x26BD00000, b"\1" * 128))
    (listed,) = snapshots.summary()["snapshots"]
    assert (listed["word_count"], len(listed["words"])) == (32, most)
    assert list(snapshots.lines())[-1].endswith(last)


def test_corpus_polls(corpus):
    submit = load(corpus / "traces/synthetic-m1n1-regmonitor-tm-tq.txt")
    assert (len(submit.polls), len(state(submit, 0)), set(state(submit, 0).values())) == (2, 2048, {0})
    assert ("REQ_INFO", 0, 0x9C0001) in news(submit, 1)
    cache = load(corpus / "traces/real-ane-l2-regmonitor-1.txt")
    assert (len(state(cache, 0)), state(cache, 0)[0x26BD00400]) == (128, 0x3E8B3E8B)
