"""DMA that has no buffer, or leaves it. The device checks neither: it faults, or reaches a neighbour."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from decoders.meaning.settings import builtin_field
from decoders.meaning.streams import WEIGHTS_SLOT, KernelStream, Place, Stream
from decoders.meaning.task import STREAM_FIELDS, Meaning


class AccessFault(NamedTuple):
    field: str
    message: str
    certain: bool = True  # False where the stream's layout in memory is only partly understood


def stream_faults(meaning: Meaning, sizes: Mapping[int, int]) -> Iterator[AccessFault]:
    """`sizes` gives the bytes of each slot that is bound."""
    for stream in meaning.streams:
        if stream.place is Place.DRAM and (fault := _stream_fault(stream, sizes)):
            yield fault


def kernel_faults(meaning: Meaning, sizes: Mapping[int, int]) -> Iterator[AccessFault]:
    """The first core's fault only, since the rest would repeat it."""
    faults = (_kernel_fault(kernel, sizes) for kernel in meaning.kernels)
    if fault := next(filter(None, faults), None):
        yield fault


def _stream_fault(stream: Stream, sizes: Mapping[int, int]) -> AccessFault | None:
    slot, enable, _, base, *_ = (builtin_field(name).full_name for name in STREAM_FIELDS[stream.role])
    if stream.slot is None:
        return AccessFault(enable, f"the {stream.role} is in DRAM, but the header enables no slot for it")
    if stream.slot not in sizes:
        return AccessFault(slot, f"the {stream.role} is in slot {stream.slot}, to which no buffer is bound")
    if stream.end > sizes[stream.slot]:
        message = f"the {stream.role} {_overrun(stream.base, stream.end, stream.slot, sizes)}"
        return AccessFault(
            base, message + ", if it is laid out as fp16 is" * (not stream.exact), stream.exact
        )
    return None


def _kernel_fault(kernel: KernelStream, sizes: Mapping[int, int]) -> AccessFault | None:
    who = f"core {kernel.core}'s kernel stream"
    if kernel.slot is None:
        return AccessFault("Header.KBE0", f"{who} is on, but the header enables no slot for it")
    if kernel.slot == WEIGHTS_SLOT and not sizes.get(WEIGHTS_SLOT):
        advice = "lend it another capture's with --weights"
        return AccessFault("Header.KBase0", f"{who} is on, but the capture holds no weights: {advice}")
    if kernel.slot not in sizes:
        return AccessFault("Header.KBase0", f"{who} is in slot {kernel.slot}, to which no buffer is bound")
    if kernel.base + kernel.size > sizes[kernel.slot]:
        overrun = _overrun(kernel.base, kernel.base + kernel.size, kernel.slot, sizes)
        return AccessFault(f"KernelDMASrc.CoeffBaseAddr[{kernel.core}].Addr", f"{who} {overrun}")
    return None


def _overrun(start: int, end: int, slot: int, sizes: Mapping[int, int]) -> str:
    return (
        f"covers bytes {start:#x} to {end:#x} of slot {slot}, past the end of its buffer ({sizes[slot]:#x})"
    )
