"""The real helper against the stand-in libraries, on this machine and over ssh."""

import os
import time

import pytest

from decoders.errors import Cancelled
from tests.later_programs import later_program
from tests.workbench.coreml import stand_in as models
from tests.workbench.coreml.stand_in import CONV, write_model
from workbench.coreml import compiler
from workbench.workflows.compiling import compile_model

AWKWARD = 'it\'s a "model" $(touch made) `x` é\n-'


@pytest.fixture(params=["local", "ssh"])
def mac(request, stand_in):
    return "local" if request.param == "local" else request.getfixturevalue("remote_mac")


@pytest.fixture
def compile_to_file(anewb, stand_in, tmp_path, monkeypatch):
    """Whatever happens, nothing temporary stays, and there is an output only on success."""
    monkeypatch.setattr(compiler, "LATE_RESULT_SECONDS", 0)

    def call(model, *options):
        done = anewb("compile", model, "-o", tmp_path / "out.hwx", "--json", *options)
        assert stand_in.leftovers == []
        assert (tmp_path / "out.hwx").exists() == (done.status == 0)
        return done

    return call


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("suffix", [".mil", ".mlmodel", ".mlmodelc", ".mlpackage"])
def test_each_kind_of_model_compiles_whatever_its_name(anewb, compile_to_file, mac, tmp_path, suffix):
    done = compile_to_file(write_model(tmp_path / AWKWARD / f"{AWKWARD}{suffix}"), "--mac", mac)
    assert done.json == {
        "output": str(tmp_path / "out.hwx"),
        "generation": "H13",
        "compiler": "a stand-in for Apple's compiler",
        "macos": "26.1 (0A0)",
        "stand_in": True,
    }
    assert anewb("show", tmp_path / "out.hwx", "--json").json["compiler"] == "stand-in"


def test_it_works_where_sh_is_bash_as_on_macos(compile_to_file, require_tool, tmp_path, monkeypatch):
    (tmp_path / "sh").symlink_to(require_tool("bash"))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert compile_to_file(write_model(tmp_path / f"{AWKWARD}.mlpackage")).status == 0


def test_a_large_weight_file_with_an_awkward_name_arrives_whole(compile_to_file, stand_in, mac, tmp_path):
    large = models.LayerSettings("conv", {"channels": (1100,), "bias": (1,)}).source()
    (tmp_path / "-w 'a' $b").write_bytes(large.files()["weights.bin"])
    (tmp_path / "m.mil").write_text(large.mil.replace("weights.bin", "-w 'a' $b"))
    assert compile_to_file(tmp_path / "m.mil", "--mac", mac).status == 0  # the bias's record is last


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (
            "returns 0 with status 1",
            "CompilationFailure (it returned 0, with status 1). Likely cause: one op",
        ),
        ("status 22", "(it returned 1, with status 22)"),
        ("empty ErrorList", "refused it with no reason"),
        ("status is no property list", "<string>CompilationFailure</string>"),
        ("no file", "wrote no file"),
        ("empty file", "wrote no file"),
        ("cut file", "is cut short"),
        ("no HWX", "is not an HWX file"),
        ("wrong subtype", "is for H15 (cpusubtype 6), not for H13"),
        ("crash", "crashed, with signal 9 [a stand-in for Apple's compiler]\nIt printed:\nabout to crash"),
        ("hang", "stopped at the time limit of 1 s"),
        ("missing class", "has no MLModel"),
        ("missing method", "has no +[MLModel compileModelAtURL:error:]"),
        ("no context", "espresso_create_context returned 1"),
        ("plan fails", "espresso_plan_build returned -2"),
        ("no dump", "Espresso found nothing in it"),
    ],
)
def test_each_failure_is_named(compile_to_file, stand_in, mac, tmp_path, fault, said):
    stand_in.fail(fault)
    model = write_model(tmp_path / ("m.mlmodel" if "spresso" in said or "MLModel" in said else "m.mil"))
    done = compile_to_file(model, "--mac", mac, "--timeout", 1 if fault == "hang" else 60)
    assert done.status == 2 and said in done.json["error"]


@pytest.mark.parametrize("fault", ["noise", "late", "no block call"])
def test_what_is_odd_but_harmless_is_waited_out(compile_to_file, stand_in, mac, tmp_path, fault, monkeypatch):
    monkeypatch.setattr(compiler, "LATE_RESULT_SECONDS", 0 if fault == "no block call" else 60)
    stand_in.fail(fault)
    assert compile_to_file(write_model(tmp_path / "m.mil"), "--mac", mac).status == 0


@pytest.mark.parametrize(
    ("other", "said"), [("System", "has no ANECCompile"), (None, "ANECompiler.framework")]
)
def test_a_missing_symbol_or_library_is_named(compile_to_file, stand_in, mac, tmp_path, other, said):
    (library := stand_in.root / models.LIBRARIES["ANECompiler"]).unlink()
    if other:
        library.symlink_to(stand_in.root / models.LIBRARIES[other])
    assert said in compile_to_file(write_model(tmp_path / "m.mil"), "--mac", mac).json["error"]


def test_cancelling_ends_the_helper_and_removes_its_files(stand_in, mac, tmp_path):
    stand_in.fail("hang")
    hanging = stand_in.root / "hanging"

    def cancel_once_it_hangs(done, total):
        if hanging.exists() and hanging.read_text():
            raise Cancelled

    with pytest.raises(Cancelled):
        compile_model(write_model(tmp_path / "m.mlpackage"), mac=mac, progress=cancel_once_it_hangs)
    eventually(lambda: not stand_in.leftovers)
    with pytest.raises(ProcessLookupError):
        os.kill(int(hanging.read_text()), 0)


def test_a_file_that_cannot_be_stored_is_never_run_as_commands(
    compile_to_file, stand_in, tmp_path, monkeypatch
):
    (tools := tmp_path / "bin").mkdir()
    (tools / "head").write_text(
        '#!/bin/sh\n[ "$2" -lt 4000 ] && exec /usr/bin/head "$@"\necho disk full >&2; exit 1'
    )
    (tools / "head").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    (tmp_path / "m.mlmodel").write_text(f"\ntouch {tmp_path}/ran\n" * 1000)
    assert "disk full" in compile_to_file(tmp_path / "m.mlmodel").json["error"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"\x08\x07\x12\x7f", "Core ML refused it"),
        (models.specification(models.PIPELINE), "it is a pipeline"),
    ],
)
def test_what_core_ml_cannot_make_one_network_of_is_explained(compile_to_file, tmp_path, content, said):
    (tmp_path / "m.mlmodel").write_bytes(content)
    assert said in compile_to_file(tmp_path / "m.mlmodel").json["error"]


def test_a_package_whose_program_names_a_file_outside_never_reaches_the_compiler(
    compile_to_file, stand_in, tmp_path
):
    (stand_in.root / "package.mil").write_text(CONV.mil.replace("weights.bin", "../../secret"))
    assert (
        "outside the model's folder" in compile_to_file(write_model(tmp_path / "m.mlpackage")).json["error"]
    )
    assert stand_in.calls == []


@pytest.mark.parametrize(("chip", "sent", "generation"), [("M2", "h14", "H14"), ("H13G", "h13g", "H13")])
def test_a_chip_goes_by_any_of_its_names(compile_to_file, stand_in, tmp_path, chip, sent, generation):
    stand_in.give(later_program("H14").data, "h14")
    assert compile_to_file(write_model(tmp_path / "m.mil"), "--chip", chip).json["generation"] == generation
    assert stand_in.calls == [sent]


def test_a_chip_whose_tasks_are_unknown_still_gets_its_file(compile_to_file, tmp_path):
    done = compile_to_file(write_model(tmp_path / "m.mil"), "--chip", "h19")
    assert (done.status, done.json["generation"]) == (0, "H19") and "cannot be read yet" in done.err


@pytest.mark.parametrize("fault", ["", "wrong subtype"])
def test_an_unknown_chip_fails_even_if_the_compiler_ignores_its_name(
    compile_to_file, stand_in, tmp_path, fault
):
    stand_in.fail(fault)
    assert "not know" in compile_to_file(write_model(tmp_path / "m.mil"), "--chip", "h99").json["error"]


def program(inputs, *statements):
    body = "".join(f'{statement}[name = string("n")];' for statement in statements)
    function = f"func main<ios18>({inputs}) {{ {body} }} -> (y);"
    return "program(1.3) [buildInfo = dict<string, string>({})] {" + function + "}"


def unary(shape, operation="relu", element="fp16"):
    return program(f"tensor<{element}, {shape}> x", f"tensor<{element}, {shape}> y = {operation}(x = x)")


def layer(operation, **given):
    return models.LayerSettings(operation, given).source()


REFUSED = {
    "more than 5 axes": unary([1] * 6),
    "longer than 16,384": unary([16385]),
    "symbolic shape": unary("[?, 4]"),
    "is bf16": unary([4], element="bf16"),
    "dtype=np.float16": unary([4], element="fp32"),
    "needs H15": unary([4], "sin"),
    "gelu with no mode": unary([4], "gelu"),
    "is a concat": unary([4], "concat"),
    "classifier": unary([4], "classify"),
    "written inline": program("", "tensor<fp16, [1]> y = const()").replace(
        "[name", "[val = tensor<fp16, [1]>([fp16(0x1p-1)]), name"
    ),
    "3D convolution": program(
        "tensor<fp16, [1, 1, 2, 2, 2]> x, tensor<fp16, [1, 1, 1, 1, 1]> w",
        "tensor<fp16, [1, 1, 2, 2, 2]> y = conv(x = x, weight = w, groups = int32(1), "
        'pad_type = string("same"), '
        "pad = tensor<int32, [6]>([0, 0, 0, 0, 0, 0]), strides = tensor<int32, [3]>([1, 1, 1]), "
        "dilations = tensor<int32, [3]>([1, 1, 1]))",
    ),
    "16 or more wide": layer("conv", channels=(1,), kernel=(1, 16)),
    "[128, 8192]": layer("matmul", shape=(128, 8192), outputs=(1,), operand="weights"),
    "does not parse": unary([4]).replace("x = x", "x = undeclared"),
    "do not agree": unary([4]).replace("[4]> y", "[5]> y"),
    "no record at that offset": CONV.mil.replace("uint64(64)", "uint64(128)"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_comes_with_apples_words_and_its_likely_cause(compile_to_file, tmp_path, cause):
    source = REFUSED[cause]
    files = CONV.files() | {"model.mil": source.encode()} if isinstance(source, str) else source.files()
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    error = compile_to_file(tmp_path / "model.mil").json["error"]
    assert cause in error and ("CompilationFailure" in error or "InvalidMILProgram" in error)


def test_an_older_macos_is_a_likely_cause(compile_to_file, stand_in, tmp_path):
    stand_in.set_version("14.7")
    stand_in.fail("returns 0 with status 1")
    assert "only from macOS 26 on, and this is 14.7" in compile_to_file(write_model(tmp_path / "m.mil")).err


def test_real_files_are_whole_and_pass_through_unchanged_but_for_the_label(
    compile_to_file, stand_in, corpus, tmp_path
):
    model = write_model(tmp_path / "m.mil")
    for name in ("conv.hwx", "atan2_macos14.hwx", "mul_macos26.hwx"):
        stand_in.give(real := (corpus / "programs" / name).read_bytes())
        assert compile_to_file(model).json["stand_in"]
        written, label = (tmp_path / "out.hwx").read_bytes(), real.index(b"zin_ane_compiler")
        assert written[label:].startswith(b"stand-in ")
        assert (written[:label], written[label + 32 :]) == (real[:label], real[label + 32 :])
