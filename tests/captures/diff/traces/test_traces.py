from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from captures.diff.traces.changes import USUALLY_IGNORED, Noise
from captures.diff.traces.comparison import diff_traces
from captures.diff.traces.pairs import compare_registers
from captures.diff.traces.rows import LONG_STRETCH, RowKind
from captures.load import load, load_bytes
from captures.trace.bases import offset_of
from captures.trace.synthetic import (
    SyntheticAccess,
    busy_driver,
    enable,
    ftrace_lines,
    m1n1_lines,
    read,
    submit,
    write,
)
from decoders import limits
from decoders.building import samples as builders
from decoders.errors import Cancelled, WorkbenchError
from decoders.fields.field import RegisterKey, Space
from decoders.patches import SetBits
from tests.captures.dumps.printers import chexdump, chexdump32, poll


def opened(text, name="run.log"):
    return load_bytes(text.encode(), name)


def log(accesses, lines=m1n1_lines, **options):
    return opened("".join(lines(accesses, **options)))


def changes(diff):
    return [str(change) for change in diff.changes()]


def places(diff):
    return [(change.left_event, change.right_event) for change in diff.changes()]


def without(noise):
    return USUALLY_IGNORED - {noise}


RUN = enable() + submit()
PUSH = RUN.index(write("REQ_PUSH", 0x405))


def test_a_changed_value_is_decoded_by_field():
    diff = diff_traces(log(RUN), log(enable() + submit(td_count=3)))
    assert diff.summary == f"3 changes, led by event {PUSH - 1}: write REQ_INFO: TDCOUNT 1 → 3."
    first = next(diff.changes()).as_json()
    assert first | {"kind": "event", "significance": "behaviour", "left_event": PUSH - 1} == first
    assert (first["field"], first["left"], first["right"]) == ("tm.REQ_INFO.TDCOUNT", 1, 3)


def test_one_event_is_one_change_however_many_fields_differ():
    edited = [*RUN[:PUSH], write("REQ_PUSH", 0x8000_0304), *RUN[PUSH + 1 :]]
    (change,) = diff_traces(log(RUN), log(edited)).changes()
    assert str(change) == "write REQ_PUSH: PRIORITY 5 → 4, QID 4 → 3, unknown bits 0x0 → 0x80000000"
    assert [change.as_json()[key] for key in ("field", "left", "right")] == [
        "REQ_PUSH",
        "0x405",
        "0x80000304",
    ]


@pytest.mark.parametrize("extra", [write("REQ_PUSH", 0x405), write("TM_ERROR1", 1), read("TM_ERROR2")])
def test_an_inserted_event_is_one_change_from_either_side(extra):
    longer = log([*RUN[: PUSH + 1], extra, *RUN[PUSH + 1 :]])
    assert places(diff_traces(log(RUN), longer)) == [(None, PUSH + 1)]
    assert places(diff_traces(longer, log(RUN))) == [(PUSH + 1, None)]


def test_changes_are_ranked():
    left = [
        SyntheticAccess(True, 0x100, 1),
        write("REQ_ADDR", 0x4000),
        read("IRQ_EVT1_DAT_TIME", 1),
        write("REQ_PUSH", 1),
    ]
    right = [access._replace(value=2 * access.value) for access in left]
    ranked = diff_traces(log(left), log(right), ignore=[]).changes()
    assert [(change.significance, change.left_event) for change in ranked] == [
        ("behaviour", 3),
        ("layout", 1),
        ("unknown", 0),
        ("idle", 2),
    ]


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=5), st.sampled_from([0, 1])
)
def test_poll_counts_are_ignored(polls, abi):
    left, right = (log([a for pair in polls for a in submit(polls=pair[side], abi=abi)]) for side in (0, 1))
    assert changes(diff_traces(left, right)) == []
    if any(first != second for first, second in polls):
        assert diff_traces(left, right, without(Noise.POLLS)).change_count > 0


def test_extra_polls_are_idle_when_they_are_compared():
    diff = diff_traces(log(submit(polls=3)), log(submit(polls=5)), without(Noise.POLLS))
    assert [(change.significance, change.register) for change in diff.changes()] == [
        ("idle", "TM_STATUS")
    ] * 2


def test_ignoring_polls_hides_no_hang_no_odd_value_and_no_repeated_job():
    assert "read TM_STATUS = 0x1 only on the left" in changes(
        diff_traces(log(submit()), log(submit(polls=99, hang=True)))
    )
    waits = [[read("TM_STATUS", value) for value in values] for values in ((0, 0, 0, 1), (0, 2, 1))]
    assert changes(diff_traces(*map(log, waits))) == ["read TM_STATUS: unknown bits 0x0 → 0x2"]
    assert diff_traces(log(submit() * 2), log(submit() * 3)).counts[RowKind.RIGHT_ONLY] == len(
        submit(polls=1)
    )


@pytest.mark.parametrize("abi", [0, 1])
@pytest.mark.parametrize("edit", ["value", "insert", "drop"])
def test_one_edit_inside_a_polling_loop_is_one_change(abi, edit):
    run = submit(polls=6, abi=abi)
    first = run.index(write("REQ_PUSH", 0x405)) + 1
    whole = log(run)
    for at in range(first + 8, first + 42, 3) if abi else range(first + 1, first + 6):
        new = {"value": [run[at]._replace(value=0x10)], "insert": [write("TM_ERROR3"), run[at]], "drop": []}[
            edit
        ]
        edited = log(run[:at] + new + run[at + 1 :])
        counts = diff_traces(whole, edited).change_count, diff_traces(edited, whole).change_count
        assert counts == (1, 1) or (edit, counts) == ("drop", (0, 0))  # one access fewer can be a poll count


def test_times_can_be_compared():
    text = "".join(ftrace_lines(RUN))
    later, slower = (
        opened(text.replace(" 812.", " 990.")),
        opened(text.replace(" 812.000002:", " 812.000003:")),
    )
    assert changes(diff_traces(opened(text), slower)) == []
    assert changes(diff_traces(opened(text), later, without(Noise.TIMES))) == []
    assert places(diff_traces(opened(text), slower, without(Noise.TIMES))) == [(1, 1), (2, 2)]
    stamped = log(submit(ticks=5)), log(submit(ticks=900))
    assert (diff_traces(*stamped).change_count, diff_traces(*stamped, without(Noise.TIMES)).change_count) == (
        0,
        2,
    )


def test_cpus_can_be_compared():
    text = "".join(m1n1_lines(RUN))
    pair = opened(text), opened(text.replace("[cpu2]", "[cpu5]", 1))
    assert changes(diff_traces(*pair)) == []
    assert changes(diff_traces(*pair, without(Noise.CPUS))) == ["read TQ_EN: CPU 2 → 5"]


def test_buffer_addresses_can_be_ignored_but_not_an_unused_slot():
    left, moved = log(submit(slots={0: 0x4000, 4: 0x8000})), log(submit(slots={0: 0x40000, 4: 0x80000}))
    assert {change.significance for change in diff_traces(left, moved).changes()} == {"layout"}
    assert changes(diff_traces(left, moved, set(Noise))) == []
    unbound = diff_traces(left, log(submit(slots={0: 0x40000})), set(Noise))
    assert [change.register for change in unbound.changes()] == ["BAR1[4,4]"]


class TestFormats:
    RUN = enable() + submit(abi=1)

    def test_two_formats_and_two_chips_compare_equal(self):
        diff = diff_traces(log(self.RUN, base=0x2_8400_0000), log(self.RUN, ftrace_lines))
        assert changes(diff) == []
        assert "matched by their offset in the page" in diff.notes[0]

    def test_an_unresolved_address_still_stands_for_one_register(self):
        at = self.RUN.index(read("dart1.ERROR"))
        edited = [*self.RUN[:at], read("dart2.ERROR"), *self.RUN[at + 1 :]]
        diff = diff_traces(log(edited), log(self.RUN, ftrace_lines), without(Noise.POLLS))
        assert places(diff) == [(at, at)]

    def test_a_value_at_an_unresolved_address_is_decoded(self):
        edited = [read("dart0.ERROR", FLAG=1) if a == read("dart0.ERROR") else a for a in self.RUN]
        found = changes(diff_traces(log(self.RUN, ftrace_lines), log(edited)))
        assert set(found) == {"read dart0.ERROR: FLAG off (0) → on (1)"}

    def test_a_wide_access_equals_its_two_halves(self):
        wide = opened("[cpu0] MMIO: W.8   0x26bc25540 (ane[0], offset 0x1c25540) = 0x428000004000\n")
        assert changes(diff_traces(wide, log([write("BAR1[4,0]", 0x4000), write("BAR1[4,1]", 0x4280)]))) == []

    def test_corpus(self, corpus):
        def run(name):
            return load(corpus / f"traces/synthetic-{name}.log")

        for other in ("m1n1-logfile-submit-abi1", "trace-cmd-submit-abi1"):
            assert changes(diff_traces(run("m1n1-print-submit-abi1"), run(other), [Noise.CPUS])) == []
        named = diff_traces(run("m1n1-print-submit-original"), run("m1n1-regmap-submit-async"))
        assert changes(named) == ["read TM_ERROR1 = 0x22222222 only on the right"]


ACCESSES = st.lists(
    st.builds(SyntheticAccess, st.booleans(), st.sampled_from([0, 4, 8]), st.integers(0, 2)), min_size=1
)


@given(ACCESSES, ACCESSES)
def test_applying_the_changes_to_the_left_gives_the_right(left, right):
    diff = diff_traces(log(left), log(right), ignore=[])
    found = list(diff.changes())
    kept = dict(enumerate(left))
    for change in found:
        if change.right_event is None:
            del kept[change.left_event]
        elif change.left_event is not None:
            kept[change.left_event] = kept[change.left_event]._replace(value=change.right_value)
    result = list(kept.values())
    for event in sorted(change.right_event for change in found if change.left_event is None):
        result.insert(event, right[event])
    assert result == right


def test_planted_edits_in_a_long_trace_are_found_exactly():
    left = list(islice(busy_driver(), 30_000))
    right, planted = list(left), range(29_000, 0, -1000)
    for at in planted:
        right.insert(at, write("TM_ERROR3", at))
    diff = diff_traces(log(left), log(right), ignore=[])
    assert [(change.left_event, change.right_value) for change in diff.changes()] == [
        (None, at) for at in planted[::-1]
    ]


def test_rows_cover_both_traces_when_loops_are_broken():
    left = submit(polls=5, abi=1) * 60
    right = [access._replace(value=0x10) if at % 97 == 0 else access for at, access in enumerate(left)]
    diff = diff_traces(log(left), log(right))
    timeless = [
        a
        for a in left[::97]
        if a.offset not in (offset_of("IRQ_EVT1_DAT_TIME"), offset_of("IRQ_EVT2_DAT_TIME"))
    ]
    assert (diff.change_count, diff.counts[RowKind.CHANGED]) == (len(timeless), len(timeless))
    for side, at in zip(diff.sides, diff.at, strict=True):
        assert at[at >= 0].tolist() == list(range(len(side.events)))


def test_runs_whose_buffers_all_moved_stay_in_step():
    def run(shift):
        jobs = (
            submit(count, slots={slot: (shift + slot) << 14 for slot in range(32)}) for count in range(1, 300)
        )
        return log([access for job in jobs for access in job])

    diff = diff_traces(run(1), run(100))
    assert {change.significance for change in diff.changes()} == {"layout"}
    assert (diff.change_count, diff.unrelated) == (299 * 35, False)


@pytest.mark.parametrize("count, expected", [(LONG_STRETCH, LONG_STRETCH), (LONG_STRETCH + 1, 1)])
def test_a_long_stretch_is_one_change(count, expected):
    diff = diff_traces(
        log(RUN), log([*RUN[:5], *(SyntheticAccess(True, 4 * n, n) for n in range(count)), *RUN[5:]])
    )
    assert diff.change_count == expected
    assert sum(change.as_json()["right_count"] for change in diff.changes()) == count


def test_unrelated_traces_say_so():
    diff = diff_traces(
        log(islice(busy_driver(), 3000)), log(SyntheticAccess(True, 4 * n, n) for n in range(2000))
    )
    assert diff.summary == "The traces look unrelated: of 3,000 and 2,000 events, none match."
    assert diff.change_count == 1


def test_it_can_be_cancelled():
    def stop(done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        diff_traces(log(RUN), log(RUN[1:]), progress=stop)


def test_submits_of_one_log():
    trace = log(enable() + submit() + submit(td_size=0x1F8) + enable() + submit(polls=9))
    assert changes(compare_registers(trace, trace, submits=(0, 2))) == []
    assert "write REQ_INFO: TDSIZE 156 → 125" in changes(compare_registers(trace, trace, submits=(0, 1)))
    with pytest.raises(WorkbenchError, match="has no submit 3"):
        compare_registers(trace, trace, submits=(0, 3))


def test_programs_as_traces():
    program = load_bytes(builders.add(), "add.hwx")
    edited = program.patched(SetBits(0, RegisterKey(Space.TASK, 0x8800), 1, 2, 3))
    assert changes(compare_registers(program, edited)) == ["write PE.Cfg: OpMode add (0) → mul (1)"]


class TestStates:
    def test_two_events_of_one_trace(self):
        trace = log(
            [write("REQ_INFO", 0x9C0001), read("TM_STATUS"), write("REQ_INFO", 0x9C0002), write("REQ_PUSH")]
        )
        diff = compare_registers(trace, trace, moments=(1, 3))
        assert changes(diff) == ["REQ_INFO: TDCOUNT 1 → 2", "REQ_PUSH = 0x0 only on the right"]
        assert (places(diff), diff.same) == ([(0, 2), (None, 3)], 1)
        with pytest.raises(WorkbenchError, match="has no event 4"):
            compare_registers(trace, trace, moments=(1, 4))

    def test_polls_against_each_other_and_against_a_trace(self):
        before, after = bytes(32), bytes(8) + (0x405).to_bytes(4, "little") + bytes(20)
        polls = opened(poll(0x26BC24000, before) + poll(0x26BC24000, after, before))
        assert changes(compare_registers(polls, polls, moments=(0, 1))) == [
            "REQ_PUSH: PRIORITY 0 → 5, QID 0 → 4"
        ]
        diff = compare_registers(polls, log([write("REQ_PUSH", 0x305)], base=0x2_8400_0000))
        assert changes(diff)[0] == "REQ_PUSH: QID 4 → 3"

    def test_dumps_of_a_buffer_wherever_it_lay(self):
        data = bytes(range(64))
        assert changes(compare_registers(opened(chexdump(data)), opened(chexdump32(data, 0x18000)))) == []
        assert changes(
            compare_registers(opened(chexdump(data[:61])), opened(chexdump(data[:61] + b"\0")))
        ) == ["0x3c: bytes 1 → 2"]

    def test_the_limit_for_dumps(self, monkeypatch):
        dump = opened(chexdump(bytes(range(64))))
        monkeypatch.setattr(limits, "MAX_DUMP_BYTES", 8 * 64)
        assert compare_registers(dump, dump).same == 16
        monkeypatch.setattr(limits, "MAX_DUMP_BYTES", 8 * 64 - 1)
        with pytest.raises(WorkbenchError, match="limit for comparing dumps is 63"):
            compare_registers(dump, dump)

    def test_a_damaged_dump_is_refused(self):
        text = chexdump(bytes(range(64)))
        with pytest.raises(WorkbenchError, match=r"cannot compare run\.log: it is damaged"):
            compare_registers(opened(text), opened(text.replace("14 15", "zz zz")))
