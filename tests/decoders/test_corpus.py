"""Real files, against what an independent decoder found in them."""

import json

import numpy as np
import pytest

from decoders.building import samples
from decoders.containers import decode_program
from decoders.containers.anec import to_anec
from decoders.containers.hwx_relocations import weight_pointers
from decoders.patches import InsertTask, RemoveTask
from workbench.replay.run import replay


@pytest.fixture
def files(corpus):
    expected = json.loads((corpus / "expected.json").read_text())["files"]
    found = {name: facts for name, facts in expected.items() if not name.startswith("dumps/")}
    assert len(found) > 40
    return found


def read(corpus, name):
    return decode_program((corpus / name).read_bytes(), name)


def places(tensors):
    return sorted((t["slot"], t["direction"], list(t["shape"])) for t in tensors)


def test_show_gives_the_expected_tasks_and_tensors(corpus, files, anewb):
    for name, expected in files.items():
        outcome = anewb("show", corpus / name, "--json")
        shown = outcome.json
        assert outcome.status == 0, name
        for key in ("kind", "generation", "compiler", "task_count"):
            assert shown[key] == expected[key], (name, key)
        for key in ("offset", "size", "header", "registers"):
            assert [task[key] for task in shown["tasks"]] == [task[key] for task in expected["tasks"]], name
        if "note" in expected:
            assert places(shown["tensors"]) == places(files[expected["reproduced_from"][0]]["tensors"])
            assert "disagrees with its tasks" in shown["problems"][0]["message"]
        elif expected["tensors"]:
            assert places(shown["tensors"]) == places(expected["tensors"]), name
            named = {tensor["slot"]: tensor for tensor in shown["tensors"]}
            for tensor in expected["tensors"]:
                assert named[tensor["slot"]]["name"] == (tensor["name"] or f"slot{tensor['slot']}")
                assert named[tensor["slot"]]["strides"] == tensor["strides"]
        else:
            assert [t["slot"] for t in shown["tensors"] if t["direction"] == "output"] == [4], name


def test_every_file_saves_back_byte_for_byte(corpus, files, anewb, tmp_path):
    for name in files:
        assert anewb("edit", corpus / name, "-o", tmp_path / "copy").status == 0
        assert (tmp_path / "copy").read_bytes() == (corpus / name).read_bytes(), name


def test_a_task_inserted_and_removed_leaves_the_file_as_it_was(corpus, files):
    for name in files:
        program = read(corpus, name)
        longer = program.patched(*[InsertTask(0, program.chain[0].data)] * 30)
        assert not longer.damaged and bytes(longer.weights) == bytes(program.weights)
        assert bytes(longer.patched(*[RemoveTask(0)] * 30).data) == bytes(program.data), name


def test_keeping_slots_reproduces_the_ane_files(corpus, files, anewb, tmp_path):
    pairs = [(hwx, name) for name, facts in files.items() for hwx in facts.get("reproduced_from", ())]
    assert len(pairs) >= 10
    for hwx, ane in pairs:
        assert anewb("convert", corpus / hwx, "-o", tmp_path / "out.anec", "--keep-slots").status == 0
        assert (tmp_path / "out.anec").read_bytes() == (corpus / ane).read_bytes(), ane


@pytest.mark.parametrize(
    "name", ["mul_macos14.hwx", "mul_macos26_m1.hwx", "mul_macos26.hwx", "mul_macos14.ane"]
)
def test_newer_files_convert_to_libane_order_and_still_multiply(corpus, name):
    converted = decode_program(to_anec(read(corpus, f"programs/{name}")))
    assert converted.chain[0].header[8] == 0x249A5
    assert not converted.problems
    np.testing.assert_array_equal(replay(converted, None, {5: 3, 6: 2}).arrays["slot4"], 6)


def test_relocations_are_where_the_builder_would_put_them(corpus, files):
    with_relocations = {
        name: facts["relocations"] for name, facts in files.items() if facts.get("relocations")
    }
    assert with_relocations
    for name, relocations in with_relocations.items():
        pointers = weight_pointers(read(corpus, name).chain).tolist()
        assert sorted(pointers) == sorted(relocations), name


@pytest.mark.parametrize(("ours", "real"), [("add", "sum"), ("relu", "relu"), ("sigmoid", "sigmoid")])
def test_samples_have_the_registers_of_programs_that_ran_on_hardware(corpus, ours, real):
    sample = decode_program(getattr(samples, ours)()).chain[0]
    assert sample.registers == read(corpus, f"programs/{real}.hwx").chain[0].registers


def test_the_atan2_tail_reads_as_published(corpus):
    program = read(corpus, "programs/atan2_macos14.hwx")
    operations = ["copy"] * 3 + ["conv 1x1, 3→1"] + ["multiply", "add"] * 2
    assert [meaning.operation for meaning in program.meanings] == operations
    assert (program.reads(4), program.writes(7)) == (["scratch+0xc00000", "sub_0"], "var_3")
