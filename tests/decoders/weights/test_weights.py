import numpy as np
import pytest

from decoders.building.network import Network
from decoders.building.samples import sigmoid_table
from decoders.containers import decode_program
from decoders.meaning.task import Convolution
from decoders.weights.grids import grids_of
from decoders.weights.layout import KernelLayout, stream_bytes
from decoders.weights.lookup import Kind
from tests.programs import edited, sample


def layer(groups, outputs, inputs, side, cores, lanes, bias=False):
    return Convolution(groups, outputs, inputs, False, (side, side), (0, 0), cores, lanes, True, bias, 0)


def test_a_matrix_lies_where_hardware_probes_found_it():
    offsets = KernelLayout(
        layer(1, 512, 512, 1, 16, 32), {core: 0x8000 * core for core in range(16)}
    ).weight_offsets()
    o, i = np.ogrid[:512, :512]
    np.testing.assert_array_equal(offsets[0, :, :, 0, 0], 0x8000 * (o // 32) + 64 * i + 2 * (o % 32))


@pytest.mark.parametrize(
    ("convolution", "size"),
    [
        (layer(1, 64, 64, 3, 16, 4, True), 0x1240),
        (layer(1, 64, 1, 3, 16, 1, True), 0x80),
        (layer(4, 32, 32, 3, 16, 2, True), 0x1300),
    ],
)
def test_a_cores_stream_is_as_long_as_apples_compiler_makes_it(convolution, size):
    assert stream_bytes(convolution, 0) == size


def test_a_real_file_has_its_bias_before_its_weights(corpus):
    weights, bias, _ = grids_of(decode_program((corpus / "programs/conv_bias.hwx").read_bytes()), 0)
    assert (weights.sample().tolist(), bias.sample().tolist()) == ([[3, 3, 3]] * 2, [[1]] * 2)


def test_kernels_are_tiles_of_a_grid():
    kernels = np.arange(2 * 3 * 9).reshape(2, 3, 3, 3)
    net = Network()
    net.convolve(net.input("x", (1, 3, 4, 4)), kernels, net.output("y", (1, 2, 4, 4)), np.array([7, 8]))
    grid = grids_of(decode_program(net.hwx()), 0)[0]
    np.testing.assert_array_equal(grid.sample(), kernels.transpose(0, 2, 1, 3).reshape(6, 9))
    assert (grid.row_name(4), grid.column_name(5), grid.value(4, 5)) == (
        "out 1 y1",
        "in 1 x2",
        kernels[1, 1, 1, 2],
    )


def test_a_table_that_every_core_holds_is_one_grid_with_its_copies():
    net = Network()
    net.convolve(
        net.input("x", (1, 4, 1, 1)),
        np.ones((4, 4, 1, 1)),
        net.output("y", (1, 4, 1, 1)),
        None,
        sigmoid_table(),
    )
    _, table, _ = grids_of(decode_program(net.hwx()), 0)
    assert (table.table.kind, table.copies) == (Kind.AROUND_ZERO, [0, 192, 384, 576])


def test_weights_of_unknown_order_are_shown_as_they_lie():
    first = grids_of(edited(sample("edges"), "SparseFmt=1"), 0)[0]
    assert (first.title, first.shape) == ("Core 0's stream", (1, 32))
    assert "sparse" in first.note
