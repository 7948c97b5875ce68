"""ANEC (`.ane`, `.anec`): libane's container for Linux. It has no magic number, names or generation."""

from dataclasses import replace
from typing import Any

from construct import Array, Int32ul, Int64ul, Struct

from decoders.blob import Blob, round_up
from decoders.containers.bare import WEIGHTS_ALIGNMENT, looks_like_chain
from decoders.containers.slots import joined_weights, renumbering, require_known_slots
from decoders.editing import EditedChain, unedited
from decoders.errors import DecodeError, Problem, WorkbenchError
from decoders.generations import H13, Generation, generation_named
from decoders.meaning.streams import (
    FIRST_TENSOR_SLOT,
    LINE_BYTES,
    PAGE_BYTES,
    SCRATCH_SLOT,
    SLOT_COUNT,
    WEIGHTS_SLOT,
)
from decoders.meaning.task import Meanings
from decoders.meaning.tensors import Direction, Tensor, derive_tensors
from decoders.program import Contents, Program
from decoders.progress import Progress, no_progress
from decoders.tasks.chain import Chain
from decoders.tasks.framing import SIZED_PREFIX, walk
from decoders.tasks.layout import header_field

H14 = generation_named("H14")
PAYLOAD_OFFSETS = (0x1000, 0x800)  # anecc and today's libane use the first; eiln's last libane, the second
SIZES = Struct(
    "size" / Int64ul, "td_size" / Int32ul, "td_count" / Int32ul, "tsk_size" / Int64ul, "krn_size" / Int64ul
)
HEADER = Struct(
    *SIZES.subcons,
    "src_count" / Int32ul,
    "dst_count" / Int32ul,
    "tiles" / Array(SLOT_COUNT, Int32ul),  # each slot's size in pages
    "nchw" / Array(SLOT_COUNT, Array(6, Int64ul)),  # N, C, H, W, channel stride, row stride
)
_COUNTS_OFFSET = SIZES.sizeof()
_SMALL_TILE_BYTES = 512  # what some converters count `tiles` in, instead of pages
_ALIGNMENTS = {H13: WEIGHTS_ALIGNMENT, H14: LINE_BYTES}  # of the weights in the payload


def looks_like_anec(head: bytes) -> bool:
    if len(head) < SIZES.sizeof():
        return False
    sizes = SIZES.parse(head)
    adds_up = any(
        sizes.size == round_up(sizes.tsk_size, step) + sizes.krn_size for step in _ALIGNMENTS.values()
    )
    return bool(adds_up and 0 < sizes.td_size <= sizes.tsk_size)


class Anec:
    def decode(
        self, data: Blob, name: str, progress: Progress = no_progress, *, earlier: Chain | None = None
    ) -> Program:
        if len(data) < HEADER.sizeof():
            raise DecodeError(
                f"{name}: at {len(data):#x}: the file ends inside its ANEC header; was it cut short?",
                len(data),
            )
        header = HEADER.parse(data.read(0, HEADER.sizeof()))
        generation = H14 if _holds_h14(data, header) else H13
        start = _payload_offset(data, header.size) if generation is H13 else PAYLOAD_OFFSETS[0]
        text = data.read(start, header.tsk_size)
        chain = walk(
            text,
            generation,
            first_size=header.td_size,
            count=header.td_count,
            progress=progress,
            earlier=earlier,
        )
        problems = [
            replace(problem, offset=min(start + problem.offset, len(data))) for problem in chain.problems
        ]
        if (missing := start + header.size - len(data)) > 0:
            problems.append(
                Problem(
                    len(data), f"the file ends {missing} bytes before its payload does; was it cut short?"
                )
            )
        elif missing:
            problems.append(
                Problem(start + header.size, f"{-missing} bytes follow the payload; they are kept", "warning")
            )
        tensors, slot_sizes, warning = _tensors(header, derive_tensors(Meanings(chain)), generation)
        if warning:
            problems.append(Problem(_COUNTS_OFFSET, warning, "warning"))
        weights_offset = start + round_up(header.tsk_size, _ALIGNMENTS[generation])
        if weights_offset + header.krn_size != start + header.size:
            problems.append(
                Problem(0, f"the sizes in its header do not add up for an {generation.name} file")
            )
        weights = data.slice(weights_offset, header.krn_size)
        return Program(
            name,
            "anec",
            self,
            data,
            chain,
            start,
            weights,
            weights_offset,
            tensors,
            slot_sizes,
            tuple(problems),
        )

    def rebuild(self, program: Program, contents: Contents) -> Program:
        header, edited = HEADER.parse(program.data.read(0, HEADER.sizeof())), contents.chain
        rest = program.data.slice(program.chain_offset + header.size)
        tiles_per_page = PAGE_BYTES // _tile_bytes(header)
        weights = contents.weights(program)
        payload = _fill_sizes(header, edited, weights, program.chain.generation)
        header.tiles[0] *= tiles_per_page
        if contents.declared:
            for slot, size in contents.declared.slot_sizes.items():
                header.tiles[slot] = round_up(size, PAGE_BYTES) // PAGE_BYTES * tiles_per_page
            for tensor in contents.declared.tensors:
                header.nchw[tensor.slot] = [*tensor.shape, *tensor.strides[1:3]]
        head = program.data.slice(0, program.chain_offset).replace(0, HEADER.build(header))
        return self.decode(Blob(head, payload, rest), program.name)


def to_anec(program: Program, *, payload_offset: int = PAYLOAD_OFFSETS[0], keep_slots: bool = False) -> Blob:
    """The program as libane loads it: outputs from slot 4, then inputs.

    Further sections of weights, such as `__KERN_0`, join slot 1. With `keep_slots` the tensors' slots stay
    as they are, as anecc leaves them, even if the header then misleads.
    """
    program.require_h13("convert")
    program.require_intact("convert")
    if payload_offset not in PAYLOAD_OFFSETS:
        raise WorkbenchError(f"an ANEC payload starts at 0x1000 or 0x800, not {payload_offset:#x}")
    if program.unbound_weights:
        raise WorkbenchError(
            f"cannot convert {program.name}: it has several weight segments, and no slot points at "
            f"{next(iter(program.unbound_weights))}"
        )
    if not keep_slots:
        require_known_slots(program)
    ordered = libane_order(program)
    if len(ordered) > SLOT_COUNT - FIRST_TENSOR_SLOT:
        raise WorkbenchError(
            f"cannot convert {program.name}: ANEC holds 28 tensors, and it has {len(ordered)}"
        )
    outputs = sum(tensor.direction == "output" for tensor in ordered)
    tiles, nchw = [0] * SLOT_COUNT, [[0] * 6] * SLOT_COUNT
    tiles[SCRATCH_SLOT] = program.slot_sizes.get(SCRATCH_SLOT, 0) // PAGE_BYTES
    for slot, tensor in enumerate(ordered, FIRST_TENSOR_SLOT):
        tiles[slot] = program.slot_sizes.get(tensor.slot, 0) // PAGE_BYTES
        nchw[slot] = [*tensor.shape, *tensor.strides[1:3]]
    if max(tiles) >> 32:
        raise WorkbenchError(
            f"cannot convert {program.name}: one of its buffers is too large for an ANEC header"
        )
    header = {"src_count": len(ordered) - outputs, "dst_count": outputs, "tiles": tiles, "nchw": nchw}
    weights, patches = joined_weights(program)
    moves = dict.fromkeys(program.constants, WEIGHTS_SLOT) | ({} if keep_slots else slot_moves(program))
    chain = program.patched(*patches, *renumbering(program.chain, moves)).chain
    payload = _fill_sizes(header, unedited(chain), weights, H13)
    return Blob(HEADER.build(header).ljust(payload_offset, b"\0"), payload)


def libane_order(program: Program) -> list[Tensor]:
    """One tensor for each slot, as libane numbers them from 4. A slot used both ways counts as an output."""
    by_slot: dict[int, Tensor] = {}
    for tensor in sorted(program.tensors, key=lambda tensor: (tensor.direction == "input", tensor.slot)):
        by_slot.setdefault(tensor.slot, tensor)
    return list(by_slot.values())


def as_libane_binds(program: Program) -> Program:
    """The program with the tensors and buffers that stock libane would give it, whatever its tasks say.

    An ANEC file's are its header's. Any other file's are those that anecc would declare for it.
    """
    program.require_h13("bind as libane does")
    if isinstance(program.container, Anec):
        header = HEADER.parse(program.data.read(0, HEADER.sizeof()))
        tensors = list(_declared(header, program.tensors, H13).values())
        sizes = {slot: size for slot, size in enumerate(_buffer_sizes(header)) if size and slot > 1}
        return replace(program, tensors=tuple(tensors), slot_sizes=sizes)
    ordered = dict(enumerate(libane_order(program), FIRST_TENSOR_SLOT))
    moved = {tensor.slot for tensor in ordered.values()}
    sizes = {slot: size for slot, size in program.slot_sizes.items() if slot not in moved}
    sizes |= {slot: program.slot_sizes.get(tensor.slot, 0) for slot, tensor in ordered.items()}
    tensors = [
        replace(tensor, slot=slot, name=f"slot{slot}" if tensor.name == f"slot{tensor.slot}" else tensor.name)
        for slot, tensor in ordered.items()
    ]
    return replace(program, tensors=tuple(tensors), slot_sizes=sizes)


def slot_moves(program: Program) -> dict[int, int]:
    """The slots that conversion renumbers: old to new."""
    ordered = enumerate(libane_order(program), FIRST_TENSOR_SLOT)
    return {tensor.slot: slot for slot, tensor in ordered if tensor.slot != slot}


def _fill_sizes(header: dict[str, Any], chain: EditedChain, weights: Blob, generation: Generation) -> Blob:
    """Put the sizes of this chain and its weights in `header`, and return the payload."""
    text, alignment = chain.data, _ALIGNMENTS[generation]
    if round_up(len(text), alignment) % LINE_BYTES:  # weights are addressed in whole lines
        text = text.ljust(round_up(len(text), LINE_BYTES), b"\0")
    payload = Blob(text, bytes(-len(text) % alignment), weights)
    header.update(
        {
            "size": len(payload),
            "td_size": chain.first_size,
            "td_count": len(chain.origins),
            "tsk_size": len(text),
            "krn_size": len(weights),
        }
    )
    # The driver refuses a chain that fills its buffer to the last byte.
    header["tiles"][0] = round_up(max(len(payload), len(text) + 1), PAGE_BYTES) // PAGE_BYTES
    return payload


def _holds_h14(data: Blob, header: Any) -> bool:
    """The M2's tasks follow a prefix, which its libane wants cleared, and start with their own size."""
    prefix, first = (data.read(PAYLOAD_OFFSETS[0] + at, len(SIZED_PREFIX)) for at in (0, len(SIZED_PREFIX)))
    words = header_field(H14.name, "TaskSize").extract(int.from_bytes(first[:4], "little"))
    return prefix in (SIZED_PREFIX, bytes(len(SIZED_PREFIX))) and 4 * words == header.td_size


def _payload_offset(data: Blob, size: int) -> int:
    """The file does not say, and its length misleads if bytes are missing or added: so look for a task."""
    long, short = PAYLOAD_OFFSETS
    likeliest_first = (long, short) if len(data) - size == long else (short, long)
    for offset in likeliest_first:
        if looks_like_chain(data.read(offset, short)):
            return offset
    return next((offset for offset in likeliest_first if any(data.read(offset, LINE_BYTES))), long)


def _tile_bytes(header: Any) -> int:
    """Nor does it give the unit of `tiles`. It is the small one if the payload and tensors fit even so."""
    needed = [header.size, *(n * c * plane for n, c, _, _, plane, _ in header.nchw[1:])]
    fits = all(size <= tiles * _SMALL_TILE_BYTES for size, tiles in zip(needed, header.tiles, strict=True))
    return _SMALL_TILE_BYTES if fits and header.tiles[0] > header.size // PAGE_BYTES + 1 else PAGE_BYTES


def _buffer_sizes(header: Any) -> list[int]:
    unit = _tile_bytes(header)
    return [round_up(tiles * unit, PAGE_BYTES) for tiles in header.tiles]


def _declared(
    header: Any, derived: tuple[Tensor, ...], generation: Generation
) -> dict[tuple[Direction, int], Tensor]:
    """The header's tensors. It does not give their element types, so those are the tasks'."""
    declared, types = {}, {(t.direction, t.slot): (t.strides[3], t.dtype) for t in derived}
    for slot in range(
        FIRST_TENSOR_SLOT, min(FIRST_TENSOR_SLOT + header.dst_count + header.src_count, SLOT_COUNT)
    ):
        n, c, h, w, plane, row = header.nchw[slot]
        direction: Direction = "output" if slot < FIRST_TENSOR_SLOT + header.dst_count else "input"
        if generation is H14:  # its header gives only each slot's shape
            direction = "output" if ("output", slot) in types else "input"
        element, dtype = types.get((direction, slot), (2, "float16"))
        strides = c * plane, plane, row, element
        declared[direction, slot] = Tensor(f"slot{slot}", direction, slot, (n, c, h, w), strides, dtype)
    return declared


def _tensors(
    header: Any, derived: tuple[Tensor, ...], generation: Generation
) -> tuple[tuple[Tensor, ...], dict[int, int], str]:
    """The true tensors and buffer sizes, and a warning if the header disagrees with the tasks."""
    declared, rows = _declared(header, derived, generation), _buffer_sizes(header)
    sizes = {slot: size for slot, size in enumerate(rows) if size and slot > 1}
    used = {(tensor.direction, tensor.slot) for tensor in derived}
    if used <= declared.keys() and all(0 not in tensor.shape for tensor in declared.values()):
        return tuple(tensor for _, tensor in sorted(declared.items())), sizes, ""
    if len(derived) == len(declared):
        # anecc lists outputs first whatever the tasks do, so a tensor's size may stand in another slot's row.
        ordered = sorted(derived, key=lambda tensor: (tensor.direction == "input", tensor.slot))
        for row_slot, tensor in enumerate(ordered, FIRST_TENSOR_SLOT):
            if tensor.slot in sizes:
                sizes[tensor.slot] = max(sizes[tensor.slot], rows[row_slot])
    if used <= declared.keys():
        return derived, sizes, "the ANEC header leaves a tensor's shape out; tensors are taken from the tasks"

    def slots(keys: Any, direction: str) -> str:
        return ", ".join(str(slot) for way, slot in sorted(keys) if way == direction) or "none"

    return (
        derived,
        sizes,
        f"the ANEC header disagrees with its tasks: it declares inputs in slots {slots(declared, 'input')} "
        f"and outputs in {slots(declared, 'output')}, but they read {slots(used, 'input')} and write "
        f"{slots(used, 'output')}. Tensors are taken from the tasks. libane would bind the wrong buffers: "
        "`anewb convert` renumbers them",
    )
