"""Starting Qt, and saying what to install when it cannot start. Qt's own answer is to abort."""

import importlib.util
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from decoders.errors import WorkbenchError

DESKTOP_NAME = "ane-workbench"

# A library's name up to ".so", then its package on Debian, Fedora and Arch.
_PACKAGES = {
    "libEGL": ("libegl1", "libglvnd-egl", "libglvnd"),
    "libGL": ("libgl1", "libglvnd-glx", "libglvnd"),
    "libX11": ("libx11-6", "libX11", "libx11"),
    "libX11-xcb": ("libx11-xcb1", "libX11-xcb", "libx11"),
    "libdbus-1": ("libdbus-1-3", "dbus-libs", "dbus"),
    "libfontconfig": ("libfontconfig1", "fontconfig", "fontconfig"),
    "libfreetype": ("libfreetype6", "freetype", "freetype2"),
    "libglib-2.0": ("libglib2.0-0", "glib2", "glib2"),
    "libgthread-2.0": ("libglib2.0-0", "glib2", "glib2"),
    "libwayland-client": ("libwayland-client0", "libwayland-client", "wayland"),
    "libwayland-cursor": ("libwayland-cursor0", "libwayland-cursor", "wayland"),
    "libxkbcommon": ("libxkbcommon0", "libxkbcommon", "libxkbcommon"),
    "libxkbcommon-x11": ("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
    "libxcb": ("libxcb1", "libxcb", "libxcb"),
    "libxcb-cursor": ("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "libxcb-icccm": ("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "libxcb-image": ("libxcb-image0", "xcb-util-image", "xcb-util-image"),
    "libxcb-keysyms": ("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "libxcb-randr": ("libxcb-randr0", "libxcb", "libxcb"),
    "libxcb-render": ("libxcb-render0", "libxcb", "libxcb"),
    "libxcb-render-util": ("libxcb-render-util0", "xcb-util-renderutil", "xcb-util-renderutil"),
    "libxcb-shape": ("libxcb-shape0", "libxcb", "libxcb"),
    "libxcb-shm": ("libxcb-shm0", "libxcb", "libxcb"),
    "libxcb-sync": ("libxcb-sync1", "libxcb", "libxcb"),
    "libxcb-util": ("libxcb-util1", "xcb-util", "xcb-util"),
    "libxcb-xfixes": ("libxcb-xfixes0", "libxcb", "libxcb"),
    "libxcb-xkb": ("libxcb-xkb1", "libxcb", "libxcb"),
}
_INSTALLERS = (("debian", "apt install"), ("fedora", "dnf install"), ("arch", "pacman -S"))
_WITHOUT_WINDOW = "The commands work without a window: see `anewb --help`."


def start_qt(*, needs_display: bool = True) -> None:
    """Make the QApplication, or raise WorkbenchError. Without `needs_display`, it may draw off screen."""
    chosen = any(map(os.environ.get, ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY")))
    if sys.platform == "linux" and not chosen:
        if needs_display:
            raise WorkbenchError(
                "there is no display to open the window on: neither DISPLAY nor WAYLAND_DISPLAY is set. "
                f"Over ssh, connect with `ssh -X`. {_WITHOUT_WINDOW}"
            )
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        os.environ.setdefault("QT_LOGGING_RULES", "default.warning=false")  # it warns of each resize
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise WorkbenchError(diagnosis(str(error))) from error
    if QApplication.instance() is not None:
        return
    said: list[str] = []

    def listen(kind: QtMsgType, _: Any, message: str) -> None:
        if kind == QtMsgType.QtFatalMsg:  # Qt aborts as soon as this returns
            print(f"anewb: {diagnosis((said or [message])[0])}", file=sys.stderr, flush=True)
            os._exit(2)
        said.append(message)

    qInstallMessageHandler(listen)
    application = QApplication(["anewb"])
    qInstallMessageHandler(None)
    sys.stderr.writelines(f"{message}\n" for message in said)
    application.setApplicationName("ANE Workbench")
    application.setDesktopFileName(DESKTOP_NAME)


def diagnosis(reason: str) -> str:
    """Why Qt did not start. Qt blames xcb-cursor whichever library is absent, so `ldd` is asked instead."""
    named = re.findall(r"(lib[\w.+-]+\.so[\d.]*): cannot open shared object", reason)
    if missing := sorted({*named, *_missing_libraries()}):
        return f"the window needs system libraries that are missing: {', '.join(missing)}\n{advice(missing)}"
    return f"the window cannot start: {reason.strip().rstrip('.')}. {_WITHOUT_WINDOW}"


def advice(libraries: Iterable[str]) -> str:
    """The command that installs `libraries` on this system; on an unknown one, that of each family."""
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    families = f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()
    known = [_PACKAGES[stem] for name in libraries if (stem := name.partition(".so")[0]) in _PACKAGES]
    if not known:
        return "Install the packages that provide them."
    commands = {
        family: f"    sudo {installer} {' '.join(sorted({packages[column] for packages in known}))}"
        for column, (family, installer) in enumerate(_INSTALLERS)
    }
    own = [command for family, command in commands.items() if family in families]
    return "\n".join(["Install them with:", *(own or commands.values())])


def _missing_libraries() -> list[str]:
    package = importlib.util.find_spec("PySide6")
    if package is None or package.origin is None:
        return []
    qt = Path(package.origin).parent / "Qt"
    default = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    plugin = re.split("[:;]", os.environ.get("QT_QPA_PLATFORM") or default)[0]
    files = [qt / "lib" / "libQt6Widgets.so.6", *(qt / "plugins" / "platforms").glob(f"libq{plugin}*.so")]
    try:
        listing = subprocess.run(["ldd", *files], capture_output=True, text=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return re.findall(r"(\S+) => not found", listing)
