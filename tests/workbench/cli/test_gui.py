"""`anewb gui` and `anewb desktop`, as a user's shell runs them."""

import configparser
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest
from PIL import Image

from workbench.ui import qt_start

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="concerns Linux desktops")
COMMAND = [sys.executable, "-m", "workbench"]
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def run(*arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in _DISPLAY_VARIABLES}
    return subprocess.run(
        [*COMMAND, *arguments], env=environment | variables, capture_output=True, text=True, timeout=180
    )


def test_a_screenshot_needs_no_display_and_makes_no_project(samples, tmp_path, private_home):
    files, picture = (samples / "add.hwx", samples / "multiply.hwx"), tmp_path / "ä b.png"
    result = run("gui", *files, "--compare", "--theme", "dark", "--screenshot", picture, QT_SCALE_FACTOR="2")
    assert (result.returncode, result.stderr) == (0, "")
    with Image.open(picture) as image:
        assert image.size == (2560, 1600)
        assert image.convert("L").resize((1, 1)).getpixel((0, 0)) < 80 and len(image.getcolors(1 << 20)) > 200
    assert not list(private_home.rglob("*.anewb"))


def test_a_screenshot_of_a_damaged_file_is_saved_with_status_2(samples, tmp_path):
    (tmp_path / "cut.hwx").write_bytes((samples / "chain.hwx").read_bytes()[:0x4700])
    result = run(tmp_path / "cut.hwx", tmp_path / "absent.hwx", "--screenshot", tmp_path / "cut.png")
    assert result.returncode == 2 and (tmp_path / "cut.png").exists()
    assert (
        "damaged at 0x" in result.stderr
        and "absent.hwx" in result.stderr
        and "Traceback" not in result.stderr
    )


def test_compare_takes_two_files(anewb):
    outcome = anewb("gui", "one.hwx", "--compare")
    assert outcome.status == 2 and "exactly two files" in outcome.err


SWITCH_PROJECT = """
import sys
from pathlib import Path
from workbench.ui.qt_start import start_qt
start_qt()
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from workbench.cli.main import main
from workbench.ui.window import MainWindow

def step(last):
    [window] = [w for w in QApplication.topLevelWidgets() if isinstance(w, MainWindow) and w.isVisible()]
    window.settle()
    print(window.context.project_path.name, len(window.context.documents))
    if last:
        window.context.actions["file.quit"].trigger()
    else:
        window.context.project_chosen.emit(Path(sys.argv[1]).with_name("other.anewb"))
        QTimer.singleShot(0, lambda: step(True))

QTimer.singleShot(0, lambda: step(False))
main()
"""


def test_switching_project_and_quitting(samples, tmp_path):
    command = [sys.executable, "-c", SWITCH_PROJECT, shutil.copy(samples / "add.hwx", tmp_path)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert (result.returncode, result.stdout) == (0, "project.anewb 1\nother.anewb 0\n"), result.stderr
    assert "Traceback" not in result.stderr


def test_ctrl_c_closes_the_window_in_good_order(samples, private_home):
    with subprocess.Popen([*COMMAND, samples / "add.hwx"], stderr=subprocess.PIPE, text=True) as process:
        deadline = time.monotonic() + 120
        while not list(private_home.rglob("project.anewb")) and time.monotonic() < deadline:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 130 and "Traceback" not in errors
    assert "layout=" in (private_home / "config" / "window.ini").read_text()


@linux_only
def test_no_display_is_an_error_that_says_so():
    result = run()
    assert result.returncode == 2 and "there is no display" in result.stderr


@linux_only
def test_a_platform_that_cannot_start_is_an_error_and_no_abort():
    result = run(QT_QPA_PLATFORM="nonesuch")
    assert (
        result.returncode == 2 and "the window cannot start" in result.stderr and "nonesuch" in result.stderr
    )


@linux_only
def test_missing_libraries_are_named_with_their_packages(tmp_path, monkeypatch):
    ldd = tmp_path / "ldd"
    ldd.write_text("#!/bin/sh\necho 'libxcb-icccm.so.4 => not found'\necho 'libc.so.6 => /lib/libc.so.6'\n")
    ldd.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    reason = "libEGL.so.1: cannot open shared object file: No such file or directory"
    for release, command in (
        ({"ID": "ubuntu", "ID_LIKE": "debian"}, "sudo apt install libegl1 libxcb-icccm4"),
        ({"ID": "fedora-asahi-remix", "ID_LIKE": "fedora"}, "sudo dnf install libglvnd-egl xcb-util-wm"),
    ):
        monkeypatch.setattr(platform, "freedesktop_os_release", release.copy)
        first, _, last = qt_start.diagnosis(reason).splitlines()
        assert first.endswith("missing: libEGL.so.1, libxcb-icccm.so.4") and last.strip() == command


@linux_only
def test_the_desktop_entry_is_written_and_removed(anewb, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "executable", "/opt/my tools/100%/python")
    written = anewb("desktop", "--json").json
    entry = configparser.RawConfigParser()
    entry.read(written["entry"])
    assert shlex.split(entry["Desktop Entry"]["Exec"]) == [
        "/opt/my tools/100%%/python",
        "-P",
        "-m",
        "workbench",
        "gui",
        "%F",
    ]
    assert written["icon"].endswith(f"apps/{entry['Desktop Entry']['Icon']}.svg") and os.path.getsize(
        written["icon"]
    )
    assert anewb("desktop", "--remove").status == 0
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_the_desktop_entry_is_for_linux(anewb, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    outcome = anewb("desktop")
    assert outcome.status == 2 and "for Linux" in outcome.err
