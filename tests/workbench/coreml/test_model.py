"""Model folders are untrusted, and a model is recognised wherever a capture is expected."""

import json
import os
import shlex
import sys

import pytest

import workbench
from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from tests.workbench.coreml.stand_in import CONV, write_model
from workbench.coreml.model import read_model

SUFFIXES = [".mil", ".mlmodel", ".mlmodelc", ".mlpackage"]
WEIGHTS = {
    ".mil": "../weights.bin",
    ".mlmodelc": "weights/weight.bin",
    ".mlpackage": "Data/com.apple.CoreML/weights",
}
COMMANDS = (
    "show {m}; explain {m}; weights {m} -o {o}; "
    "diff {m} {p}; diff {p} {m}; matrix {p} {m}; check {m}; replay {m}; trace {m}; "
    "convert {m} -o {o}; edit {m} --set Win=1 -o {o}; sweep {m}; dataflow {m}; roofline {m}; correlate {m}; "
    "disasm {m}; recover {m}; import {m}; field import {m}; "
    "extract {m} --task 0 -o {o}; note add text --on {m}"
)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_command_names_compile(anewb, samples, tmp_path, suffix):
    model = write_model(tmp_path / f"My model{suffix}")
    for line in COMMANDS.split("; "):
        done = anewb(
            *(word.format(m=model, p=samples / "add.hwx", o=tmp_path / "o") for word in line.split())
        )
        assert (line, done.status) == (line, 2) and f"anewb compile {shlex.quote(str(model))}" in done.err
    with pytest.raises(WorkbenchError, match="anewb compile"):
        workbench.load(model)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_model_is_known_by_its_content(anewb, tmp_path, suffix):
    renamed = write_model(tmp_path / f"m{suffix}").rename(tmp_path / "download")
    assert "is a Core ML model" in anewb("show", renamed, "--json").json["error"]


@pytest.mark.skipif(sys.platform == "darwin", reason="this is a Mac")
@pytest.mark.parametrize("model", [*SUFFIXES, "absent"])
def test_with_no_mac_compile_names_its_flag(anewb, tmp_path, model):
    path = write_model(tmp_path / f"m{model}") if model in SUFFIXES else tmp_path / model
    done = anewb("compile", path, "-o", tmp_path / "out.hwx")
    assert done.status == 2 and "--mac ssh://HOST" in done.err and not (tmp_path / "out.hwx").exists()


@pytest.mark.parametrize("suffix", WEIGHTS)
def test_a_link_is_followed_only_while_it_stays_inside(tmp_path, suffix):
    model = write_model(tmp_path / "inner" / f"m{suffix}")
    link = (model / WEIGHTS[suffix]).resolve()
    link.symlink_to(inside := link.rename(link.with_name("moved")))
    assert CONV.files()["weights.bin"] in [
        f.read_bytes() for f in read_model(model).files.values() if f != CONV.mil.encode()
    ]
    link.unlink()
    link.symlink_to(inside.rename(tmp_path / "outside"))
    with pytest.raises(WorkbenchError, match="leads outside the model through a symbolic link"):
        read_model(model)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda path: path.symlink_to("."), "a folder that holds it"),
        (lambda path: path.symlink_to(path.name), "Too many levels"),
        (lambda path: path.symlink_to("absent"), "No such file"),
        (os.mkfifo, "not a plain file"),
    ],
)
def test_loops_and_pipes_are_refused(tmp_path, make, said):
    make(write_model(tmp_path / "m.mlpackage") / "odd")
    with pytest.raises(WorkbenchError, match=said):
        read_model(tmp_path / "m.mlpackage")


@pytest.mark.parametrize(
    "path", ["/etc/passwd", "@model_path/../x", "@model_path//etc/passwd", "x", "@model_path/\\56"]
)
@pytest.mark.parametrize("name", ["m.mil", "m.mlmodelc/model.mil"])
def test_weights_cannot_be_named_outside(tmp_path, name, path):
    model = write_model(tmp_path / name.partition("/")[0])
    (tmp_path / name).write_text(CONV.mil.replace("@model_path/weights.bin", path))
    with pytest.raises(WorkbenchError, match=r"\.mil, line 10: "):
        read_model(model)


@pytest.mark.parametrize(
    "text", [json.dumps({"a": {"path": "../../x"}}), '{"path": "/x", "path": "y"}', "[" * 10**5]
)
def test_a_manifest_cannot_lead_outside(tmp_path, text):
    (write_model(tmp_path / "m.mlpackage") / "Manifest.json").write_text(text)
    with pytest.raises(WorkbenchError, match=r"Manifest\.json"):
        read_model(tmp_path / "m.mlpackage")


def test_an_espresso_network_cannot_keep_its_weights_outside(tmp_path):
    (network := tmp_path / "model.espresso.net").write_text('{"storage": "model.espresso.weights"}')
    assert list(read_model(tmp_path).files) == [network.name]
    network.write_text('{"storage": "../weights"}')
    with pytest.raises(WorkbenchError, match="leads outside the model"):
        read_model(tmp_path)


@pytest.mark.parametrize("limit", ["MAX_MODEL_BYTES", "MAX_MODEL_FILES", "MAX_MIL_BYTES"])
def test_each_limit_is_named(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(LimitError, match=r"\b3\b.* for a model"):
        read_model(write_model(tmp_path / "m.mlmodelc"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_mil_as_editors_save_it_is_sent_clean_with_only_the_files_that_it_names(tmp_path, encoding):
    write_model(tmp_path / "m.mil").rename(tmp_path / "unrelated")
    (tmp_path / "m.txt").write_text(CONV.mil, encoding, newline="\r\n")
    assert read_model(tmp_path / "m.txt").files == {
        "model.mil": CONV.mil.encode(),
        "weights.bin": tmp_path / "weights.bin",
    }


def test_the_older_dialect_names_its_weights_too(tmp_path):
    path = 'tensor<string, []>("@model_path/weights.bin"), offset = tensor<uint64, []>(64)'
    write_model(tmp_path / "m.mil").write_text(
        CONV.mil.replace('string("@model_path/weights.bin"), offset = uint64(64)', path)
    )
    assert "weights.bin" in read_model(tmp_path / "m.mil").files


def test_the_specification_inside_a_package_stands_for_the_package(tmp_path):
    package = write_model(tmp_path / "m.mlpackage")
    assert read_model(package / "Data/com.apple.CoreML/model.mlmodel").path == package


def test_the_output_never_replaces_a_file_of_the_model(anewb, tmp_path):
    done = anewb("compile", write_model(tmp_path / "m.mil"), "-o", tmp_path / "weights.bin")
    assert "never overwritten" in done.err
