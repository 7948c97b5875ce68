import re
from xml.etree import ElementTree

import pytest

from decoders.building import samples as built
from decoders.building.network import Network
from tests.dataflow_programs import ROW, copy, scratch
from workbench.notebook.project import Project

SVG = "{http://www.w3.org/2000/svg}"


def test_edges_and_ordering_of_the_demo(anewb, samples):
    result = anewb("dataflow", samples / "chain.hwx", "--json")
    assert (result.status, result.err) == (0, "")
    assert result.json["edges"] == [[0, 1], [1, 2], [2, 3], [3, 4]]
    assert result.json["ordering"] == [[0, 2], [1, 3]]
    assert result.json["tasks"][1]["reads"][1] == {
        "role": "source 2",
        "name": "scratch",
        "memory": "scratch",
        "slot": 3,
        "start": "0x0",
        "end": "0x8000",
        "bytes": 0x8000,
        "writer": 0,
        "exact": True,
    }


def test_atan2_and_concat(anewb, corpus):
    text = anewb("dataflow", corpus / "programs/atan2_macos14.hwx").out
    assert "  0, 1, 2 → 3\n  3 → 4\n  4 → 5\n  5 → 6\n  6 → 7\n" in text
    assert "scratch 0x800000-0xbfffff (4 MiB) from task 0" in text
    assert anewb("dataflow", corpus / "programs/concat.hwx", "--json").json["edges"] == []


def test_it_points_out_unwritten_reads_and_unused_results(anewb, tmp_path):
    net = Network()
    out, x = net.output("out", ROW), net.input("x", ROW)
    copy(net, x, scratch(0))
    copy(net, scratch(1), out)
    (path := tmp_path / "slip.hwx").write_bytes(net.hwx())
    result = anewb("dataflow", path)
    assert "Task 1 reads scratch 0x40-0x7f (64 B), which no task wrote" in result.err
    assert "Nothing uses the result of task 0." in result.out


@pytest.fixture
def odd_names(tmp_path):
    net = Network()
    copy(net, net.input('<b>"a"&\\N\x01', ROW), net.output("出力", ROW))
    (path := tmp_path / 'a "<é>.hwx').write_bytes(net.hwx())
    return path


def test_names_stay_text_in_svg(anewb, odd_names, tmp_path):
    assert anewb("dataflow", odd_names, "--svg", tmp_path / "g.svg").status == 0
    root = ElementTree.parse(tmp_path / "g.svg").getroot()
    texts = {group.get("class"): group.find(f"{SVG}text").text for group in root.iter(f"{SVG}g")}
    assert texts == {"input": '<b>"a"&\\N\ufffd', "task": "copy", "output": "出力"}


def test_names_stay_text_in_dot(anewb, odd_names, tmp_path):
    assert anewb("dataflow", odd_names, "--dot", tmp_path / "g.dot").status == 0
    text = (tmp_path / "g.dot").read_text("utf-8")
    assert 'label="<b>\\"a\\"&amp;\\\\N\ufffd"' in text
    assert not set('"<\\') & set(re.sub(r'"(\\.|[^"\\])*"', "", text))


def test_dot_has_data_edges_with_ranges_and_dotted_ordering(anewb, samples, tmp_path):
    anewb("dataflow", samples / "chain.hwx", "--dot", tmp_path / "g.dot")
    edges = re.findall(
        r"task(\d) -> task(\d) \[(label=\"scratch 0x|style=dotted)", (tmp_path / "g.dot").read_text("utf-8")
    )
    assert [a + b + kind[0] for a, b, kind in edges] == ["01l", "12l", "23l", "34l", "02s", "13s"]


@pytest.mark.parametrize("bad", ["capture", "folder"])
def test_a_bad_export_leaves_no_file_and_spares_the_capture(anewb, tmp_path, bad):
    (path := tmp_path / "add.hwx").write_bytes(built.add())
    dot = path if bad == "capture" else tmp_path / "missing" / "g.dot"
    result = anewb("dataflow", path, "--svg", tmp_path / "g.svg", "--dot", dot, "--json")
    assert (result.status, dot.name in result.json["error"]) == (2, True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (built.add(), [path])


def test_a_damaged_file_is_refused(anewb, tmp_path):
    (path := tmp_path / "cut.hwx").write_bytes(built.chain()[:0x4500])
    result = anewb("dataflow", path, "--json")
    assert (result.status, "damaged" in result.json["error"]) == (2, True)


def test_accepting_keeps_the_ranges_as_a_finding(anewb, samples, tmp_path):
    number = anewb("dataflow", samples / "chain.hwx", "--accept", "--json", "--project", tmp_path / "p").json[
        "accepted"
    ]
    with Project(tmp_path / "p") as project:
        entry = project.entries.get(number)
    assert (entry.content.kind, entry.place, entry.title) == (
        "finding",
        "chain.hwx",
        "Dataflow: 5 tasks, 4 data edges",
    )
    assert "scratch 0x8000-0xffff (32 KiB) from task 1" in entry.content.text
