"""Plugins' panes in the real window."""

import pytest

from decoders.assignments import assignment
from workbench.notebook.project import Project
from workbench.plugin_api import open_program
from workbench.ui.features.replay.session import replays
from workbench.ui.shell.selection import Selection

PROBE = """
from workbench.plugin_api.widgets import plain_label
def create(context):
    label = plain_label()
    label.context, label.told = context, []
    for change in ("selection", "programs", "replay", "theme"):
        context.on(change, lambda change=change: label.told.append(change))
    return label
def register(api):
    api.add_pane("probe", "Probe", "Look", create)
    api.add_pane("broken", "Broken", "Crash", lambda context: None)
"""


@pytest.fixture
def probe(install, request):
    install("probe", PROBE)
    main = request.getfixturevalue("window")
    widget = main.context.panes["plugin.probe"].present().widget
    main.settle()
    return widget


def test_the_manuals_example_adds_a_pane(example, window, context, open_file, samples):
    context.actions["pane.plugin.engines"].trigger()
    open_file(samples / "add.hwx")
    window.settle()
    assert context.panes["plugin.engines"].content().widget.text() == "PE: 1"


def test_selection_goes_both_ways_and_hidden_panes_wait(probe, window, context, open_file, samples):
    document = open_file(samples / "chain.hwx")
    context.reveal(Selection(document, 1))
    assert (probe.context.current, probe.context.task, probe.context.programs) == (document, 1, [document])
    field = context.table.find("PE.Cfg.OpMode")
    probe.context.select(document, 2, field.register_key, (2, 3))
    assert context.selection.current == Selection(document, 2, field=field)
    context.panes["console"].present()
    window.settle()
    probe.told.clear()
    for task in (0, 1):
        context.reveal(Selection(document, task))
    assert probe.told == []
    context.panes["plugin.probe"].present()
    window.settle()
    assert probe.told == ["selection"]


def test_a_task_has_a_result_after_a_replay_until_it_is_edited(probe, window, context, open_file, samples):
    document = open_file(samples / "add.hwx")

    def result():
        results = []
        probe.context.run(
            "Asking", lambda progress: probe.context.task_result(document, 0, progress), results.append
        )
        context.jobs.wait()
        return results[0]

    assert result() is None
    replays(context).run(document, {"a": "2", "b": "3"})
    window.settle()
    assert set(result().flat) == {5}
    times = []
    probe.context.use_notebook(lambda notebook: notebook.replay_times(document.program), times.extend)
    context.jobs.wait()
    assert [time.source for time in times] == ["model"]
    document.apply(assignment(document.program, 0, "PE.Cfg.OpMode", "mul"))
    assert result() is None


def test_a_finding_is_put_on_an_open_programs_task(probe, context, open_file, samples):
    document = open_file(samples / "chain.hwx")
    probe.context.use_notebook(lambda notebook: notebook.add_finding("Slow", capture=document, task=2))
    context.jobs.wait()
    with Project() as project:
        assert [entry.place for entry in project.entries.of_kind("finding")] == ["chain.hwx, task 2"]


def test_bad_input_is_shown_and_the_plugin_stays_on(probe, context):
    stops = []
    probe.context.run("Opening", lambda progress: open_program("missing"), print, stops.append)
    probe.context.button("Open", "Open it", lambda: open_program("missing")).click()
    context.jobs.wait()
    assert context.dialogs.errors == [f"Probe: {stops[0]}"]
    assert context.notices.texts() == []


@pytest.mark.parametrize("where", ["creation", "callback", "work"])
def test_a_crash_switches_the_plugin_off_and_the_window_goes_on(
    probe, window, context, open_file, samples, where
):
    if where == "creation":
        context.actions["pane.plugin.broken"].trigger()
    elif where == "callback":
        probe.context.on("programs", lambda: 1 / 0)
    else:
        probe.context.run("Dividing", lambda progress: 1 / 0, print)
    open_file(samples / "add.hwx")
    window.settle()
    (notice,) = context.notices.texts()
    assert notice.startswith("The plugin probe (") and "is switched off" in notice
    assert context.panes["plugin.probe"].content().widget.label.text() == notice
    assert context.panes["plugin.correlate"].present().widget.buttons


def test_a_plugin_that_cannot_load_is_announced(install, make_window):
    install("bad", "1 / 0")
    (notice,) = make_window().context.notices.texts()
    assert notice.endswith("loading it: ZeroDivisionError: division by zero")
