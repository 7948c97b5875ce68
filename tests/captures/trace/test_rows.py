"""Folding, rows, changes, register state and plots, each against a plain loop."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captures.load import load_bytes
from captures.trace import columns, overview, synthetic
from captures.trace.bases import mmio_register
from captures.trace.folding import find_loops
from captures.trace.matching import EventQuery, find_matches
from captures.trace.overview import Activity, ValueHistory
from captures.trace.rows import Rows, TraceRow
from captures.trace.synthetic import SyntheticAccess

ACCESSES = st.builds(
    SyntheticAccess, st.booleans(), st.sampled_from([0x1C24054, 0x1C25520]), st.integers(0, 2)
)
REACH = st.sampled_from([0, 0, 1, 3])
RUNS = st.tuples(st.lists(ACCESSES, min_size=1, max_size=4), st.integers(1, 5), st.booleans())


@st.composite
def traces(draw):
    runs = draw(st.lists(RUNS, min_size=1, max_size=6))
    text = "".join(
        "".join(synthetic.m1n1_lines(part * count)) + "text\n" * noted for part, count, noted in runs
    )
    return load_bytes(text.encode(), "log")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(columns, "BATCH", 7)


def loops_of(trace):
    return [loops[at] for loops in find_loops(trace) for at in range(len(loops))]


def test_both_drivers_waits_fold(read):
    assert loops_of(read(synthetic.submit(polls=50))) == [(41, 1, 50)]
    assert loops_of(read(synthetic.submit(polls=50, abi=1))) == [(45, 7, 50)]


def test_writes_alone_are_no_poll_and_a_loop_may_hold_a_shorter_one(read):
    status, ack = synthetic.read("TM_STATUS"), synthetic.write("UNK_IRQ_ACK")
    assert loops_of(read([status] + [ack] * 9)) == []
    assert loops_of(read([status, status, ack] * 5)) == [(0, 3, 5)]


@given(traces())
def test_folding_hides_nothing_but_repeats(trace):
    events, end = [(e.op, e.address, e.value) for e in trace], 0
    for start, period, rounds in loops_of(trace):
        assert start >= end
        end = start + period * rounds
        assert events[start:end] == events[start : start + period] * rounds
        assert trace[end - 1].line - trace[start].line == end - 1 - start


@given(traces(), st.sampled_from(["", "read", "value == 1", "event % 9 == 5"]), st.booleans(), REACH, REACH)
def test_rows_cover_each_match_once_and_in_order(trace, expression, open_first, before, after):
    matches = find_matches(trace, EventQuery(expression, before, after))
    opened = [loop.start for loop in loops_of(trace)[:1] if open_first]
    rows, mask = Rows(trace, matches, find_loops(trace), opened), None
    if matches:
        found = np.flatnonzero(matches.events)
        mask = [any(-before <= event - match <= after for match in found) for event in range(len(trace))]
        hidden = [
            event for row in rows if row.loop and not rows.is_match(row.event) for event in rows.span_of(row)
        ]
        assert not matches.events[hidden].any()
    listed = rows.between(0, len(rows))
    assert listed == [rows[number] for number in range(len(rows))]
    lines = [
        trace.columns.notes["line"][r.note] if r.event is None else trace.columns.line[r.event]
        for r in listed
    ]
    assert lines == sorted(set(lines))
    covered = [
        (event, number)
        for number in range(len(rows))
        for event in rows.span(number)
        if mask is None or mask[event]
    ]
    assert [event for event, _ in covered] == rows.listed_events().tolist()
    assert all(rows.row_at(event) == number for event, number in covered)
    assert all(
        rows[rows.row_of_line(line + 1)].note == at
        for at, line in enumerate(trace.columns.notes["line"].tolist())
        if not matches or at in rows.notes
    )


def test_a_filtered_loop_folds_to_its_first_match(read):
    trace = read(synthetic.submit(polls=50, abi=1, hang=True))
    rows = Rows(trace, find_matches(trace, EventQuery("reg == dart1.ERROR")), find_loops(trace))
    assert (list(rows), rows.matched) == ([TraceRow(46, None, (45, 7, 50))], 50)


@given(traces())
def test_changes_state_and_neighbours(trace):
    last = {}
    for event in trace:
        before = last.get(event.place)
        assert trace.changed_bits[event.index] == (0 if before is None else trace.value[before] ^ event.value)
        assert trace.neighbour(event.index, -1) == before
        assert before is None or trace.neighbour(before, 1) == event.index
        last[event.place] = event.index
        assert {place: at for place, at in enumerate(trace.state_at(event.index).tolist()) if at >= 0} == last


def test_the_next_change_of_some_bits(read):
    trace = read([synthetic.write("REQ_PUSH", value) for value in (0x405, 0x406, 0x306, 0x405)])
    assert (trace.neighbour(0, 1, 0x700), trace.neighbour(0, 1, 0xFF), trace.neighbour(0, -1, 0xFF)) == (
        2,
        1,
        None,
    )


@pytest.mark.parametrize("buckets", [1 << 16, 100])
def test_activity_counts_each_block(driver, monkeypatch, buckets):
    monkeypatch.setattr(overview, "_BUCKETS", buckets)
    activity = Activity(driver, driver.is_write)
    expected = [sum(e.block == block and e.op == "write" for e in driver) for block in activity.blocks]
    counts = activity.counts(0, len(driver), 10)
    assert counts.sum(axis=0).tolist() == expected
    assert not counts[5:9].any()  # the hang only reads
    assert activity.counts(58, 60, 2)[:, activity.blocks.index("tm")].tolist() == [1, 0]


def test_a_thinned_plot_keeps_a_single_spike(read):
    register = mmio_register("REQ_INFO")
    trace = read(
        [synthetic.write("REQ_INFO", TDCOUNT=9 if at == 333 else 1, TDSIZE=at) for at in range(1000)]
    )
    series = ValueHistory(trace, 0, register.fields[0])
    events, values = series.outline(0, 1000, 10)
    assert (len(events) <= 30, values.max(), values.min(), events[-1]) == (True, 9, 1, 999)
    assert np.array_equal(series.outline(332, 335, 10)[1], [1, 1, 9, 1, 1])
