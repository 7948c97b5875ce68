"""Our MIL, against a strict parser and against the MIL that Apple's compiler accepted."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workbench.coreml.stand_in.mil_parser import Name, Stored, meaning, parse
from workbench.coreml.layers import OPERATIONS, LayerSettings
from workbench.coreml.variants import plan_variants
from workbench.coreml.weight_file import DISTINCT_VALUES, distinct_values


def spelt(numbers):
    return "x".join(map(str, np.atleast_1d(numbers)))


def settings_of(function):
    """The operation and settings for which `vary` should write this function. None if there are none."""
    constants = {s.name: s.attributes["val"] for s in function.statements if s.operation == "const"}
    first, *rest = [s for s in function.statements if s.operation != "const"]
    activations = OPERATIONS["relu"].parameters["activation"]
    if (
        first.operation not in OPERATIONS
        or len(rest) > 1
        or not all(activations.read(s.operation) for s in rest)
    ):
        return None
    given = {key: constants.get(v.text) if isinstance(v, Name) else v for key, v in first.arguments.items()}
    shape, *other = (kind.shape for kind in function.inputs.values())
    settings = {"shape": shape, "activation": rest[0].operation if rest else "none"}
    if other:
        settings["other"] = other[0]
    for ours, theirs in (
        ("axis", "axis"),
        ("axis", "axes"),
        ("perm", "perm"),
        ("stride", "strides"),
        ("groups", "groups"),
    ):
        settings |= {ours: given[theirs].value} if theirs in given else {}
    if first.operation == "tile":
        settings["other"] = first.type.shape
    if "keep_dims" in given:
        settings["keep_dims"] = int(given["keep_dims"].value)
    if first.operation == "conv":
        outputs, _, *kernel = given["weight"].type.shape
        pad = given["pad" if given["pad_type"].value == "custom" else "pad_type"].value
        settings |= {"outputs": outputs, "kernel": kernel, "pad": pad, "bias": int("bias" in given)}
    elif (operand := given.get("y")) and isinstance(operand.value, Stored):
        size = (
            {"outputs": operand.type.shape[0]}
            if first.operation == "matmul"
            else {"other": operand.type.shape}
        )
        settings |= {"operand": "weights", **size}
    elif operand:
        settings["operand"] = "scalar"
    return first.operation, {name: spelt(value) for name, value in settings.items()}


def test_our_mil_is_what_apple_accepted_up_to_names_and_weights(corpus):
    cases = json.loads((corpus / "layers/index.json").read_text())
    theirs = {name: parse(case["mil"]) for name, case in cases.items()}
    expressible = {name: settings for name, function in theirs.items() if (settings := settings_of(function))}
    for name, settings in expressible.items():
        (variant,) = plan_variants(*settings)
        assert (name, meaning(parse(variant.source.mil))) == (name, meaning(theirs[name]))
    assert len(expressible) == 76


@pytest.mark.parametrize("operation", OPERATIONS)
def test_every_operation_parses_with_its_defaults(operation):
    function = parse(LayerSettings(operation, {}).source().mil)
    assert (function.statements[-1].operation, function.outputs) == (operation, ["y"])


sizes = st.integers(1, 9)


@given(
    st.fixed_dictionaries(
        {"channels": sizes, "outputs": sizes, "height": sizes, "width": sizes, "groups": st.integers(1, 2)}
        | {"kernel": st.tuples(sizes, sizes), "stride": st.tuples(sizes, sizes), "bias": st.integers(0, 1)}
        | {"pad": st.sampled_from(["same", "valid", (0, 2, 1, 0)])}
    )
)
def test_any_convolution_has_shapes_that_agree_or_says_why_not(settings):
    (variant,) = plan_variants("conv", {name: spelt(value) for name, value in settings.items()})
    if variant.source:
        assert parse(variant.source.mil).inputs["x"].shape == (
            1,
            *map(settings.get, ("channels", "height", "width")),
        )
    else:
        assert "groups do not divide" in variant.contradiction or "does not fit" in variant.contradiction


def test_weights_and_biases_are_all_different():
    arrays = LayerSettings("conv", {"kernel": (3,), "bias": (1,)}).source().arrays()
    assert len(np.unique(np.concatenate([arrays["w"].ravel(), arrays["b"]]))) == 64 * 64 * 9 + 64
    assert arrays["w"].ravel()[0x123].view(np.uint16) == 0x2123


def test_values_are_normal_numbers_and_repeat_only_when_they_run_out():
    values = distinct_values((DISTINCT_VALUES + 1,))
    assert len(np.unique(values)) == DISTINCT_VALUES and values[-1] == values[0]
    assert np.isfinite(values).all() and np.abs(values).min() == np.finfo(np.float16).smallest_normal
