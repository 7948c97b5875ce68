import numpy as np

import workbench
from decoders.containers import decode_program
from decoders.layer_weights.grids import grids_of
from tests.programs import edited, sample, with_kernel_segment
from tests.weighted_programs import sparse_layer


def test_a_real_file_has_its_bias_before_its_weights(corpus):
    weights, bias, _ = grids_of(decode_program((corpus / "programs/conv_bias.hwx").read_bytes()), 0).grids
    assert (weights.sample().tolist(), bias.sample().tolist()) == ([[3, 3, 3]] * 2, [[1]] * 2)


def test_kernels_are_tiles_of_a_grid_and_a_cell_is_edited_whatever_the_packing():
    program = sparse_layer()
    kernels, grid = workbench.weights(program)["weights"].copy(), grids_of(program, 0).grids[0]
    assert (grid.row_name(4), grid.column_name(5)) == ("out 1 y1", "in 1 x2") and "sparse" in grid.note
    assert grid.value(4, 5) == kernels[1, 1, 1, 2] != 0
    kernels[1, 1, 1, 2] = 0
    changed = program.patched(*grid.edit(4, 5, np.float16(0)))
    np.testing.assert_array_equal(workbench.weights(changed)["weights"], kernels)


def test_a_table_in_a_further_section_is_edited_there():
    program = with_kernel_segment(sample("sigmoid"))
    table, _, section = grids_of(program, 0).grids
    assert (table.title, section.title) == ("Lookup table", "All weights in slot 6")
    assert program.patched(*table.edit(0, 0, np.float16(-1))).constants[6].read(0, 2) == b"\0\xbc"


def test_weights_of_unknown_order_are_shown_as_they_lie():
    (first, _), remark = grids_of(edited(sample("edges"), "GroupKernelReuse=1"), 0)
    assert (first.title, first.shape) == ("Core 0's stream", (1, 32)) and "not known" in remark
