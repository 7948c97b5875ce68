"""demo, show, edit, convert, check and replay."""

import gzip
import hashlib

import numpy as np
import pytest

from decoders.building.network import Network
from decoders.containers import decode_program
from tests.programs import damaged_files, edited, sample

DAMAGED = damaged_files()


def write(path, program):
    path.write_bytes(bytes(program.data))
    return path


def test_demo_can_be_run_again_but_replaces_nothing_else(anewb, tmp_path, monkeypatch):
    from workbench import demo

    monkeypatch.setattr(demo, "SAMPLES", demo.SAMPLES[:2])
    monkeypatch.setattr("workbench.cli.demo.SAMPLES", demo.SAMPLES)
    folder = tmp_path / "new folder" / "é"
    assert anewb("demo", folder).out.count("synthetic") == 2
    assert anewb("demo", folder, "--json").json["synthetic"]
    (folder / "add.hwx").write_bytes(b"mine")
    assert "is not this sample" in anewb("demo", folder).err
    assert (folder / "add.hwx").read_bytes() == b"mine"


def test_every_sample_says_that_it_is_synthetic(anewb, samples):
    for path in samples.iterdir():
        assert "synthetic" in anewb("show", path).out, path.name


def test_show_gives_fields_unknown_bits_and_meanings(anewb, tmp_path):
    path = write(tmp_path / "multiply.hwx", edited(sample("multiply"), "0x13844=3"))
    (task,) = anewb("show", path, "--fields", "--json").json["tasks"]
    assert (task["operation"].split()[0], task["reads"], task["writes"]) == ("multiply", ["a", "b"], "out")
    assert (task["registers"]["0x08800"], task["header"][8]) == ("0x00080004", "0x000249a5")
    assert (task["fields"]["PE.Cfg.OpMode"], task["fields"]["Header.EON"]) == (1, 1)
    assert task["unknown_bits"] == {"0x13844": "0x00000003"}
    lines = [" ".join(line.split()) for line in anewb("show", path, "--fields").out.splitlines()]
    assert "0x08800 4:2 PE.Cfg.OpMode mul (1) hardware" in lines
    assert "0x13844 TileDMASrc.0x13844 (unknown bits) 0x3" in lines


def test_show_picks_one_task(anewb, samples):
    shown = anewb("show", samples / "chain.hwx", "--task", 3, "--json").json
    assert (shown["task_count"], [task["offset"] for task in shown["tasks"]]) == (5, [0x900])
    missing = anewb("show", samples / "chain.hwx", "--task", 5, "--json")
    assert missing.status == 2 and "has no task 5" in missing.json["error"]


def test_a_file_is_known_by_content_even_compressed(anewb, samples, tmp_path):
    (tmp_path / "notes.txt").write_bytes(gzip.compress((samples / "add.hwx").read_bytes()))
    assert anewb("show", tmp_path / "notes.txt", "--json").json["kind"] == "hwx"


def test_a_tensors_name_stays_text(anewb, tmp_path):
    net, names = Network(), ['a"%d\x1b[2J<b>', "file"]
    x = net.input(names[0], (1, 1, 1, 4))
    net.combine("add", x, x, net.output(names[1], x.shape))
    path = write(tmp_path / "odd.hwx", decode_program(net.hwx()))
    assert [tensor["name"] for tensor in anewb("show", path, "--json").json["tensors"]] == names
    assert "\x1b" not in anewb("show", path).out
    assert anewb("replay", path, "--input", "4=1", "-o", tmp_path / "out.npz").status == 0
    assert np.load(tmp_path / "out.npz")["file"].tolist() == [[[[2, 2, 2, 2]]]]


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_is_named_shown_as_far_as_it_goes_and_not_used(anewb, tmp_path, name):
    data, intact, offset, words = DAMAGED[name]
    path, out = tmp_path / "bad.hwx", tmp_path / "out"
    path.write_bytes(data)
    shown = anewb("show", path, "--json")
    assert shown.status == 2 and "bad.hwx" in shown.err
    assert len(shown.json.get("tasks", ())) == intact
    assert any(p["offset"] == offset and words in p["message"] for p in shown.json["problems"]), shown.json
    assert anewb("check", path).status == 2
    for command in (["convert"], ["replay"], ["edit", "--set", "Win=2"]):
        refused = anewb(*command, path, "-o", out, "--json")
        assert refused.status == 2 and refused.json["error"] and not out.exists()


def test_edit_sets_fields_registers_and_weights(anewb, samples, tmp_path):
    sets = ["NonlinearMode=relu", "0x8804=0x12345678", "header[2]=0", "weights[0x8]=2.5", "weights[0]=0x3c00"]
    assert anewb("edit", samples / "edges.hwx", "--set", *sets, "-o", tmp_path / "out").status == 0
    program = decode_program((tmp_path / "out").read_bytes())
    assert program.meaning(0).operation == "conv 3x3, 1→1, ReLU"
    assert (program.chain[0].registers[0x8804], program.chain[0].header[2]) == (0x12345678, 0)
    assert np.frombuffer(program.weights.read(0, 10), "<f2").tolist() == [1, 0, 1, -2, 2.5]


@pytest.mark.parametrize(
    ("flags", "operations"),
    [
        (["--remove"], ["conv", "subt", "add", "ReLU"]),
        (["--move-to", 0], ["mult", "conv", "subt", "add", "ReLU"]),
        (["--copy-to", 5], ["conv", "subt", "mult", "add", "ReLU", "mult"]),
    ],
)
def test_edit_rearranges_tasks(anewb, samples, tmp_path, flags, operations):
    anewb("edit", samples / "chain.hwx", "--task", 2, *flags, "-o", tmp_path / "out")
    assert [
        task["operation"][:4] for task in anewb("show", tmp_path / "out", "--json").json["tasks"]
    ] == operations


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("PE.Cfg.OpMode=9", "range is 0 to 7"),
        ("OpMode=1", "ambiguous"),
        ("Nothing=1", "no field called"),
        ("0x8800=0x100000000", "whole register"),
        ("weights[1]=1", "even number"),
        ("weights[0x4000]=1", "outside"),
        ("Win", "NAME=VALUE"),
    ],
)
def test_a_bad_edit_writes_nothing(anewb, samples, tmp_path, assignment, message):
    outcome = anewb("edit", samples / "add.hwx", "--set", assignment, "-o", tmp_path / "out", "--json")
    assert outcome.status == 2 and message in outcome.json["error"]
    assert not list(tmp_path.iterdir())


def test_an_edit_that_would_hang_is_saved_with_a_warning(anewb, samples, tmp_path):
    outcome = anewb("edit", samples / "relu.hwx", "--set", "Din=0", "-o", tmp_path / "out")
    assert outcome.status == 0 and "recorded as hanging" in outcome.err


@pytest.mark.parametrize("command", ["edit", "convert", "replay"])
def test_a_capture_is_never_overwritten_even_through_a_link(anewb, tmp_path, command):
    path = write(tmp_path / "add.hwx", sample("add"))
    (tmp_path / "link").symlink_to(path)
    for output in (path, tmp_path / "link"):
        outcome = anewb(command, path, "-o", output)
        assert outcome.status == 2 and "never overwritten" in outcome.err
    assert path.read_bytes() == bytes(sample("add").data)


def test_convert_takes_either_payload_offset(anewb, samples, tmp_path):
    assert (
        anewb("convert", samples / "add.hwx", "-o", tmp_path / "a", "--payload-offset", "0x800").status == 0
    )
    assert anewb("show", tmp_path / "a", "--json").json["chain_offset"] == 0x800
    assert (
        anewb("convert", samples / "add.hwx", "-o", tmp_path / "b", "--payload-offset", "0x900").status == 2
    )


@pytest.mark.parametrize(
    ("edit", "status", "severities"),
    [("Win=76", 0, []), ("EON=0", 0, ["warning"]), ("Din=0", 1, ["hang"]), ("WBase=9", 1, ["error"])],
)
def test_check_fails_on_what_blocks(anewb, tmp_path, edit, status, severities):
    outcome = anewb("check", write(tmp_path / "a", edited(sample("relu"), edit)), "--json")
    assert (outcome.status, [finding["severity"] for finding in outcome.json["findings"]]) == (
        status,
        severities,
    )


def test_replay_saves_outputs_by_name_and_names_its_source(anewb, samples, tmp_path):
    arguments = "replay", samples / "multiply.hwx", "--input", "a=ramp:0:63", "--input", "6=2"
    result = anewb(*arguments, "-o", tmp_path / "out.npz", "--json").json
    assert (result["source"], result["status"]) == ("model", "ok")
    assert result["outputs"] == [{"name": "out", "slot": 4, "shape": [1, 64, 1, 1], "written": 64}]
    assert np.load(tmp_path / "out.npz")["out"].ravel().tolist() == list(range(0, 128, 2))
    assert "software model" in anewb(*arguments).out
    assert "no --input was given for a, b" in anewb("replay", samples / "add.hwx").err


@pytest.mark.parametrize(("edit", "status"), [("Din=0", "hang"), ("Sx=2", "refused")])
def test_a_replay_that_fails_says_why_and_writes_nothing(anewb, tmp_path, edit, status):
    outcome = anewb(
        "replay", write(tmp_path / "a", edited(sample("relu"), edit)), "-o", tmp_path / "out", "--json"
    )
    assert (outcome.status, outcome.json["status"], outcome.json["source"]) == (2, status, "model")
    assert edit.partition("=")[0] in outcome.json["error"] and not (tmp_path / "out").exists()


def test_a_chain_without_weights_borrows_them(anewb, samples, tmp_path):
    (tmp_path / "bare").write_bytes(sample("sigmoid").chain.data)
    assert "--weights" in anewb("replay", tmp_path / "bare", "--json").json["error"]
    assert "0.5 0.5" in anewb("replay", tmp_path / "bare", "--weights", samples / "sigmoid.hwx").out
    assert anewb("check", tmp_path / "bare", "--weights", samples / "sigmoid.hwx").status == 0


def test_a_devices_result_is_laid_beside_the_models(anewb, samples, require_tool):
    require_tool("cc")
    result = anewb("replay", samples / "add.hwx", "--target", "virtual", "--input", "a=ramp", "--json").json
    assert (result["source"], result["outputs"][0]["model_mismatches"]) == ("virtual", 0)


def test_show_and_convert_give_the_files_hash_and_where_its_payload_lies(anewb, samples, tmp_path):
    out = tmp_path / "add.anec"
    written = anewb("convert", samples / "add.hwx", "-o", out, "--payload-offset", "0x800").out
    digest = hashlib.sha256(out.read_bytes()).hexdigest()
    for text in (written, anewb("show", out).out):
        assert digest in text and "payload at 0x800" in text
    shown = anewb("show", out, "--json").json
    assert (shown["sha256"], shown["payload_offset"]) == (digest, 0x800)
