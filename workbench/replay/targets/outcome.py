"""The helper's reply to a job, in the user's words."""

from captures.recording.records import LinuxErrno, errno_name
from workbench.machines.checks import Check
from workbench.replay.job import JobResult, Source, Status
from workbench.replay.targets.diagnosis import KNOWN_GOOD, NOT_WEDGED, device_checks, wedged_check
from workbench.replay.targets.framing import Reply, Stage
from workbench.replay.targets.status import DeviceStatus

_WEDGED = (LinuxErrno.ENODEV, LinuxErrno.ECANCELED)
_EIO_CAUSES = (
    " The driver says this for a DMA fault, for too many pending events and for a changed network id, and can"
    " say it before the job runs: `sudo dmesg` tells which."
)


def job_result(reply: Reply, stamped: tuple[str, ...] = ()) -> JobResult:
    device = DeviceStatus(reply.facts)
    status, message = (Status.OK, "") if reply.stage is Stage.DONE else _failure(reply, device)
    return JobResult(
        device.source,
        status,
        reply.buffers,
        message,
        seconds=reply.seconds if reply.stage in (Stage.DONE, Stage.SUBMIT) else None,
        errno=reply.errno,
        stamped=stamped,
        driver=device.driver,
        engine_seconds=device.engine_seconds,
    )


def known_good_checks(device: DeviceStatus, result: JobResult, fault: str | None) -> list[Check]:
    """`fault` is what was wrong with this run of the known-good program."""
    takes_jobs = Check(NOT_WEDGED, True, "it takes jobs")
    if fault is None:
        where = "the virtual ANE" if device.source is Source.VIRTUAL else "hardware"
        return [
            takes_jobs,
            Check(KNOWN_GOOD, True, f"right sums in {(result.seconds or 0) * 1e3:.2f} ms on {where}"),
        ]
    if device.wedged or result.errno in (*_WEDGED, LinuxErrno.ETIMEDOUT):
        return [wedged_check(device, "a known-good program does not finish")]
    fix = "Its results cannot be trusted: reboot the machine, then test the target again."
    return [takes_jobs, Check(KNOWN_GOOD, False, fault, fix)]


def _failure(reply: Reply, device: DeviceStatus) -> tuple[Status, str]:
    if reply.stage in (Stage.OPEN, Stage.ABI):
        return Status.ERROR, str([*device_checks(reply)][-1])
    reason = reply.facts.get("reason")  # only the virtual ANE can say why
    cause = f"{errno_name(reply.errno)}: {reason}" if reason else errno_name(reply.errno)
    if reply.errno in _WEDGED:
        return Status.ERROR, str(wedged_check(device, f"it refuses work ({errno_name(reply.errno)})"))
    if reply.stage is not Stage.SUBMIT:
        doing = "allocate" if reply.stage is Stage.ALLOCATE else "map"
        return Status.ERROR, f"the driver could not {doing} the job's buffers ({cause})."
    if reply.errno == LinuxErrno.EOPNOTSUPP and reason:
        return Status.REFUSED, reason
    if reply.errno == LinuxErrno.ETIMEDOUT:
        return Status.HANG, f"the device timed out ({cause})."
    if reply.errno == LinuxErrno.EIO:
        causes = "" if reason else _EIO_CAUSES
        return Status.FAULT, f"the device faulted ({cause}), so its outputs were discarded.{causes}"
    return Status.ERROR, f"the driver refused the submit ({cause})."
