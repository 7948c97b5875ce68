"""Everything that a plugin may import; docs/plugins.md describes it. Each name loads on first use.

Widgets, which need Qt, are in `workbench.plugin_api.widgets`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from workbench.plugin_host.registry import API_VERSION, Registry

if TYPE_CHECKING:
    from decoders.errors import LimitError as LimitError
    from decoders.errors import WorkbenchError as WorkbenchError
    from decoders.explain.explanation import explain as explain
    from decoders.explain.layers import LayerGroup as LayerGroup
    from decoders.fields.field import Field as Field
    from decoders.fields.field import RegisterKey as RegisterKey
    from decoders.fields.field import Space as Space
    from decoders.fields.table import FieldTable as FieldTable
    from decoders.meaning.dataflow import KERNEL as KERNEL
    from decoders.meaning.dataflow import Dataflow as Dataflow
    from decoders.meaning.dataflow import Read as Read
    from decoders.meaning.description import CORE_COUNT as CORE_COUNT
    from decoders.meaning.description import Engine as Engine
    from decoders.meaning.description import Meaning as Meaning
    from decoders.meaning.streams import FIRST_TENSOR_SLOT as FIRST_TENSOR_SLOT
    from decoders.meaning.streams import LINE_BYTES as LINE_BYTES
    from decoders.meaning.streams import SCRATCH_SLOT as SCRATCH_SLOT
    from decoders.meaning.streams import Place as Place
    from decoders.meaning.streams import Stream as Stream
    from decoders.meaning.streams import format_bytes as format_bytes
    from decoders.meaning.streams import format_shape as format_shape
    from decoders.program import Program as Program
    from decoders.progress import Progress as Progress
    from decoders.progress import no_progress as no_progress
    from decoders.wording import counted as counted
    from decoders.wording import number_list as number_list
    from workbench.cli.columns import print_table as print_table
    from workbench.cli.common import FILE as FILE
    from workbench.cli.common import OUTPUT as OUTPUT
    from workbench.cli.common import echo as echo
    from workbench.cli.common import generation_option as generation_option
    from workbench.cli.common import json_option as json_option
    from workbench.cli.common import print_json as print_json
    from workbench.cli.common import project_option as project_option
    from workbench.cli.common import submit_option as submit_option
    from workbench.cli.common import terminal_progress as terminal_progress
    from workbench.cli.common import warn as warn
    from workbench.cli.program_options import read_options as read_options
    from workbench.cli.program_options import read_program as read_program
    from workbench.files import require_writable as require_writable
    from workbench.files import write_file as write_file
    from workbench.plugin_host.access import Access as Access
    from workbench.plugin_services.inputs import field_table as field_table
    from workbench.plugin_services.inputs import open_program as open_program
    from workbench.plugin_services.inputs import read_bytes as read_bytes
    from workbench.plugin_services.inputs import read_text as read_text
    from workbench.plugin_services.markdown import markdown_text as markdown_text
    from workbench.plugin_services.notebook import Notebook as Notebook
    from workbench.plugin_services.notebook import ReplayTime as ReplayTime
    from workbench.plugin_services.panes import PaneContext as PaneContext
    from workbench.plugin_services.programs import OpenProgram as OpenProgram
    from workbench.replay.job import Job as Job
    from workbench.replay.job import JobResult as JobResult
    from workbench.replay.job import Source as Source
    from workbench.replay.job import Status as Status
    from workbench.replay.job import Target as Target
    from workbench.workflows.opening import ReadOptions as ReadOptions

_EXPORTS = {
    "decoders.meaning.dataflow": "KERNEL Dataflow Read",
    "decoders.errors": "LimitError WorkbenchError",
    "decoders.explain.explanation": "explain",
    "decoders.explain.layers": "LayerGroup",
    "decoders.fields.field": "Field RegisterKey Space",
    "decoders.meaning.description": "CORE_COUNT Engine Meaning",
    "decoders.program": "Program",
    "decoders.progress": "Progress no_progress",
    "decoders.meaning.streams": (
        "FIRST_TENSOR_SLOT LINE_BYTES SCRATCH_SLOT Place Stream format_bytes format_shape"
    ),
    "decoders.fields.table": "FieldTable",
    "decoders.wording": "counted number_list",
    "workbench.cli.common": (
        "FILE OUTPUT echo generation_option json_option print_json project_option submit_option "
        "terminal_progress warn"
    ),
    "workbench.cli.program_options": "read_options read_program",
    "workbench.files": "require_writable write_file",
    "workbench.plugin_services.inputs": "field_table open_program read_bytes read_text",
    "workbench.plugin_services.notebook": "Notebook ReplayTime",
    "workbench.cli.columns": "print_table",
    "workbench.plugin_services.markdown": "markdown_text",
    "workbench.plugin_services.panes": "PaneContext",
    "workbench.plugin_services.programs": "OpenProgram",
    "workbench.plugin_host.access": "Access",
    "workbench.replay.job": "Job JobResult Source Status Target",
    "workbench.workflows.opening": "ReadOptions",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

__all__ = ["API_VERSION", "Registry", *_HOMES]

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"plugin API {API_VERSION} has nothing called {name}")
        return getattr(importlib.import_module(_HOMES[name]), name)
