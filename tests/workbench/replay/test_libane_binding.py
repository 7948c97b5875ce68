"""`--bind libane` rehearses stock libane, which takes outputs from slot 4 on whatever the tasks say."""

import pytest

import workbench


def run_as_libane(anewb, path):
    outcome = anewb("replay", path, "--bind", "libane", "--input", "5=3", "--input", "6=2", "--json")
    assert (outcome.status, outcome.json["status"]) == (0, "ok")
    return [(output["slot"], output["written"]) for output in outcome.json["outputs"]]


def test_a_program_that_reads_slot_4_never_writes_libanes_output(anewb, samples, tmp_path):
    edits = {"RBase0": 4, "RBase1": 5, "WBase": 6}
    workbench.convert(workbench.load(samples / "multiply.hwx"), tmp_path / "good.anec")
    workbench.save(workbench.edit(workbench.load(tmp_path / "good.anec"), edits), tmp_path / "bad.anec")
    workbench.convert(workbench.load(tmp_path / "bad.anec"), tmp_path / "mended.anec")
    written = {name: run_as_libane(anewb, tmp_path / f"{name}.anec") for name in ("good", "bad", "mended")}
    assert written == {"good": [(4, 64)], "bad": [(4, 0)], "mended": [(4, 64)]}
    mended = workbench.run(workbench.load(tmp_path / "mended.anec"), {5: 3, 6: 2}, bind="libane")
    assert (mended.outputs[0].values == 6).all()


@pytest.mark.parametrize("name", ["mul_macos14.hwx", "mul_macos14.ane", "mul_macos26_m1.hwx"])
def test_apples_later_files_fail_until_they_are_converted(anewb, corpus, tmp_path, name):
    assert run_as_libane(anewb, corpus / "programs" / name) == [(4, 0)]
    assert anewb("convert", corpus / "programs" / name, "-o", tmp_path / "converted.anec").status == 0
    assert run_as_libane(anewb, tmp_path / "converted.anec") == [(4, 64)]
