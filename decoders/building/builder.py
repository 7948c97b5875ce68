"""Makes tasks from field values, and files from tasks. `writer` and `layout` know which values to choose."""

from collections.abc import Mapping, Sequence
from functools import cache

from decoders.containers.hwx_writer import write_hwx
from decoders.errors import BuildError
from decoders.fields.field import Field, RegisterKey, Space
from decoders.fields.table import builtin_table
from decoders.generations import H13, generation_named
from decoders.meaning.registers import builtin_field, builtin_register
from decoders.meaning.streams import SCRATCH_SLOT
from decoders.meaning.task import Meanings
from decoders.meaning.tensors import Tensor, derive_slot_sizes, derive_tensors
from decoders.tasks.framing import link, walk
from decoders.tasks.layout import Layout, packet_header, read_layout

_PACKET_ORDER = ("KernelDMASrc", "Common", "TileDMASrc", "L2", "PE", "NE", "TileDMADst")


def build_task(
    values: Mapping[str, int], unnamed: Mapping[int, int] | None = None, *, compact: bool = False
) -> bytes:
    """An H13 task with these raw field values, and these bits that no field names, by register address.

    Everything else is 0. A compact task, as macOS 26 writes them, leaves out the cores' bases and sizes.
    """
    layout = _layout(compact, bool(values.get("Header.TDE")))
    registers: dict[RegisterKey, int] = {}
    for address, bits in (unnamed or {}).items():
        key = RegisterKey(Space.TASK, address)
        registers[key] = bits & builtin_table().register(H13.name, key).unknown_mask
    for name, value in values.items():
        field = builtin_field(name)
        key = field.register_key
        registers[key] = field.insert(registers.get(key, 0), fitting(field, value))
    words = {layout.positions[key]: word for key, word in registers.items() if key in layout.positions}
    words |= {packet.position: packet.header for packet in layout.packets}
    return b"".join(words.get(position, 0).to_bytes(4, "little") for position in range(layout.size_words))


def fitting(field: Field, value: int) -> int:
    if value > field.max_value:
        raise BuildError(f"{field.full_name} would be {value:,}, and holds {field.max_value:,} at most")
    return int(value)


def build_hwx(
    tasks: Sequence[bytes], tensors: Sequence[Tensor] | None = None, weights: bytes = b"", style: int = 5
) -> bytes:
    """An HWX file of these H13 tasks, linked and numbered. Without `tensors`, the tasks imply them."""
    chain = walk(link(tasks, H13)[0], first_size=len(tasks[0]))
    meanings = Meanings(chain)
    scratch_bytes = derive_slot_sizes(meanings).get(SCRATCH_SLOT, 0)
    return write_hwx(
        chain, derive_tensors(meanings) if tensors is None else tensors, weights, scratch_bytes, style
    )


def wrap_hwx(text: bytes, generation: str, weights: bytes = b"") -> bytes:
    """An HWX file around a whole chain of any generation, whose bytes stay as they are."""
    chain = walk(text, generation_named(generation))
    return write_hwx(chain, derive_tensors(Meanings(chain)), weights, style=9)


@cache
def _layout(compact: bool, extended: bool) -> Layout:
    blocks = {name: (base, words) for name, base, words in H13.blocks}
    runs = [blocks[name] for name in _PACKET_ORDER]
    if compact:
        base, words = runs[0]
        gap, rest = (builtin_register(name).key.address for name in ("CoeffBaseAddr[0]", "AuxDMAConfig[0]"))
        runs[:1] = [(base, (gap - base) // 4), (rest, words - (rest - base) // 4)]
    task = [0] * (H13.header_words + extended)
    flag = builtin_field("Header.TDE")
    task[flag.address // 4] = flag.insert(0, extended)
    for address, count in runs:
        task += [packet_header(H13, address, count), *[0] * count]
    return read_layout(H13, task)
