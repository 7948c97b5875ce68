"""What the project keeps of a compile, choosing the Mac, and `anewb doctor --mac`."""

import sys

import numpy as np
import pytest

import workbench
from decoders import limits
from tests.workbench.coreml.stand_in import CONV, write_model
from workbench.coreml.counterpart import build_counterpart
from workbench.notebook.project import Project
from workbench.workflows.mac_doctor import TRIAL_LAYER
from workbench.workflows.provenance import provenance_of


def only_provenance(path=None):
    with Project(path) as project:
        (capture,) = project.captures.all()
        assert len(project.entries.on_capture(capture.sha256)) == 1
        return provenance_of(project, capture.sha256)


def test_the_project_and_its_bundles_keep_where_a_program_came_from(anewb, stand_in, tmp_path):
    model = write_model(tmp_path / "a `` *b*.mil")
    model.write_text(mil := CONV.mil.replace('string("y")', 'string("\n```\n- Chip: ` H99 `")'))
    for _ in range(2):
        assert workbench.compile_model(model).name == "a `` *b*.hwx"
    anewb("export", tmp_path / "shared.anewbundle")
    anewb("import", tmp_path / "shared.anewbundle", "--project", tmp_path / "other.anewb")
    kept = only_provenance(tmp_path / "other.anewb")
    assert kept == only_provenance() and kept.mil == mil
    assert kept.facts == {
        "Model": str(model),
        "Chip": "H13",
        "macOS": "26.1 (0A0)",
        "Mac": "local",
        "Compiler": "a stand-in for Apple's compiler",
    }


def test_explain_shows_the_mil(anewb, stand_in, samples, tmp_path):
    anewb("compile", write_model(tmp_path / "m.mil"), "-o", tmp_path / "m.hwx")
    assert (
        f"m.mil, compiled for H13 by a stand-in for Apple's compiler on macOS 26.1 (0A0):\n{CONV.mil}"
        in anewb("explain", tmp_path / "m.hwx").out
    )
    source = anewb("explain", tmp_path / "m.hwx", "--json").json["compiled_from"]
    assert list(source) == ["model", "chip", "macos", "mac", "compiler", "mil"] and source["mil"] == CONV.mil
    assert anewb("explain", samples / "relu.hwx", "--json").json["compiled_from"] is None


def test_a_home_folder_that_is_a_relative_path_works(anewb, stand_in, private_home, tmp_path, monkeypatch):
    monkeypatch.chdir(private_home.parent)
    monkeypatch.setenv("ANEWB_HOME", private_home.name)
    assert anewb("compile", write_model(tmp_path / "m.mil"), "-o", tmp_path / "m.hwx").status == 0


def test_mil_that_no_note_can_hold_is_cut_and_says_so(stand_in, tmp_path):
    write_model(tmp_path / "m.mil").write_text(CONV.mil + "\n" * limits.MAX_NOTE_CHARACTERS + " ")
    workbench.compile_model(tmp_path / "m.mil")
    assert (mil := only_provenance().mil).startswith(CONV.mil) and mil.endswith(
        "past the limit for a note.\n"
    )


def test_a_saved_target_or_the_environment_names_the_mac(anewb, remote_mac, tmp_path, monkeypatch):
    anewb("target", "add", "studio", remote_mac)
    monkeypatch.setenv("ANEWB_MAC", "studio")
    assert anewb("compile", write_model(tmp_path / "m.mil"), "-o", tmp_path / "m.hwx").status == 0
    assert only_provenance().facts["Mac"] == "studio"
    assert (
        "'model' is no Mac"
        in anewb("compile", tmp_path / "m.mil", "-o", tmp_path / "o", "--mac", "model").err
    )


def failure(done):
    assert done.status == 2 and all(check["ok"] for check in done.json["checks"][:-1])
    last = done.json["checks"][-1]
    return last["name"], f"{last['detail']} {last['fix']}"


@pytest.mark.skipif(sys.platform == "darwin", reason="this is a Mac")
def test_doctor_says_that_this_is_no_mac(anewb):
    name, said = failure(anewb("doctor", "--mac", "--json"))
    assert name == "macOS" and "--mac ssh://HOST" in said


def test_doctor_tells_the_faults_of_a_mac_apart(anewb, stand_in, remote_mac, sshd, tmp_path):
    def diagnose(mac=remote_mac):
        return failure(anewb("doctor", "--mac", mac, "--json"))

    name, said = diagnose("ssh://m1-keyless")
    assert name == "reachable" and "ssh-copy-id" in said
    name, said = diagnose()
    assert name == "result" and "does not have the layer's input and output" in said
    stand_in.fail("empty ErrorList")
    assert diagnose()[0] == "Apple's compiler"
    sshd.set_environment({"ANEWB_HOME": tmp_path, "CC": "false", **stand_in.environment})
    name, said = diagnose()
    assert name == "compiler" and "xcode-select --install" in said


def test_doctor_passes_a_right_program_and_says_that_a_stand_in_made_it(anewb, stand_in):
    stand_in.give(build_counterpart(TRIAL_LAYER).data)
    done = anewb("doctor", "--mac")
    assert (
        done.status == 0
        and "a stand-in for Apple's compiler made" in done.out
        and "NumPy's result" in done.out
    )


def test_doctor_runs_apples_real_task_for_its_layer_and_notices_other_weights(
    anewb, stand_in, corpus, tmp_path
):
    real = corpus / "layers/conv_k1_c64_n64_s8_bias0_relu.hwx"
    stand_in.give(real.read_bytes())
    assert "off from NumPy's" in failure(anewb("doctor", "--mac", "--json"))[1]
    np.save(tmp_path / "w.npy", TRIAL_LAYER.source().arrays()["w"])
    assert anewb("edit", real, "--weights", tmp_path / "w.npy", "-o", tmp_path / "right.hwx").status == 0
    stand_in.give((tmp_path / "right.hwx").read_bytes())
    assert anewb("doctor", "--mac").status == 0
