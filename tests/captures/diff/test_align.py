import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from captures.diff import align as module
from captures.diff.align import align, combine
from decoders.errors import Cancelled

sequences = st.lists(st.integers(0, 5), max_size=60)


def checked(left, right):
    alignment = align(left, right)
    i, j = alignment.pairs()
    assert np.array_equal(np.asarray(left)[i], np.asarray(right)[j])
    assert (np.diff(i) > 0).all() and (np.diff(j) > 0).all()
    gaps = alignment.gaps
    assert (gaps[:, 1] - gaps[:, 0]).sum() + alignment.matched == len(left)
    assert (gaps[:, 3] - gaps[:, 2]).sum() + alignment.matched == len(right)
    return alignment


def edits(alignment):
    gaps = alignment.gaps
    return np.maximum(gaps[:, 1] - gaps[:, 0], gaps[:, 3] - gaps[:, 2]).sum()


def fresh(random, count):
    return random.integers(1, 1 << 62, count)


@given(sequences, sequences)
def test_short_sequences_keep_at_least_what_the_shortest_script_keeps(left, right):
    assert checked(left, right).matched >= max(len(left), len(right)) - Levenshtein.distance(left, right)


@given(sequences, sequences)
def test_the_windowed_walk_is_valid_on_anything(left, right):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"_EXACT_CELLS": 20, "_WINDOWS": (6, 12), "_RUN": 2, "_ANCHOR_SPACING": 4}.items():
            patch.setattr(module, name, value)
        checked(left, right)


def test_a_replacement_among_identical_tokens_stays_in_place():
    right = [7] * 2000
    right[1500] = 8
    right.insert(300, 9)
    gaps = checked([7] * 2000, right).gaps
    assert gaps[:, 2:].tolist() == [[300, 301], [1501, 1502]]
    assert (gaps[:, 1] - gaps[:, 0]).sum() == 1


def test_swapped_neighbours_keep_one():
    assert checked([1, 2, 3, 4], [1, 3, 2, 4]).matched == 3


def test_tokens_use_all_64_bits():
    assert align([1, 2**64 - 1, 2**63 + 1], [1, 2**64 - 2, 2**63 + 1]).gaps.tolist() == [[1, 2, 1, 2]]


@pytest.mark.parametrize("unique_every", [1, 200, None])
@pytest.mark.parametrize("block", [0, 9000])
def test_planted_edits_in_a_long_loop_are_found(unique_every, block):
    random = np.random.default_rng(0)
    left = np.tile(fresh(random, 200), 1000)
    if unique_every:
        left[::unique_every] = fresh(random, len(left) // unique_every)
    right = left.copy()
    right[500::2000] = fresh(random, 100)
    right = np.delete(right, np.arange(1100, len(right), 4000))
    right = np.insert(right, 70_000, fresh(random, block))
    assert edits(checked(left, right)) == edits(checked(right, left)) == 150 + block


def test_one_moved_unique_token_does_not_drag_a_loop_with_it():
    loop = np.tile(np.arange(50), 4000)
    assert edits(checked(np.insert(loop, 10, 99), np.insert(loop, 190_000, 99))) == 2


def test_unrelated_inputs_are_one_gap():
    random = np.random.default_rng(0)
    alignment = checked(random.integers(0, 50, 200_000), random.integers(0, 50, 200_000))
    assert len(alignment.gaps) == 1 and alignment.matched < 5


def test_progress_can_cancel():
    def cancel(done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        align([1, 2], [2, 3], cancel)


def test_combine_tells_rows_apart_and_leaves_its_columns_alone():
    a, b = (column.ravel().astype(np.uint64) for column in np.indices((300, 300)))
    assert len(np.unique(combine(a, b))) == 90_000
    assert a.max() == 299


def test_long_sequences_with_no_token_in_common_need_no_edit_script(monkeypatch):
    monkeypatch.setattr("captures.diff.align.Levenshtein", None)
    assert align(range(20_000), range(20_000, 40_001)).gaps.tolist() == [[0, 20_000, 0, 20_001]]
