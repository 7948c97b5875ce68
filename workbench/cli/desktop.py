"""`anewb desktop`: the entry in a Linux desktop's application menu."""

import re
import sys
from importlib.resources import files
from pathlib import Path

import click
import platformdirs

from decoders.errors import WorkbenchError
from workbench.cli.common import echo, json_option, print_json
from workbench.files import write_file
from workbench.ui.qt_start import DESKTOP_NAME


@click.command("desktop")
@click.option("--remove", is_flag=True, help="Take the entry and its icon away again.")
@json_option
def command(remove: bool, as_json: bool) -> None:
    """Add the workbench, with its icon, to this user's application menu."""
    if sys.platform != "linux":
        raise WorkbenchError("desktop entries are for Linux; on this system, start `anewb` from a terminal")
    shared = platformdirs.user_data_path()
    entry = shared / "applications" / f"{DESKTOP_NAME}.desktop"
    icon = shared / "icons" / "hicolor" / "scalable" / "apps" / f"{DESKTOP_NAME}.svg"
    contents = {icon: (files("workbench.ui") / "art" / icon.name).read_bytes(), entry: _entry()}
    for path, data in contents.items():
        if remove:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, data)
    if as_json:
        print_json({"entry": str(entry), "icon": str(icon), "installed": not remove})
    else:
        echo(f"{'Removed' if remove else 'Wrote'} {entry} and {icon}")


def _entry() -> bytes:
    # -P keeps a decoders.py in the current folder from hiding the package of that name.
    lines = [
        "[Desktop Entry]",
        "Type=Application",
        "Name=ANE Workbench",
        "Comment=Decode, compare, edit and replay Apple Neural Engine programs",
        f"Exec={_quoted(Path(sys.executable))} -P -m workbench gui %F",
        f"Icon={DESKTOP_NAME}",
        "Terminal=false",
        "Categories=Development;Debugger;",
        "Keywords=ANE;Neural Engine;HWX;Asahi;",
        "StartupWMClass=ANE Workbench",
    ]
    return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")


def _quoted(program: Path) -> str:
    """As the Desktop Entry Specification asks: quoted for a shell, and then escaped again as a value."""
    argument = re.sub(r'(["`$\\])', r"\\\1", str(program))
    return '"' + argument.replace("\\", "\\\\").replace("%", "%%").replace("\n", "\\n") + '"'
