"""What scripts can do beyond the manual's example."""

import numpy as np
import pytest

import workbench


def test_two_traces_compare_as_the_command_compares_them(anewb, samples):
    files = samples / "add.hwx", samples / "multiply.hwx"
    found = workbench.diff(*map(workbench.load_trace, files))
    command = anewb("diff", *files, "--as-traces", "--json").json
    assert (found.summary, len(found.changes)) == (command["summary"], command["change_count"])
    assert found.changes[0].as_json() == next(iter(found.changes)).as_json() == command["changes"][0]
    with pytest.raises(workbench.WorkbenchError, match="the kinds are polls"):
        workbench.diff(*map(workbench.load_trace, files), ignore=["noise"])


def test_a_trace_s_columns_hold_what_its_events_do(samples):
    trace = workbench.load_trace(samples / "driver.log")
    columns = workbench.trace_columns(trace)
    for name in ("address", "name", "value", "width", "line"):
        assert columns[name].tolist() == [getattr(trace[index], name) for index in range(len(trace))]
    assert np.array_equal(np.flatnonzero(columns["write"]), workbench.find_events(trace, "write"))


def test_tasks_are_inserted_and_removed(samples):
    add, multiply = (workbench.load(samples / name) for name in ("add.hwx", "multiply.hwx"))
    both = workbench.insert_task(add, 1, multiply.chain[0])
    for program, value in ((both, 12), (workbench.remove_task(both, 1), 7)):
        assert (workbench.run(program, {"a": 3, "b": 4}).arrays["out"] == value).all()
    for refused in (
        lambda: workbench.remove_task(add, 5),
        lambda: workbench.insert_task(add, 5, add.chain[0]),
    ):
        with pytest.raises(workbench.WorkbenchError):
            refused()


def test_a_sweep_gives_the_command_s_outcomes(anewb, samples):
    swept = workbench.sweep(workbench.load(samples / "add.hwx"), register=0x8800, bits="2-4")
    command = anewb("sweep", samples / "add.hwx", "--register", "0x8800", "--bits", "2-4", "--json").json
    assert [(c.bit, c.outcome, c.detail) for c in swept.cases] == [
        (c["bit"], c["outcome"], c["detail"]) for c in command["cases"]
    ]


def test_notes_are_written_and_found(samples):
    number = workbench.add_note("It adds", on=samples / "add.hwx", task=0, kind="finding", tags=["pe"])
    (note,) = workbench.find_notes("adds tag:pe")
    assert (note.id, note.kind, note.tags) == (number, "finding", ("pe",)) and "task 0" in note.place
    with pytest.raises(workbench.WorkbenchError):
        workbench.add_note("Of no kind", kind="poem")
