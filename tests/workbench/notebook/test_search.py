import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workbench.notebook.conftest import OP_MODE, draft, record, set_op, subject_of
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.places import find_field
from workbench.notebook.project import Project
from workbench.notebook.search.finder import search
from workbench.workflows.opening import field_table


@pytest.fixture(scope="module")
def notebook(tmp_path_factory, samples):
    with Project(tmp_path_factory.mktemp("search") / "p.anewb") as project:
        add, table = project.entries.add, field_table(project.path)
        add("The Descriptor at 0x08800 hangs", tags=["dma"])
        add("乗算のレジスタは0xC804です", "finding", tags=["dma", "h14"])
        add("a (quoted) \"100%\" under_score 'x' AND a*b", "hypothesis", anchor=Anchor.on_field(OP_MODE))
        add(
            "doorbell",
            "hypothesis",
            status="rejected",
            anchor=Anchor.on_field(find_field(table, "REQ_PUSH.QID")),
        )
        add("0x88000 is another address", anchor=Anchor.on_field(table.fields("H15")[0]))
        project.set_deleted(add("thrown away").id)
        project.fields.define(draft(meaning="perhaps a clamp"))
        record(project, subject_of(project, samples / "add.hwx", set_op(2)))
        yield project


def entries(project, query):
    return sorted(hit.id for hit in search(project, query) if hit.entry)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SCRIPT", [1]),
        ("hangs descr", [1]),
        ('"at 0x08800 hangs"', [1]),
        ('"hangs descriptor"', []),
        *((spelling, [1, 3, 7]) for spelling in ("0x00008800", "0X0_8800", "8800h", "$8800", "(0x008800),")),
        ("0x8800", [1, 3, 5, 7]),
        *((spelling, [2]) for spelling in ("c804", "0x0c804", "０ｘＣ８０４")),
        *((spelling, [4]) for spelling in ("0x26bc24008", "0x2_6BC2_4008", "1c24008", "req_push")),
        *((words, [2]) for words in ("乗算", "算", "レジスタ", "れじすた", "ﾚｼﾞｽﾀ", "乗算　です")),
        *((marks, [3]) for marks in ("100%", '"100%"', "(quoted)", "r_s", "'x'", "a*b", "%", "AND a*")),
        ("u_der", []),
        ("kind:hypothesis", [3, 4]),
        ("kind:hypothesis,finding", [2, 3, 4]),
        ("status:rejected", [4]),
        ("tag:dma", [1, 2]),
        ("tag:DMA tag:h14", [2]),
        ("tag:dm", []),
        ("gen:h15", [5]),
        ("generation:H14", [2]),
        ("thrown", []),
        ("thrown status:deleted", [6]),
        ("#4", [4]),
        ("pe.cfg.opmode", [3, 8]),
        ("clamp", [7]),
        ("max kind:experiment add.hwx", [8]),
        ("", [1, 2, 3, 4, 5, 7, 8]),
    ],
)
def test_a_query_finds_these_entries(notebook, query, expected):
    assert entries(notebook, query) == expected


def test_entries_come_first_then_captures_then_fields(notebook):
    kinds = [hit.kind for hit in search(notebook, "add")]
    assert kinds[:3] == ["experiment", "note", "capture"]
    assert set(kinds[3:]) == {"field"}
    assert len(search(notebook, "add", limit=4)) == 4


def test_a_field_is_one_hit_and_a_capture_is_found_by_its_hash(notebook):
    table = field_table(notebook.path)
    assert [hit.id for hit in search(notebook, "kind:field Mystery", table)] == [7]
    assert [hit.id for hit in search(notebook, "kind:field pe.cfg.opmode")] == ["H13:PE.Cfg.OpMode"]
    (capture,) = notebook.captures.all()
    assert [hit.id for hit in search(notebook, capture.sha256[:10])] == [capture.sha256]


def test_no_query_is_an_error(notebook):
    for query in (
        *string.punctuation,
        "a\0b",
        "\udc80",
        "NEAR(a b)",
        "x " * 5000,
        "kind:",
        "tag:,",
        "#" + "9" * 30,
    ):
        assert {1, 2, 3, 4, 5, 7, 8} >= set(entries(notebook, query))


TEXT = st.text(string.punctuation + "abcXYZ019 乗算レジスタ", min_size=1, max_size=30).filter(str.strip)


@given(TEXT, st.data())
def test_any_part_of_any_text_finds_it(project, text, data):
    entry = project.entries.add(text)
    start = data.draw(st.integers(0, len(text) - 1))
    assert entry.id in entries(project, text[start : start + data.draw(st.integers(1, 12))])
