"""Programs whose dataflow is known, for the tests of the analysis and of its pictures."""

from dataclasses import replace

from hypothesis import strategies as st

from decoders.building.builder import build_hwx
from decoders.building.network import Network
from decoders.containers import decode_program
from decoders.meaning.registers import Activation
from decoders.meaning.streams import SCRATCH_SLOT, Place, Stream

ROW = (1, 1, 1, 32)  # one line of 64 bytes


def program_of(net, name="net.hwx"):
    return decode_program(net.hwx(), name)


def copy(net, source, result, **fields):
    return net.activate(source, result, Activation.NONE, {k.replace("__", "."): v for k, v in fields.items()})


def scratch(line, lines=1, rows=1, row_lines=None):
    """`rows` rows of `lines` lines each, from line number `line` on and `row_lines` apart."""
    row = 64 * (row_lines or lines)
    return Stream("", Place.DRAM, (1, 1, rows, 32 * lines), 64 * line, (0, row * rows, row, 2), SCRATCH_SLOT)


def repeated_blocks(count):
    """`count` tasks in residual blocks of three, through three lines of scratch."""
    net = Network()
    out, x = net.output("out", ROW), net.input("x", ROW)
    copy(net, x, scratch(0))
    copy(net, scratch(0), scratch(1))
    net.combine("mul", scratch(1), x, scratch(2))
    net.combine("add", scratch(0), scratch(2), scratch(0))
    copy(net, scratch(0), out)
    first, *block, last = net.tasks
    tasks = [first, *(block[index % 3] for index in range(count - 2)), last]
    return decode_program(build_hwx(tasks, net.tensors), "blocks.hwx")


@st.composite
def _streams(draw):
    lines = draw(st.integers(1, 3))
    stream = scratch(
        draw(st.integers(0, 10)), lines, draw(st.integers(1, 3)), lines + draw(st.integers(0, 2))
    )
    return replace(stream, slot=draw(st.sampled_from([SCRATCH_SLOT, SCRATCH_SLOT, 4])))


@st.composite
def random_programs(draw, most_tasks=14):
    """Copies and additions between overlapping and interleaved parts of two slots."""
    net = Network()
    for _ in range(draw(st.integers(1, most_tasks))):
        source, result = draw(_streams()), draw(_streams())
        if draw(st.booleans()):
            net.combine("add", source, draw(_streams()), result)
        else:
            copy(net, source, result)
    return decode_program(build_hwx(net.tasks), "random.hwx")
