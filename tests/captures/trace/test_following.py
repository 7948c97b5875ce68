"""A log that is read as it grows is the log that is read whole."""

import gzip
import os
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench
from captures.tailing import SavedPipe
from captures.trace import columns, folding, overview, parsing, synthetic
from captures.trace.arrivals import Arrivals
from captures.trace.export import listing
from captures.trace.following import Follower, GrowingLog, NotALog
from captures.trace.matching import EventQuery, find_matches
from captures.trace.overview import Activity, ValueHistory
from captures.trace.rows import Rows
from captures.trace.study import study_of
from decoders.fields.table import builtin_table
from tests.captures.trace.logs import ALL_LINES, LINES, described

TABLE = builtin_table()
SUBMITS = [synthetic.submit()[38:], synthetic.submit(polls=9, abi=1, hang=True)[42:]]
RUNS = {
    "m1n1-print": ["".join(synthetic.m1n1_lines(each))[:-1] for each in SUBMITS],
    "ftrace-rwmmio": ["".join(synthetic.ftrace_lines(each))[:-1] for each in SUBMITS],
}


def lines(accesses):
    return "".join(synthetic.m1n1_lines(accesses))


def cut(data, fractions):
    places = sorted({0, len(data), *(int(fraction * len(data)) for fraction in fractions)})
    return [data[start:stop] for start, stop in pairwise(places)]


def lengths(pieces):
    log = GrowingLog("log")
    for piece in pieces:
        log.add(iter([piece]))
        yield log.so_far(TABLE)


CUTS = st.lists(st.floats(0, 1), max_size=8)


@pytest.mark.parametrize("format", [*LINES, "mixed"])
@settings(max_examples=15)
@given(data=st.data())
def test_any_pieces_give_the_events_submits_and_warnings_of_the_whole_file(format, data):
    own = LINES.get(format, ALL_LINES)
    parts = data.draw(st.lists(st.sampled_from([*own, *RUNS.get(format, ()), "TTY> text"]), max_size=12))
    ends = [data.draw(st.sampled_from(["\n", "\n", "\r\n", "\r", "\x1b[m\n", " "])) for _ in parts]
    text = (
        f"{own[0]}\n{own[1]}\n"
        + "".join(map(str.__add__, parts, ends))
        + own[0][: data.draw(st.integers(0, 200))]
    )
    whole = text.encode(data.draw(st.sampled_from(["utf-8", "utf-8", "utf-16"])))
    log = GrowingLog("log")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parsing, "FEWEST_IN_BULK", data.draw(st.sampled_from([4, 64])))
        for piece in cut(whole, data.draw(CUTS)):
            log.add(iter([piece]))
            trace = log.so_far(TABLE)
            assert described(trace) == described(replace(trace))  # which works everything out afresh
    assert described(log.finish(TABLE)) == described(whole)


QUERIES = [
    EventQuery(),
    EventQuery("REQ_PUSH", 3, 2),
    EventQuery("TM_STATUS"),
    EventQuery('text contains "tty"', 1, 1),
]


@pytest.mark.parametrize("query", QUERIES, ids=lambda query: query.expression)
@settings(max_examples=10)
@given(fractions=CUTS)
def test_rows_plots_and_printing_keep_up(query, fractions):
    runs = [lines(synthetic.submit(polls=polls, abi=polls % 2)) for polls in (30, 11, 2, 90)]
    study = matches = rows = activity = series = None
    arrivals, printed = Arrivals(query), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folding, "SETTLED_EVENTS", 20)
        patch.setattr(overview, "_BUCKETS", 16)
        for trace in lengths([runs[0].encode(), *cut("TTY> next\n".join(runs).encode(), fractions)]):
            study, matches = study_of(trace, earlier=study), find_matches(trace, query, earlier=matches)
            rows = Rows(trace, matches, study.loops, earlier=rows)
            activity, series = Activity(trace, earlier=activity), ValueHistory(trace, 41, earlier=series)
            arrival = arrivals.take(trace)
            printed += listing(arrival.rows, arrival.new_rows, follows=arrival.follows)
        whole = replace(trace, followed=False)
        assert np.array_equal(activity.counts(0, len(trace), 2), Activity(whole).counts(0, len(trace), 2))
    matches = find_matches(whole, query)
    assert list(listing(rows)) == list(listing(Rows(whole, matches, folding.find_loops(whole))))
    assert all(event in rows.span(rows.row_at(event)) for event in rows.listed_events().tolist())
    assert series.values.tolist() == ValueHistory(whole, 41).values.tolist()
    assert printed == list(listing(Rows(whole, matches)))


def test_an_append_looks_only_at_what_is_new(monkeypatch):
    made, looked_at, batches = synthetic.busy_driver(), [], columns.batches
    traces = lengths(lines(islice(made, count)).encode() for count in (9000, 100, 100))
    monkeypatch.setattr(folding, "SETTLED_EVENTS", 200)
    first = next(traces)
    study, matches = study_of(first), find_matches(first, EventQuery("changed"))

    def counted(stop, first=0):
        looked_at.append(stop - first)
        return batches(stop, first)

    for module in ("columns", "changes", "submits", "folding", "overview", "filters.evaluation"):
        monkeypatch.setattr(f"captures.trace.{module}.batches", counted)
    for trace in traces:
        study, matches = study_of(trace, earlier=study), find_matches(trace, matches.query, earlier=matches)
    assert len(trace) == 9200
    assert 0 < max(looked_at) < 500


def test_a_submit_in_flight_is_no_hang_and_half_a_line_waits():
    text = lines(synthetic.submit())
    place = text.index("= 0x1\n", text.index("= 0x405")) + 4
    waiting, done = lengths([text[:place].encode(), text[place:].encode()])
    assert (len(waiting), waiting.submits[0].outcome, waiting.warnings) == (44, "running", ())
    assert done.submits[0].outcome == "ok"
    (call,) = lengths([b"12 ioctl(3, 0xc0986443, 0x7 <unfinished ...>\n"])
    assert call.submits[0].outcome == "running"


@pytest.mark.parametrize("how", ["truncated", "replaced"])
@pytest.mark.parametrize("count", [2, 30])
def test_truncation_and_rotation_are_noticed(tmp_path, how, count):
    path = tmp_path / "run.log"
    path.write_text(lines(synthetic.enable()))
    follower = Follower(path)
    assert len(follower.poll(TABLE).trace) == 12
    assert follower.poll(TABLE) is None
    if how == "replaced":
        with path.rename(tmp_path / "run.log.1").open("a") as old:
            old.write(lines(synthetic.enable()))
    path.write_text(lines(synthetic.submit()[:count]))
    last, first = follower.poll(TABLE), follower.poll(TABLE)
    assert (len(last.trace), last.trace.followed) == (24 if how == "replaced" else 12, False)
    assert (len(first.trace), first.started_again) == (count, True)
    assert f"the file was {how}" in first.trace.warnings[0]


def test_a_pipe_is_saved_and_ends(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    pipe, text = SavedPipe(tmp_path / "fifo", tmp_path / "saved"), lines(synthetic.submit(abi=1, hang=True))
    (tmp_path / "fifo").write_text(text)
    assert pipe.ended.wait(30)
    follower = Follower(pipe)
    assert follower.poll(TABLE).trace.submits[0].outcome == "possible hang"
    assert (follower.ended, pipe.path.read_text()) == (True, text)


@pytest.mark.parametrize("data", [gzip.compress(b"text\n", mtime=0), bytes(range(256)) * 4])
def test_only_plain_text_can_be_followed(data):
    with pytest.raises(NotALog):
        list(lengths([data]))


def test_a_script_follows_a_file_and_asks_for_context(tmp_path):
    path = tmp_path / "run.log"
    path.write_text(lines(synthetic.enable()))
    traces = workbench.follow_trace(path)
    assert len(next(traces)) == 12
    with path.open("a") as file:
        file.write(lines(synthetic.submit()))
    assert workbench.find_events(next(traces), "REQ_PUSH", before=2, after=1).tolist() == [50, 51, 52, 53]
