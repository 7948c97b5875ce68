"""ANE Workbench's Python API, which docs/scripting.md describes. Scripts import these names and no others.

They are loaded on first use, so that commands start quickly.
"""
# ruff: noqa: F405

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.api import *  # noqa: F403

__all__ = [
    "Builder",
    "Program",
    "Trace",
    "WorkbenchError",
    "add_note",
    "bisect",
    "check",
    "compile_model",
    "convert",
    "diff",
    "edit",
    "explain",
    "export_notebook",
    "extract",
    "extract_inputs",
    "find_events",
    "find_notes",
    "fit_table",
    "follow_trace",
    "import_fields",
    "import_notebook",
    "insert_task",
    "load",
    "load_trace",
    "name_register",
    "remove_task",
    "reshape",
    "run",
    "save",
    "set_weights",
    "sweep",
    "trace_columns",
    "vary",
    "weights",
]


if not TYPE_CHECKING:  # so that a type checker reports a misspelt name

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from workbench import api

        return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
