"""`anewb vary`, with no Mac and against the stand-in for Apple's compiler."""

import csv
import sys

import pytest

import workbench
from decoders.errors import Cancelled
from tests.later_programs import later_program
from tests.workbench.coreml.stand_in import give_widths
from tests.workbench.coreml.stand_in.mil_parser import parse
from workbench.coreml.variants import plan_variants
from workbench.workflows.varying import compile_family, survey


def table(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


def test_sources_need_no_mac(anewb, tmp_path):
    folder = tmp_path / "my variants" / "new"
    done = anewb(
        "vary", "conv", "--set", "kernel=1,3,3x3", "--set", "channels=4..8:4", "--source-only", "-o", folder
    )
    assert (done.status, done.err) == (0, "4 variants of conv\n")
    rows = table(folder / "table.csv")
    assert rows[1] == {"file": "conv_channels-4_kernel-3_h13/model.hwx", "channels": "4", "kernel": "3"}
    for row in rows:
        variant, channels, kernel = (folder / row["file"]).parent, int(row["channels"]), int(row["kernel"])
        assert sorted(path.name for path in variant.iterdir()) == ["model.mil", "weights.bin"]
        types = {s.name: s.type.shape for s in parse((variant / "model.mil").read_text()).statements}
        assert types["w"] == (channels, channels, kernel, kernel)


@pytest.mark.skipif(sys.platform == "darwin", reason="this is a Mac")
def test_with_no_mac_nothing_is_written_and_both_ways_on_are_named(anewb, tmp_path):
    done = anewb("vary", "relu", "--set", "width=1,2", "-o", tmp_path / "v")
    assert done.status == 2 and "--mac" in done.err and "--source-only" in done.err
    assert not (tmp_path / "v").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("fft", "there is no operation 'fft'"),
        ("relu --set kernel=3", "relu has no parameter 'kernel': it has batch"),
        ("conv --set kernel=0", "kernel cannot be '0'"),
        ("conv --set width=9..1", "width cannot be '9..1'"),
        ("conv --set pad=../x", "pad cannot be"),
        ("conv --set width=,", "width has no values"),
        ("conv --set width", "NAME=V1,V2"),
        ("conv --chip ../x", "names no chip"),
        ("conv --set shape=1x2x3x4 --set width=4", "set it, or those"),
        ("conv --set groups=3", "3 groups do not divide"),
        ("conv --set width=1..999999999", "limit of 4,096"),
        ("conv --set width=1..100 --set height=1..100", "10,000 variants, past the limit of 4,096"),
        ("conv --set channels=99999", "one variant would take"),
        ("conv --set channels=16000 --set width=1..99", "all the variants would take"),
    ],
)
def test_bad_requests_are_refused_before_anything_is_written(anewb, tmp_path, arguments, said):
    done = anewb("vary", *arguments.split(), "--source-only", "-o", tmp_path / "v")
    assert done.status == 2 and said in done.err and not (tmp_path / "v").exists()


def test_refusals_are_rows_and_a_rerun_compiles_only_what_is_missing(
    anewb, stand_in, remote_mac, sshd, tmp_path
):
    def run(kernels):
        settings = ("--set", f"kernel={kernels}", "--set", "groups=1,3", "--set", "channels=4")
        done = anewb("vary", "conv", *settings, "--mac", remote_mac, "-o", tmp_path, "--json")
        return done.err, [variant["status"] for variant in done.json["variants"][::2]]

    assert run("1,16") == ("4 variants of conv, 2 to compile\n", ["compiled", "refused"])
    reasons = [row["refused"] for row in table(tmp_path / "table.csv")]
    assert reasons[0] == "" and "do not divide" in reasons[1] and "16 or more wide" in reasons[2]
    assert run("1,3") == ("4 variants of conv, 1 to compile\n", ["kept", "compiled"])
    assert run("3,1") == ("4 variants of conv, 0 to compile\n", ["kept", "kept"])
    assert (len(stand_in.calls), len(sshd.logins), stand_in.leftovers) == (3, 2, [])


def test_correlate_and_the_matrix_take_the_results(anewb, stand_in, tmp_path):
    give_widths(stand_in, widths := (3, 5, 8, 13, 21, 30))
    family = workbench.vary("relu", {"width": [*widths, 20000]}, tmp_path)
    found = anewb("correlate", family.table, "--json").json
    assert [(f["parameter"], f["field"]) for f in found["findings"]] == [("width", "Common.InDim.Win")]
    assert "refused rows (1)" in found["warnings"][0]
    assert anewb("matrix", *(row.path for row in family.rows[:-1])).status == 0


def test_each_chip_has_a_table_of_its_own(stand_in, tmp_path):
    stand_in.give(later_program("H14").data, "h14")
    workbench.vary("relu", {"shape": [(1, 2), (1, 3)], "chip": ["M1", "H14"]}, tmp_path)
    assert [row["chip"] for row in table(tmp_path / "table.csv")] == ["h13", "h13", "h14", "h14"]
    files = [tmp_path / row["file"] for row in table(tmp_path / "table-h14.csv")]
    assert [workbench.load(file).generation for file in files] == ["H14", "H14"]


def test_a_run_that_is_stopped_keeps_what_it_compiled(stand_in, tmp_path):
    def stop_after_one(done, total):
        if done == 1 and stand_in.calls:
            raise Cancelled

    variants = plan_variants("relu", {"width": "1,2,3"})
    with pytest.raises(Cancelled):
        compile_family(survey(variants, tmp_path), progress=stop_after_one)
    assert [row.status for row in survey(variants, tmp_path).rows] == ["kept", "source", "source"]


@pytest.mark.parametrize("name", ["table.csv", "relu_h13", "relu_h13/model.mil", "relu_h13/model.hwx"])
@pytest.mark.parametrize("is_link", [False, True])
def test_nothing_of_the_users_is_overwritten(anewb, stand_in, tmp_path, name, is_link):
    (mine := tmp_path / "v" / name).parent.mkdir(parents=True)
    if is_link:
        mine.symlink_to(tmp_path / "outside")
    mine.write_text("mine")
    done = anewb("vary", "relu", "-o", tmp_path / "v")
    assert "Next" not in done.out and mine.name in done.out + done.err and mine.read_text() == "mine"


def test_a_source_that_was_cut_short_is_completed_but_a_column_of_the_users_stops_a_rerun(anewb, tmp_path):
    rerun = ("vary", "conv", "--source-only", "-o", tmp_path)
    anewb(*rerun)
    whole = (weights := tmp_path / "conv_h13/weights.bin").read_bytes()
    weights.write_bytes(whole[:100])
    assert anewb(*rerun).status == 0 and weights.read_bytes() == whole
    (tmp_path / "table.csv").write_text("file,seconds\nconv_h13/model.hwx,3\n")
    assert "of your own" in anewb(*rerun).err


def test_ours_is_written_beside_each_variant_that_new_can_build(anewb, tmp_path):
    settings = ("--set", "stride=2,1x2", "--chip", "H13,H14")
    done = anewb("vary", "conv", *settings, "--source-only", "--with-ours", "-o", tmp_path)
    assert [path.parent.name for path in tmp_path.glob("*/ours.hwx")] == ["conv_stride-2_h13"]
    assert done.status == 0 and "conv_stride-1x2_h13: `anewb new` takes one stride" in done.err
