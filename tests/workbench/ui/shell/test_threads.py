"""No worker imports Qt, or creates, frees or collects a Qt object."""

import gc
import subprocess
import sys
import threading
import weakref
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QObject

from workbench.ui.shell import warm_up
from workbench.ui.window import MainWindow

ROOT = Path(__file__).parents[4]

WATCHED = """
import gc, os, sys
from workbench.ui.qt_start import start_qt
start_qt()
from fuzz.window.watch import ThreadWatch
from workbench.ui.window import MainWindow
watch = ThreadWatch(lambda fault: print(fault.splitlines()[-1], flush=True))
watch.follow_classes()
window = MainWindow(unattended=True)
context = window.context
window.show()
steps = {"driver.log": "pane.submits", "edges.hwx": "pane.weights", "add.hwx": "replay.run"}
for name, action in steps.items():
    context.open_path(os.path.join(sys.argv[1], name))
    window.settle()
    context.actions[action].trigger()
    window.settle()
    watch.follow_classes()
context.actions["file.close_all"].trigger()
window.settle()
print("pyqtgraph" in sys.modules, context.dialogs.errors, flush=True)

def misbehave(progress):
    import PySide6.QtXml
    from workbench.ui.shell.documents import Documents
    Documents(None)
    gc.collect()

context.jobs.submit(misbehave, label="")
window.settle()
os._exit(0)
"""


def test_workers_leave_qt_alone_and_the_watch_would_see_it_if_not(samples):
    run = subprocess.run([sys.executable, "-c", WATCHED, samples], capture_output=True, text=True, cwd=ROOT)
    assert run.stdout.splitlines()[:5] == [
        "True []",
        "a worker imported PySide6.QtXml",
        "a worker created a Documents",
        "a worker freed a Documents",
        "a worker collected garbage",
    ], run.stderr


def freeing_threads(thing):
    threads = []
    weakref.finalize(thing, lambda: threads.append(threading.current_thread()))
    return threads


def test_what_a_job_holds_is_freed_on_the_ui_thread_even_after_its_window_has_closed(qtbot, window):
    go_on, thing = threading.Event(), QObject()
    threads = freeing_threads(thing)
    window.context.jobs.submit(lambda _, thing=thing: go_on.wait(), label="")
    del thing
    window.close()
    assert not gc.isenabled()
    go_on.set()
    qtbot.waitUntil(lambda: bool(threads))
    assert threads == [threading.main_thread()]


def test_a_document_that_a_worker_finds_is_not_freed_there(context, samples):
    found, closed = threading.Event(), threading.Event()
    threads = freeing_threads(context.open_capture(object(), "thing", show=False))

    def look(progress):
        document = context.documents[0]
        found.set()
        closed.wait()
        return document.name

    context.jobs.submit(look, label="")
    found.wait()
    context.documents.remove(context.documents[0])
    closed.set()
    context.jobs.wait()
    gc.collect()
    assert threads == [threading.main_thread()]


def test_many_objects_are_frozen_and_then_freed_after_a_capture_is_closed(qtbot, monkeypatch, make_window):
    monkeypatch.setattr(warm_up, "_IDLE_MS", 1)
    context = make_window().context
    cycle, frozen = QObject(), gc.get_freeze_count()
    cycle.parts = [[cycle] for _ in range(50_000)]
    threads = freeing_threads(cycle)
    qtbot.waitUntil(lambda: gc.get_freeze_count() > frozen + 40_000)
    del cycle
    gc.collect()
    assert not threads
    context.documents.remove(context.open_capture(object(), "thing", show=False))
    qtbot.waitUntil(lambda: threads == [threading.main_thread()])


def test_idle_work_waits_for_the_jobs(qtbot, monkeypatch, window):
    monkeypatch.setattr(warm_up, "_IDLE_MS", 1)
    go_on, done = threading.Event(), []
    window.context.jobs.submit(lambda _: go_on.wait(), label="")
    warm_up.IdleWork(window, window.context.jobs).add(lambda: done.append(threading.current_thread()))
    qtbot.wait(50)
    assert not done
    go_on.set()
    qtbot.waitUntil(lambda: done == [threading.main_thread()])


def test_a_short_run_of_the_monkey(tmp_path):
    command = [sys.executable, "-m", "fuzz.window", "--seed=1", "--steps=100", f"--keep={tmp_path}"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert run.returncode == 0, (tmp_path / "seed1" / "errors.log").read_text()
    assert "quit" in run.stdout


def test_a_window_that_gives_way_to_another_project_is_freed_with_its_captures(qtbot, samples):
    window = MainWindow(unattended=True)
    window.show()
    window.context.opener.open_paths([samples / "driver.log", samples / "edges.hwx"])
    window.settle()
    window.context.actions["replay.run"].trigger()
    for pane in window.context.panes:
        pane.present()
    window.settle()
    kept = [weakref.ref(thing) for thing in (window, *window.context.documents)]
    window.dispose()
    del window, pane
    qtbot.waitUntil(gc.isenabled)  # its workers have handed everything back
    QCoreApplication.processEvents()
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    assert [thing() is None for thing in kept] == [True] * 3
