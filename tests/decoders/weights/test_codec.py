import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decoders.building.samples import sigmoid_table
from decoders.errors import WeightsError
from decoders.weights.codec import Kernel, pack, unpack
from decoders.weights.packing import Packing, Sparse, WeightType


def patterns(count, first=1):
    return np.arange(first, first + count).astype(np.uint16).view(np.float16)


def packed(packing, weights, bias=None):
    return pack(packing, Kernel.of(packing, weights, bias))


def test_a_matrix_lies_where_hardware_probes_found_it():
    weights = np.random.default_rng(0).normal(size=(512, 512)).astype(np.float16)
    stored = np.frombuffer(b"".join(packed(Packing(1, 512, 512, cores=16, lanes=32), weights)), "<f2")
    o, i = np.ogrid[:512, :512]
    np.testing.assert_array_equal(stored[(0x8000 * (o // 32) + 64 * i + 2 * (o % 32)) // 2], weights)


@pytest.mark.parametrize(
    ("packing", "size"),
    [
        (Packing(1, 64, 64, (3, 3), cores=16, lanes=4, bias=True), 0x1240),
        (Packing(1, 64, 1, (3, 3), cores=16, bias=True), 0x80),
        (Packing(4, 32, 32, (3, 3), cores=16, lanes=2, bias=True), 0x1300),
        (Packing(1, 224, 256, (3, 3), cores=16, lanes=16, bias=True), 0xFC40),
        (Packing(1, 768, 768, cores=16, lanes=32, bias=True), 0x12080),
        (Packing(1, 1024, 1, (1, 9), (1, 2), phases=2, cores=16, bias=True), 0xB00),
        (Packing(1, 375, 2, cores=16, table=True, weight_type=WeightType.INT8), 0xC0),
    ],
)
def test_a_cores_stream_is_as_long_as_apples_compiler_makes_it(packing, size):
    assert (packing.least_bytes(0), packing.unknown) == (size, "")


def test_a_strided_sparse_kernel_goes_by_phase_with_a_mask_for_eight_slots():
    packing = Packing(1, 1, 1, (3, 3), (2, 2), bias=True, sparse=Sparse(8, 4))
    want = "2500 1a0000 11 0100 0300 11 0700 0900 01 0200 01 0800 11 0400 0600 00 01 0500 00"
    assert packed(packing, patterns(9), patterns(1, 37)) == [bytes.fromhex(want).ljust(64, b"\0")]


def test_the_m2_has_masks_of_sixteen_slots():
    (stream,) = packed(Packing(1, 1, 1, (2, 2), (2, 2), sparse=Sparse(16, 4)), patterns(4))
    assert stream.rstrip(b"\0") == bytes.fromhex("0a0000 1111 0100 0200 0300 04")


def test_a_wide_kernel_is_stored_twice_with_the_second_moved_right():
    (stream,) = packed(Packing(1, 1, 1, (1, 3), (1, 2), phases=2), [1, 2, 3])
    assert np.frombuffer(stream, "<f2")[:8].tolist() == [1, 0, 3, 2, 2, 1, 0, 3]


def test_a_palette_holds_the_one_value_that_its_masks_stand_for():
    packing = Packing(1, 1, 1, (1, 2), sparse=Sparse(8, 2, palette=True))
    (stream,) = packed(packing, [1, 0])
    assert (stream[:2].hex(), stream[64:].rstrip(b"\0").hex()) == ("003c", "01000001")
    assert unpack(packing, [stream]).layer_weights.ravel().tolist() == [1, 0]
    with pytest.raises(WeightsError, match="one value besides 0"):
        packed(packing, [1, 2])


def test_the_last_round_shares_what_is_left_between_the_cores():
    owners = Packing(1, 12, 1, cores=2, lanes=4).owners()
    assert owners.tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 1, 1]
    assert "evenly" in Packing(1, 11, 1, cores=2, lanes=4).unknown


def test_values_that_int8_cannot_hold_are_refused():
    with pytest.raises(WeightsError, match="whole numbers from -128 to 127"):
        packed(Packing(1, 1, 2, weight_type=WeightType.INT8), [1, 0.5])


small = st.integers(1, 3)
packings = st.builds(
    Packing,
    groups=small,
    outputs=st.integers(1, 40),
    inputs=small,
    kernel=st.tuples(small, small),
    stride=st.tuples(st.integers(1, 2), st.integers(1, 2)),
    phases=st.integers(1, 2),
    cores=st.sampled_from([1, 2, 16]),
    lanes=st.sampled_from([1, 2, 8]),
    bias=st.booleans(),
    table=st.booleans(),
    weight_type=st.sampled_from(WeightType),
    sparse=st.none() | st.builds(Sparse, st.sampled_from([8, 16]), st.sampled_from([2, 4])),
)


def random_kernel(packing, seed):
    random = np.random.default_rng(seed)
    weights = random.integers(0, 100, packing.shape) * random.integers(0, 2, packing.shape)
    bias = random.normal(size=packing.shape[0]) if packing.bias else None
    return Kernel.of(packing, weights, bias, sigmoid_table() if packing.table else None)


@given(packings, st.integers(0, 9))
def test_what_is_packed_comes_back(packing, seed):
    kernel = random_kernel(packing, seed)
    streams = pack(packing, kernel)
    back = unpack(packing, streams)
    np.testing.assert_array_equal(back.weights, kernel.weights)
    np.testing.assert_array_equal(back.bias, kernel.bias)
    assert back.tables == kernel.tables
    assert all(len(stream) >= packing.least_bytes(core) for core, stream in enumerate(streams))


@given(packings, st.integers(0, 9))
def test_bytes_of_any_kind_give_a_kernel_or_a_clear_error(packing, seed):
    random = np.random.default_rng(seed)
    streams = [bytearray(stream) for stream in pack(packing, random_kernel(packing, seed))]
    streams[0][random.integers(len(streams[0]))] ^= 1 << seed % 8
    try:
        assert unpack(packing, streams).weights.shape == packing.stored_shape
    except WeightsError as error:
        assert "core 0" in str(error)
