import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decoders import limits
from decoders.building import samples
from decoders.building.network import Network
from decoders.containers import decode_program
from decoders.errors import Cancelled
from decoders.meaning.registers import Activation
from decoders.patches import SetWeights
from decoders.weights.curves import knot_inputs, look_up
from decoders.weights.lookup import KNOT_COUNT, LookupTable, Sign, TableKind
from decoders.weights.numerics import away16
from tests.programs import edited, sample
from workbench.replay.run import replay, task_result

VECTOR = (1, 64, 1, 1)


def output(program, **inputs):
    done = replay(program, None, inputs)
    assert done.ok, done.message
    return done.outputs[0].values


@pytest.mark.parametrize(
    ("edits", "function"),
    [
        ([], lambda a, b: a + b),
        (["PE.Cfg.OpMode=mul"], lambda a, b: a * b),
        (["PE.Cfg.OpMode=max"], np.maximum),
        (["PE.Cfg.OpMode=min"], np.minimum),
        (["PE.Cfg.OpMode=4"], lambda a, b: (a + b) ** 2),
        (["SecSrc=3"], lambda a, b: a - b),
        (["SrcScale=-2"], lambda a, b: b - 2 * a),
        (["BiasScale.Scale=0.5"], lambda a, b: (a + b) / 2),
        (["BiasScale.Bias=3"], lambda a, b: a + b + 3),
        (["TaskType=2", "SecSrc=0", "Cond=1"], lambda a, b: abs(a)),
        (["TaskType=2", "SecSrc=0", "PE.Cfg.OpMode=4"], lambda a, b: a**2),
        (["BiasScale.Bias=1", "BiasScale.Scale=2"], lambda a, b: (a + b + 1) * 2),
        (["ReluEn=1"], lambda a, b: np.maximum(a + b, 0)),
        (["Src2ReLU=1"], lambda a, b: a + np.maximum(b, 0)),
        (["FirstSrc=1", "PE.Cfg.OpMode=mul"], lambda a, b: -a * b),
        (["Src2Broadcast=8"], lambda a, b: a + b[:, :1]),
        (["RBase1=5"], lambda a, b: a + a),
    ],
)
def test_the_planar_engine_follows_its_registers(edits, function):
    a, b = np.random.default_rng(0).normal(0, 9, (2, *VECTOR)).astype(np.float16).astype(np.float64)
    np.testing.assert_array_equal(
        output(edited(sample("add"), *edits), a=a, b=b), function(a, b).astype(np.float16)
    )


@pytest.mark.parametrize(
    ("name", "a", "b", "bits"),
    [
        ("add", "nan", 0, 0x7C00),
        ("add", "inf", "-inf", 0),
        ("multiply", 0, "inf", 0),
        ("multiply", -1, 0, 0),
        ("multiply", 2**-24, 1, 1),
        ("add", 2048, 1, 0x6800),
        ("add", 65504, 16, 0x7C00),
    ],
)
def test_special_values_come_out_as_measured_on_the_chip(name, a, b, bits):
    assert output(sample(name), a=a, b=b).view(np.uint16).flat[0] == bits


@pytest.mark.parametrize(("half", "total"), [(16376, 32752), (16384, np.inf)])
def test_a_large_sum_becomes_infinite(half, total):
    net = Network()
    net.convolve(net.input("x", (1, 2, 1, 1)), np.ones((1, 2, 1, 1)), net.output("y", (1, 1, 1, 1)))
    assert output(decode_program(net.hwx()), x=half).item() == total


@given(
    groups=st.integers(1, 2),
    inputs=st.integers(1, 4),
    outputs=st.sampled_from([1, 3, 20, 32, 64]),
    side=st.sampled_from([1, 3]),
    depthwise=st.booleans(),
    biased=st.booleans(),
    size=st.tuples(st.integers(1, 4), st.sampled_from([1, 5, 33])),
)
def test_convolution_equals_its_definition(groups, inputs, outputs, side, depthwise, biased, size):
    random = np.random.default_rng(0)
    channels, inputs = (outputs, 1) if depthwise else (inputs, inputs)
    x = random.integers(-4, 5, (groups, channels, *size))
    weights = random.integers(-4, 5, (groups, outputs, inputs, side, side))
    bias = random.integers(-4, 5, (groups, outputs)) * biased
    net = Network()
    source, result = net.input("x", x.shape), net.output("y", (groups, outputs, *size))
    net.convolve(
        source, weights.reshape(-1, inputs, side, side), result, bias if biased else None, Activation.RELU
    )
    padded, expected = np.pad(x, [(0, 0), (0, 0), (side // 2,) * 2, (side // 2,) * 2]), np.zeros(result.shape)
    for g, o, i, ky, kx in np.ndindex(weights.shape):
        expected[g, o] += (
            weights[g, o, i, ky, kx] * padded[g, o if depthwise else i, ky : ky + size[0], kx : kx + size[1]]
        )
    np.testing.assert_array_equal(
        output(decode_program(net.hwx()), x=x), np.maximum(expected + bias[:, :, None, None], 0)
    )


def test_the_samples_compute_what_they_say():
    x = np.linspace(-11, 11, 77)
    np.testing.assert_allclose(output(sample("sigmoid"), x=x).ravel(), 1 / (1 + np.exp(-x)), atol=0.004)
    np.testing.assert_allclose(output(sample("matvec"), signal=1).ravel(), [8] + [0] * 63, atol=0.01)
    step = np.arange(128) >= 64
    assert output(sample("edges"), picture=step)[0, 0, 5, 62:66].tolist() == [0, 4, 4, 0]
    assert output(sample("chain"), picture=step, gain=2)[0, 0, 5, 62:66].tolist() == [0, 0, 1.5, 1]
    assert np.isfinite(output(decode_program(samples.transformer_token(64)), token="random")).all()


def test_each_task_of_a_chain_has_its_own_result():
    done = replay(sample("chain"), None, {"picture": np.arange(128) >= 64, "gain": 2})
    assert task_result(done, 1)[0, 0, 5, 62:66].tolist() == [0, -0.25, 0.25, 0]


@pytest.mark.parametrize("place", ["0", "3"])
def test_a_result_passes_through_l2_to_the_next_task(place):
    net = Network()
    x, y, between = net.input("x", VECTOR), net.output("y", VECTOR), net.scratch(VECTOR)
    net.activate(
        x,
        between,
        Activation.RELU,
        {
            "ResultType": int(place),
            "TileDMADst.DMAConfig.En": 0,
            "ResultBase.Addr": 9,
            "ConvResultChannelStride.Stride": 1,
        },
    )
    net.activate(
        between,
        y,
        Activation.NONE,
        {"SourceType": int(place), "TileDMASrc.DMAConfig.En": 0, "SourceBase.Addr": 9},
    )
    program = decode_program(net.hwx())
    np.testing.assert_array_equal(
        output(program, x=np.arange(-32, 32)).ravel(), np.maximum(np.arange(-32, 32), 0)
    )
    assert "no earlier task left in L2" in replay(edited(program, "Hin=2", task=1)).message


@pytest.mark.parametrize(
    ("kind", "function"),
    [
        (TableKind.SQUARE_ROOT, np.sqrt),
        (TableKind.RECIPROCAL_ROOT, lambda x: np.maximum(x, 1e-3) ** -0.5),
        (TableKind.RECIPROCAL, np.reciprocal),
        (TableKind.LOG2, np.log2),
        (TableKind.EXP2, np.exp2),
    ],
)
def test_one_period_of_knots_serves_every_input(kind, function):
    def table(knots):
        return LookupTable.of(np.array([0, np.inf, 0, 0, *knots, 0, 0, 0, 0]), 4, kind, Sign.ODD)

    filled = table(function(knot_inputs(table(np.zeros(KNOT_COUNT)))))
    x = np.geomspace(0.01, 12, 200).astype(np.float16)
    np.testing.assert_allclose(look_up(filled, x), function(x.astype(np.float64)), rtol=0.003, atol=0.002)
    np.testing.assert_array_equal(look_up(filled, -x), -look_up(filled, x))


def test_the_interpolator_rounds_ties_away_from_zero():
    assert away16(np.array([2049.0, -2049, 2048.9, 1.5 * 2**-24])).tolist() == [2050, -2050, 2048, 2**-23]


@pytest.mark.parametrize(
    ("name", "edit", "field"),
    [
        ("add", "InFmt=int8", "Common.ChCfg.InFmt"),
        ("add", "Din=2", "Common.OutDepth.Dout"),
        ("relu", "Din=2", "Common.InDepth.Din"),
        ("add", "Win=0", "Common.InDim.Win"),
        ("add", "TaskType=5", "PE.Cfg.SecSrc"),
        ("add", "TaskType=7", "Common.Cfg.TaskType"),
        ("add", "TDSkip=1", "Header.TDSkip"),
        ("add", "InputReLU=1", "L2.L2Cfg.InputReLU"),
        ("add", "PE.Cfg.OpMode=5", "PE.Cfg.OpMode"),
        ("add", "0x8800=0x80080000", "PE.Cfg"),
        ("add", "Cond=1", "PE.Cfg.Cond"),
        ("add", "FinalScale=2", "PE.FinalScale.FinalScale"),
        ("add", "0x30=0x800", "Common.PECfg"),
        ("add", "Cout.Cout=32", "Common.Cout.Cout"),
        ("add", "Source2DMA=0", "L2.Source2Base.Addr"),
        ("add", "TileDMADst.Fmt.Interleave=2", "TileDMADst.Fmt"),
        ("add", "WBase=9", "Header.WBase"),
        ("add", "WBase=1", "Header.WBase"),
        ("add", "RBE0=0", "Header.RBE0"),
        ("add", "TileDMASrc.BaseAddr.Addr=193", "TileDMASrc.BaseAddr.Addr"),
        ("multiply", "SecSrc=1", "PE.Cfg.SecSrc"),
        ("relu", "MACCfg.OpMode=5", "NE.MACCfg.OpMode"),
        ("relu", "NonlinearMode=3", "NE.MACCfg.NonlinearMode"),
        ("relu", "Sx=2", "Common.ConvCfg.Sx"),
        ("relu", "Kw=3", "NE.MACCfg.KernelMode"),
        ("relu", "PostRightShift=1", "NE.PostScale.PostRightShift"),
        ("sigmoid", "Unknown20=0", "NE.MACCfg.Unknown20"),
        ("sigmoid", "weights[84]=0x8", "NE.MACCfg.NonlinearMode"),
        ("sigmoid", "CoeffBfrSize[0].MemBfrSize=1", "KernelDMASrc.CoeffBfrSize[0].MemBfrSize"),
        ("edges", "Kw=31", "KernelDMASrc.CoeffBfrSize[0].MemBfrSize"),
        ("edges", "PalettizedEn=1", "NE.KernelCfg.PalettizedEn"),
        ("edges", "BinaryPoint=0", "NE.MACCfg.BinaryPoint"),
        ("edges", "AccBias.AccBias=1", "NE.AccBias.AccBias"),
        ("matvec", "Cout.Cout=63", "Common.Cout.Cout"),
    ],
)
def test_what_it_does_not_cover_it_refuses_naming_the_field(name, edit, field):
    done = replay(edited(sample(name), edit))
    assert (done.status, done.outputs) == ("refused", ())
    assert done.message.startswith(f"task 0: {field}: ")


@pytest.mark.parametrize(
    "edit", ["LogEvents=0", "0x8800=0xffffffff", "0x30=1", "ResultBase.Addr=0", "KernelFmt=1"]
)
def test_the_idle_engine_and_bookkeeping_are_ignored(edit):
    np.testing.assert_array_equal(
        output(edited(sample("relu"), edit), x="ramp"), output(sample("relu"), x="ramp")
    )


def test_an_edited_weight_reaches_the_result():
    doubled = sample("edges").patched(SetWeights(8, np.float16(2).tobytes()))
    assert output(doubled, picture=1)[0, 0, 5, 5] == 2


def test_a_tensor_that_strides_of_zero_make_huge_is_refused(monkeypatch):
    overlapping = edited(sample("relu"), "TileDMADst.RowStride.RowStride=0", "Hout=1000")
    monkeypatch.setattr(limits, "MAX_TENSOR_BYTES", 2 * 77 * 1000)
    assert replay(overlapping).ok
    monkeypatch.setattr(limits, "MAX_TENSOR_BYTES", 2 * 77 * 1000 - 1)
    assert "over the limit of 153,999 bytes" in replay(overlapping).message


def test_a_run_can_be_cancelled_between_tasks():
    def cancel_at_the_third(done, total):
        if (done, total) == (2, 5):
            raise Cancelled

    assert replay(sample("chain"), progress=cancel_at_the_third).status == "cancelled"
