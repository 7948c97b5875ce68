"""`anewb extract` and `anewb replay --until`."""

import numpy as np

import workbench
from tests.programs import edited, sample

INPUTS = ("--input", "picture=testcard", "--input", "gain=2")


def test_an_extract_replays_to_the_result_of_its_task(anewb, samples, tmp_path):
    whole, part, arrays = samples / "chain.hwx", tmp_path / "part.hwx", tmp_path / "arrays"
    saved = anewb(
        "extract", whole, "--task", "1-2", "-o", part, "--save-inputs", arrays, *INPUTS, "--json"
    ).json
    assert saved["tasks"] == [1, 2] and saved["tensors"] == anewb("show", part, "--json").json["tensors"]
    given = [word for each in saved["saved_inputs"] for word in ("--input", f"{each['name']}={each['file']}")]
    stopped = anewb("replay", whole, "--until", "2", *INPUTS, "-o", tmp_path / "until.npz", "--json").json
    assert (stopped["outputs"][0]["name"], stopped["until"], stopped["changed"]) == ("task2", 2, None)
    assert np.load(tmp_path / "until.npz")["task2"].any()
    assert anewb("replay", part, *given, "--expect", tmp_path / "until.npz", "--tolerance", "0").status == 0


def test_scripts_do_the_same():
    program, inputs = sample("chain"), {"picture": "testcard", "gain": 2}
    alone = workbench.run(workbench.extract(program, 2), workbench.extract_inputs(program, 2, inputs))
    np.testing.assert_equal(alone.arrays, workbench.run(program, inputs, until=2).arrays)


def test_a_task_that_is_not_there_is_named(anewb, samples, tmp_path):
    for command in (("extract", "--task", "3-9", "-o", tmp_path / "out"), ("replay", "--until", "9")):
        outcome = anewb(*command, samples / "chain.hwx")
        assert (outcome.status, "has no task 9" in outcome.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_all_before_a_refused_task_is_still_shown(anewb, tmp_path):
    (path := tmp_path / "doubted.hwx").write_bytes(bytes(edited(sample("chain"), "0x4800=0x20", task=2).data))
    assert "until task 1 shows" in anewb("replay", path).err
    assert anewb("replay", path, "--until", "1").status == 0
    refused = anewb("replay", path, "--until", "2", *INPUTS)
    assert refused.status == 2 and "task 2 reads, on the software model, source" in refused.out
