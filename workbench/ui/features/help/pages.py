"""Where the manual is, and which of its pages is about each part of the window. A test checks every name."""

from pathlib import Path

import workbench

FIRST_PAGE = "window.md"

# Each page, and the parts that it is about: kinds of tab, and the starts of actions' names. A pane is known
# by its action `pane.NAME`, and a dialog by the action that opened it.
PAGES = {
    "window.md": ["tab.program", "pane.captures", "pane.inspector"],
    "programs.md": ["file.export_anec"],
    "programs.md#weights": ["pane.weights", "weights."],
    "writing.md": ["file.new", "edit.reshape"],
    "comparing.md": ["tab.comparison", "tab.matrix", "compare."],
    "comparing.md#traces": ["tab.trace comparison", "tab.state comparison"],
    "traces.md": ["tab.trace", "pane.submits", "pane.registers", "trace."],
    "dumps.md": ["tab.bytes", "tab.polls", "dump."],
    "virtual.md": ["tab.recording"],
    "replay.md": ["pane.replay", "replay.", "step."],
    "replay.md#pre-flight": ["pane.problems"],
    "sweeps.md": ["pane.sweep", "pane.bisect", "sweep.", "bisect."],
    "m1.md": ["targets."],
    "capturing.md": ["tab.variants", "coreml."],
    "notebook.md": [
        "tab.reference",
        "tab.coverage",
        "pane.notebook",
        "notebook.",
        "entry.",
        "fields.",
        "project.",
    ],
    "scripting.md#the-console": ["pane.console"],
    "plugins.md": ["pane.plugin."],
    "discovering.md#read-the-code-behind-a-trace": ["pane.plugin.arm64"],
    "discovering.md": ["pane.plugin.correlate"],
    "explain.md": ["pane.explain"],
    "explain.md#dataflow": ["pane.plugin.dataflow"],
    "explain.md#roofline": ["pane.plugin.roofline"],
}


def page_about(part: str) -> str | None:
    """The longest name that `part` starts with decides."""
    found = [(len(name), page) for page, names in PAGES.items() for name in names if part.startswith(name)]
    return max(found)[1] if found else None


def manual_folder() -> Path:
    """A wheel carries the manual inside the package. A checkout has it at its top."""
    package = Path(workbench.__file__).parent
    return package / "manual" if (package / "manual").is_dir() else package.parent / "docs"
