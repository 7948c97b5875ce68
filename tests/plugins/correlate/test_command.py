import pytest

from tests.plugins.correlate.planting import planted, write_study
from workbench.notebook.project import Project

DEPTHS = [1, 2, 3, 5, 8, 13, 21, 34]


@pytest.fixture
def table(tmp_path):
    return write_study(tmp_path, [planted(depth - 1 << 8) for depth in DEPTHS], depth=DEPTHS)


def test_real_streams_name_the_operation_first(anewb, corpus, tmp_path):
    for names in (("add", "mul", "max"), ("add", "mul", "max", "sub")):
        rows = "".join(f"{corpus / 'streams' / name}.bin,{name}\n" for name in names)
        (tmp_path / "t.csv").write_text("file,operation\n" + rows)
        first = anewb("correlate", tmp_path / "t.csv", "--json").json["findings"][0]
        assert [first[key] for key in ("field", "register", "lsb", "width")] == [
            "PE.Cfg.OpMode",
            "0x08800",
            2,
            3,
        ]


def test_json_and_text(anewb, table, private_home):
    assert anewb("correlate", table, "--json").json == {
        "samples": 8,
        "findings": [
            {
                "parameter": "depth",
                "register": "0x13840",
                "lsb": 8,
                "width": 6,
                "field": None,
                "relation": "offset",
                "formula": "depth - 1",
                "support": "strong",
                "chance": pytest.approx(1 / 40320, rel=0.01),
                "samples": 8,
                "tasks": [0],
                "rivals": [],
            }
        ],
        "leads": [],
        "unexplained": [],
        "warnings": [],
        "accepted": [],
    }
    assert (
        "TileDMASrc.0x13840[13:8] (unnamed)  0     offset    strong   1 in 40,320"
        in anewb("correlate", table).out
    )
    assert not list(private_home.rglob("*.anewb"))


def test_accepts_a_field_with_its_samples_as_evidence(anewb, table):
    assert "Defined TileDMASrc.0x13840.Depth" in anewb("correlate", table, "--accept", "1=Depth").out
    assert anewb("correlate", table, "--json").json["findings"][0]["field"] == "TileDMASrc.0x13840.Depth"
    with Project() as project:
        ((entry, field, _),) = project.fields.all()
        (evidence,) = project.entries.cited(entry)
    assert (field.lsb, field.width, field.meaning, field.evidence) == (8, 6, "depth - 1", "inferred")
    assert "| run7.hwx (synthetic) | 34 | 33 |" in evidence.content.text
    again = anewb("correlate", table, "--accept", "1=Other")
    assert (again.status, "is not a run of unnamed bits" in again.err) == (2, True)


def test_accepts_a_finding_once(anewb, table):
    assert [anewb("correlate", table, "--accept", "1", "--json").json["accepted"] for _ in "12"] == [
        ["Added finding #1"]
    ] * 2


@pytest.mark.parametrize("choice", ["2", "first", "1=no spaces", "1="])
def test_a_refused_acceptance_writes_nothing(anewb, table, private_home, choice):
    assert anewb("correlate", table, "--accept", choice).status == 2
    assert not list(private_home.rglob("*.anewb"))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(lambda p: p.unlink(), "No such file"), (lambda p: p.write_bytes(p.read_bytes()[:200]), "run2.hwx")],
)
def test_a_bad_capture_is_named_with_its_line(anewb, table, damage, cause):
    damage(table.with_name("run2.hwx"))
    outcome = anewb("correlate", table, "--json")
    assert outcome.status == 2
    assert outcome.json["error"].startswith("table.csv, line 4: ") and cause in outcome.json["error"]
