"""What a task does: its engine, its operation in a line, and the data that it reads and writes.

The model, pre-flight, the diff and the analyses all ask here.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cached_property

from decoders.fields.field import Field, Space
from decoders.meaning.later_settings import LaterSettings
from decoders.meaning.settings import Settings, builtin_field
from decoders.meaning.streams import KernelStream, Place, Shape, Stream, dense_strides
from decoders.tasks.chain import Chain, Task
from decoders.tasks.layout import header_field

CORE_COUNT = 16
FP16 = 2  # the code of fp16 in every format field
FP16_FORMAT_WORD, FP16_SOURCE2_FORMAT_WORD = 0x01002031, 0x2030
ZERO_PAD_FIELDS = ("ZeroPadLast", "ZeroPadFirst")

# Seen only in compiler output, and too weakly understood for a row in the field table.
BROADCAST_REGISTER = "0x00030"
TRANSPOSED_OUTPUT = Field("H13", Space.TASK, 0x34, "Common", "Cfg", "bit 28", 28, 1)
INPUT_MODE_BITS = Field("H13", Space.TASK, 0x4800, "L2", "L2Cfg", "bits 0-3", 0, 4)


class Engine(StrEnum):
    NEURAL = "NE"  # the convolution cores
    PLANAR = "PE"  # element-wise operations and reductions
    UNKNOWN = "unknown"


class TaskType(IntEnum):
    NEURAL = 0
    UNARY = 2
    BINARY = 3
    REDUCTION = 5


class Activation(IntEnum):
    NONE = 0
    RELU = 1
    TABLE = 2


class MacOp(IntEnum):
    CONVOLUTION = 0
    BYPASS = 4


class SecondSource(IntEnum):
    NONE = 0
    PLUS = 2
    MINUS = 3


@dataclass(frozen=True)
class Convolution:
    """How a task on the neural cores combines its input. Channel counts are for one group."""

    groups: int
    outputs: int
    inputs: int  # for each output channel
    unicast: bool  # output channel o reads its own inputs, from o * inputs on
    kernel: tuple[int, int]  # height, width
    padding: tuple[int, int]  # top, left
    cores: int
    lanes: int
    weighted: bool  # False: a unit kernel or a bypass, which fetches no weights
    bias: bool
    activation: int

    @property
    def busy_cores(self) -> int:
        """The cores that own an output channel."""
        return min(self.cores, -(-self.outputs // self.lanes))


@dataclass(frozen=True)
class Meaning:
    engine: Engine
    operation: str
    sources: tuple[Stream, ...]
    result: Stream
    kernels: tuple[KernelStream, ...] = ()  # the enabled ones
    convolution: Convolution | None = None  # H13 tasks on the neural cores

    @property
    def streams(self) -> tuple[Stream, ...]:
        return (*self.sources, self.result)


class Meanings:
    """The meanings of a chain's tasks, worked out when asked for, and once for tasks that are alike."""

    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self._cache: dict[int, Meaning] = {}

    def __len__(self) -> int:
        return len(self.chain)

    def __getitem__(self, index: int) -> Meaning:
        first = self.first_alike[index]
        if first not in self._cache:
            self._cache[first] = meaning_of_task(self.chain[first], self.chain.generation.name)
        return self._cache[first]

    def __iter__(self) -> Iterator[Meaning]:
        return map(self.__getitem__, range(len(self)))

    def distinct(self) -> Iterator[tuple[int, Meaning]]:
        """Each different meaning, with the first task that has it."""
        return ((first, self[first]) for first in dict.fromkeys(self.first_alike))

    @cached_property
    def first_alike(self) -> list[int]:
        """For each task, the first that differs from it only in ids, links and event masks."""
        chain, seen = self.chain, dict[tuple[int, bytes], int]()
        linked = chain.generation.framing == "linked"
        skipped = header_field("H13", "WBase").address if linked else 4 * chain.generation.header_words
        rows = zip(chain.layout_ids.tolist(), chain.offsets.tolist(), chain.sizes.tolist(), strict=True)
        return [
            seen.setdefault((layout, chain.data[offset + skipped : offset + size]), index)
            for index, (layout, offset, size) in enumerate(rows)
        ]


def meaning_of_task(task: Task, generation: str = "H13") -> Meaning:
    meaning = (
        _h13_meaning(Settings(task))
        if generation == "H13"
        else _later_meaning(LaterSettings(task, generation))
    )
    if task.layout.fault:
        return Meaning(
            Engine.UNKNOWN, "damaged task", (), Stream("result", Place.UNKNOWN, meaning.result.shape)
        )
    return meaning


_ENGINES: dict[int, Engine] = {
    TaskType.NEURAL: Engine.NEURAL,
    TaskType.UNARY: Engine.PLANAR,
    TaskType.BINARY: Engine.PLANAR,
    TaskType.REDUCTION: Engine.PLANAR,
}
_PLACES = {0: Place.L2, 2: Place.DRAM, 3: Place.CHAINED}
_PLANAR_OPERATIONS = ("add", "multiply", "max", "min", "square of sum")
_ACTIVATIONS = ("", "ReLU", "lookup table", "activation 3")

# For each stream: its slot and enable in the header, its L2 base, and its DRAM base and three strides.
STREAM_FIELDS = {
    "source": (
        "Header.RBase0",
        "Header.RBE0",
        "L2.SourceBase.Addr",
        "TileDMASrc.BaseAddr.Addr",
        "TileDMASrc.GroupStride.Stride",
        "TileDMASrc.PlaneStride.PlaneStride",
        "TileDMASrc.RowStride.Stride",
    ),
    "source 2": (
        "Header.RBase1",
        "Header.RBE1",
        "L2.Source2Base.Addr",
        "TileDMASrc.Src2BaseAddr.Addr",
        "TileDMASrc.Src2GroupStride.Stride",
        "TileDMASrc.Src2PlaneStride.Stride",
        "TileDMASrc.Src2RowStride.Stride",
    ),
    "result": (
        "Header.WBase",
        "Header.WBE",
        "L2.ResultBase.Addr",
        "TileDMADst.BaseAddr.Addr",
        "TileDMADst.GroupStride.GroupStride",
        "TileDMADst.PlaneStride.PlaneStride",
        "TileDMADst.RowStride.RowStride",
    ),
}
FORMAT_FIELDS = {
    "source": ("Common.ChCfg.InFmt", "TileDMASrc.Fmt"),
    "source 2": ("Common.ChCfg.Src2InFmt", "TileDMASrc.Src2Fmt"),
    "result": ("Common.ChCfg.OutFmt", "TileDMADst.Fmt"),
}


def is_plain_fp16(settings: Settings, role: str) -> bool:
    """Whether a DRAM stream's format word is the one layout that is understood: planar fp16."""
    padding = sum(builtin_field(f"TileDMADst.Fmt.{name}").mask for name in ZERO_PAD_FIELDS)
    plain = FP16_SOURCE2_FORMAT_WORD if role == "source 2" else FP16_FORMAT_WORD
    return settings.word(FORMAT_FIELDS[role][1]) & ~padding == plain


def _h13_meaning(s: Settings) -> Meaning:
    task_type = s["Common.Cfg.TaskType"]
    engine = _ENGINES.get(task_type, Engine.UNKNOWN)
    groups, channels = s["NumGroups"], s["Cin.Cin"]
    convolution = _convolution(s) if engine is Engine.NEURAL else None
    if convolution and convolution.unicast:
        channels = min(channels, convolution.outputs * convolution.inputs)
    in_shape = (groups, channels, s["Hin"], s["Win"])
    broadcast = engine is not Engine.NEURAL and s.word(BROADCAST_REGISTER) != 0
    plain_input = engine is not Engine.UNKNOWN and not broadcast
    sources = [_stream(s, "source", s["SourceType"], in_shape, plain_input)]
    if task_type == TaskType.BINARY:
        sources.append(_stream(s, "source 2", 2 * s["Source2DMA"], in_shape, plain_input))
    plain_output = engine is not Engine.UNKNOWN and task_type != TaskType.REDUCTION
    plain_output = plain_output and not s.task.value(TRANSPOSED_OUTPUT)
    result = _stream(
        s, "result", s["ResultType"], (groups, s["Cout.Cout"], s["Hout"], s["Wout"]), plain_output
    )
    if convolution:
        return Meaning(
            engine, _neural_operation(s, convolution), tuple(sources), result, _kernels(s), convolution
        )
    operation = (
        _planar_operation(s, task_type) if engine is Engine.PLANAR else f"unknown task type {task_type}"
    )
    return Meaning(engine, operation, tuple(sources), result, _kernels(s))


def _stream(s: Settings, role: str, place_code: int, shape: Shape, plain: bool) -> Stream:
    slot, enable, l2_base, base, group, plane, row = STREAM_FIELDS[role]
    place = _PLACES.get(place_code, Place.UNKNOWN)
    if place is not Place.DRAM:
        return Stream(role, place, shape, s.size(l2_base), exact=plain)
    element_bytes = 2 if s[FORMAT_FIELDS[role][0]] == FP16 else 1
    strides = (s.size(group), s.size(plane), s.size(row), element_bytes)
    exact = plain and is_plain_fp16(s, role)
    return Stream(role, place, shape, s.size(base), strides, s[slot] if s[enable] else None, exact)


_CORE_FIELDS = [
    (f"CoeffDMAConfig[{core}].En", f"CoeffBaseAddr[{core}].Addr", f"CoeffBfrSize[{core}].MemBfrSize")
    for core in range(CORE_COUNT)
]


def _kernels(s: Settings) -> tuple[KernelStream, ...]:
    slot = s["Header.KBase0"] if s["Header.KBE0"] else None
    cores = enumerate(_CORE_FIELDS)
    return tuple(
        KernelStream(core, slot, s.size(base), s.size(size)) for core, (on, base, size) in cores if s[on]
    )


def _convolution(s: Settings) -> Convolution:
    unicast = bool(s["UnicastEn"])
    return Convolution(
        groups=s["NumGroups"],
        outputs=s["Cout.Cout"],
        inputs=s["UnicastCin"] if unicast else s["Cin.Cin"],
        unicast=unicast,
        kernel=(s["Kh"], s["Kw"]),
        padding=(s["Py"], s["Px"]),
        cores=1 << s["ActiveNE"],
        lanes=1 << s["OCGSize"],
        weighted=s["MACCfg.OpMode"] == MacOp.CONVOLUTION and not s["KernelMode"],
        bias=bool(s["BiasMode"]),
        activation=s["NonlinearMode"],
    )


def _neural_operation(s: Settings, c: Convolution) -> str:
    steps = []
    if c.weighted:
        channels = c.inputs * c.outputs if c.unicast else c.inputs
        name = "depthwise conv" if c.unicast and c.inputs == 1 and c.outputs > 1 else "conv"
        text = f"{name} {c.kernel[0]}x{c.kernel[1]}, {c.groups * channels}→{c.groups * c.outputs}"
        text += f" in {c.groups} groups" * (c.groups > 1) + f", stride {s['Sy']}x{s['Sx']}" * (
            s["Sx"] * s["Sy"] > 1
        )
        steps.append(text + " + bias" * c.bias)
    elif s["MACCfg.OpMode"] not in set(MacOp):
        steps.append(f"unknown NE operation {s['MACCfg.OpMode']}")
    elif s["MACCfg.OpMode"] == MacOp.CONVOLUTION and c.kernel != (1, 1):
        steps.append(f"unit kernel {c.kernel[0]}x{c.kernel[1]}")
    if (scale := s.number("PostScale.PostScale")) != 1:
        steps.append(f"scale by {scale:.4g}")
    return ", ".join(filter(None, (*steps, _ACTIVATIONS[c.activation]))) or "copy"


def _planar_operation(s: Settings, task_type: int) -> str:
    pre, scale, bias = s.number("SrcScale"), s.number("BiasScale.Scale"), s.number("BiasScale.Bias")
    steps = []
    if task_type == TaskType.REDUCTION:
        steps.append(f"reduce ({('sum', 'average', 'max', 'min')[s['PoolMode']]})")
    elif task_type == TaskType.BINARY:
        name = _planar_name(s["PE.Cfg.OpMode"])
        if name == "add" and (pre == -1) != (s["SecSrc"] == SecondSource.MINUS):
            name, pre = "subtract", abs(pre)
        steps.append(name)
    steps += [f"source scaled by {pre:.4g}"] * (pre != 1) + ["abs"] * s["Cond"]
    steps += (
        [f"scale by {scale:.4g}"] * (scale != 1) + [f"add {bias:.4g}"] * (bias != 0) + ["ReLU"] * s["ReluEn"]
    )
    return ", ".join(steps) or "copy"


def _planar_name(code: int) -> str:
    return _PLANAR_OPERATIONS[code] if code < len(_PLANAR_OPERATIONS) else f"unknown PE operation {code}"


def _later_meaning(s: LaterSettings) -> Meaning:
    """H14 on: the operation, shapes and places. Strides are taken to be the usual ones."""

    def stream(role: str, place_code: int, shape: Shape) -> Stream:
        _, _, l2_base, base, *_ = STREAM_FIELDS[role]
        if (slot := s.slot(base)) is not None:
            return Stream(role, Place.DRAM, shape, s.size(base), dense_strides(shape), slot, exact=False)
        place = _PLACES.get(place_code, Place.UNKNOWN)
        return Stream(
            role, Place.UNKNOWN if place is Place.DRAM else place, shape, s.size(l2_base), exact=False
        )

    task_type = s["Common.Cfg.TaskType"]
    if task_type == 4:  # two operands, one of them transposed
        task_type = TaskType.BINARY
    engine, groups = _ENGINES.get(task_type, Engine.UNKNOWN), s["NumGroups"]
    in_shape = (groups, s["Cin.Cin"], s["Hin"], s["Win"])
    sources = [stream("source", s["SourceType"], in_shape)]
    if task_type == TaskType.BINARY or s.slot(STREAM_FIELDS["source 2"][3]) is not None:
        sources.append(stream("source 2", 0, in_shape))
    result = stream("result", s["ResultType"], (groups, s["Cout.Cout"], s["Hout"], s["Wout"]))
    operation = f"unknown task type {task_type}"
    if engine is Engine.NEURAL:
        operation = _neural_operation(s, _convolution(s))
    elif engine is Engine.PLANAR:
        operation = _planar_operation(s, task_type) + f", condition {-s['Cond']}" * (s["Cond"] < 0)
    return Meaning(engine, operation, tuple(sources), result)
