"""One connection to the helper, which serves any number of jobs."""

from collections.abc import Mapping

from decoders.blob import Blob
from decoders.progress import Progress
from workbench.machines.link import LinkLost
from workbench.machines.machine import Machine
from workbench.machines.shell import linux_shell
from workbench.replay.job import Source
from workbench.replay.native import HELPER
from workbench.replay.targets import framing
from workbench.replay.targets.framing import Reply, Stage
from workbench.replay.targets.status import DeviceStatus
from workbench.replay.targets.submission import Submission

ANSWER_SECONDS = 30.0
"""The drivers give up on a chain within about two seconds, so a longer silence is a machine that is stuck."""

VIRTUAL_ANSWER_SECONDS = 3600.0  # the software model takes as long as it takes


class Connection:
    """Starts the helper, compiling it first unless `prebuilt` gives its path on the machine."""

    def __init__(self, machine: Machine, prebuilt: str, progress: Progress) -> None:
        shell = linux_shell(machine, progress)
        self._link = shell.link
        self._virtual = False
        try:
            shell.become(prebuilt or shell.build(HELPER, progress), progress)
        except BaseException:
            self.close()
            raise

    def probe(self, progress: Progress) -> Reply:
        """Open the device and close it again."""
        reply = self._exchange(framing.probe_frame(), {}, ANSWER_SECONDS, progress)
        self._virtual = DeviceStatus(reply.facts).source is Source.VIRTUAL
        return reply

    def submit(self, submission: Submission, progress: Progress) -> Reply:
        sizes = {slot: submission.buffers[slot].size for slot in submission.read_back}
        patience = VIRTUAL_ANSWER_SECONDS if self._virtual else ANSWER_SECONDS
        return self._exchange(framing.job_frame(submission), sizes, patience, progress)

    def close(self) -> None:
        self._link.close()

    def _exchange(self, frame: Blob, sizes: Mapping[int, int], patience: float, progress: Progress) -> Reply:
        self._link.patience = patience
        self._link.send(frame, progress)
        reply = framing.read_reply(lambda size: self._link.receive(size, progress), sizes)
        if reply.stage is Stage.FRAMING:
            raise LinkLost(f"the helper refused the request: {reply.facts.get('fault', 'no reason given')}")
        return reply
