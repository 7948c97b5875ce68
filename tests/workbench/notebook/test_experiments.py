import io
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from decoders import limits
from decoders.patches import InsertTask, SetBits, SetWeights
from tests.workbench.notebook.conftest import OP_MODE, draft, record, set_op, subject_of
from workbench.notebook.details import details_of
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Content
from workbench.notebook.entries.markup import markdown
from workbench.notebook.entries.note_index import read_notes
from workbench.notebook.experiments.effects import chain_hash, effects_of
from workbench.notebook.experiments.experiment_store import Experiments
from workbench.notebook.experiments.precedents import find_precedents, hung_before
from workbench.notebook.sharing.reports import comparison_report, entry_report
from workbench.notebook.store.arrays import load_arrays
from workbench.notebook.store.connection import ProjectError
from workbench.replay.job import Source, Status
from workbench.workflows.opening import open_program
from workbench.workflows.rerun import prepare_rerun, rerun_experiment

HOSTILE = (
    '<script>alert(1)</script> <img src="file:///etc/passwd"> ![a](http://h.example/a.png) ![b](/tmp/b.png)\n'
    "[c](javascript:alert(1)) [d](file:///etc/passwd) <link href=x> **bold**"
)


@pytest.fixture
def edited(project, samples):
    return lambda *patches, name="add.hwx": subject_of(project, samples / name, *patches)


def warned(project, subject):
    return [precedent.entry for precedent in find_precedents(project, subject)]


def test_a_replay_is_kept_whole_and_runs_again_alike(project, edited):
    entry = record(project, edited(set_op(1)))
    run = entry.content.run
    assert entry.title == "Replay of add.hwx with task 0: PE.Cfg.OpMode = mul (1)"
    assert (run.source, run.target, run.input_specs) == ("model", "model", {"a": "2", "b": "ramp"})
    setup = prepare_rerun(project, entry)
    assert setup.subject.patches == (set_op(1),)
    assert np.array_equal(load_arrays(project.blobs, run.outputs_data)["out"], 2 * setup.inputs["b"])
    again, same = rerun_experiment(project, entry.id)
    assert (again.id, again.content.status, same) == (entry.id + 1, "ok", True)


def test_a_rerun_uses_neither_a_device_nor_a_file_that_the_entry_names(project, edited):
    run = record(project, edited()).content.run
    forged = replace(run, target="ssh://elsewhere.invalid", input_specs={"a": "/missing/a.npy"})
    entry = project.entries.add_content(Content("experiment", "imported", "ok", run=forged))
    with pytest.raises(ProjectError, match="not a saved target"):
        rerun_experiment(project, entry.id)
    assert rerun_experiment(project, entry.id, "model")[1] is True


def test_stored_tensors_are_never_unpickled(project):
    stream = io.BytesIO()
    np.savez(stream, a=np.array([{"a": 1}], object))
    with pytest.raises(ProjectError, match="not an array of numbers"):
        load_arrays(project.blobs, project.blobs.put(stream.getvalue()))


def test_tensors_past_the_limit_are_not_kept(project, edited, monkeypatch):
    size = sum(a.nbytes for a in Experiments(project).inputs(record(project, edited())).values())
    monkeypatch.setattr(limits, "MAX_KEPT_ARRAY_BYTES", size)
    assert Experiments(project).inputs(record(project, edited())).keys() == {"a", "b"}
    monkeypatch.setattr(limits, "MAX_KEPT_ARRAY_BYTES", size - 1)
    with pytest.raises(ProjectError, match="were not kept"):
        Experiments(project).inputs(record(project, edited()))


def test_an_edit_is_the_same_however_it_was_made(samples):
    add = open_program(samples / "add.hwx")
    key, word = OP_MODE.register_key, add.chain[0].word(OP_MODE.register_key)
    effects = effects_of(add, [set_op(2)])
    assert effects == ("H13 task 0x8800 2+3 = 2",)
    for patches in ([SetBits(0, key, word | 8)], [SetBits(0, key, 1, 3, 1)], [set_op(1), set_op(2)]):
        assert effects_of(add, patches) == effects
    assert effects_of(add, [set_op(2), set_op(0)]) == ()
    assert set(effects) < set(effects_of(add, [InsertTask(0, add.chain[0].data), set_op(2, task=1)]))


def test_an_edit_that_hung_is_shown_when_it_is_repeated(project, edited, tmp_path):
    record(project, edited(set_op(1)))
    hang = record(project, edited(set_op(3)), source=Source.HARDWARE, status=Status.HANG)
    (precedent,) = find_precedents(project, edited(set_op(3), SetBits.of_field(0, draft(), 1)))
    assert str(precedent).startswith("A part of this edit hung the device on ") and not precedent.exact
    assert str(*find_precedents(project, edited(set_op(3)))).startswith("This edit hung the device on ")
    assert warned(project, edited(set_op(3), name="multiply.hwx")) == [hang.id]
    (saved := tmp_path / "saved.hwx").write_bytes(bytes(edited().original.patched(set_op(3)).data))
    assert warned(project, subject_of(project, saved)) == [hang.id]
    assert warned(project, edited()) == warned(project, edited(set_op(1))) == []
    project.set_deleted(hang.id)
    assert warned(project, edited(set_op(3))) == []


def test_a_hang_of_the_model_is_not_called_one_of_the_device(project, edited):
    record(project, edited(set_op(3)), status=Status.HANG)
    assert "hung the software model" in str(find_precedents(project, edited(set_op(3)))[0])


def test_a_hang_in_a_sweep_counts_too(project, edited):
    cases = [("max", "changed", "", [set_op(2)]), ("min", "hang", "timed out", [set_op(3)])]
    sweep = Experiments(project).record_cases(edited(), "Sweep", "local", Source.HARDWARE, cases)
    assert (warned(project, edited(set_op(3))), warned(project, edited(set_op(2)))) == ([sweep.id], [])
    found = hung_before(project, edited(), [[set_op(2)], [set_op(3)]])
    assert {case: precedent.entry for case, precedent in found.items()} == {1: sweep.id}


def test_an_edit_that_a_rejected_hypothesis_cites_is_shown_but_its_control_is_not(project, edited):
    runs = [record(project, edited()).id, record(project, edited(set_op(2))).id]
    guess = project.entries.add("2 is min", "hypothesis", cites=runs)
    assert warned(project, edited(set_op(2))) == []
    project.entries.edit(guess.id, status="rejected", reason="it is max")
    (precedent,) = find_precedents(project, edited(set_op(2)))
    assert str(precedent) == "Hypothesis #3 was rejected: “2 is min”. Reason: it is max"
    assert warned(project, edited()) == warned(project, edited(set_op(1))) == []


def test_a_rejected_hypothesis_on_a_field_is_shown_for_edits_of_that_field(project, edited):
    guess = project.entries.add("a clamp", "hypothesis", status="rejected", anchor=Anchor.on_field(draft()))
    assert warned(project, edited(SetBits.of_field(0, draft(), 2))) == [guess.id]
    assert warned(project, edited(set_op(1))) == []


def test_an_edit_of_weights_does_not_taint_the_unedited_program(project, edited):
    change = SetWeights(0, b"\x12\x34")
    run = record(project, edited()).content.run
    subject = edited(change, name="edges.hwx")
    hung = replace(
        run,
        status=Status.HANG,
        effects=effects_of(subject.original, [change]),
        program_hash=chain_hash(subject.program),
    )
    entry = project.entries.add_content(Content("experiment", "weights", "hang", run=hung))
    assert (warned(project, subject), warned(project, edited(name="edges.hwx"))) == ([entry.id], [])


@pytest.mark.parametrize("source", [Source.MODEL, Source.VIRTUAL])
def test_model_results_never_count_as_hardware_evidence(project, edited, source):
    simulated = record(project, edited(), source=source)
    unreached = record(project, edited(), source=Source.HARDWARE, status=Status.ERROR)
    guess = project.entries.add(
        "it adds", "hypothesis", status="confirmed", cites=[simulated.id, unreached.id]
    )
    assert ("Basis", "rests on the software model only: not hardware evidence") in details_of(
        project, guess.id
    ).facts
    with pytest.raises(ProjectError, match="never count as hardware evidence"):
        project.fields.define(draft(evidence="hardware"), cites=[simulated.id, unreached.id])
    with pytest.raises(ProjectError, match="never count as hardware evidence"):
        project.fields.define(draft(evidence="hardware"), cites=[guess.id])
    real = record(project, edited(), source=Source.HARDWARE)
    assert project.entries.basis(project.entries.cite(guess.id, [real.id])) == "hardware"
    assert project.fields.define(draft(evidence="hardware"), cites=[guess.id]).evidence == "hardware"


def test_timings_are_those_of_the_very_chain(project, edited):
    run = replace(record(project, edited(set_op(2))).content.run, seconds=0.5)
    timed = project.entries.add_content(Content("experiment", "timed", "ok", run=run))
    assert Experiments(project).timings(edited().original.patched(set_op(2)))[-1] == timed
    assert Experiments(project).timings(edited().original) == []


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [(tag, value[:22]) for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_markdown_loads_nothing():
    page = Page(markdown(HOSTILE))
    assert page.tags == {"p", "br", "a", "strong"}
    assert page.addresses == [("a", "http://h.example/a.png")]
    assert "<script>alert(1)</script>" in page.text


def test_an_experiment_s_report_is_self_contained_and_names_its_source(project, edited):
    experiment = record(project, edited(set_op(1)))
    finding = project.entries.add(
        f"It multiplies\n\n{HOSTILE}", "finding", cites=[experiment.id], tags=["<b>"]
    )
    page = Page(entry_report(project, finding.id))
    assert not page.tags & {"script", "link", "b"}
    assert set(page.addresses) == {("a", "http://h.example/a.png"), ("img", "data:image/png;base64,")}
    for words in (
        "not hardware evidence",
        "PE.Cfg.OpMode = mul (1)",
        "b = ramp",
        "-8 to 8",
        "a synthetic sample",
    ):
        assert words in page.text


def test_a_comparison_s_report_has_the_change_and_its_notes(project, samples):
    from captures.diff.programs.comparison import compare_programs

    project.entries.add(HOSTILE, anchor=Anchor.on_field(OP_MODE))
    left = replace(open_program(samples / "add.hwx"), name="<script>.hwx")
    comparison = compare_programs(left, open_program(samples / "multiply.hwx"))
    page = Page(comparison_report(comparison, read_notes(project.path)))
    assert (page.addresses, page.tags & {"script", "img"}) == ([], set())
    for words in ("<script>.hwx", comparison.summary, "PE.Cfg.OpMode", "mul", "#1 note: <script>alert(1)"):
        assert words in page.text
