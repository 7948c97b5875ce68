import csv
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decoders.errors import LimitError, WorkbenchError
from plugins.correlate import table as tables
from plugins.correlate.labels import in_plain_numbers, read_parameters
from plugins.correlate.table import format_table, locate, parse_table, read_table

CLEAN = "file,width,scale,op\na b.hwx,1024,0.5,add\né.hwx,64,-2,mul\n"
EXPECTED = {"width": (1024, 64), "scale": (Fraction(1, 2), -2), "op": ("add", "mul")}


def labels(table, decimal=None):
    return {p.name.lower(): p.labels for p in read_parameters(table, decimal)[0]}


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        f"```\n{CLEAN}Total,1088,,\n```".encode(),
        CLEAN.replace("op\n", "op\n,px,,\n#old.hwx,1,1,add\n").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\nfile;width;scale;op\na b.hwx;1.024;0,5;add\né.hwx;64;-2;mul".encode(),
        "A, B;\n;;\nFile Name;Width;Scale;Op;\n\na b.hwx;1 024;0,50;Add;\né.hwx;64;−2,0;MUL;\n;;".encode(),
        '# notes\n"width", "file" ,scale,op\n"1,024",a b.hwx,50e-2,add\n0x40,é.hwx,(2),mul\n'.encode(),
        ",file,width,scale,op\n0,a b.hwx,1024.0,1/2,add\n1,é.hwx,６４,-2,mul\n".encode(),
        'file,width,scale,op\na b.hwx,1024b,50%,="add"\nfile,width,scale,op\né.hwx,64b,-200%,\'mul'.encode(),
    ],
)
def test_reads_tables_as_spreadsheets_save_them(tmp_path, data):
    (tmp_path / "t.csv").write_bytes(data)
    table = read_table(tmp_path / "t.csv")
    assert [row.file for row in table.rows] == ["a b.hwx", "é.hwx"]
    assert labels(table) == labels(in_plain_numbers(table)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no `file` column"),
        ("name,width\na,1", "no `file` column"),
        ("file\na", "line 1: beside `file`"),
        ("file,w\n", "no rows"),
        ("file,w,W\na,1,2", "two columns are called 'w'"),
        ("file,w\na,1\n,2", "line 3: the row has labels but no file"),
        ("file,w\na,1,5", "line 2: '5' stands past the last heading"),
        ("file;w\na;512\nb;1.024", r"line 3: 1\.024 could have a decimal mark or a thousands separator"),
    ],
)
def test_names_the_line_and_the_cause(text, message):
    with pytest.raises(WorkbenchError, match=message):
        labels(parse_table(text, "t.csv"))


def test_the_user_settles_a_doubtful_decimal_mark():
    table = parse_table("file;w\na;512\nb;1.024", "t.csv")
    assert (labels(table, ",")["w"], labels(table, ".")["w"]) == ((512, 1024), (512, Fraction("1.024")))


def test_a_mistyped_number_is_pointed_out():
    parameters, warnings = read_parameters(parse_table("file,w\na,1\nb,2\nc,3O0", "t.csv"))
    assert (parameters[0].numeric, warnings) == (
        False,
        ["t.csv, line 4: '3o0' is no number, so w is read as words."],
    )


def test_limits(monkeypatch):
    monkeypatch.setattr(tables, "MAX_SAMPLES", 2)
    monkeypatch.setattr(tables, "MAX_COLUMNS", 2)
    assert len(parse_table("file,a,b\nx,1,1\ny,2,2", "t").rows) == 2
    for text in ("file,a,b\nx,1,1\ny,2,2\nz,3,3", "file,a,b,c\nx,1,1,1"):
        with pytest.raises(LimitError, match="more than 2"):
            parse_table(text, "t")


def test_a_workbook_is_refused_with_advice(tmp_path):
    (tmp_path / "t.xlsx").write_bytes(b"PK\3\4" + bytes(range(256)))
    with pytest.raises(WorkbenchError, match="export the sheet as CSV"):
        read_table(tmp_path / "t.xlsx")


def test_files_lie_beside_the_table_and_may_be_written_as_on_windows(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "a.hwx").touch()
    assert locate("runs\\a.hwx", tmp_path) == tmp_path / "runs" / "a.hwx"


@given(st.lists(st.text("=+-@#'\",;1a é", min_size=1).map(str.strip).filter(bool), min_size=2, max_size=2))
def test_saved_cells_come_back_and_are_never_formulas(row):
    text = format_table(["p"], [row]).decode("utf-8-sig")
    (read,) = parse_table(text, "t").rows
    assert [read.file, *read.cells] == row
    assert not any(cell.startswith(("=", "@")) for cell in next(csv.reader(text.splitlines()[1:])))
