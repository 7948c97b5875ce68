import gzip
import json

import pytest

from captures.trace.synthetic import enable, ftrace_lines, m1n1_lines, submit
from tests.captures.dumps.printers import chexdump, libane, poll, word_rows
from workbench.cli import diff_traces


@pytest.fixture
def save(tmp_path):
    def write(name, lines):
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def first(save):
    return save("first.log", m1n1_lines(enable() + submit()))


def test_equal_runs_in_two_formats(anewb, save, first):
    second = save("second.log", ftrace_lines(enable() + submit(polls=40)))
    outcome = anewb("diff", first, second)
    assert (outcome.status, outcome.out.splitlines()[0]) == (0, "No differences in 72 and 109 events.")
    assert anewb("diff", first, second, "--compare", "polls", "--json").json["change_count"] == 37


def test_changes_as_text_and_json(anewb, save, first):
    second = save(
        "second.log",
        m1n1_lines(enable() + submit(td_count=2, slots={0: 0x8000, 1: 0x8280, 4: 1, 5: 1, 6: 1})),
    )
    text = anewb("diff", first, second)
    assert text.status == 1
    assert text.out.index("\nbehaviour\n") < text.out.index("TDCOUNT 1 → 2\n") < text.out.index("\nlayout\n")
    changes = anewb("diff", first, second, "--ignore", "buffers", "--json").json["changes"]
    assert {(change["kind"], change["significance"]) for change in changes} == {("event", "behaviour")}
    assert {"left_task", "right_task", "field", "left", "right", "left_event", "right_event"} <= set(
        changes[0]
    )


def test_long_lists_are_cut_and_say_so(anewb, save, first, monkeypatch):
    second = save("second.log", m1n1_lines(submit()))
    for limit, listed in ((12, 12), (11, 11)):
        monkeypatch.setattr(diff_traces, "MOST_IN_JSON", limit)
        result = anewb("diff", first, second, "--json").json
        assert (result["change_count"], len(result["changes"])) == (12, listed)
    monkeypatch.setattr(diff_traces, "MOST_PRINTED", 11)
    assert "and 1 more change;" in anewb("diff", first, second).out


def test_state_at_two_events_of_one_file(anewb, first):
    outcome = anewb("diff", first, "--events", 0, 1, "--json")
    assert outcome.status == 1
    assert [(c["field"], c["left"], c["right"]) for c in outcome.json["changes"]] == [
        ("tm.TQ_EN.ENABLE", 0, 1)
    ]


def test_programs_as_traces(anewb, samples):
    outcome = anewb("diff", samples / "add.hwx", samples / "multiply.hwx", "--as-traces")
    assert "write PE.Cfg: OpMode add (0) → mul (1)" in outcome.out.splitlines()[0]


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--events", 0, 999], "first.log has no event 999"),
        (["--submits", 0, 1], "first.log has no submit 1"),
        (["--ignore", "cpus", "--compare", "cpus"], "both ignored and compared"),
        (["--events", 0, 0, "--submits", 0, 0], "not both"),
    ],
)
def test_refusals(anewb, first, flags, message):
    outcome = anewb("diff", first, first, *flags, "--json")
    assert outcome.status == 2 and message in outcome.json["error"]


def test_a_cut_log_is_refused(anewb, first, tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(first.read_bytes())[:-40])
    outcome = anewb("diff", first, tmp_path / "cut.gz")
    assert outcome.status == 2 and "cut short" in outcome.err


class TestDumps:
    def test_an_edit_is_saved_as_a_dump_and_differs_in_one_field(self, anewb, save, samples, tmp_path):
        from captures.load import load

        dump = save("add.cmd", libane(load(samples / "add.hwx").chain[0].data))
        assert anewb("edit", dump, "--set", "PE.Cfg.OpMode=mul", "-o", tmp_path / "mul.cmd").status == 0
        assert (tmp_path / "mul.cmd").read_text().startswith("CMD_BUF (handle[0])")
        assert [c["field"] for c in anewb("diff", dump, tmp_path / "mul.cmd", "--json").json["changes"]] == [
            "PE.Cfg.OpMode"
        ]

    def test_an_ambiguous_order_is_refused_until_it_is_given(self, anewb, save):
        dump = save("words.txt", word_rows(bytes(range(1, 33))))
        refused = anewb("show", dump, "--json")
        assert refused.status == 2 and "--byte-order" in refused.json["error"]
        assert (
            anewb("show", dump, "--byte-order", "little", "--json")
            .json["dumps"][0]["hex"]
            .startswith("01020304")
        )

    def test_show_and_trace_take_every_kind(self, anewb, save):
        for text, kind in (
            (chexdump(bytes(range(32))), "hex-dump"),
            (poll(0x26BC24000, bytes(range(32))), "snapshots"),
        ):
            path = save("dump.txt", text)
            assert anewb("show", path, "--json").json["kind"] == kind
            result = anewb("trace", path, "--json").json
            assert [result[key] for key in ("reads", "writes", "matched", "dumped_bytes")] == [0, 0, 0, 32]

    def test_trace_gives_the_corpus_counts_and_bytes(self, anewb, corpus):
        for entry in json.loads((corpus / "traces/index.json").read_text())["files"]:
            if entry["file"].endswith(".txt"):
                result = anewb("trace", corpus / "traces" / entry["file"], "--json").json
                keys = {"format", "reads", "writes", "decoded_sha256"} & set(entry)
                assert {key: result[key] for key in keys} == {key: entry[key] for key in keys}


def test_notes_on_a_field_show_in_text_json_and_the_report(anewb, save, first, tmp_path):
    second = save("<i>.log", m1n1_lines(enable() + submit(td_count=2)))
    anewb("note", "add", "counts <b>tasks", "--on", "REQ_INFO.TDCOUNT")
    done = anewb("diff", first, second, "--html", tmp_path / "report.html")
    assert done.status == 1 and "TDCOUNT 1 → 2  [#1 note: counts <b>tasks]" in done.out
    page = (tmp_path / "report.html").read_text()
    assert "TDCOUNT 1 → 2" in page and "counts &lt;b&gt;tasks" in page and "&lt;i&gt;.log" in page
    assert anewb("diff", first, second, "--json").json["changes"][0]["notes"][0]["id"] == 1
    assert anewb("diff", first, second, "--html", first).status == 2


def test_the_headline_gives_one_number_for_an_event_on_one_side(anewb, save, first):
    second = save("second.log", m1n1_lines(enable()[1:] + submit()))
    for files, side in (((first, second), "left"), ((second, first), "right")):
        summary = anewb("diff", *files, "--json").json["summary"]
        assert summary == f"One change, at event 0: read TQ_EN = 0x2000 only on the {side}."
