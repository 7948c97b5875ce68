"""DMA that has no buffer, or leaves it. The device checks neither: it faults, or reaches a neighbour."""

from collections.abc import Mapping
from typing import NamedTuple

from decoders.meaning.description import Meaning
from decoders.meaning.registers import CORE_FIELDS, STREAM_FIELDS, name_in
from decoders.meaning.streams import WEIGHTS_SLOT, KernelStream, Place, Stream


class AccessFault(NamedTuple):
    field: str
    message: str
    certain: bool = True  # False where the stream's layout in memory is only partly understood
    of_kernel: bool = False


def access_faults(meaning: Meaning, sizes: Mapping[int, int], generation: str) -> list[AccessFault]:
    """`sizes` gives the bytes of each bound slot. Of the cores only the first at fault is named."""
    if all(slot is not None and end <= sizes.get(slot, -1) for slot, end in meaning.reach.items()):
        return []
    streams = (_stream_fault(stream, sizes) for stream in meaning.streams if stream.place is Place.DRAM)
    kernels = (
        _kernel_fault(kernel, sizes, shared=kernel is meaning.shared_table) for kernel in meaning.fetches
    )
    faults = [*filter(None, streams), *[*filter(None, kernels)][:1]]
    return [fault._replace(field=name_in(generation, fault.field)) for fault in faults]


def _stream_fault(stream: Stream, sizes: Mapping[int, int]) -> AccessFault | None:
    fields, role = STREAM_FIELDS[stream.role], stream.role
    if stream.slot is None:
        return AccessFault(fields.slot_enable, f"the {role} is in DRAM, but the task names no slot for it")
    if stream.slot not in sizes:
        return AccessFault(fields.slot, f"the {role} is in slot {stream.slot}, to which no buffer is bound")
    if stream.end > sizes[stream.slot]:
        message = f"the {role} {_overrun(stream.base, stream.end, stream.slot, sizes)}"
        if not stream.exact:
            message += ", if it is laid out as usual, which is unsure"
        return AccessFault(fields.dram.base, message, stream.exact)
    return None


def _kernel_fault(kernel: KernelStream, sizes: Mapping[int, int], *, shared: bool) -> AccessFault | None:
    who = "the lookup table's stream" if shared else f"core {kernel.core}'s kernel stream"
    if kernel.slot is None:
        field, message = "Header.KBE0", "is on, but the task names no slot for it"
    elif kernel.slot == WEIGHTS_SLOT and not sizes.get(WEIGHTS_SLOT):
        advice = "lend it another capture's with --weights"
        field, message = "Header.KBase0", f"is on, but the capture holds no weights: {advice}"
    elif kernel.slot not in sizes:
        field, message = "Header.KBase0", f"is in slot {kernel.slot}, to which no buffer is bound"
    elif kernel.base + kernel.size > sizes[kernel.slot]:
        field = "KernelDMASrc.NLutBaseAddrLo.AddrLo" if shared else CORE_FIELDS[kernel.core].base
        message = _overrun(kernel.base, kernel.base + kernel.size, kernel.slot, sizes)
    else:
        return None
    return AccessFault(field, f"{who} {message}", of_kernel=True)


def _overrun(start: int, end: int, slot: int, sizes: Mapping[int, int]) -> str:
    return (
        f"covers bytes {start:#x} to {end:#x} of slot {slot}, past the end of its buffer ({sizes[slot]:#x})"
    )
