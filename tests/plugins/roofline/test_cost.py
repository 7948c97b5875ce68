from dataclasses import replace

import numpy as np
import pytest

from decoders.building import samples as built
from decoders.building.network import Network
from decoders.containers import decode_program
from plugins.roofline import report
from plugins.roofline.cost import estimate
from tests.dataflow_programs import ROW, copy, program_of
from tests.later_programs import LATER, later_program
from tests.layer_cases import layer_cases, layer_program
from workbench.notebook.project import Project

COUNTS = ("macs", "read_bytes", "kernel_bytes", "written_bytes")


@pytest.mark.parametrize(
    ("name", "counts", "bound"),
    [
        ("sum.hwx", [0, 8192, 0, 4096], "dispatch"),
        ("conv.hwx", [9, 192, 192, 192], "dispatch"),
        ("gemm.hwx", [262144, 32768, 524288, 32768], "dispatch"),
        ("gemm.ane", [262144, 32768, 524288, 32768], "dispatch"),
        ("atan2_macos14.hwx", [6291456, 58720256, 64, 33554432], "bandwidth"),
    ],
)
def test_the_check_values(anewb, corpus, name, counts, bound):
    result = anewb("roofline", corpus / "programs" / name, "--json").json
    assert [sum(task[key] for task in result["tasks"]) for key in COUNTS] == counts
    assert [result["total"][key] for key in COUNTS] == counts
    assert {task["bound"] for task in result["tasks"]} == {result["total"]["bound"]} == {bound}


def test_every_task_of_apples_fits_the_tile_memory(corpus):
    names = [name for name, case in layer_cases(corpus).items() if case["generation"] == "H13"]
    assert max(estimate(layer_program(corpus, name, ".bin")).total.tile_memory_use for name in names) <= 1


@pytest.mark.parametrize("generation", LATER)
def test_other_chips_get_counts_but_no_times(anewb, tmp_path, generation):
    (path := tmp_path / "add.bin").write_bytes(later_program(generation).chain.data)
    result = anewb("roofline", path, "--generation", generation, "--json").json
    assert [result["total"][key] for key in COUNTS] == [0, 8192, 0, 4096]
    assert result["total"]["estimated_seconds"] is result["total"]["bound"] is result["roofs"] is None
    assert "no time is estimated" in " ".join(anewb("roofline", path, "--generation", generation).out.split())


def test_the_cnn_layer_suits_the_chip(anewb, samples):
    total = anewb("roofline", samples / "cnn-layer.hwx", "--json").json["total"]
    macs, moved = 128 * 128 * 9 * 112 * 112, 128 * 112 * 256
    assert [total[key] for key in COUNTS] == [macs, moved, 2 * 128 * (128 * 9 + 4), moved]
    assert (total["bound"], total["cores"]) == ("compute", 16)
    assert 0 < total["tile_memory_use"] < 1  # though its tensors take three times the tile memory
    assert total["estimated_seconds"] == pytest.approx(0.23e-3 + 2 * macs / 12e12)


def test_the_transformer_token_starves_it(anewb, samples):
    result = anewb("roofline", samples / "transformer-token.hwx", "--against", samples / "cnn-layer.hwx")
    token, layer = " ".join(result.out.split()).split("cnn-layer.hwx")
    assert "bandwidth-bound, an estimated" in token
    assert "each one fetched is used only once" in token
    assert "compute-bound" in layer
    assert "used about 12,500 times" in layer
    assert layer.endswith(report.BASIS)


@pytest.mark.parametrize(
    ("shape", "weights", "macs", "cores"),
    [
        ((1, 3, 4, 5), (3, 3, 1, 1), 3 * 20 * 3, 3),
        ((1, 64, 4, 5), (64, 1, 3, 3), 64 * 20 * 9, 16),  # depthwise
        ((4, 32, 4, 5), (128, 32, 3, 3), 128 * 20 * 9 * 32, 16),  # in groups
    ],
)
def test_macs_and_cores(shape, weights, macs, cores):
    net = Network()
    net.convolve(net.input("x", shape), np.ones(weights), net.output("y", shape))
    (cost,) = estimate(program_of(net)).tasks
    assert (cost.macs, cost.element_ops, cost.cores) == (macs, 0, cores)


def test_what_stays_on_the_chip_moves_no_bytes():
    net = Network()
    out, x = net.output("out", ROW), net.input("x", ROW)
    copy(net, x, out, ResultType=0)
    copy(net, x, out, SourceType=0, ResultType=3)
    copy(net, x, out, SourceType=3)
    roofline = estimate(program_of(net))
    assert [(c.read_bytes, c.written_bytes, c.element_ops) for c in roofline.tasks] == [
        (64, 0, 32),
        (0, 0, 32),
        (0, 64, 32),
    ]
    assert roofline.tasks[1].intensity is None


def test_dispatch_is_paid_once_a_chain():
    short, long = (estimate(decode_program(built.long_chain(count))) for count in (1500, 1700))
    assert (short.total.bound, short.tasks[0].bound) == ("dispatch", "dispatch")
    assert (long.total.bound, long.tasks[0].bound) == ("bandwidth", "bandwidth")
    assert long.total.seconds == pytest.approx(0.23e-3 + 1700 * 12288 / 85e9)


def test_a_mixed_program_goes_by_where_its_time_is_spent():
    layer = estimate(decode_program(built.cnn_layer()))
    diluted = replace(layer, total=replace(layer.total, read_bytes=50_000_000))
    assert "most of its time" in report.story(diluted)


def test_measured_times_say_where_they_came_from(anewb, samples, tmp_path):
    project, path = ("--project", tmp_path / "p"), samples / "matvec.hwx"
    assert anewb("roofline", path, "--json", *project).json["measured"] == []
    assert not (tmp_path / "p").exists()
    for each in (path, path, samples / "add.hwx"):
        assert anewb("replay", each, *project).status == 0
    assert [time["source"] for time in anewb("roofline", path, "--json", *project).json["measured"]] == [
        "model"
    ] * 2
    assert "measured on the software model, not the chip, best of 2" in anewb("roofline", path, *project).out


def test_accepting_keeps_the_counts_as_a_finding(anewb, samples, tmp_path):
    result = anewb("roofline", samples / "cnn-layer.hwx", "--accept", "--json", "--project", tmp_path / "p")
    with Project(tmp_path / "p") as project:
        entry = project.entries.get(result.json["accepted"])
    assert entry.title.startswith("Roofline: compute-bound, an estimated 538 µs")
    assert "| 1.85 G |" in entry.content.text
    assert report.BASIS in entry.content.text


def test_a_damaged_file_is_refused(anewb, tmp_path):
    (path := tmp_path / "cut.hwx").write_bytes(built.chain()[:0x4500])
    result = anewb("roofline", path, "--json")
    assert (result.status, "damaged" in result.json["error"]) == (2, True)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0 s"), (9, "9 s"), (999.7, "1 ks"), (0.23e-3, "230 µs"), (1.2e-10, "0.12 ns"), (2e19, "20,000 Ps")],
)
def test_scaled_numbers(value, text):
    assert report.scaled(value, "s") == text
