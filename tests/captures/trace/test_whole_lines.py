"""No line is read only in part in silence, and what a driver reports is understood."""

import io
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from captures.load import load
from captures.trace import parsing, synthetic
from captures.trace.columns import NoteKind
from captures.trace.filters import select
from captures.trace.rows import note_at
from decoders.errors import DecodeError
from tests.captures.trace.logs import ALL_LINES, described

SIZES = "[cpu2] [0xffff80007a0c1040] MMIO: W.4   0x26bc24004 (ane[0], offset 0x1c24004) = 0x9c0001"
PUSH = "[cpu3] [0xffff80007a0c1044] MMIO: W.4   0x26bc24008 (ane[0], offset 0x1c24008) = 0x405"
M1 = "ane 26bc04000.ane: "
M2 = "ane_t6021 284000000.ane: "


def accesses(trace):
    return [(event.op, event.label, event.value) for event in trace]


def kinds(trace):
    return [note_at(trace, index).kind for index in range(len(trace.columns.notes))]


def endings(trace):
    return [submit.outcome for submit in trace.submits]


@pytest.mark.parametrize("between", ["", " ", " () ", " // "])
@pytest.mark.parametrize("times", [1, 100])
def test_two_accesses_on_one_line_are_both_read(read, between, times):
    trace = read(f"{SIZES}{between}{PUSH}\n" * times)
    assert accesses(trace) == [("write", "REQ_INFO", 0x9C0001), ("write", "REQ_PUSH", 0x405)] * times
    assert [(event.cpu, event.line) for event in trace][:2] == [(2, 1), (3, 1)]
    assert (trace.submits[0].td_count, trace.warnings) == (1, ())


def test_any_two_formats_can_share_a_line(read):
    lines = [line for line in ALL_LINES if len(read(f"{line}\n{SIZES}\n")) > 1]
    for first in lines:
        joined = read("".join(f"{first}  {second}\n" for second in lines))
        apart = read("".join(f"{first}\n{second}\n" for second in lines))
        assert accesses(joined) == accesses(apart)


@pytest.mark.parametrize("kept", range(39, len(SIZES) - 6, 7))
def test_an_access_that_another_cut_off_is_named(read, kept):
    trace = read(f"{SIZES[:kept]}{PUSH}\n")
    assert accesses(trace) == [("write", "REQ_PUSH", 0x405)]
    assert trace.warnings[0].startswith("line 1: only part of it could be read")
    assert kinds(trace) == [NoteKind.PARTLY_READ]


@pytest.mark.parametrize("form", ["TTY> {message}{access}", "{access}TTY> {message}"])
def test_a_message_that_shares_a_line_with_an_access_counts(read, form):
    *waiting, last = synthetic.m1n1_lines(synthetic.submit(abi=1, hang=True))
    line = form.format(message=f"{M1}tm completion failed: -110", access=last.strip())
    trace = read(f"{''.join(waiting)}{line}\n")
    assert (len(trace), endings(trace)) == (len(waiting) + 1, ["hang"])


def test_two_reports_on_one_line_are_warned_about(read):
    call = "ioctl(3, 0xc0986443, 0x7) = 0"
    assert "only part" in read(f"{call}\n{call}{call}\n").warnings[0]


@given(st.lists(st.sampled_from(ALL_LINES), min_size=1, max_size=6), st.randoms(use_true_random=True))
def test_reading_in_bulk_changes_no_result(chosen, chance):
    def varied(line):
        odds = chance.choice([0, 0.03, 0.3])
        digits = "0123456789abcdef"
        return "".join(chance.choice(digits) if c in digits and chance.random() < odds else c for c in line)

    text = "".join(f"{varied(chance.choice(chosen))}\n" for _ in range(150)) + f"{PUSH}\n"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parsing, "FEWEST_IN_BULK", 1000)
        one_by_one = described(text.encode())
    assert described(text.encode()) == one_by_one


def test_guarded_power_registers_are_accesses(read):
    trace = read(
        "# [cpu0] PMGR R 23b700100+4:32 = 0xf0 -> 0xff\n"
        "# [cpu1] PMGR W 23b700100+0:32 = 0xf: Dangerous write\n"
    )
    assert accesses(trace) == [("read", "0x23b700104", 0xFF), ("write", "0x23b700100", 0xF)]


def test_the_m1_drivers_accesses_may_have_words_around_their_place(read):
    trace = read(
        f"{M1}ANEWR TM_TQ_EN stop tm+0x0c <- 0x0 (ps act 0xf)\n"
        f"{M1}ANERD TM_STATUS tm+0x54 (drain) -> 0x1 (ps act 0xf)\n"
        f"{M1}ANEWR PS_SET0 ps+0x00 down <- 0x300 (ps act 0x0)\n"
        f"{M1}ANEWR TM_TQ_EN tm+0x0c wrote (ps act 0xf)\n"
    )
    assert accesses(trace) == [("write", "TQ_EN", 0), ("read", "TM_STATUS", 1), ("write", "ps+0x00", 0x300)]


def test_the_m2_drivers_reads_and_a_crash(read):
    trace = read(
        f"[ 3.1] {M2}ANERD pmgr+0x2e0 act=000001ff\n[ 3.2] {M2}ANERD one=00000001 two=0000000a\n"
        "[ 3.3] SError Interrupt on CPU4, code 0x00000000be000000 -- SError\n"
    )
    assert accesses(trace) == [("read", "pmgr+0x2e0", 0x1FF), ("read", "one", 1), ("read", "two", 10)]
    assert (trace.bases.physical, kinds(trace)) == (0x284000000, [NoteKind.CRASH])
    assert trace.warnings[0].startswith("line 3: the machine crashed")


@pytest.mark.parametrize(
    "clue",
    [f"{M2}loaded", "TTY>   Chip-ID: 0x8112", "[drm] Initialized ane 2.0.0", "MMIO: R.4 0x28e084008 = 0x0"],
)
def test_an_m2s_log_says_that_its_names_may_be_wrong(read, clue):
    (warning,) = read(f"{clue}\n{PUSH}\n").warnings
    assert "from an M2" in warning


FAULT = "apple-dart 285810000.iommu: translation fault: status:0x800c0002 stream:0"
CONTAINED = f"{M1}DART fault contained: status=0x80000404 iova=0x10000 scratch=1"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([f"[35.7] {FAULT}", f"[65.9] {M2}call completion wait failed -110"], ["fault"]),
        ([f"[35.7] {FAULT}", f"[965.9] {M2}call completion wait failed -110"], ["fault", "hang"]),
        ([FAULT.replace("285810000", "382f00000"), f"{M2}call completion wait failed -110"], ["hang"]),
        ([CONTAINED], ["fault"]),
        ([f"[1.0] {CONTAINED}", f"[1.1] {CONTAINED}", f"[1.2] {M1}tm completion failed: -5"], ["fault"]),
        ([f"[1.0] {CONTAINED}", f"[9.0] {CONTAINED}"], ["fault", "fault"]),
        (["ioctl(3, 0xc0206446, 0x7) = -1 ETIMEDOUT (Connection timed out)"], ["hang"]),
    ],
)
def test_faults_and_the_failure_that_follows_are_one_submit(read, lines, expected):
    assert endings(read("\n".join(lines) + "\n")) == expected


def test_what_is_read_after_a_loss_does_not_end_the_submit_before_it(read):
    lines, lost = list(synthetic.m1n1_lines(synthetic.submit())), "CPU:2 [LOST 9 EVENTS]\n"
    assert endings(read("".join([*lines[:42], lost, *lines[42:]]))) == ["unknown"]
    assert endings(read("".join([*lines[:-1], lost, *lines[-1:]]))) == ["ok"]


def test_the_logs_own_device_labels(read):
    trace = read(
        f"{PUSH}\nMMIO: R.4 0x10 (task manager (tm), offset 0x10) = 0x0\n"
        "[DARTTracer@/arm-io/dart-ane] MMIO: R.4   TLB_OP = 0x1 ()\nMMIO: R 0x10 = 0x0\n"
    )
    assert [event.device for event in trace] == ["ane[0]", "task manager (tm)", "dart-ane", None]
    assert select(trace, 'device == ane or device contains "dart"').tolist() == [True, False, True, False]


def test_an_archive_of_logs_is_named(read):
    zipped, tarred, log = io.BytesIO(), io.BytesIO(), f"{PUSH}\n".encode() * 200
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("one.log", log)
        archive.writestr("two.log", log)
    with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
        member = tarfile.TarInfo("one.log")
        member.size = len(log)
        archive.addfile(member, io.BytesIO(log))
    for kind, data in (("zip", zipped), ("tar", tarred)):
        with pytest.raises(DecodeError, match=f"is a {kind} archive"):
            read(data.getvalue())


def test_real_logs_have_their_devices(corpus):
    trace = load(corpus / "traces/real-m1n1-display-phy.log")
    assert {event.device for event in trace} >= {"dptx-phy[0]", "dptx-phy[1]"}
