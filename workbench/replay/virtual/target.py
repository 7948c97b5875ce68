"""The `virtual` target: the whole path of a hardware replay, with a virtual ANE of its own at the end."""

from dataclasses import replace

from decoders.progress import Progress
from workbench.machines.machine import LocalMachine, Machine
from workbench.replay.job import Source
from workbench.replay.targets.device import DeviceTarget
from workbench.replay.virtual.behaviour import Behaviour
from workbench.replay.virtual.device import VirtualDevice
from workbench.replay.virtual.planting import PlantedFault


class VirtualTarget(DeviceTarget):
    def __init__(self, behaviour: Behaviour | None = None, name: str = "virtual", helper: str = "") -> None:
        super().__init__(name, LocalMachine(), helper)
        self.source = Source.VIRTUAL
        self._behaviour = replace(behaviour or Behaviour(), strict=True)  # our own jobs have no excuse
        self._device: VirtualDevice | None = None
        PlantedFault(self._behaviour)  # a mistyped condition is refused now, not at the first job

    def _open_machine(self, progress: Progress) -> Machine:
        self._device = self._device or VirtualDevice(self._behaviour, progress=progress)
        return LocalMachine(self._device.environment)

    def close(self) -> None:
        super().close()
        if self._device:
            self._device.close()
            self._device = None
