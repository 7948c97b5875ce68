import csv
import gzip
import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from captures.trace import export, synthetic


@pytest.fixture
def log(samples):
    return samples / "driver.log"


def test_json_keeps_to_the_contract(anewb, log):
    result = anewb("trace", log, "--filter", "write and addr == 0x26bc24008", "--events", "--json")
    found = result.json
    assert (result.status, result.err) == (0, "")
    text = log.read_text()
    assert (found["reads"], found["writes"]) == (text.count("MMIO: R"), text.count("MMIO: W"))
    assert (found["format"], found["unparsed_lines"], found["matched"], found["synthetic"]) == (
        "m1n1-print",
        4,
        4,
        True,
    )
    assert found["submits"][2].items() >= {"event": 198, "queue": 4, "td_count": 8, "td_size": 628}.items()
    push = {"op": "write", "width": 4, "address": "0x26bc24008", "value": "0x405", "register": "REQ_PUSH"}
    assert [event.items() >= push.items() for event in found["events"]] == [True] * 4
    assert [event["event"] for event in found["events"]] == [submit["event"] for submit in found["submits"]]
    assert "events" not in anewb("trace", log, "--json").json


def test_text_names_the_hang_and_folds(anewb, log):
    out = anewb("trace", log, "--events", "--fold").out
    assert "submit 3: hang (the driver timed out); event 345, queue 4, 1 task" in out
    assert "IDLE=0  (×400)" in out
    assert "| TTY> add: one task" in out


def test_many_submits_are_cut_short_but_not_the_hang(anewb, tmp_path):
    (path := tmp_path / "long.log").write_text(
        "".join(synthetic.m1n1_lines(synthetic.submit() * 30 + synthetic.submit(hang=True)))
    )
    out = anewb("trace", path).out
    assert ("submit 30: hang" in out, "submit 25" in out, "and 11 more" in out) == (True, False, True)


def test_state_at_an_event(anewb, log):
    state = {r["register"]: r["value"] for r in anewb("trace", log, "--state", 127, "--json").json["state"]}
    assert (state["REQ_INFO"], state["TM_STATUS"]) == ("0x7d0001", "0x1")
    assert "has no event 751" in anewb("trace", log, "--state", 751).err


def test_standard_input_and_base(anewb, monkeypatch):
    data = gzip.compress("".join(synthetic.ftrace_lines([synthetic.read("TM_STATUS")])).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    (event,) = anewb("trace", "-", "--base", hex(synthetic.VIRTUAL_BASE), "--events", "--json").json["events"]
    assert (event["register"], event["address"]) == ("TM_STATUS", "0x26bc24054")


def test_a_program_is_a_trace_with_the_users_fields(anewb, samples):
    (event,) = anewb(
        "trace", samples / "multiply.hwx", "--filter", "PE.Cfg.OpMode == mul", "--events", "--json"
    ).json["events"]
    assert (event["address"], event["register"], event["task"]) == ("0x8800", "PE.Cfg", 0)
    assert anewb("field", "define", "Mine", "--register", "0x8800", "--lsb", 30, "--width", 2).status == 0
    assert anewb("trace", samples / "multiply.hwx", "--filter", "Mine == 0", "--json").json["matched"] == 1


def test_dumps_have_no_accesses(anewb, corpus):
    for entry in json.loads((corpus / "traces/index.json").read_text())["files"]:
        if entry["file"].endswith(".txt"):
            found = anewb("trace", corpus / "traces" / entry["file"], "--json").json
            assert (found["reads"], found["writes"], found["submits"]) == (0, 0, [])
            assert "decoded_sha256" not in entry or found["decoded_sha256"] == entry["decoded_sha256"]


@pytest.mark.parametrize("expression", ["read", "0"])
def test_exports_hold_the_same_events(anewb, log, tmp_path, monkeypatch, expression):
    monkeypatch.setattr(export, "_PARQUET_ROWS", 100)
    monkeypatch.setattr(export, "_ROWS_AT_ONCE", 64)
    events = anewb("trace", log, "--filter", expression, "--events", "--json").json["events"]
    assert len(events) == (572 if expression == "read" else 0)
    for ending in ("txt", "csv", "jsonl", "parquet"):
        assert anewb("trace", log, "--filter", expression, "-o", tmp_path / f"out.{ending}").status == 0
    assert [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()] == events
    as_cells = [
        {key: "" if value is None else str(value) for key, value in event.items()} for event in events
    ]
    assert list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines())) == as_cells
    numbers = [e | {key: int(e[key], 16) for key in ("address", "value", "pc")} for e in events]
    assert pl.read_parquet(tmp_path / "out.parquet").to_dicts() == numbers
    assert [int(line.split()[0]) for line in (tmp_path / "out.txt").read_text().splitlines()] == [
        e["event"] for e in events
    ]


def test_a_caller_stays_text_in_csv(anewb, tmp_path):
    (path := tmp_path / "a.log").write_text(
        'rwmmio_write: @SUM(1,"2") width=32 val=0x1 addr=0xffff800085a60008\n'
    )
    anewb("trace", path, "-o", tmp_path / "out", "--format", "csv")
    assert next(csv.DictReader((tmp_path / "out").read_text().splitlines()))["caller"] == '\'@SUM(1,"2")'


def test_failures_are_status_2_with_json_and_no_output_file(anewb, log, tmp_path):
    (cut := tmp_path / "cut.gz").write_bytes(gzip.compress(log.read_bytes())[:-200])
    (own := tmp_path / "own.log").write_bytes(log.read_bytes())
    output = tmp_path / "out.csv"
    for arguments, message in (
        ([log, "--filter", "reg == NOPE", "-o", output], "column 8"),
        ([log, "--base", "here"], "not an address"),
        ([log, "-o", tmp_path / "out.xls"], "--format"),
        ([own, "-o", own], "never overwritten"),
        ([tmp_path / "absent"], "cannot read"),
        ([cut, "-o", output], "cut short"),
    ):
        result = anewb("trace", *arguments, "--json")
        assert result.status == 2
        assert message in result.json["error"]
    assert result.json["writes"] > 0
    assert not output.exists()
    assert own.read_bytes() == log.read_bytes()


def test_a_filter_on_a_dump_is_refused_and_not_ignored(anewb, tmp_path):
    (dump := tmp_path / "dump.txt").write_text("00000000  01 02 03 04 05 06 07 08  |........|\n")
    assert anewb("trace", dump).status == 0
    done = anewb("trace", dump, "--filter", "write")
    assert done.status == 2 and "has no events" in done.err


def test_context_is_listed_and_marked(anewb, log, tmp_path):
    chosen = ("--filter", "REQ_PUSH and submit < 2", "-B", 2, "-A", 1)
    found = anewb("trace", log, *chosen, "--json").json
    assert found["matched"] == 2
    assert [(event["event"], event["context"]) for event in found["events"]] == [
        (push + step, step != 0) for push in (58, 127) for step in (-2, -1, 0, 1)
    ]
    starts = [line[:9].strip() for line in anewb("trace", log, *chosen).out.splitlines()[2:]]
    assert starts == ["56-", "57-", "58", "59-", "--", "125-", "126-", "127", "128-"]
    anewb("trace", log, *chosen, "-o", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["context"].sum() == 6


def test_following_a_pipe_gives_what_the_file_does_and_saves_it(anewb, log, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(log.read_bytes())))
    result = anewb("trace", "-", "--follow", "--json", "--filter", "write", "-B", 1)
    assert result.json == anewb("trace", log, "--json", "--filter", "write", "-B", 1).json
    assert Path(result.err.split(" as ")[1].strip()).read_bytes() == log.read_bytes()


@pytest.mark.parametrize("content", [b"", b"just words\n", gzip.compress(b"words\n", mtime=0)])
def test_following_refuses_what_is_no_log(anewb, monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    result = anewb("trace", "-", "--follow", "--json")
    assert (result.status, "error" in result.json) == (2, True)


def test_following_a_file_prints_until_interrupted(tmp_path):
    path, lines = tmp_path / "live.log", list(synthetic.m1n1_lines(synthetic.submit()))
    path.write_text(lines[0] + lines[1][:-3])
    command = [Path(sys.executable).with_name("anewb"), "trace", path, "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert "STATUS[4]" in process.stdout.readline()
        with path.open("a") as file:
            file.write(lines[1][-3:] + "".join(lines[2:]))
        printed = [process.stdout.readline() for _ in lines]
        process.send_signal(signal.SIGINT)
        assert "1 submit" in process.stdout.read()
    assert "0x4000" in printed[0]
    assert (printed[-1].split(";")[0], process.returncode) == ("  submit 0: ok", 0)
