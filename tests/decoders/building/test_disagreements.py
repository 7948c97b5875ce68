import pytest

import workbench
from decoders.building.disagreements import disagreements
from tests.programs import edited, sample


@pytest.mark.parametrize(
    ("name", "edits", "field", "words"),
    [
        (
            "add",
            ["Cin.Cin=128", "Cout.Cout=128"],
            "Cin.Cin",
            "the source is 1x128x1x1, but a is declared as 1x64x1x1",
        ),
        ("add", ["Win=5", "Wout=5"], "InDim.Win", "the source is 1x64x1x5"),
        ("add", ["Cin.Cin=32", "Cout.Cout=32"], "Cout.Cout", "writes only 32 of the 64 values"),
        ("add", ["TileDMADst.PlaneStride.PlaneStride=2"], "PlaneStride", "the result reaches byte"),
        ("add", ["TileDMADst.PlaneStride.PlaneStride=0"], "PlaneStride", "the result's planes overlap"),
        (
            "edges",
            ["TileDMASrc.RowStride.Stride=2"],
            "RowStride.Stride",
            "rows overlap: each takes 256 bytes",
        ),
        ("add", ["Cout.Cout=32"], "Cout.Cout", "it is 32, which contradicts the input's 64"),
        (
            "edges",
            ["Hin=64"],
            "OutDim.Hout",
            "it is 128, which contradicts the input's 64 with a kernel of 3",
        ),
        ("relu", ["Win=60"], "OutDim.Wout", "it is 77, which contradicts the input's 60"),
    ],
)
def test_a_size_set_by_hand_gets_a_warning_that_offers_the_reshape(name, edits, field, words):
    findings = [f for f in workbench.check(edited(sample(name), *edits)) if words in f.message]
    assert findings and findings[0].severity == "warning" and findings[0].field.endswith(field)
    assert "anewb edit --shape 1x" in findings[0].message


@pytest.mark.parametrize("name", ["add", "sigmoid", "edges", "matvec", "chain", "softmax", "attention"])
def test_the_samples_have_none(name):
    assert list(disagreements(sample(name))) == []
