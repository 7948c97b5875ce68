"""Against coremltools, which is no dependency of the app: these skip where it is absent."""

import re
import sys
from unittest.mock import create_autospec

import numpy as np
import pytest

from captures.coreml import ModelKind, model_kind
from tests.conftest import ROOT
from tests.workbench.coreml.stand_in.mil_parser import Stored, parse
from workbench.coreml.layers import OPERATIONS, LayerSettings

ct = pytest.importorskip("coremltools")
WEIGHTS = np.arange(16, dtype=np.float32).reshape(4, 4, 1, 1)


@pytest.fixture(params=["mlprogram", "neuralnetwork"])
def model(request, tmp_path):
    from coremltools.converters.mil import Builder

    is_program = request.param == "mlprogram"
    options = {"minimum_deployment_target": ct.target.iOS16} if is_program else {}
    dtype = ct.converters.mil.mil.types.fp16 if is_program else ct.converters.mil.mil.types.fp32

    @Builder.program(
        [Builder.TensorSpec((1, 4, 8, 8), dtype)], opset_version=options.get("minimum_deployment_target")
    )
    def program(x):
        return Builder.conv(x=x, weight=WEIGHTS.astype(np.float16 if is_program else np.float32), name="y")

    path = tmp_path / ("My model.mlpackage" if is_program else "My model.mlmodel")
    ct.convert(program, convert_to=request.param, skip_model_load=True, **options).save(str(path))
    return path


def test_it_reads_our_weight_files_back(tmp_path):
    from coremltools.libmilstoragepython import _BlobStorageReader

    source = LayerSettings("conv", {"channels": (3,), "outputs": (5,), "kernel": (3,), "bias": (1,)}).source()
    (tmp_path / "weights.bin").write_bytes(source.files()["weights.bin"])
    reader = _BlobStorageReader(str(tmp_path / "weights.bin"))
    constants = {
        s.name: s.attributes["val"].value for s in parse(source.mil).statements if s.operation == "const"
    }
    read = {
        name: reader.read_fp16_data(v.offset).tobytes()
        for name, v in constants.items()
        if isinstance(v, Stored)
    }
    assert read == {name: array.tobytes() for name, array in source.arrays().items()} and len(read) == 2


@pytest.mark.parametrize("operation", OPERATIONS)
def test_it_has_each_operation_with_our_arguments_and_infers_our_shape(operation):
    from coremltools.converters.mil import Builder
    from coremltools.converters.mil.mil import types

    ours = parse(LayerSettings(operation, {"shape": (1, 4, 6, 8)}).source().mil)
    *constants, call = ours.statements
    literals = {statement.name: statement.attributes["val"] for statement in constants}

    def value_of(literal):
        if isinstance(literal.value, Stored):
            return np.ones(literal.type.shape, np.float16)
        return {"fp16": np.float16, "fp32": np.float32, "int32": np.int32, "bool": bool, "string": str}[
            literal.type.element
        ](literal.value)

    def build(**inputs):
        named = inputs | {name: value_of(literal) for name, literal in literals.items()}
        arguments = {key: named[v.text] if len(v) == 1 else value_of(v) for key, v in call.arguments.items()}
        return getattr(Builder, operation)(**arguments)

    specs = [
        Builder.TensorSpec(kind.shape, types.string_to_builtin(kind.element)) for kind in ours.inputs.values()
    ]
    main = (lambda x, z: build(x=x, z=z)) if len(specs) == 2 else (lambda x: build(x=x))
    (result,) = Builder.program(specs, opset_version=ct.target.iOS18)(main).functions["main"].outputs
    assert (tuple(result.shape), types.builtin_to_string(result.dtype)) == (
        call.type.shape,
        call.type.element,
    )


def test_its_models_are_known_by_their_content(anewb, model):
    kind = ModelKind(model.suffix)
    assert model_kind(renamed := model.rename(model.with_name("download"))) is kind
    assert "anewb compile" in anewb("show", renamed).err


def test_its_models_reach_the_stand_in_over_ssh(anewb, stand_in, remote_mac, model, tmp_path):
    (stand_in.root / "package.mil").write_text(
        LayerSettings("conv", {"channels": (4,)}).source().mil.replace("weights.bin", "weights/weight.bin")
    )
    done = anewb("compile", model, "--mac", remote_mac, "-o", tmp_path / "out.hwx", "--json")
    assert (done.status, done.json["stand_in"], stand_in.leftovers) == (0, True, [])


@pytest.mark.skipif(sys.platform != "darwin", reason="Apple's compiler needs a Mac")
def test_apples_own_compiler_compiles_its_models(anewb, model, tmp_path):
    done = anewb("compile", model, "-o", tmp_path / "out.hwx", "--json")
    assert (done.status, done.json.get("stand_in")) == (0, False), done.err
    assert anewb("show", tmp_path / "out.hwx", "--json").json["compiler"].startswith("zin_ane_compiler")


def test_the_manuals_recipe_saves_inputs_and_outputs(model, monkeypatch, capsys):
    """Core ML itself runs only on a Mac. Elsewhere its two results are made up, in coremltools' own types."""
    (recipe,) = re.findall(r"(?s)```py\n(.*?)```", (ROOT / "docs/capturing.md").read_text("utf-8"))
    if sys.platform != "darwin":
        pretend_to_run_on_the_cpu(monkeypatch, is_program=model.suffix == ".mlpackage")
    monkeypatch.chdir(model.parent)
    exec(recipe.replace("My.mlpackage", model.name), {})
    assert np.load("expected.npz")["y"] == pytest.approx(convolved(np.load("x.npy")), abs=0.1)
    assert "Not all on the ANE" in capsys.readouterr().out  # it is far too small


def convolved(x):
    return np.einsum("oc,nchw->nohw", WEIGHTS[:, :, 0, 0], x)


def pretend_to_run_on_the_cpu(monkeypatch, is_program):
    types = ct.models.compute_plan
    usage = types.MLComputePlanDeviceUsage(object.__new__(ct.models.compute_device.MLCPUComputeDevice), [])
    main = types.MLModelStructureProgramFunction([], types.MLModelStructureProgramBlock([], ["conv"], []))
    plan = create_autospec(types.MLComputePlan, instance=True)
    plan.model_structure = types.MLModelStructure(
        neuralnetwork=None if is_program else types.MLModelStructureNeuralNetwork(["conv"]),
        program=types.MLModelStructureProgram({"main": main}) if is_program else None,
        pipeline=None,
    )
    plan.get_compute_device_usage_for_mlprogram_operation.return_value = usage
    plan.get_compute_device_usage_for_neuralnetwork_layer.return_value = usage
    monkeypatch.setattr(types.MLComputePlan, "load_from_path", lambda path, compute_units: plan)
    monkeypatch.setattr(ct.models.MLModel, "get_compiled_model_path", lambda self: "compiled")
    monkeypatch.setattr(ct.models.MLModel, "predict", lambda self, data: {"y": convolved(data["x"])})
