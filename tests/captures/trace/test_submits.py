import pytest

from captures.trace import synthetic
from captures.trace.summary import troubled_submits
from captures.trace.synthetic import enable, submit

PUSH = 41  # events up to and with the push, in the original driver


def outcomes(trace):
    return [made.outcome for made in trace.submits]


def lines(accesses):
    return "".join(synthetic.m1n1_lines(accesses))


def test_each_submit_has_its_own_sizes_and_slots(read):
    first, second = read(submit(3, 0x1F8, {0: 0x8000, 31: 0xC000}) + submit(65535, abi=1)).submits
    assert (first.event, first.queue, first.td_count, first.td_size) == (40, 4, 3, 0x1F8)
    assert first.slots == {0: 0x8000, 31: 0xC000}
    assert (second.td_count, second.td_size, sorted(second.slots)) == (65535, 0x274, [0, 1, 4, 5, 6])


def test_an_event_belongs_to_the_submit_that_it_prepares_or_ends(read):
    trace = read(submit() * 2 + enable())
    assert [trace.submits.around(event) for event in range(len(trace))] == [0] * 60 + [1] * 72


def test_what_the_log_lacks_is_unknown(read):
    (only,) = read([synthetic.write("REQ_PUSH", QID=2)]).submits
    assert (only.queue, only.td_count, only.td_size, only.slots, only.outcome) == (
        2,
        None,
        None,
        {},
        "unknown",
    )


@pytest.mark.parametrize(
    ("accesses", "expected"),
    [
        (submit() + submit(abi=1), ["ok", "ok"]),
        (submit(hang=True) + submit(), ["hang", "ok"]),
        (submit(abi=1, hang=True) + submit(abi=1), ["hang", "ok"]),
        ([*submit(abi=1, hang=True), *enable(), synthetic.read("TM_STATUS", IDLE=1)], ["hang"]),
        (submit(abi=1, hang=True), ["possible hang"]),
        (submit()[: PUSH + 2], ["possible hang"]),
        ([a for a in submit() + submit() if a.write], ["unknown", "unknown"]),
        ([a for a in submit(abi=1) if a != synthetic.read("TM_STATUS", IDLE=1)], ["ok"]),
        ([*submit()[:PUSH], synthetic.read("dart1.ERROR", FLAG=1), *submit()[PUSH:]], ["fault"]),
    ],
)
def test_outcomes(read, accesses, expected):
    trace = read(accesses)
    assert outcomes(trace) == expected
    assert troubled_submits(trace).tolist() == [
        at for at, name in enumerate(expected) if name not in ("ok", "unknown")
    ]


def test_a_wait_of_a_second_is_a_hang(read):
    *start, before, after = synthetic.ftrace_lines(submit()[: PUSH + 2])
    (made,) = read("".join(start) + (before + after).replace(" 812.", " 813.")).submits
    assert (made.outcome, made.seconds) == ("hang", pytest.approx(1, abs=1e-4))


def test_messages_settle_an_outcome(read):
    waiting = lines(submit(abi=1, hang=True))
    assert outcomes(read(f"{waiting}ane 26bc04000.ane: tm completion failed: -110\n")) == ["hang"]
    assert outcomes(read(f"{waiting}ane 26bc04000.ane: tm completion failed: -5\n")) == ["fault"]
    assert outcomes(read(f"{waiting}CPU:2 [LOST 9 EVENTS]\n{lines(submit())}")) == ["unknown", "ok"]


def test_strace_reports_submits(read):
    call = "ioctl(3</dev/accel/accel0>, _IOC(_IOC_READ|_IOC_WRITE, 0x64, 0x43, 0x98), 0x7ffc70c720e0"
    trace = read(
        f"11    04:19:41.210780 {call}) = 0 <0.000150>\n"
        f"[pid 11] {call} <unfinished ...>\n"
        "[pid 12] <... ioctl resumed>) = 0\n"
        "[pid 11] <... ioctl resumed>) = -1 ETIMEDOUT (Connection timed out)\n"
        "ioctl(3, 0xc0986443 /* _IOC(_IOC_READ|_IOC_WRITE, 0x64, 0x43, 0x98) */, 0x7) = -1 EINVAL (Invalid)\n"
        "ioctl(3, DRM_IOCTL_SAVAGE_BCI_EVENT_EMIT or DRM_IOCTL_VIA_AGP_INIT, 0x7) = 0\n"
        "close(3) = 0\n"
        f"{call}"
    )
    assert outcomes(trace) == ["ok", "hang", "failed", "possible hang"]
    assert (trace.format, trace.unparsed_lines, trace.submits[0].seconds) == ("strace", 1, 0.00015)


def test_the_kernel_log_reports_failed_submits(read):
    trace = read(
        "[1.0] ane 26bc04000.ane: tm completion failed: -110, finish lines=0 (q4 nid=0x40)\n"
        "[2.0] ane 26bc04000.ane: wedged: refusing submit\n"
    )
    assert [(s.line, s.queue, s.outcome) for s in trace.submits] == [(1, 4, "hang"), (2, None, "refused")]


def test_the_demo_has_a_hang_and_says_that_it_is_synthetic(driver, read):
    assert outcomes(driver) == ["ok", "ok", "ok", "hang"]
    assert driver.synthetic
    assert not read(submit()).synthetic
